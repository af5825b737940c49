"""When the replay ends, and whether it always goes the same way."""

from __future__ import annotations

from collections import Counter

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.units import told_apart
from smpi_repro.evidence.replay import LAST_DIGIT_OF_THE_LOG, Replay
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.registry import Need, of_a_replay


@of_a_replay("simulated-time", "the replay ends at the time worked out for it", Need.STATED_TIME)
def simulated_time(replay: Replay) -> Finding:
    stated, ended = _stated_time(replay), replay.simulated_time
    is_stated = is_stated_time(replay, ended)
    for approximation in replay.case.manifest.approximation:
        # A pause makes the times agree by itself, and may as well make them differ.
        if not approximation.only_elsewhere and (is_stated or approximation.calls):
            return Finding("unchecked", reason="the recording is approximate", is_blind=True)
    if is_stated:
        return Finding("holds")
    at, due = told_apart([ended, stated], "s")
    violation = Violation(
        "early" if ended < stated else "late",
        f"the replay ends at {at}, and the case states {due}",
        value=ended,
        limit=stated,
        ratio=ended / stated if stated else None,
        unit="s",
    )
    return Finding("violated", 1, (violation,))


def is_stated_time(replay: Replay, time: float) -> bool:
    stated, tolerance = _stated_time(replay), replay.case.manifest.tolerance_on_time
    last_digit = LAST_DIGIT_OF_THE_LOG
    if replay.has_trace:
        last_digit = min(last_digit, replay.tick)
    return abs(time - stated) <= tolerance * stated + last_digit / 2


def _stated_time(replay: Replay) -> float:
    stated = replay.case.manifest.simulated_time
    if stated is None:
        raise Unchecked("the case states no simulated_time")
    return stated


@of_a_replay("deterministic", "repeated replays give the same events", Need.REPEATS)
def deterministic(replay: Replay) -> Finding:
    repetitions = replay.repetitions
    outcomes = dict(Counter(repetition.outcome for repetition in repetitions))
    summary = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    violations = []
    for number, repetition in enumerate(repetitions, 1):
        if repetition.difference:
            message = f"replay {number} of {len(repetitions)} ({summary}): {repetition.difference}"
            violations.append(Violation("differs", message))
    if violations:
        return Finding("violated", len(violations), tuple(violations), outcomes=outcomes)
    if not replay.has_trace:
        reason = f"there are no events to compare ({summary})"
        return Finding("unchecked", reason=reason, outcomes=outcomes)
    return Finding("holds", outcomes=outcomes)
