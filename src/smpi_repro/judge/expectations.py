"""Whether an invariant's violations are those that a case expects, and no others."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from smpi_repro.base.units import ratio_text
from smpi_repro.bugs.causes import Cause
from smpi_repro.invariants.finding import Finding, Violation, by_ratio
from smpi_repro.simgrid.log import quotes_corruption

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Expectation, Outcome


def mismatch(
    expectation: Expectation, finding: Finding, outcome: Outcome | None, tolerance: float
) -> str | None:
    """How the finding falls short of the description, if it does."""
    if expectation.outcome and expectation.outcome != outcome:
        return f"by a {outcome}, not by a {expectation.outcome}"
    violations = _on_its_resource(expectation, finding)
    if not violations:
        return f"not on {expectation.resource}"
    if not _matching(expectation, violations):
        return f"no message matches {expectation.matches!r}"
    stated, peak = expectation.peak_ratio, violations[0].ratio
    if stated is None:
        return None
    if peak is None:
        return f"its peak ratio is undefined, not {stated:g}"
    if abs(peak - stated) > tolerance * abs(stated):
        return f"its peak ratio is {ratio_text(peak)}, not {stated:g}"
    return None


def overlooked(
    expectations: Sequence[Expectation], finding: Finding, causes: Sequence[Cause], tolerance: float
) -> Iterator[tuple[Violation, str]]:
    """The violations that one invariant's expectations would hide, each with what is new in it.

    One bug shows in many places, so a lesser violation with the same cause needs no entry.
    """
    invariant = expectations[0].invariant

    def known_bugs_behind(violation: Violation) -> frozenset[str]:
        """Empty for an unknown cause. Two of those cannot be told apart."""
        return frozenset(c.id for c in causes if c.known and c.accounts_for(invariant, violation))

    described = [found for entry in expectations for found in _described(entry, finding)]
    expected_causes = set(map(known_bugs_behind, described))
    expected_bugs = frozenset[str]().union(*expected_causes)
    worst = max(map(_badness, described))
    for violation in finding.violations:
        bugs = known_bugs_behind(violation)
        if _is_worse(_badness(violation), worst, tolerance):
            yield violation, "a worse violation"
        elif not bugs <= expected_bugs:
            yield violation, f"a violation by another bug ({', '.join(sorted(bugs))})"
        elif not bugs and bugs not in expected_causes:
            yield violation, "a violation that the expected bug does not explain"


def _described(expectation: Expectation, finding: Finding) -> list[Violation]:
    violations = _matching(expectation, _on_its_resource(expectation, finding))
    return violations if expectation.peak_ratio is None else violations[:1]


def _on_its_resource(expectation: Expectation, finding: Finding) -> list[Violation]:
    return [found for found in finding.violations if expectation.resource in (None, found.resource)]


def _matching(expectation: Expectation, violations: list[Violation]) -> list[Violation]:
    pattern = expectation.matches or ""
    # Which check of the C library notices damaged memory depends on all else that is allocated.
    expects_corruption = quotes_corruption(pattern.replace("\\", ""))
    return [
        found
        for found in violations
        if re.search(pattern, found.message)
        or (expects_corruption and quotes_corruption(found.message))
    ]


def _badness(violation: Violation) -> tuple[float, float]:
    """Against a limit of zero there is no ratio, and only the value can tell."""
    return by_ratio(violation), abs(violation.value or 0) if violation.ratio is None else 0


def _is_worse(badness: tuple[float, float], than: tuple[float, float], tolerance: float) -> bool:
    ratio, value = than
    return badness > (ratio * (1 + tolerance), value * (1 + tolerance))
