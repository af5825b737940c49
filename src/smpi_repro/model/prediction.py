"""A whole run in the reference model alone: the ranks post and await their tasks in order."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from smpi_repro.base.records import record
from smpi_repro.model.simulation import Simulation
from smpi_repro.model.tasks import Change, Resource, Task, Uncovered


class Step(NamedTuple):
    """A task starts once all the steps that post it are reached."""

    task: Task
    posts: bool = True
    awaits: bool = True


@record
class Prediction:
    end: float  # infinite if some rank waits for ever
    task_ends: Mapping[Task, float]
    loads: Mapping[Resource, Sequence[Change]]


def predict(programs: Sequence[Sequence[Step]], most_rates: float) -> Prediction:
    steps_left = list(map(iter, programs))
    posts_missing = Counter(step.task for program in programs for step in program if step.posts)
    waiting: dict[Task, list[int]] = defaultdict(list)
    task_ends: dict[Task, float] = {}
    rank_ends = [math.inf] * len(programs)
    loads: dict[Resource, list[Change]] = defaultdict(list)

    def go_on(rank: int) -> None:
        for task, posts, awaits in steps_left[rank]:
            posts_missing[task] -= posts
            if posts and not posts_missing[task]:
                simulation.start(task, simulation.now)
            if awaits and task not in task_ends:
                waiting[task].append(rank)
                return
        rank_ends[rank] = simulation.now

    def wake_those_that_wait(task: Task) -> None:
        task_ends[task] = simulation.now
        for rank in waiting.pop(task, ()):
            go_on(rank)

    def note_load(resource: Resource, load: float) -> None:
        loads[resource].append(Change(simulation.now, load))

    simulation = Simulation(on_end=wake_those_that_wait, on_load=note_load)
    for rank in range(len(programs)):
        go_on(rank)
    if not simulation.run(most_rates=most_rates):
        raise Uncovered(f"the reference model would work out over {most_rates:,} rates")
    return Prediction(max(rank_ends, default=0), task_ends, loads)
