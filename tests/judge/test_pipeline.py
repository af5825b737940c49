"""What the stages put in a result, for a file and for a case."""

import pytest
from support import CASES, UNEQUAL, make_case, platform, statuses, write_paje
from written import STATED_HOST, STATED_LINK, booked

from smpi_repro import InputError, check_trace, invariant, run_case, usage
from smpi_repro.case.case import read_case
from smpi_repro.evidence import solver_replay
from smpi_repro.invariants import registry
from smpi_repro.judge.pipeline import judge_case
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.simgrid.native_code import CannotCompile

BY_SIMGRID = b"#This file was generated using SimGrid-3.32.0\n"
BY_US = b"# Written by smpi-repro from the solver of SimGrid 3.32\n"
OVERLAP = STATED_HOST + booked("a", (0, 2, 50), (0, 3, 100))
TOO_FAST = STATED_HOST + booked("a", (0, 3, 150))


def paje(folder, events, header=BY_SIMGRID):
    """A whole trace: it ends its containers, at 3 s."""
    ends = "destroy 3 R r0; destroy 3 R r1; destroy 3 L l; destroy 3 H a"
    path = write_paje(folder, f"{events};{ends}")
    path.write_bytes(header + path.read_bytes())
    return path


@pytest.mark.parametrize(
    ("events", "allow_known", "verdict"),
    [(OVERLAP, False, "fail"), (OVERLAP, True, "reproduced"), (TOO_FAST, True, "fail")],
)
def test_the_result_of_a_file(tmp_path, events, allow_known, verdict):
    path = paje(tmp_path, events)
    result = check_trace(path, invariants=["host-capacity"], allow_known=allow_known)
    assert (result.case, result.verdict, result.is_replay) == (str(path), verdict, False)
    assert (result.simgrid, result.simulated_time, result.outcome) == ("3.32", 3, None)
    assert (len(result.reasons), len(result.causes), result.diagnosis) == (1, 1, None)


def test_a_platform_turns_on_the_check_of_stated_capacities(tmp_path):
    (tmp_path / "p.xml").write_text(platform())
    path = paje(tmp_path, STATED_HOST)
    assert "capacity-traced" not in statuses(check_trace(path))
    assert statuses(check_trace(path, platform=tmp_path / "p.xml"))["capacity-traced"] == "violated"


def test_a_malformed_file_is_bad_input_unless_its_form_is_what_is_judged(tmp_path):
    path = paje(tmp_path, "set 0 speed a")
    assert check_trace(path, invariants=["well-formed"]).verdict == "fail"
    refused = check_trace(path, invariants=["host-capacity"])
    assert (refused.verdict, refused.is_replay, len(refused.problems)) == ("invalid", False, 1)


def test_the_result_of_a_case(tmp_path, simgrid):
    manifest = """title = "Two ranks"
simgrid = ">=3"
invariants = []
expect = [
  { invariant = "host-capacity", reason = "first" },
  { invariant = "host-capacity", reason = "second" },
  { invariant = "trace-matches-solver", if_checked = true },
]"""
    case = make_case(tmp_path, UNEQUAL, manifest=manifest, files={"hostfile": "a\r\na\r\n"})
    result = run_case(case)
    assert (result.case, result.verdict, result.title) == (str(case), "reproduced", "Two ranks")
    assert (result.simgrid, result.build, result.tracer) == (simgrid.name, simgrid.id, "simgrid")
    assert (result.expected, result.left_out) == ({"host-capacity": "first"}, ())
    assert (result.outcome, result.simulated_time, len(result.mends)) == ("completed", 3, 1)
    assert (result.problems, result.diagnosis, result.no_replayer) == ((), None, None)


def test_an_option_that_is_ours_alone_to_set_is_refused(tmp_path):
    case = make_case(tmp_path, UNEQUAL, manifest='title = "t"')
    result = run_case(case, config={"tracing/filename": "x"})
    assert (result.verdict, result.case, result.title) == ("invalid", str(case), "t")
    assert [problem.file for problem in result.problems] == ["--cfg"]


@pytest.mark.parametrize(
    ("name", "effort", "is_diagnosed", "crashed", "time"),
    [
        ("two-ranks", Diagnose.ON_CRASH, False, False, 3),
        ("two-ranks", Diagnose.ALWAYS, True, False, 3),
        ("default-cluster", Diagnose.WITH_PROBE, False, False, None),
        # 1e8 bytes and an envelope of 16, at 1e8 a second.
        ("default-cluster", Diagnose.ON_CRASH, True, True, pytest.approx(1.00000016, abs=1e-9)),
    ],
)
def test_when_replays_are_spent_on_a_diagnosis(simgrid, name, effort, is_diagnosed, crashed, time):
    result = judge_case(read_case(CASES / name), simgrid, Request(diagnose=effort))
    assert (bool(result.diagnosis), result.tracer_crashed) == (is_diagnosed, crashed)
    assert (result.simulated_time, result.no_replayer) == (time, None)


def test_a_request_chooses_the_tracer_and_the_repeats_and_warnings_are_kept(tmp_path):
    case = make_case(tmp_path, UNEQUAL, "a")  # the hostfile wraps around
    result = run_case(case, tracer="solver", repeat=2, invariants=["well-formed"])
    assert result.left_out == ("well-formed",)
    assert result.invariants["deterministic"].outcomes == {"completed": 2}
    assert [problem.severity for problem in result.problems] == ["warning"]


def test_a_case_for_other_releases_goes_no_further(tmp_path):
    result = run_case(make_case(tmp_path, UNEQUAL, manifest='simgrid = "<3"'))
    assert (result.verdict, result.invariants, result.outcome) == ("skipped", {}, None)


def test_a_users_invariant_sees_a_files_extra_fields(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))
    invariant("mine")(lambda evidence: evidence.trace.events["Size"].cast(str).to_list())
    path = write_paje(tmp_path, "event 1 E r0 mark 7")
    head, end, events = path.read_text().rpartition("%EndEventDef")  # that of `event`
    path.write_text(f"{head}% Size int\n{end}{events}")
    [violation] = check_trace(path, invariants=["mine"]).invariants["mine"].violations
    assert violation.message == "7"


def test_with_no_replayer_an_allowed_crash_is_avoided_by_its_cure(monkeypatch):
    def refuse(*arguments, **options):
        raise CannotCompile("no compiler")

    monkeypatch.setattr(solver_replay, "replay_from_solver", refuse)
    result = run_case(CASES / "default-cluster", allow_known=True)
    assert (result.verdict, result.tracer_crashed) == ("reproduced", True)
    assert result.no_replayer == "no compiler"


CLUSTER = '<cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="100MBps" lat="0s"/>'


@pytest.mark.parametrize(
    ("size", "verdict", "reasons"),
    [
        ("1e8", "fail", ["with the known bug avoided, simulated-time is violated"]),
        # A second bug stops our replay too, and a cured case is asked only to end.
        ("-1", "reproduced", ["completes is violated by a known bug, which is allowed"]),
    ],
)
def test_the_time_behind_an_allowed_crash(tmp_path, size, verdict, reasons):
    traces = ["send 1 0 1e8", f"recv 0 0 {size}"]
    case = make_case(tmp_path, traces, "n0 n1", CLUSTER, "simulated_time = 99")
    result = run_case(case, allow_known=True)
    assert (result.verdict, list(result.reasons)) == (verdict, reasons)


@pytest.mark.parametrize(
    ("manifest", "allow_known", "verdict"),
    [
        ('expect = [{ invariant = "completes", outcome = "crash" }]', False, "reproduced"),
        ('invariants = ["simulated-time"]', True, "inconclusive"),
    ],
)
def test_only_a_crash_that_would_pass_by_allowance_is_looked_behind(
    tmp_path, manifest, allow_known, verdict
):
    traces = ["send 1 0 1e8", "recv 0 0 1e8"]
    case = make_case(tmp_path, traces, "n0 n1", CLUSTER, f"simulated_time = 99\n{manifest}")
    assert run_case(case, allow_known=allow_known).verdict == verdict


def test_a_result_tells_how_far_a_replay_got_only_if_it_did_not_complete(tmp_path):
    in_a_circle = [f"compute 1e9; recv {peer} 0 8; send {peer} 0 8" for peer in (1, 0)]
    stopped = run_case(make_case(tmp_path / "stopped", in_a_circle))
    completed = run_case(make_case(tmp_path / "completed", UNEQUAL))
    assert (stopped.outcome, stopped.reached, completed.reached) == ("deadlock", 1, None)


@pytest.mark.parametrize(
    ("events", "header", "claims"),
    [
        (OVERLAP, BY_SIMGRID, {"known bug", "at its last rate"}),
        (TOO_FAST, BY_SIMGRID, {"has bugs"}),
        (TOO_FAST, BY_US, set()),
        (OVERLAP, b"", set()),
    ],
)
def test_the_usage_that_a_file_states_comes_with_a_warning(tmp_path, events, header, claims):
    found = usage(paje(tmp_path, events, header))
    warning = found.warnings[-1]
    assert "up to 1.5 times the capacity on a." in warning
    possible = ("known bug", "at its last rate", "has bugs")
    assert {claim for claim in possible if claim in warning} == claims
    assert ("For the true ones" in (found.remark or "")) == (header != BY_US)
    assert found.is_refuted == bool(header)  # another tool's trace may mean something else


def test_the_usage_of_a_file_that_is_sound_cut_off_or_without_any(tmp_path):
    path = paje(tmp_path, STATED_LINK + booked("l", (0, 1, 1e8), (1, 2, 1e8)))
    assert usage(path).warnings == ()
    path.write_bytes(path.read_bytes()[:-18])
    assert ["cut off" in warning for warning in usage(path).warnings] == [True]
    with pytest.raises(InputError, match=r"trace\.paje: error: the trace has no usage"):
        usage(paje(tmp_path, "set 0 speed a 100"))
    with pytest.raises(InputError, match="nobody"):
        usage(paje(tmp_path, "set 0 speed nobody 100"))


def test_a_misstated_capacity_is_warned_of(tmp_path):
    (tmp_path / "p.xml").write_text(platform())
    [warning] = usage(paje(tmp_path, OVERLAP), platform=tmp_path / "p.xml").warnings
    assert "misstates the capacity of a." in warning
