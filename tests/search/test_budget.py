"""A budget holds, whatever a replay is doing as it runs out."""

import time

from support import ENDLESS, cli, make_case

from smpi_repro.case.case import read_case
from smpi_repro.search.executor import OUT_OF_TIME, Task, open_pool
from smpi_repro.search.hunt.generation import plainest_case

LONG = "timeout = 250"
SOON = 30  # seconds, on a busy machine


def test_a_pool_calls_off_what_is_not_done_and_keeps_what_is(tmp_path):
    endless = read_case(make_case(tmp_path, **ENDLESS, manifest=LONG))
    quick = Task(plainest_case(), None)
    with open_pool(2) as pool:
        list(pool.perform([quick]))
        first, second = pool.perform([Task(endless, None), quick], time.monotonic() + 4)
        assert first is OUT_OF_TIME
        assert second.result.verdict == "pass"
        assert [answer.result.verdict for answer in pool.perform([quick])] == ["pass"]


def test_reduce_keeps_its_budget_in_its_first_replay(tmp_path):
    case, started = make_case(tmp_path / "case", **ENDLESS, manifest=LONG), time.monotonic()
    done = cli("reduce", case, "--invariant", "completes", "--out", tmp_path / "out", "--budget", 1)
    assert time.monotonic() - started < SOON
    assert (done.returncode, "raise --budget" in done.stderr) == (2, True)


def test_hunt_keeps_its_budget_in_its_catalogue(tmp_path):
    case, started = make_case(tmp_path / "case", **ENDLESS, manifest=LONG), time.monotonic()
    done = cli("hunt", "--catalogue", case, "--out", tmp_path / "out", "--budget", 2)
    assert time.monotonic() - started < SOON
    assert (done.returncode, "no time for any" in done.stdout) == (0, True)
