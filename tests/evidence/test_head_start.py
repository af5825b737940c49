"""Long traces are replayed while they are read, and small cases again in a fork."""

import pytest
from support import DEFAULT_MODEL, ENDLESS, MB, PAIR, cli, make_case, platform, statuses

from smpi_repro import InputError, run_case, usage
from smpi_repro.base.errors import ReplayFailed
from smpi_repro.base.processes import Stopped, everything_stopped
from smpi_repro.case.case import read_case, read_outline
from smpi_repro.case.staging import stage
from smpi_repro.case.traces import read_traces
from smpi_repro.evidence import head_start
from smpi_repro.mpi.graph import Graph
from smpi_repro.simgrid import brief_replay, forks, smpirun


@pytest.fixture
def replays(monkeypatch):
    """The first rank's trace, as each smpirun got it. Any case counts as long."""
    monkeypatch.setattr(head_start, "_BYTES_OF_A_LONG_RUN", 0)
    started, real = [], smpirun.run_smpirun

    def run_smpirun(*arguments, folder, **keys):
        started.append((folder / "traces/rank-0.txt").read_text("utf-8"))
        return real(*arguments, folder=folder, **keys)

    monkeypatch.setattr(smpirun, "run_smpirun", run_smpirun)
    return started


def test_clean_traces_are_replayed_once(tmp_path, replays):
    found = usage(make_case(tmp_path, ["compute 1e9", "compute 2e9"]), config=DEFAULT_MODEL)
    assert (found.simulated_time, found.timing, len(replays)) == (2, "holds", 1)


@pytest.mark.parametrize("is_bundled", [False, True])
def test_so_are_they_on_another_platform(tmp_path, replays, monkeypatch, is_bundled):
    case = make_case(tmp_path / "case", ["compute 1e9", "compute 2e9"], "a a")
    if is_bundled:
        cli("bundle", case, "--out", case := tmp_path / "bundle.zip")
    (faster := tmp_path / "faster.xml").write_text(platform(PAIR.replace("1Gf", "2Gf")))
    started_before_parsing = []

    def counting(*arguments):
        started_before_parsing.append(len(replays))
        return read_traces(*arguments)

    monkeypatch.setattr("smpi_repro.case.case.read_traces", counting)
    assert usage(case, platform=faster, config=DEFAULT_MODEL).simulated_time == 1.5
    assert (len(replays), started_before_parsing) == (1, [1])


@pytest.mark.parametrize("has_platform", [False, True])
def test_a_replay_of_traces_that_need_repair_does_not_count(tmp_path, replays, has_platform):
    files = {"t/0.txt": "0 init\n0 Compute 3e9 # long\n0 finalize\n"}
    case = make_case(tmp_path, ["", "compute 2e9"], files=files)
    other = case / "platform.xml" if has_platform else None
    assert usage(case, platform=other, config=DEFAULT_MODEL).simulated_time == 3
    assert replays == [files["t/0.txt"], "0 init\n0 compute 3e9\n0 finalize\n"]


@pytest.mark.parametrize("fault", ["recv 1 0 8", "compute 1,5"])
def test_lint_stops_the_replay_and_no_figure_is_given(tmp_path, replays, fault):
    # Rank 1 would keep it going for hours.
    traces = [fault, ENDLESS["traces"][0]]
    case = make_case(tmp_path, traces, "a a", ENDLESS["zone"], "timeout = 1e6", ENDLESS["files"])
    with pytest.raises(InputError, match=r"t/0\.txt:2"):
        usage(case, config=DEFAULT_MODEL)
    assert len(replays) == 1


def test_lint_stops_the_replay_of_a_run_too(tmp_path, replays):
    traces = ["recv 1 0 8", ENDLESS["traces"][0]]
    case = make_case(tmp_path, traces, "a a", ENDLESS["zone"], "timeout = 1e6", ENDLESS["files"])
    result = run_case(case, config=DEFAULT_MODEL)
    assert (result.verdict, result.outcome, len(replays)) == ("invalid", None, 1)


def test_a_deadlock_is_told_by_the_lines_that_were_read_meanwhile(tmp_path, replays):
    case = make_case(tmp_path, ["recv 1 0 8; send 1 0 1e6", "recv 0 0 1e6; send 0 0 8"])
    with pytest.raises(ReplayFailed, match=r"rank 0 .*recv 1 0 8"):
        usage(case, config=DEFAULT_MODEL)


def with_a_message(folder, manifest=None):
    case = make_case(folder, [f"send 1 0 {MB} 6", f"recv 0 0 {MB} 6"], manifest=manifest)
    return statuses(run_case(case, config=DEFAULT_MODEL))["bytes-conserved"]


@pytest.mark.since("3.32", reason="smpirun writes files for smpimain, and removes them")
@pytest.mark.parametrize(("manifest", "processes"), [(None, 1), ("memory = 4000", 2)])
def test_our_own_replay_of_a_brief_case_needs_no_smpirun(
    tmp_path, replays, monkeypatch, manifest, processes
):
    monkeypatch.setattr("smpi_repro.evidence.tracer_replay._SECONDS_OF_A_BRIEF_REPLAY", 60)
    monkeypatch.setattr(brief_replay, "_of_smpimain", {})
    assert (with_a_message(tmp_path, manifest), len(replays)) == ("holds", processes)


def test_smpirun_takes_over_from_a_fork_that_fails(tmp_path, replays, monkeypatch):
    real = forks.ask

    def out_of_time(build, job, folder, seconds, *more):
        return real(build, job, folder, 1e-6 if job == "simulate" else seconds, *more)

    monkeypatch.setattr(forks, "ask", out_of_time)
    monkeypatch.setattr(brief_replay, "_of_smpimain", {})
    assert (with_a_message(tmp_path), len(replays)) == ("holds", 2)


def test_ctrl_c_calls_off_the_reading_and_the_lint(tmp_path):
    folder = make_case(tmp_path, ["compute 1e9", "compute 2e9"])
    case = read_case(folder)
    for work in (read_outline(folder).whole, lambda: stage(case), lambda: Graph.of(case.traces)):
        with everything_stopped(), pytest.raises(Stopped):
            work()
