"""The replay's timing, held against that of our own model."""

from __future__ import annotations

import math
from textwrap import shorten

from smpi_repro.base.units import quantity, rounded
from smpi_repro.evidence.capacity import HOST, LINK
from smpi_repro.evidence.delays import Delay, first_delay
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.timing import timing_of
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.registry import Need, of_a_replay
from smpi_repro.model.comparison import Difference
from smpi_repro.mpi.actions import Place

EARLY, LATE = "early", "late"

_MOST_RATES_OF_A_PREDICTION = 10_000_000
_LONGEST_ACTION = 60  # characters; some have a count for each rank


@of_a_replay(
    "matches-model",
    "actions end when max-min fair sharing has them end",
    Need.SOLVER,
    limit_name="model",
)
def matches_model(replay: Replay) -> Finding:
    """Only the first difference is a violation: the later ones may all follow from it."""
    delay = first_delay(timing_of(replay))
    if delay:
        return Finding("violated", 1, (_of_a_delay(replay, delay),))
    if found := difference(replay):
        return Finding("violated", 1, (_of_a_task(replay, found),))
    return Finding("holds")


def difference(replay: Replay) -> Difference | None:
    return timing_of(replay).difference


def predicted_time(replay: Replay) -> float:
    """When the run ends in the model alone. Infinite if some task never does."""
    prediction, _ = timing_of(replay).predict(_MOST_RATES_OF_A_PREDICTION)
    return prediction.end


def action_at(replay: Replay, place: Place) -> str:
    """In words, with its file and line."""
    trace = replay.case.traces[place.rank]
    if place.action >= len(trace.actions):
        return f"the end of rank {place.rank} ({trace.file})"
    line = f"{trace.file}:{trace.lines[place.action]}"
    action = shorten(str(trace.actions[place.action]), _LONGEST_ACTION, placeholder=" ...")
    return f"rank {place.rank}'s `{action}` ({line})"


def _in_the_model(observed: float, due: float) -> str:
    when = "never" if due == math.inf else f"at {quantity(due, 's')}"
    return f"at {quantity(observed, 's')}, and in the reference model {when}"


def _of_a_delay(replay: Replay, delay: Delay) -> Violation:
    action, times = action_at(replay, delay.place), _in_the_model(delay.observed, delay.due)
    kind = EARLY if delay.observed < delay.due else LATE
    if delay.destination is None:
        return Violation(kind, f"{action} ends {times}", ranks=(delay.place.rank,))
    message = f"the message to rank {delay.destination} of {action} starts {times}"
    return Violation(kind, message, ranks=tuple(sorted({delay.place.rank, delay.destination})))


def _of_a_task(replay: Replay, found: Difference) -> Violation:
    seen, task = found.seen, found.seen.task
    kind = EARLY if found.observed < found.predicted else LATE
    action = action_at(replay, seen.place)
    part = "a message" if task.is_message else "a computation"
    subject = action if seen.ends_its_action else f"{part} of {action}"
    message = f"{subject} ends {_in_the_model(found.observed, found.predicted)}"
    ranks = tuple(sorted(set(task.ranks)))
    if not task.uses:
        return Violation(kind, message, ranks=ranks)

    resource = (found.bottleneck or min(task.links or task.uses, key=lambda it: it.rate)).name
    if found.observed <= seen.flows_from and task.is_message:
        message = f"{resource}: {message}; it ends before its message can cross this link"
        return Violation(kind, message, resource, ranks=ranks)
    if min(found.observed, found.predicted) <= seen.flows_from:  # too little work to have a rate
        return Violation(kind, f"{resource}: {message}", resource, ranks=ranks)
    unit, amount = LINK.unit if task.is_message else HOST.unit, task.amount * task.factor
    observed_rate = amount / (found.observed - seen.flows_from)
    model_rate = amount / (found.predicted - seen.flows_from)
    what = f"the message from rank {task.ranks[0]} to rank {task.ranks[-1]}"
    rates = (
        f"{what if task.is_message else 'the computation'} averages "
        f"{rounded(observed_rate, unit, 6)}, and its fair share is {rounded(model_rate, unit, 6)}"
    )
    return Violation(
        kind,
        f"{resource}: {message}: {rates}",
        resource,
        start=seen.flows_from,
        end=found.observed,
        value=observed_rate,
        limit=model_rate,
        ratio=observed_rate / model_rate if model_rate else None,
        unit=unit,
        ranks=ranks,
    )
