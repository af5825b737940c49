"""How the replay ends, when, and whether it always does so."""

from __future__ import annotations

import re
from collections import Counter

from smpi_repro.base.units import quantity
from smpi_repro.evidence.evidence import Evidence, Missing, Unchecked, need
from smpi_repro.invariants.finding import Finding, Violation


def completes(evidence: Evidence) -> Finding:
    execution = need(evidence.execution)
    if execution.outcome == "completed":
        if execution.reached is None:
            raise Unchecked(
                "smpirun exited 0, but SimGrid never reported the end of the simulation"
            )
        return Finding("holds")
    kind: str = "memory" if execution.out_of_memory else execution.outcome
    if kind == "crash":
        # The same crash names another rank or link from one case to the next.
        kind = re.sub(
            r"with name \S*?(_UP|_DOWN)? ",
            lambda found: f"with name {'X_UP' if found[1] else 'X'} ",
            execution.message,
        )
        kind = re.sub(r"\b\d+\b", "N", kind)
    message = "; ".join([execution.message, *execution.waiting[:16]])
    return Finding("violated", 1, (Violation(kind, message, start=execution.reached),))


def simulated_time(evidence: Evidence) -> Finding:
    manifest, ended = need(evidence.case).manifest, evidence.simulated_time
    stated = manifest.simulated_time
    if stated is None:
        raise Unchecked("the case states no simulated_time")
    if ended is None:
        raise Unchecked("the replay did not complete")
    last_digit = 1e-6 if isinstance(evidence.trace, Missing) else min(evidence.tick, 1e-6)
    if abs(ended - stated) <= manifest.tolerance * stated + last_digit / 2:
        return Finding("holds")
    message = (
        f"the replay ends at {quantity(ended, 's')}, and the case states {quantity(stated, 's')}"
    )
    ratio = ended / stated if stated else None
    kind = "early" if ended < stated else "late"
    return Finding(
        "violated", 1, (Violation(kind, message, value=ended, limit=stated, ratio=ratio, unit="s"),)
    )


def deterministic(evidence: Evidence) -> Finding:
    repetitions = need(evidence.repetitions)
    outcomes = dict(Counter(each.outcome for each in repetitions))
    summary = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    violations = tuple(
        Violation(
            "differs", f"replay {number} of {len(repetitions)} ({summary}): {each.difference}"
        )
        for number, each in enumerate(repetitions, 1)
        if each.difference
    )
    if violations:
        return Finding("violated", len(violations), violations, outcomes=outcomes)
    if isinstance(evidence.trace, Missing):
        return Finding(
            "unchecked", reason=f"there are no events to compare ({summary})", outcomes=outcomes
        )
    return Finding("holds", outcomes=outcomes)
