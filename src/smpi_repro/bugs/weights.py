"""What tells apart the bugs in how the default model weighs its flows."""

from __future__ import annotations

from collections.abc import Callable

from smpi_repro.bugs.cures import with_full_updates
from smpi_repro.bugs.signs import Symptom
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.timing import Timing, timing_of
from smpi_repro.model.tasks import Task


def some_route_has_latency(replay: Replay) -> bool:
    return any(replay.inventory.latencies.values())


def remains_with_full_updates(symptom: Symptom) -> bool:
    """For a cure that might also do away with the selective update's bug."""
    return symptom.shows_in(symptom.replay.of_case(with_full_updates(symptom.replay.case)))


def one_uses_the_link(symptom: Symptom, messages: Callable[[Timing], list[Task]]) -> bool:
    if symptom.replay.tracer != "solver":
        return False
    tasks = messages(timing_of(symptom.replay))
    return any(link.name == symptom.resource for task in tasks for link in task.uses)
