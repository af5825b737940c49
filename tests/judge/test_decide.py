"""From findings and expectations to a verdict, as the table in docs/invariants.md has it."""

import pytest

from smpi_repro import InputError, Result, SmpiReproError
from smpi_repro.base.errors import Problem
from smpi_repro.case.manifest import Expectation
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.judge.result import exit_status, refused, require_valid
from smpi_repro.judge.selection import Selection
from smpi_repro.judge.verdict import decide

EXPECTED = {"expectations": [Expectation(invariant="x")]}
IF_CHECKED = {"expectations": [Expectation(invariant="x", if_checked=True)]}
VIOLATIONS = (
    Violation("k", "twice", "a", ratio=2),
    Violation("k", "half again", "b", ratio=1.5),
    Violation("k", "beyond", "c"),
)


def finding(status):
    return Finding(status, violations=VIOLATIONS if status == "violated" else (), reason="why")


@pytest.mark.parametrize(
    ("statuses", "selection", "verdict", "reasons"),
    [
        ({"x": "holds"}, {}, "pass", []),
        ({"x": "violated"}, {}, "fail", ["x is violated"]),
        ({"x": "violated"}, EXPECTED, "reproduced", []),
        ({"x": "violated"}, IF_CHECKED, "reproduced", []),
        ({"x": "violated", "y": "violated"}, EXPECTED, "fail", ["y is violated"]),
        ({"x": "holds"}, EXPECTED, "fixed", ["x was expected"]),
        ({"x": "holds"}, IF_CHECKED, "fixed", ["x was expected"]),
        ({"x": "suspected"}, {}, "inconclusive", ["x is only suspected"]),
        ({"x": "suspected"}, EXPECTED, "inconclusive", ["x is only suspected"]),
        ({"x": "unchecked", "y": "holds"}, {}, "pass", []),
        ({"x": "unchecked", "y": "holds"}, IF_CHECKED, "pass", []),
        ({"x": "unchecked", "y": "holds"}, EXPECTED, "inconclusive", ["x is unchecked: why"]),
        ({"x": "unchecked", "y": "holds"}, {"named": {"x"}}, "inconclusive", ["x is unchecked"]),
        ({"completes": "holds"}, {}, "pass", []),
        ({"completes": "holds", "x": "unchecked"}, {}, "inconclusive", ["nothing could"]),
        ({"completes": "holds"}, {"left_out": ("x",)}, "inconclusive", ["nothing could"]),
        ({"x": "error", "y": "violated"}, EXPECTED, "invalid", ["the invariant x is at fault"]),
        ({"x": "holds", "y": "violated"}, EXPECTED, "fail", ["y is violated"]),
        ({"x": "holds", "y": "suspected"}, EXPECTED, "fixed", ["x was expected"]),
        ({"x": "violated", "y": "suspected"}, EXPECTED, "inconclusive", ["y is only suspected"]),
    ],
)
def test_the_verdict_and_its_reasons(statuses, selection, verdict, reasons):
    findings = {name: finding(status) for name, status in statuses.items()}
    given, given_reasons = decide(findings, Selection(**selection), "completed")
    assert given == verdict
    for reason, start in zip(given_reasons, reasons, strict=True):
        assert reason.startswith(start)


@pytest.mark.parametrize(
    ("outcome", "verdict", "reasons"),
    [
        ("crash", "reproduced", ()),
        ("deadlock", "fail", ("completes is violated, but by a deadlock, not by a crash",)),
    ],
)
def test_an_expected_crash_needs_nothing_else_checked(outcome, verdict, reasons):
    findings = {"completes": finding("violated"), "x": finding("unchecked")}
    selection = Selection(expectations=[Expectation(invariant="completes", outcome="crash")])
    assert decide(findings, selection, outcome) == (verdict, reasons)


@pytest.mark.parametrize(
    ("described", "tolerance", "mismatch"),
    [
        ({"peak_ratio": 2}, 0, None),
        ({"peak_ratio": 1.5}, 0, "is 2, not 1.5"),
        ({"peak_ratio": 4}, 0.5, None),
        ({"peak_ratio": 4}, 0.49, "is 2, not 4"),
        ({"resource": "b", "peak_ratio": 1.5, "matches": "^half"}, 0, None),
        ({"resource": "b", "matches": "twice"}, 0, "no message matches 'twice'"),
        ({"matches": "again"}, 0, None),
        ({"resource": "c", "peak_ratio": 2}, 0, "undefined"),
        ({"resource": "d"}, 0, "not on d"),
    ],
)
def test_a_violation_must_be_as_described(described, tolerance, mismatch):
    expectations = [Expectation(invariant="x"), Expectation(invariant="x", **described)]
    selection = Selection(expectations=expectations, tolerance=tolerance)
    verdict, reasons = decide({"x": finding("violated")}, selection, "completed")
    assert verdict == ("fail" if mismatch else "reproduced")
    assert mismatch is None or mismatch in reasons[0]


@pytest.mark.parametrize(
    ("excused", "verdict", "reason"), [("x", "reproduced", "known bug"), ("y", "fail", "violated")]
)
def test_only_the_excused_invariant_may_be_violated(excused, verdict, reason):
    given, [given_reason] = decide({"x": finding("violated")}, Selection(), None, {excused})
    assert (given, reason in given_reason) == (verdict, True)


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        ("pass reproduced skipped", 0),
        ("pass inconclusive", 3),
        ("inconclusive fixed", 1),
        ("inconclusive fail", 1),
        ("fail invalid", 2),
    ],
)
def test_exit_status(verdicts, status):
    results = [Result(case="c", verdict=verdict) for verdict in verdicts.split()]
    assert exit_status(results) == status
    assert all(result.ok for result in results) == (status == 0)


def test_only_an_invalid_result_stops_a_caller():
    problem = Problem("hostfile", 2, "unknown host")
    result = refused("c", [problem])
    assert result == Result(case="c", verdict="invalid", problems=(problem,))
    assert refused("c", []) == Result(case="c", verdict="invalid")
    with pytest.raises(InputError, match="hostfile:2"):
        require_valid(result)
    with pytest.raises(SmpiReproError, match="one; two"):
        require_valid(Result(case="c", verdict="invalid", reasons=("one", "two")))
    assert require_valid(Result(case="c", verdict="fail", reasons=("one",))) is None
