"""Judging our trace in place of SimGrid's, and going on where SimGrid's tracer crashes."""

import pytest
from support import (
    CASES,
    INPUTS,
    PAIR,
    UNEQUAL,
    cli,
    cli_json,
    fake_smpirun,
    make_case,
    platform,
    statuses,
    violated,
)

from smpi_repro import run_case

CLUSTER = '<cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="100MBps" lat="0s"/>'
RELAY = ["compute 1e9; send 1 0 1e8", "recv 0 0 1e8"]
TRACER_CRASHES = {
    "a cluster": ("n0 n1", platform(CLUSTER)),
    "a cluster with no zone": (
        "n0 n1",
        platform(CLUSTER).replace('<zone id="z" routing="Full">', "").replace("</zone>", ""),
    ),
    "namesakes": ("a b", platform(PAIR.replace('"l"', '"a"'))),
}


def test_the_key_and_the_flag_each_choose_our_trace(tmp_path):
    case = make_case(tmp_path / "flag", UNEQUAL, "a a")
    keyed = make_case(tmp_path / "key", UNEQUAL, "a a", manifest='tracer = "solver"')
    for arguments in ([case, "--tracer", "solver"], [keyed]):
        code, document = cli_json("run", *arguments)
        [result] = document["results"]
        assert (code, result["verdict"], result["tracer"]) == (0, "pass", "solver")
        assert result["invariants"]["work-conserved"]["status"] == "holds"
        assert {"well-formed", "time-ordered", "messages-paired"} <= set(result["left_out"])
        assert not result["invariants"].keys() & set(result["left_out"])
    assert "left out: capacity-traced, well-formed" in cli("run", keyed).stdout
    assert run_case(keyed, tracer="simgrid").verdict == "fail"


def test_what_a_case_expects_of_simgrids_tracer_does_not_bind_ours():
    verdicts = {
        name: run_case(CASES / name, tracer="solver").verdict
        for name in ("usage-exceeds-capacity", "default-cluster", "fatpipe-too-fast")
    }
    assert list(verdicts.values()) == ["pass", "pass", "reproduced"]


def test_our_trace_still_holds_the_solver_to_the_platform_and_to_the_ranks(tmp_path):
    too_fast = run_case(CASES / "fatpipe-too-fast", tracer="solver", invariants=["link-capacity"])
    [violation] = too_fast.invariants["link-capacity"].violations
    assert (too_fast.verdict, violation.resource, violation.ratio) == (
        "fail",
        "fat",
        pytest.approx(1.5),
    )
    # SimGrid drops a last line that has no newline.
    files = {"t/1.txt": "1 init\n1 compute 2e9"}
    lost = run_case(
        make_case(tmp_path, UNEQUAL, manifest="verbatim = true", files=files), tracer="solver"
    )
    assert violated(lost) == {"work-conserved"}


def test_naming_only_what_is_left_out_is_no_pass():
    result = run_case(INPUTS / "clean", tracer="solver", invariants=["well-formed"])
    assert (result.verdict, result.left_out) == ("inconclusive", ("well-formed",))


def test_our_trace_can_be_repeated_and_kept(tmp_path):
    flags = ["--tracer", "solver", "--repeat", "2", "--out", tmp_path]
    [result] = cli_json("run", CASES / "two-ranks", *flags)[1]["results"]
    assert result["invariants"]["deterministic"]["status"] == "holds"
    assert cli("check", tmp_path / "two-ranks/solver.paje").returncode == 0


@pytest.mark.parametrize("name", TRACER_CRASHES)
def test_a_crash_of_the_tracer_gives_the_time_and_the_way_on(tmp_path, name):
    hosts, text = TRACER_CRASHES[name]
    make_case(tmp_path / "case", RELAY, hosts, files={"platform.xml": text})
    result = run_case(tmp_path / "case")
    if result.outcome == "completed":
        pytest.skip("this release traces it")
    assert (result.verdict, result.tracer_crashed) == ("fail", True)
    assert result.simulated_time == pytest.approx(2)
    assert "tracer is at fault" in result.diagnosis
    assert "within capacity, and does the work" in result.diagnosis
    way_on = cli("run", "case", cwd=tmp_path).stdout.splitlines()[-1]
    assert way_on == "go on: smpi-repro run case --tracer solver"
    assert cli(*way_on.split()[3:], cwd=tmp_path).returncode == 0


def test_a_crash_that_is_not_the_tracers_is_not_laid_on_it():
    result = run_case(CASES / "recv-unknown-size")
    assert (result.tracer_crashed, result.simulated_time, result.diagnosis) == (False, None, None)


def test_with_no_compiler_a_crash_of_the_tracer_still_gives_the_time(tmp_path):
    smpirun = fake_smpirun(tmp_path, 'exec "$real" "$@"')
    result = run_case(CASES / "default-cluster", simgrid=smpirun)
    assert (result.verdict, result.simulated_time) == ("reproduced", 1)
    assert "needs a compiler" in result.diagnosis
    assert cli("run", INPUTS / "clean", "--simgrid", smpirun, "--tracer", "solver").returncode == 2


def test_slivers_below_the_clocks_precision_hide_no_real_difference():
    result = run_case(CASES / "halo-exchange", probe=True)
    violations = result.invariants["trace-matches-solver"].violations
    assert (result.verdict, statuses(result)["solver-capacity"]) == ("reproduced", "holds")
    assert min(violation.end - violation.start for violation in violations) > 1e-9


def test_ranks_that_compute_with_no_load_to_show_are_no_pass(tmp_path):
    case = make_case(tmp_path, RELAY)
    result = run_case(case, tracer="solver", config={"host/model": "default", "cpu/optim": "TI"})
    assert result.verdict == "inconclusive"


def test_a_host_that_turns_off_is_not_laid_on_the_solver(tmp_path):
    zone = PAIR.replace('id="a"', 'id="a" state_file="s"')
    result = run_case(
        make_case(tmp_path, ["compute 5e9"] * 2, zone=zone, files={"s": "1 0\n"}), tracer="solver"
    )
    assert (result.verdict, violated(result)) == ("inconclusive", set())


def test_a_stochastic_capacity_is_taken_as_simgrid_drew_it(tmp_path):
    zone = PAIR.replace('id="a"', 'id="a" speed_file="s"')
    case = make_case(tmp_path, UNEQUAL, zone=zone, files={"s": "STOCHASTIC\nDET 0.5 UNIF 1 2\n"})
    finding = run_case(case, tracer="solver").invariants["host-capacity"]
    assert (finding.status, finding.unchecked_resources) == ("holds", {})
