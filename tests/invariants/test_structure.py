"""The trace is sound as a Paje file."""

import pytest
from support import FIRST_EVENT_LINE
from written import assert_status, checked

TOPOLOGY = "start 0 M 0 topology r0 0; end 0 M 0 topology r1 0;"


def faults(finding):
    """Each with the number of its event, from 0."""
    for violation in finding.violations:
        assert f"line {violation.line}: " in violation.message
    return [
        (violation.kind, violation.resource, violation.line - FIRST_EVENT_LINE)
        for violation in finding.violations
    ]


@pytest.mark.parametrize(
    ("invariant", "events", "expected"),
    [
        ("well-formed", "push 0 S r0 x; pop 1 S r0; state 2 S r0 y", []),
        ("well-formed", "set 0 speed a 1", []),
        ("well-formed", "push 0 S r0 x", [("open-state", "rank-0", 0)]),
        ("well-formed", "pop 0 S r0", [("stray-pop", "rank-0", 0)]),
        (
            "well-formed",
            "pop 0 S r0; push 1 S r0 x",
            [("stray-pop", "rank-0", 0), ("open-state", "rank-0", 1)],
        ),
        (
            "well-formed",
            "push 0 S r0 x; push 0 S r0 x; state 1 S r0 y; pop 2 S r0; pop 2 S r0",
            [("stray-pop", "rank-0", 4)],
        ),
        ("well-formed", "set 0 speed a 1 surplus", [("field-count", None, 0)]),
        ("well-formed", "set 0 speed a", [("malformed", None, 0)]),
        ("well-formed", "set 0 speed l 1", [("misplaced-type", None, 0)]),
        (
            "well-formed",
            "pop 0 S r1; pop 0 S r0; set 0 speed a 1 surplus",
            [("stray-pop", "rank-1", 0), ("stray-pop", "rank-0", 1), ("field-count", None, 2)],
        ),
        ("time-ordered", "set 2 speed a 1; set 1 used a 0; add 1 used a 1", []),
        ("time-ordered", "set 2 used a 0; add 1 used a 1", [("variables-disorder", "a", 1)]),
        ("time-ordered", "add 0 used a 1; set 0 used a 0", [("variables-unset-variable", "a", 0)]),
        ("time-ordered", "push 2 S r0 x; pop 1 S r0", [("states-disorder", "rank-0", 1)]),
        ("messages-paired", "end 2 M 0 PTP r1 k; start 1 M 0 PTP r0 k", []),
        ("messages-paired", "start 1 M 0 PTP r0 k; end 1 M 0 PTP r1 k", []),
        (
            "messages-paired",
            "start 1 M 0 PTP r0 j; start 1 M 0 COLL r0 k",
            [("no-end", "rank-0", 0), ("no-end", "rank-0", 1)],
        ),
        ("messages-paired", "start 2 M 0 PTP r0 k; end 1 M 0 PTP r1 k", [("acausal", "rank-0", 0)]),
        (
            "messages-paired",
            "start 1 M 0 PTP r0 k; start 1 M 0 PTP r0 k; end 2 M 0 PTP r1 k",
            [("no-end", "rank-0", 1)],
        ),
        (
            "messages-paired",
            "end 1 M 0 PTP r1 j; start 0 M 0 topology r0 0; start 1 M 0 PTP r0 k",
            [("no-start", "rank-1", 0), ("no-end", "rank-0", 2)],
        ),
    ],
)
def test_faults_come_in_the_order_of_the_file(tmp_path, invariant, events, expected):
    finding = checked(tmp_path, invariant, events)
    assert_status(finding, "violated" if expected else "holds")
    assert (faults(finding), finding.count) == (expected, len(expected))


@pytest.mark.parametrize(
    ("invariant", "events", "reason"),
    [
        ("messages-paired", TOPOLOGY, "no point-to-point message"),
        ("messages-paired", "set 0 speed a 1", "no point-to-point message"),
        ("time-ordered", TOPOLOGY, "no variable and no state"),
    ],
)
def test_with_no_such_event_it_is_unchecked(tmp_path, invariant, events, reason):
    finding = checked(tmp_path, invariant, events)
    assert_status(finding, "unchecked")
    assert reason in finding.reason


def test_a_message_that_ends_early_is_given_with_its_start_and_its_lead(tmp_path):
    events = "start 2.5 M 0 PTP r0 k; end 2 M 0 PTP r1 k"
    [violation] = checked(tmp_path, "messages-paired", events).violations
    assert violation.start == 2.5
    assert "'k' of rank-0 ends 500 ms before" in violation.message


@pytest.mark.parametrize(
    ("invariant", "event", "listed"),
    [
        ("messages-paired", "start 1 M 0 PTP r0 k;", 100),
        ("messages-paired", "start 2 M 0 PTP r0 k; end 1 M 0 PTP r1 k;", 100),
        ("well-formed", "pop 0 S r0;", 1),
    ],
)
def test_every_fault_is_counted(tmp_path, invariant, event, listed):
    finding = checked(tmp_path, invariant, event * 150)
    assert (finding.count, len(finding.violations)) == (150, listed)
    assert ("149 more" in finding.violations[0].message) == (listed == 1)


@pytest.mark.parametrize(("count", "ending"), [(1, "while empty"), (2, "while empty (and 1 more)")])
def test_a_fault_that_repeats_is_given_once(tmp_path, count, ending):
    [violation] = checked(tmp_path, "well-formed", "pop 0 S r0;" * count).violations
    assert violation.message.endswith(ending)
