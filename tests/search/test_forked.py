"""A suite's cases are judged in forks of the command."""

import os
import signal
import subprocess

import psutil
import pytest
from support import (
    CASES,
    COMMAND,
    ENDLESS,
    cli_json,
    is_alive,
    make_case,
    simulators_under,
    wait_for,
)

pytestmark = pytest.mark.usefixtures("simgrid")

PLUGIN = """
import polars as pl
from smpi_repro import invariant

LIMITS = pl.DataFrame({"name": ["b", "a"], "limit": [0.5, 0.5]}).sort("name")  # starts its threads

@invariant
def headroom(evidence):
    hosts = evidence.usage.resources.join(LIMITS, on="name")
    yield from hosts.filter(pl.col("mean") > pl.col("limit"))["name"]
"""


def test_forks_give_the_results_of_one_job():
    cases = [CASES / name for name in ("two-ranks", "late-set-zero", "control-send-and-compute")]
    one, several = (cli_json("run", *cases, CASES / "missing", "-j", jobs) for jobs in (1, 2))
    assert several == one
    assert [result["verdict"] for result in one[1]["results"]] == [
        *("reproduced", "reproduced", "pass", "invalid")
    ]


def test_a_plugin_keeps_the_threads_that_it_has_started(tmp_path):
    (plugin := tmp_path / "plugin.py").write_text(PLUGIN)
    cases = [make_case(tmp_path / host, ["compute 1e9"], host) for host in "ab"]
    _, document = cli_json("run", *cases, "-j2", "--plugin", plugin, "--invariant", "headroom")
    found = [result["invariants"]["headroom"]["violations"] for result in document["results"]]
    assert [violation["message"] for [violation] in found] == ["a", "b"]


def ctrl_c(run, _):
    os.killpg(run.pid, signal.SIGINT)  # as a terminal does


def end_of_the_job(run, _):
    os.killpg(run.pid, signal.SIGTERM)


def death_of_a_fork(run, simulator):
    next(parent for parent in simulator.parents() if parent.ppid() == run.pid).kill()


@pytest.mark.parametrize(
    ("event", "status", "words"),
    [(ctrl_c, 130, b""), (end_of_the_job, 130, b""), (death_of_a_fork, 2, b"pass fewer --jobs")],
)
def test_nothing_is_left_however_it_ends(tmp_path, event, status, words):
    cases = [make_case(tmp_path / name, **ENDLESS) for name in "wxyz"]
    (scratch := tmp_path / "scratch").mkdir()
    command = ["env", "--default-signal=INT", f"TMPDIR={scratch}", *COMMAND, "run", *cases, "-j2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as run:
        wait_for(lambda: len(simulators_under(run.pid)) == 2)
        descendants = psutil.Process(run.pid).children(recursive=True)
        event(run, simulators_under(run.pid)[0])
        said = run.communicate(timeout=60)[1]
    assert (run.returncode, words in said, b"Traceback" in said) == (status, True, False)
    wait_for(lambda: not any(map(is_alive, descendants)) and not any(scratch.iterdir()))
