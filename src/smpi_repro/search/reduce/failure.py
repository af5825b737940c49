"""The failure that a reduction keeps, and how the reduced case states it."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import Any

from smpi_repro.base.records import record
from smpi_repro.bugs.causes import Cause
from smpi_repro.case.manifest import Expectation
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.judge.expectations import overlooked
from smpi_repro.judge.result import Result


@record
class Failure:
    """For a crash, the kind is its signal and its message, less the numbers in it."""

    invariant: str
    kind: str
    cause: str

    @staticmethod
    def worst(result: Result, invariant: str) -> Failure:
        """That of the worst violation of an invariant."""
        kind = result.invariants[invariant].violations[0].kind
        return Failure(invariant, kind, _cause_of(result, invariant, kind).id)

    def shown_by(self, result: Result) -> bool:
        if self.invariant == simulated_time.id and not _departs_from_the_model(result):
            return False  # a tie, or rounding that contention blew up, has moved the end
        for cause in result.causes:
            if cause.id == self.cause and (self.invariant, self.kind) in cause.signs:
                return result.invariants[self.invariant].status == "violated"
        return False


def expectations(failure: Failure, result: Result, timeout: float) -> list[Expectation]:
    """What a manifest must expect for this result to count as reproduced."""
    finding = result.invariants[failure.invariant]
    worst = next(violation for violation in finding.violations if violation.kind == failure.kind)
    entries = [_expectation(failure.invariant, worst, result, timeout)]
    # A reduction that was cut short may still show a second bug.
    while hidden := next(overlooked(entries, finding, result.causes, tolerance=0), None):
        entry = _expectation(failure.invariant, hidden[0], result, timeout)
        # With a peak ratio, it would describe only the worst violation on its resource.
        entries.append(replace(entry, peak_ratio=None))
    # The solver can be at fault in a replay whose tracer crashes.
    if failure.invariant != completes.id and result.outcome != "completed":
        [ending] = result.invariants[completes.id].violations
        entries.append(_expectation(completes.id, ending, result, timeout))
    return entries


def _departs_from_the_model(result: Result) -> bool:
    return any(matches_model.id in cause.invariants for cause in result.causes)


def _cause_of(result: Result, invariant: str, kind: str) -> Cause:
    return next(cause for cause in result.causes if (invariant, kind) in cause.signs)


def _expectation(invariant: str, worst: Violation, result: Result, timeout: float) -> Expectation:
    violations = result.invariants[invariant].violations
    cause = next(cause for cause in result.causes if cause.accounts_for(invariant, worst))
    keys: dict[str, Any] = {
        "invariant": invariant,
        "reason": cause.explanation or _summary(invariant, worst, result, timeout),
    }
    if invariant == completes.id:
        keys["outcome"] = result.outcome
        if result.outcome == "crash":
            keys["matches"] = _as_pattern(worst.message)
    elif worst.end is not None:
        keys["resource"] = worst.resource
        # An expectation is held against its resource's worst violation, of whatever kind.
        peak = next(other.ratio for other in violations if other.resource == worst.resource)
        if peak is not None and math.isfinite(peak):
            keys["peak_ratio"] = float(f"{peak:.7g}")
    return Expectation(**keys)


def _summary(invariant: str, worst: Violation, result: Result, timeout: float) -> str:
    """A deadlock's own message names files that are gone, and a time-out's gives advice."""
    if invariant == completes.id and result.outcome == "deadlock":
        return f"deadlock at simulated time {result.reached or 0:g} s"
    if invariant == completes.id and result.outcome == "timeout":
        return f"timed out after {timeout:g} s"
    return worst.message


def _as_pattern(message: str) -> str:
    """A regular expression for a crash's message, in which "..." stands for an address."""
    pattern = ".*".join(map(re.escape, message.split("...")))
    return pattern.replace("\\ ", " ")  # easier to read in a manifest
