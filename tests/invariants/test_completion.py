"""The replay ends."""

import pytest
from written import assert_status, execution, written

from smpi_repro.invariants.finding import Finding, Violation


@pytest.mark.parametrize(("reached", "status"), [(0, "holds"), (None, "unchecked")])
def test_an_exit_status_of_zero_is_not_enough(reached, status):
    finding = written(execution=execution(reached=reached)).finding("completes")
    assert_status(finding, status)
    assert status == "holds" or "never reported" in finding.reason


@pytest.mark.parametrize(
    ("outcome", "kind"),
    [
        ("crash", "rank N is lost"),
        ("deadlock", "deadlock"),
        ("timeout", "timeout"),
    ],
)
def test_the_kind_tells_one_ending_from_another(outcome, kind):
    ending = execution(outcome, message="rank 7 is lost", reached=2.5)
    violation = Violation(kind, "rank 7 is lost", start=2.5)
    assert written(execution=ending, slowness=None).finding("completes") == Finding(
        "violated", 1, (violation,)
    )


def test_the_first_sixteen_waiting_ranks_are_given():
    waiting = tuple(f"rank {number} waits" for number in range(20))
    ending = execution("deadlock", message="stuck", waiting=waiting)
    [violation] = written(execution=ending).finding("completes").violations
    assert violation.message.split("; ") == ["stuck", *waiting[:16]]
