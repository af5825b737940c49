"""`hunt`, and the cases that it generates."""

import re

import pytest
from support import CASES, cli, cli_json, make_case, snapshot, violated

from smpi_repro import run_case
from smpi_repro.base.errors import has_errors
from smpi_repro.bugs import causes
from smpi_repro.case.case import read_case
from smpi_repro.case.staging import stage
from smpi_repro.lint import lint
from smpi_repro.mpi.actions import SIGNATURES
from smpi_repro.search import hunt
from smpi_repro.search.executor import open_pool
from smpi_repro.search.hunt.generation import random_case
from smpi_repro.search.hunt.options import ALGORITHMS, SELECTORS

UNEQUAL_WORK = ["--seed", "2031"]  # its first case has two ranks on a host
CLUSTER = '<cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="100MBps" lat="0s"/>'


def hunted(out, count, catalogue=(), seed=0):
    out.mkdir()
    with open_pool(1) as pool:
        state = hunt.Hunt(out, seed, None, pool)
        state.run(catalogue, count, 600, lambda note, share: None)
    return state


def among(monkeypatch, folders, knows_bugs=False):
    """The hunt draws these cases."""
    monkeypatch.setattr(hunt, "random_case", lambda seed, index: read_case(folders[index]))
    if not knows_bugs:
        monkeypatch.setattr(causes, "known_bugs", lambda mentioning: [])


@pytest.fixture
def unreduced(monkeypatch):
    """Most of a hunt's replays go to reducing."""
    monkeypatch.setattr(hunt.Reduction, "run", lambda self, on_progress: None)


def test_generated_cases_are_valid_and_repeatable(simgrid):
    cases = [random_case(0, index) for index in range(150)]
    assert not any(has_errors(lint(case, simgrid).problems) for case in cases)
    assert stage(random_case(0, 7)) == stage(cases[7]) != stage(random_case(1, 7))


def test_generated_cases_have_every_action_selector_model_and_shape():
    cases = [random_case(0, index) for index in range(600)]
    used = {action.name for case in cases for trace in case.traces for action in trace.actions}
    assert used == SIGNATURES.keys()
    assert {case.options.get("smpi/coll-selector") for case in cases} == {*SELECTORS, None}
    assert {case.options["host/model"] for case in cases} == {"ptask_L07", "default"}
    text = b"".join(case.platform.text for case in cases).decode()
    shapes = "FAT_TREE TORUS DRAGONFLY Floyd Dijkstra zoneRoute SPLITDUPLEX FATPIPE trace_connect"
    profiles = "speed_file bandwidth_file latency_file"
    assert [word for word in f"{shapes} {profiles}".split() if word not in text] == []


def test_the_algorithms_are_all_that_simgrid_lists(tmp_path):
    case = make_case(tmp_path, ["barrier"] * 2)
    for name, ours in ALGORITHMS.items():
        [problem] = run_case(case, config={f"smpi/{name}": "none"}).problems
        listed = re.search(r"Valid algorithms: ([\w, ]+)", problem.message)[1].split(", ")
        # The message is cut short, maybe within a name.
        assert set(listed[:-1]) <= {*ours, *SELECTORS}


@pytest.mark.parametrize(("seed", "count"), [(1, 13), (9, 15)])
def test_200_cases_rediscover_both_bugs_of_the_solver_with_no_catalogue(
    tmp_path, unreduced, seed, count
):
    # A longer hunt starts with the same cases, so the first few of the 200 are enough.
    found = hunted(tmp_path / "out", count, seed=seed).discoveries
    folders = {discovery.cause.id: discovery.folder for discovery in found}
    for bug in ("fatpipe-too-fast", "three-bottlenecks"):
        result = run_case(folders[bug])
        assert result.verdict == "reproduced"
        assert bug in [cause.id for cause in result.causes]


def test_a_known_crash_does_not_hide_the_next_bug(tmp_path, monkeypatch, unreduced):
    manifest = 'tracer = "solver"\n[config]\n"smpi/barrier" = "automatic"'
    traces = ["send 1 0 8; barrier", "recv 0 0 -1; barrier", "barrier"]
    case = make_case(tmp_path / "case", traces, "a b a", manifest=manifest)
    among(monkeypatch, [case], knows_bugs=True)
    found = hunted(tmp_path / "out", 1).discoveries
    assert {discovery.cause.id for discovery in found} == {"recv-unknown-size", "automatic-barrier"}


def test_a_hunt_sets_aside_what_the_catalogue_shows(tmp_path):
    flags = [*UNEQUAL_WORK, "--count", "1", "--catalogue", CASES / "two-ranks"]
    code, summary = cli_json("hunt", "--out", tmp_path, *flags)
    assert (code, sum(summary["verdicts"].values())) == (0, 1)
    assert (summary["set_aside"]["two-ranks"], summary["new"]) == (1, [])


def test_a_crash_of_the_tracer_does_not_hide_the_next_crash(tmp_path, monkeypatch, unreduced):
    traces = ["send 1 0 1e6", "recv 0 0 -1"]
    among(monkeypatch, [make_case(tmp_path / "case", traces, "n0 n1", CLUSTER)])
    state = hunted(tmp_path / "out", 1)
    results = {result.tracer: result for result in map(run_case, (tmp_path / "out").iterdir())}
    assert (state.verdicts, len(state.discoveries)) == ({"fail": 1}, 2)
    assert {tracer: violated(result) for tracer, result in results.items()} == {
        "simgrid": {"completes"},
        "solver": {"completes"},
    }


def test_failures_of_one_kind_are_told_apart_by_what_they_need(tmp_path, monkeypatch):
    def deadlock(name, action, option, others=""):
        manifest = f"invariants = []\n[config]\n{option}\n{others}"
        return make_case(tmp_path / name, [action] * 3, "a b a", manifest=manifest)

    barrier = ("barrier", '"smpi/barrier" = "ompi_two_procs"')
    cases = [
        deadlock("first", *barrier),
        deadlock("second", "barrier", '"smpi/barrier" = "automatic"'),
        deadlock("first-again", *barrier, '"smpi/bcast" = "flattree"'),
    ]
    among(monkeypatch, cases)
    found = hunted(tmp_path / "out", 3).discoveries
    assert [(discovery.cause.id, discovery.needs, discovery.seen) for discovery in found] == [
        ("completes: deadlock", ("barrier", "smpi/barrier:ompi_two_procs"), 2),
        ("completes: deadlock", ("barrier", "smpi/barrier:automatic"), 1),
    ]
    again = hunted(tmp_path / "again", 3, [found[0].folder])
    assert again.set_aside == {"completes: deadlock": 2}
    assert [discovery.needs for discovery in again.discoveries] == [found[1].needs]


def test_the_same_seed_finds_the_same_things_at_any_number_of_jobs(tmp_path):
    flags = [*UNEQUAL_WORK, "--count", "2", "--catalogue", CASES / "waitall-tags"]
    for jobs in ("1", "3"):
        cli("hunt", "--out", tmp_path / jobs, *flags, "--jobs", jobs, env={"PYTHONHASHSEED": jobs})
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "3") != {}
    assert violated(run_case(tmp_path / "1/two-ranks")) == {"host-capacity"}


def test_a_hunt_says_so_when_the_cache_cannot_hold_our_replayer(tmp_path, simgrid):
    (tmp_path / "cache").write_text("a file, where a folder is needed", encoding="utf-8")
    # The case asks for our tracer and for relations, and so do those of the catalogue.
    flags = ["--seed", "597", "--count", "1", "--simgrid", simgrid.smpirun]
    for name in ("torus-loopback", "bandwidth-doubles"):
        flags += ["--catalogue", CASES / name]
    done = cli(
        "hunt", "--out", tmp_path / "out", *flags, env={"SMPI_REPRO_CACHE": str(tmp_path / "cache")}
    )
    assert ("the solver went unchecked" in done.stderr, "SMPI_REPRO_CACHE" in done.stderr) == (
        True,
        True,
    )
    assert (done.returncode, "Tried 1 of 1 case" in done.stdout) == (0, True)
