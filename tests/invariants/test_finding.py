"""The rules of evidence, as `Tally` keeps them, and the order of violations."""

import numpy as np
import pytest

from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.stretches import Wording, worst_of
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.steps import Stretches


def violation(ratio=2, resource="a", kind="k"):
    return Violation(kind, "", resource, ratio=ratio)


STEPS = {
    "fine": lambda tally: tally.checked(),
    "assumed": lambda tally: tally.checked(assuming=["one core"]),
    "guess": lambda tally: tally.checked([violation()], assuming=["one core"]),
    "fault": lambda tally: tally.checked([violation()]),
    "exempt": lambda tally: tally.does_not_apply("x", "exempt"),
    "gap": lambda tally: tally.lacks_evidence("y", "untraced"),
}


@pytest.mark.parametrize(
    ("steps", "status", "count", "reason"),
    [
        ("", "unchecked", 0, "idle"),
        ("fine", "holds", 0, None),
        ("assumed", "holds", 0, None),
        ("exempt", "unchecked", 0, "exempt"),
        ("exempt fine", "holds", 0, None),
        ("gap fine", "unchecked", 0, "'y': untraced"),
        ("gap gap gap", "unchecked", 0, "'y': untraced (and 2 more)"),
        ("guess fine", "suspected", 1, None),
        ("fault guess", "violated", 2, None),
        ("gap fault", "violated", 1, None),
    ],
)
def test_a_gap_is_no_pass_and_a_guess_no_violation(steps, status, count, reason):
    tally = Tally()
    for step in steps.split():
        STEPS[step](tally)
    finding = tally.finding("idle")
    assert (finding.status, finding.count, finding.reason) == (status, count, reason)


def test_a_finding_has_all_that_was_tallied():
    tally = Tally()
    for step in ("guess", "assumed", "exempt", "gap"):
        STEPS[step](tally)
    unchecked = {"x": "exempt", "y": "untraced"}
    assert tally.finding() == Finding(
        "suspected", 1, (violation(),), None, ("one core",), unchecked
    )


def test_half_the_limit_is_as_bad_as_twice_and_no_ratio_is_worst():
    tally = Tally()
    tally.checked(map(violation, [1.1, 0.6, 1.5, 0.25, 3, None, 0, -1]))
    ratios = [found.ratio for found in tally.finding().violations]
    assert ratios == [None, 0, -1, 0.25, 3, 0.6, 1.5, 1.1]


def test_the_worst_hundred_are_listed_and_the_worst_of_each_resource_and_kind():
    others = [violation(1.5, "b"), violation(1.4, "a", "other")]
    tally = Tally()
    tally.checked([violation(1.3, "b"), *others, *[violation(9)] * 150])
    assert tally.finding().violations == (*[violation(9)] * 100, *others)


def test_numpys_figures_become_pythons():
    plain = Violation("k", "m", start=np.float32(1), line=np.int64(2), ranks=np.array([3]))
    plain = plain.in_plain_types()
    assert plain == Violation("k", "m", start=1, line=2, ranks=(3,))
    assert [type(value) for value in (plain.start, plain.line, *plain.ranks)] == [float, int, int]


def worst(values, limit):
    start = np.arange(len(values), dtype=float)
    limits = np.full(len(values), float(limit))
    stray = Stretches(start, start + 1, np.array(values, float), limits, Segments.of([values]))
    [(listed, count)] = worst_of(stray, ["a"], [Wording("k", "B/s", "{value}, {ratio} {limit}")])
    assert count == len(values)
    return listed


@pytest.mark.parametrize(
    ("values", "limit", "starts"),
    [
        ([150, 25, 300, 0], 100, [3, 1, 2, 0]),
        ([1, -7, 3], 0, [1, 2, 0]),
        ([200, 200 + 4e-8, 200.0001], 100, [2, 0, 1]),  # equally bad ones stay in time order
        ([200, 300] * 60, 100, [*range(1, 120, 2), *range(0, 80, 2)]),
    ],
)
def test_the_worst_stretches_come_first(values, limit, starts):
    assert [found.start for found in worst(values, limit)] == starts


@pytest.mark.parametrize(
    ("limit", "ratio", "words"), [(2000, 1.5, "1.5 times 2 kB/s"), (0, None, "beyond 0 B/s")]
)
def test_a_stretch_as_a_violation(limit, ratio, words):
    message = f"a: 3 kB/s, {words}, from 0 s to 1 s"
    assert worst([3000], limit) == [Violation("k", message, "a", 0, 1, 3000, limit, ratio, "B/s")]
