"""No pass without evidence, on the real SimGrid's traces."""

import pytest
from support import PAIR, UNEQUAL, make_case, older_than, statuses, violated

from smpi_repro import check_trace, run_case
from smpi_repro.evidence.replaying import replaying
from smpi_repro.search.suite import open_case
from smpi_repro.simgrid.build.installed import find_build

NO_USAGE = '[config]\n"tracing/uncategorized" = "no"\n'
SENDING = ["send 1 0 1e6", "recv 0 0 1e6"]


def trace_of(case):
    with replaying(open_case(case).case, find_build()) as evidence:
        assert evidence.execution.completed
        return evidence.trace_path.read_text()


@pytest.mark.parametrize(
    ("traces", "verdict"),
    [
        (UNEQUAL, "inconclusive"),
        (SENDING, "inconclusive"),
        (["bcast 1e6", "bcast 1e6"], "inconclusive"),
        (["sleep 1", "sleep 2"], "pass"),
    ],
)
def test_ranks_that_compute_or_send_must_show_in_the_trace(tmp_path, traces, verdict):
    if "sleep" in traces[0] and older_than("3.23"):
        pytest.skip("this release cannot sleep")
    result = run_case(make_case(tmp_path, traces, manifest=NO_USAGE))
    assert result.verdict == verdict
    assert all("tracing/uncategorized:yes" in reason for reason in result.reasons)


def test_a_platform_beside_a_trace_with_no_usage_is_inconclusive(tmp_path):
    case = make_case(tmp_path / "case", UNEQUAL, manifest=NO_USAGE)
    trace = tmp_path / "trace.paje"
    trace.write_text(trace_of(case))
    assert check_trace(trace).verdict == "pass"
    assert check_trace(trace, platform=case / "platform.xml").verdict == "inconclusive"


@pytest.mark.parametrize("tracer", ["simgrid", "solver"])
def test_a_replay_that_simulates_nothing_is_inconclusive(tmp_path, tracer):
    result = run_case(make_case(tmp_path, ["", ""]), tracer=tracer)
    assert result.verdict == "inconclusive"
    assert result.reasons == ("nothing was simulated: the replay ends at time 0",)


@pytest.mark.parametrize(
    ("precision", "verdict", "status"),
    [(6, "inconclusive", "unchecked"), (12, "fail", "violated")],
)
def test_too_few_digits_hide_an_overshoot(tmp_path, precision, verdict, status):
    # The activities last 0.4 and 0.6 microseconds.
    manifest = f'ignore = ["time-ordered"]\n[config]\n"tracing/precision" = {precision}\n'
    case = make_case(tmp_path, ["compute 200", "compute 400"], hosts="a a", manifest=manifest)
    result = run_case(case)
    assert (result.verdict, statuses(result)["host-capacity"]) == (verdict, status)
    assert status == "violated" or "set tracing/precision to 12" in result.reasons[0]


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    """Of a whole trace that passes."""
    case = make_case(tmp_path_factory.mktemp("case"), UNEQUAL)
    return trace_of(case).splitlines(keepends=True)


def test_no_cut_at_a_line_boundary_passes(tmp_path, lines):
    trace = tmp_path / "cut.paje"
    header_end = max(index for index, line in enumerate(lines) if line.startswith("%")) + 1
    for length in range(header_end, len(lines)):
        trace.write_text("".join(lines[:length]))
        result = check_trace(trace)
        form = result.invariants["well-formed"]
        assert not result.ok
        assert "holds" not in statuses(result).values()
        assert "cut off" in (form.reason or form.violations[0].message)
    trace.write_text("".join(lines))
    assert check_trace(trace).verdict == "pass"


def test_a_trace_that_keeps_its_containers_is_not_cut_off(tmp_path):
    keeping = {"tracing/disable-destroy": "yes"}
    case = make_case(
        tmp_path / "case", UNEQUAL, manifest='[config]\n"tracing/disable-destroy" = "yes"\n'
    )
    assert run_case(case).verdict == "pass"
    trace = tmp_path / "trace.paje"
    without_options = [line for line in trace_of(case).splitlines() if not line.startswith("#[")]
    trace.write_text("\n".join(without_options) + "\n")
    assert statuses(check_trace(trace))["well-formed"] == "suspected"
    assert check_trace(trace, config=keeping).verdict == "pass"


def test_usage_that_never_returns_to_zero_is_a_finding(tmp_path, lines):
    last_subtraction = max(index for index, line in enumerate(lines) if line.startswith("10 "))
    trace = tmp_path / "trace.paje"
    trace.write_text("".join(lines[:last_subtraction] + lines[last_subtraction + 1 :]))
    result = check_trace(trace)
    assert violated(result) == {"well-formed"}
    [violation] = result.invariants["well-formed"].violations
    assert violation.message.endswith("of 'b' never returns to zero, but stays at 1000000000")


def with_state_file(folder, element, profile, traces, manifest=""):
    zone = PAIR.replace(f'id="{element}" ', f'id="{element}" state_file="state.txt" ', 1)
    return make_case(folder, traces, zone=zone, manifest=manifest, files={"state.txt": profile})


@pytest.mark.parametrize("tracer", ["simgrid", "solver"])
@pytest.mark.parametrize(
    ("element", "traces", "outage"),
    [
        ("a", ["compute 1e10", "compute 1e9"], ("host", "a", 5, (0,))),
        ("a", ["compute 1e10; send 1 0 1e6", "recv 0 0 1e6"], ("host", "a", 5, (0,))),
        ("l", ["send 1 0 1e9", "recv 0 0 1e9"], ("link", "l", 5, ())),
    ],
)
def test_what_turns_off_is_named_and_nothing_is_blamed(tmp_path, tracer, element, traces, outage):
    result = run_case(with_state_file(tmp_path, element, "5 0\n", traces), tracer=tracer)
    assert [(it.kind, it.resource, it.time, it.ranks) for it in result.outages] == [outage]
    assert result.verdict == "inconclusive"
    assert set(statuses(result).values()) == {"unchecked"}
    assert f"'{element}' turned off at 5 s" in result.reasons[0]
    assert (result.causes, result.diagnosis, result.simulated_time) == ((), None, None)


@pytest.mark.parametrize("tracer", ["simgrid", "solver"])
@pytest.mark.parametrize(
    ("profile", "time"),
    [
        pytest.param("0 0\n", 0, id="before its rank starts"),
        pytest.param("5 0\n6 1\nLOOPAFTER 4\n", 5, id="in a loop that keeps the clock going"),
    ],
)
def test_a_host_is_named_however_the_replay_ends(tmp_path, tracer, profile, time):
    traces = ["compute 1e10; send 1 0 1e6", "recv 0 0 1e6"]
    result = run_case(with_state_file(tmp_path, "a", profile, traces, "timeout = 1"), tracer=tracer)
    assert [(it.resource, it.time, it.ranks) for it in result.outages] == [("a", time, (0,))]
    assert (result.verdict, result.causes) == ("inconclusive", ())


def test_a_host_that_turns_off_after_its_ranks_have_ended_loses_none(tmp_path):
    result = run_case(with_state_file(tmp_path, "a", "5 0\n", ["compute 1e9", "compute 1e10"]))
    assert (result.verdict, result.outages, result.simulated_time) == ("pass", (), 10)
