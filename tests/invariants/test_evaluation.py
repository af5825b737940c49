"""What is true of all the invariants together."""

from support import CASES, FIRST_EVENT_LINE, statuses, violated, write_paje
from written import NOTHING, STATED_HOST, execution, written

from smpi_repro import check_trace, run_case
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.registry import Invariant, Need


def test_a_trace_with_no_event_is_inconclusive(tmp_path):
    result = check_trace(write_paje(tmp_path, "", containers=""))
    assert (result.verdict, set(statuses(result).values())) == ("inconclusive", {"unchecked"})


def test_nothing_holds_on_a_trace_that_is_cut_off_or_malformed(tmp_path):
    path = write_paje(tmp_path, STATED_HOST + "add 0 used a 50; sub 1 used a 50")
    whole = path.read_bytes()
    for content in (whole[:-2], whole.replace(b"add 0 used a", b"add 0 used nobody")):
        path.write_bytes(content)
        result = check_trace(path)
        assert violated(result) == {"well-formed"}
        assert "holds" not in statuses(result).values()
    assert result.invariants["well-formed"].violations[0].line == FIRST_EVENT_LINE + 3


def test_what_a_cut_leaves_open_is_no_violation_and_an_excess_before_it_still_is(tmp_path):
    events = "set 0 used a 150; push 0 S r0 x; start 0 M 0 PTP r0 k; set 1 used a 0; pop 2 S r0"
    path = write_paje(tmp_path, STATED_HOST + events)
    path.write_bytes(path.read_bytes()[:-4])
    result = check_trace(path)
    assert violated(result) == {"well-formed", "host-capacity"}
    assert [found.kind for found in result.invariants["well-formed"].violations] == ["cut-off"]
    for name in ("messages-paired", "non-negative"):
        finding = result.invariants[name]
        assert (finding.status, "cut off" in finding.reason) == ("unchecked", True)


def test_only_an_invariant_of_the_trace_needs_one():
    evidence = written(execution=execution(reached=1))
    credulous = Invariant("credulous", Need.STATES, lambda evidence: Finding("holds"))
    assert evaluate(credulous, evidence) == Finding("unchecked", reason=str(NOTHING))
    assert evidence.finding("completes") == Finding("holds")


def test_every_invariant_of_a_replay_holds_on_a_clean_case():
    result = run_case(CASES / "control-send-and-compute", probe=True, repeat=2)
    assert {"matches-model", "deterministic", "work-conserved"} < result.invariants.keys()
    assert set(statuses(result).values()) == {"holds"}
    assert result.diagnosis == (
        "The solver stays within capacity, and the trace agrees with it. "
        "Every action ends when it does in the reference model."
    )
