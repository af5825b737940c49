"""At the timeout, a slow replay is told from a hang."""

from dataclasses import replace

import pytest
from support import ENDLESS, PAIR, cli, make_case

from smpi_repro import run_case
from smpi_repro.base.deadline import check_in_time, time_limit
from smpi_repro.base.errors import Unchecked
from smpi_repro.case.case import read_case
from smpi_repro.evidence.replaying import replaying
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.matches_model import matches_model

TIMEOUT = "timeout = 2\n"
TRACERS = pytest.mark.parametrize("tracer", ["simgrid", "solver"])
RESTLESS = PAIR.replace('id="a" speed="1Gf"', 'id="a" speed="1Gf" speed_file="s.txt"')


@TRACERS
def test_one_long_computation_is_slow(tmp_path, tracer):
    result = run_case(make_case(tmp_path, **ENDLESS, manifest=TIMEOUT), tracer=tracer)
    assert (result.verdict, result.outcome, result.causes) == ("inconclusive", "timeout", ())
    assert "still advancing" in result.reasons[0]


@TRACERS
def test_a_clock_that_only_polls_and_a_profile_keep_going_is_a_hang(tmp_path, tracer):
    manifest = f'{TIMEOUT}verbatim = true\n[config]\n"host/model" = "default"'
    traces = ["recv 1 0 -1", "recv 0 0 -1"]
    case = make_case(tmp_path, traces, "a b", RESTLESS, manifest, ENDLESS["files"])
    result = run_case(case, tracer=tracer)
    assert (result.verdict, result.outcome) == ("fail", "timeout")
    assert result.reached > 0


def test_a_case_that_expects_its_timeout_is_reproduced(tmp_path):
    expect = '[[expect]]\ninvariant = "completes"\noutcome = "timeout"\nreason = "endless"'
    case = make_case(tmp_path, **ENDLESS, manifest=f"timeout = 0.5\n{expect}")
    assert run_case(case, tracer="solver").verdict == "reproduced"


@pytest.mark.parametrize("command", [["usage"], ["trace", "--out", "-"]])
def test_the_figures_say_how_to_give_it_longer(tmp_path, command):
    done = cli(*command, make_case(tmp_path, **ENDLESS), "--timeout", "1")
    assert (done.returncode, done.stdout) == (3, "")
    assert "too slow" in done.stderr
    assert "pass --timeout" in done.stderr


def test_the_reference_model_gets_no_longer_than_a_replay(tmp_path, simgrid):
    # The latency profile leaves the run with no certificate, so all of it is simulated.
    idle = '<link id="idle" bandwidth="1GBps" latency="1ms" latency_file="l.txt"/>'
    zone = PAIR.replace("<route", f"{idle}<route")
    case = make_case(tmp_path, ["compute 1e9", "compute 1e9"], zone=zone, files={"l.txt": "1 1\n"})
    with replaying(read_case(case), simgrid, tracer="solver") as replay:
        assert replay.execution.completed
        manifest = replay.case.manifest.changed(timeout=1e-9)
        replay.case = replace(replay.case, manifest=manifest)
        finding = evaluate(matches_model, replay)
    assert finding.status == "unchecked"
    assert finding.reason.startswith("the reference model did not get through this run")


def test_a_time_limit_ends_with_its_block():
    with pytest.raises(Unchecked, match="late"), time_limit(-1, "late"):
        check_in_time()
    check_in_time()
