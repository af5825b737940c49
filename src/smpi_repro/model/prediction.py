"""A whole run in the model alone: each rank posts and awaits its tasks in the replay's order."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from smpi_repro.model.simulation import Simulation
from smpi_repro.model.tasks import Change, Resource, Task, Uncovered


class Step(NamedTuple):
    """A task starts once all the steps that post it are reached."""

    task: Task
    posts: bool = True
    awaits: bool = True


@dataclass(frozen=True)
class Prediction:
    end: float  # infinite if some rank waits for ever
    task_ends: Mapping[Task, float]
    loads: Mapping[Resource, Sequence[Change]]


def predict(programs: Sequence[Sequence[Step]], most_rates: float) -> Prediction:
    return _Run(programs).predict(most_rates)


class _Run:
    def __init__(self, programs: Sequence[Sequence[Step]]) -> None:
        self._simulation = Simulation(on_end=self._wake_those_that_wait, on_load=self._note_load)
        self._programs: list[Iterator[Step]] = list(map(iter, programs))
        self._posts_missing = Counter(step.task for each in programs for step in each if step.posts)
        self._waiting: dict[Task, list[int]] = defaultdict(list)
        self._task_ends: dict[Task, float] = {}
        self._rank_ends = [math.inf] * len(programs)
        self._loads: dict[Resource, list[Change]] = defaultdict(list)

    def predict(self, most_rates: float) -> Prediction:
        self._go_on(range(len(self._programs)))
        if not self._simulation.run(most_rates=most_rates):
            raise Uncovered(f"the reference model would work out over {most_rates:,} rates")
        return Prediction(max(self._rank_ends, default=0), self._task_ends, self._loads)

    def _go_on(self, ranks: Iterable[int]) -> None:
        for rank in ranks:
            for task, posts, awaits in self._programs[rank]:
                if posts:
                    self._post(task)
                if awaits and task not in self._task_ends:
                    self._waiting[task].append(rank)
                    break
            else:
                self._rank_ends[rank] = self._simulation.now

    def _post(self, task: Task) -> None:
        self._posts_missing[task] -= 1
        if not self._posts_missing[task]:
            self._simulation.start(task, self._simulation.now)

    def _wake_those_that_wait(self, task: Task) -> None:
        self._task_ends[task] = self._simulation.now
        self._go_on(self._waiting.pop(task, ()))

    def _note_load(self, resource: Resource, load: float) -> None:
        self._loads[resource].append(Change(self._simulation.now, load))
