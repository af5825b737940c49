"""The check that `usage`, `trace` and `profile` make before they give a figure."""

import shlex
import shutil
from dataclasses import replace

import pytest
from support import (
    CASES,
    INPUTS,
    MB,
    PAIR,
    SMPI_FACTOR,
    bare,
    cli,
    cli_json,
    make_case,
    older_than,
    smpirun_that_adds,
)

from smpi_repro import WrongFigures, read_paje, trace_case, usage
from smpi_repro.case.case import read_outline
from smpi_repro.evidence import solver_replay
from smpi_repro.judge import observing, trust
from smpi_repro.judge.request import Request
from smpi_repro.simgrid.build.installed import DEFAULT_VARIABLE, fixed_build

PAUSE = CASES / "pause-ignored"  # no option cures it, and it should end at 4 s
RATE = 1e8 * SMPI_FACTOR / 1.05  # of a lone flow on 100 MB/s, under the default model
FAR = PAIR.replace('"0s"', '"50ms"')  # the TCP window of 4 MiB allows 42 MB/s of its 100


@pytest.fixture
def fixed(monkeypatch):
    monkeypatch.delenv(DEFAULT_VARIABLE, raising=False)
    return fixed_build() or pytest.skip("run `smpi-repro simgrid install 4.1 --fix all`")


def test_an_option_cures_the_run_and_one_line_says_so(tmp_path, simgrid):
    arguments = [CASES / "three-bottlenecks", "--simgrid", simgrid.smpirun]
    code, document = cli_json("usage", *arguments)
    [result] = document["results"]
    assert (code, result["timing"], result["simulated_time"]) == (0, "cured", pytest.approx(10))
    [note] = result["notes"]
    assert "replayed with --cfg host/solver:bmf" in note

    done = cli("trace", *arguments, "--out", tmp_path / "t.paje")
    assert (done.returncode, " ".join(done.stderr.split())) == (0, note)
    assert read_paje(tmp_path / "t.paje").states["end"].max() == pytest.approx(10)


@pytest.mark.parametrize(
    "words", [["usage", "--plot", "u.png"], ["trace", "--out", "t.paje"], ["profile", "--tau", "t"]]
)
def test_with_no_cure_there_is_the_cause_and_no_figure(tmp_path, simgrid, words):
    done = cli(*words, PAUSE, "--simgrid", simgrid.smpirun, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (3, "", [])
    assert "ends at 2 s, and in the reference model at 4 s" in done.stderr
    assert "the known bug pause-ignored" in done.stderr
    assert f"smpi-repro {words[0]} {PAUSE} {words[1]} {words[2]} --simgrid 4.1+" in done.stderr


def test_a_case_with_no_figure_does_not_stop_the_others(simgrid):
    names = [PAUSE.name, "two-ranks"]
    code, document = cli_json("usage", *names, "--simgrid", simgrid.smpirun, cwd=CASES)
    assert (code, [result["case"] for result in document["results"]]) == (3, ["two-ranks"])


@pytest.mark.parametrize("function", [usage, trace_case])
def test_the_api_raises_and_says_how_to_install_the_fixes(monkeypatch, function):
    monkeypatch.setattr(observing, "fixed_build", lambda: None)
    command = r"simgrid install 4\.1 --fix all && smpi-repro .* --simgrid 4\.1\+fixed$"
    with pytest.raises(WrongFigures, match=command):
        function(PAUSE)


def test_a_case_that_rules_out_the_fixed_release_is_told_to_allow_it(tmp_path, simgrid):
    if str(simgrid.version) == "4.1":
        pytest.skip("the case is not for this release")
    case = shutil.copytree(PAUSE, tmp_path / "pinned")
    (case / "case.toml").write_text('simgrid = "!=4.1"\n' + (PAUSE / "case.toml").read_text())
    done = cli("usage", case, "--simgrid", simgrid.smpirun)
    assert (done.returncode, done.stdout) == (3, "")
    assert "let `simgrid` in case.toml allow 4.1" in " ".join(done.stderr.split())


def test_a_log_that_lacks_a_transfer_gives_no_figure(monkeypatch):
    """No release that was tried hides one, so the loss is planted in a real log."""
    read = solver_replay.activity_in
    monkeypatch.setattr(
        solver_replay, "activity_in", lambda *a: replace(read(*a), lost_transfers=1)
    )
    with pytest.raises(WrongFigures, match="does not show our replayer all its transfers"):
        usage(CASES / "two-ranks")


def test_a_fixed_build_cures_the_run_unless_a_build_is_named(fixed, simgrid, monkeypatch):
    found = usage(PAUSE)
    assert (found.timing, found.simulated_time) == ("cured", pytest.approx(4))
    assert f"replayed on {fixed.label}" in found.remark
    monkeypatch.setenv(DEFAULT_VARIABLE, str(simgrid.smpirun))
    with pytest.raises(WrongFigures):
        usage(PAUSE)


def test_the_command_that_is_given_gets_the_right_figures(tmp_path, fixed, simgrid):
    case = bare(PAUSE.name, tmp_path / "a folder")
    refused = cli("usage", case, "--cfg", "host/model:default", "--simgrid", simgrid.smpirun)
    program, *arguments = shlex.split(refused.stderr.partition("For the right figures:")[2])
    assert (program, "host/model:default" in arguments) == ("smpi-repro", True)
    code, document = cli_json(*arguments)
    assert (code, document["results"][0]["simulated_time"]) == (0, pytest.approx(4))


@pytest.mark.parametrize("simgrid_is_right", [False, True])
def test_a_long_replay_is_stopped_only_once_it_is_wrong(tmp_path, monkeypatch, simgrid_is_right):
    """Rank 0 has 50 s of computation left after the flows, which BMF shares rightly."""
    monkeypatch.setattr(trust, "MOST_TASKS", 10)
    case = bare("three-bottlenecks", tmp_path)
    trace = case / "traces/rank-0.txt"
    trace.write_text(trace.read_text().replace("0 finalize", "0 compute 1e9\n" * 50 + "0 finalize"))
    request = Request(options={"host/solver": "bmf"} if simgrid_is_right else {})
    with observing.observing(
        read_outline(case), None, request, trust.Shown.TIMES, command=""
    ) as seen:
        assert seen.asked.is_cut_short != simgrid_is_right
        assert seen.timing == ("holds" if simgrid_is_right else "cured")
        assert seen.usage.simulated_time == pytest.approx(10 + 50)


def test_timing_that_cannot_be_checked_is_said_to_be_so(tmp_path):
    found = usage(make_case(tmp_path, ["compute 1e9"]), config={"smpi/iprobe-cpu-usage": "0.5"})
    assert (found.timing, found.simulated_time) == ("unchecked", 1)
    assert "is not checked" in found.remark


def with_a_narrower_window(share, then, folder, monkeypatch):
    case = make_case(folder / "case", [f"send 1 0 {MB}; {then}", f"recv 0 0 {MB}"], zone=FAR)
    smpirun = smpirun_that_adds(f"network/TCP-gamma:{share * 2**22}", folder, monkeypatch)
    return usage(case, simgrid=smpirun)


def test_an_error_that_moves_no_figure_is_only_a_note(tmp_path, monkeypatch):
    found = with_a_narrower_window(0.9995, "", tmp_path, monkeypatch)
    assert (found.timing, "moves no time shown by 0.1%" in found.remark) == ("negligible", True)
    assert found.simulated_time == pytest.approx(0.05 + 1e6 * 0.1 / 2**22, rel=1e-3)


def test_an_error_that_moves_only_a_peak_is_not(tmp_path, monkeypatch):
    # 0.2 ms in 1000 s, but the link peaks at 41.5% and not at 41.9%.
    with pytest.raises(WrongFigures, match="The first fault: l: "):
        with_a_narrower_window(0.99, "compute 1e12", tmp_path, monkeypatch)


def test_an_error_that_is_lost_in_a_table_is_not_in_a_trace_or_a_profile(tmp_path, simgrid):
    """The message takes 4.3 s for 3.31, and 5,000 s of computation follow."""
    case = shutil.copytree(INPUTS / "bandwidth-rises-default", tmp_path / "case")
    trace = case / "t/0.txt"
    trace.write_text(trace.read_text().replace("0 finalize", "0 compute 5e12\n0 finalize"))
    commands = ["usage"], ["trace", "--out", "-"], ["profile"]
    codes = [cli(*words, case, "--simgrid", simgrid.smpirun).returncode for words in commands]
    assert codes == [0, 3, 3]


def test_the_fixed_build_is_given_the_factors_that_were_in_force(fixed):
    if not older_than("3.34"):
        pytest.skip("this release takes the option as the fixed one does")
    ignored = {"network/model": "CM02", "smpi/bw-factor": "0:0.5"}
    found = usage(INPUTS / "bandwidth-rises-default", config=ignored)
    # 400 MB and 5% of cross-traffic: 100 MB in the first second, and the rest at 150 MB/s.
    assert (found.timing, found.simulated_time) == ("cured", pytest.approx(1 + 320 / 150))


def test_a_host_that_turns_off_unused_does_not_turn_the_check_off(tmp_path):
    case = bare("three-bottlenecks", tmp_path)
    platform, idle = case / "platform.xml", '<host id="idle" speed="1Gf" state_file="p"/><host '
    platform.write_text(platform.read_text().replace("<host ", idle, 1))
    (case / "p").write_text("1 0\n")
    assert usage(case).simulated_time == pytest.approx(10)


def test_unfair_rates_give_no_figure_though_the_model_cannot_time_them(simgrid):
    coarse = {"surf/precision": 1e-8}
    with pytest.raises(WrongFigures, match="from 0 s its rates are not fair shares"):
        usage(CASES / "three-bottlenecks", config=coarse, simgrid=simgrid.smpirun)


# When each should end. The cases of the catalogue work it out in their manifests.
RIGHT_TIMES = {
    INPUTS / "bandwidth-rises-default": 1 + (4e8 - RATE) / (1.5 * RATE),
    CASES / "allgatherv-too-fast": 4,
    CASES / "allreduce-too-short": 1.28e-3,
    CASES / "bandwidth-doubles": 1 + (4e8 / SMPI_FACTOR - 1e8) / 2e8,
    CASES / "bcast-too-short": 160e-6,
    CASES / "bmf-too-fast": 8,
    CASES / "fatpipe-holds-back": 1,
    CASES / "fatpipe-too-fast": 2,
    CASES / "pause-ignored": 4,
    CASES / "selective-update": 1.05 / SMPI_FACTOR,
    CASES / "three-bottlenecks": 10,
    CASES / "trace-file-period": 4,
    CASES / "trace-two-hosts": 2,
    CASES / "unequal-shares": 6,
    CASES / "weight-without-latency": 2e8 / RATE,
}


@pytest.mark.parametrize("case", RIGHT_TIMES, ids=lambda case: case.name)
def test_a_case_with_a_timing_bug_gets_the_right_time_or_none(case):
    try:
        found = usage(case)
    except WrongFigures as error:
        assert "For the right figures: " in str(error)
    else:
        right = pytest.approx(RIGHT_TIMES[case], rel=3e-3)  # but for the envelopes
        assert (found.timing, found.simulated_time) == ("cured", right)


@pytest.mark.parametrize(("name", "status"), [("late-second-flow", 0), ("two-ranks", 3)])
def test_simgrids_trace_is_a_claim_and_exits_3_if_it_shows_the_bug(tmp_path, name, status):
    cli("run", CASES / name, "--out", tmp_path)
    done = cli("usage", tmp_path / name / "trace.paje")
    assert (done.returncode, "the trace claims" in done.stdout.splitlines()[0]) == (status, True)
    command = " ".join(done.stdout.split()).partition("For the true ones: ")[2]
    assert command.split()[:3] == ["smpi-repro", "usage", str(tmp_path / name)]
