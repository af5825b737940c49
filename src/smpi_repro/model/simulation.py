"""The clock: when each task ends, given when it starts."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from itertools import count

from smpi_repro.base.deadline import check_in_time
from smpi_repro.model.sharing import Sharing, Users, max_min
from smpi_repro.model.tasks import FATPIPE_WIDTH, Change, Resource, Task

_SAME_INSTANT = 1e-14  # relative; what rounding can put between two ends that coincide


@dataclass(slots=True)
class Progress:
    """How a task goes, from the end of its delay."""

    left: float  # of its amount, as of `updated`
    updated: float
    rate: float = 0
    end: float = math.inf  # at its present rate, until it is over
    is_over: bool = False
    bottleneck: Resource | None = None  # the fullest of its resources, as it ends


@dataclass
class Simulation:
    sharing: Sharing = max_min
    head_start: float = 0  # each task is spared that many seconds of work at its full speed
    on_end: Callable[[Task], None] | None = None
    on_load: Callable[[Resource, float], None] | None = None  # a FATPIPE's is its fastest flow

    def __post_init__(self) -> None:
        self.now = 0.0
        self.progress: dict[Task, Progress] = {}
        self.unfinished = 0
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()  # of the events of one instant
        self._effort = 0
        self._rate_of: dict[Resource, float] = {}
        # Dictionaries stand for sets, since the same order gives the same rounding.
        self._users: dict[Resource, dict[Task, None]] = defaultdict(dict)
        self._disturbed: dict[Resource, None] = {}

    def start(self, task: Task, time: float) -> None:
        self.resume(task, time + task.delay, task.amount)

    def resume(self, task: Task, time: float, left: float) -> None:
        """For one that is past its delay."""
        self.unfinished += 1
        self._at(time, partial(self._start_work, task, left))

    def run(self, until: float = math.inf, most_rates: float = math.inf) -> bool:
        """False if it stops early, having worked out that many more rates. A later call goes on."""
        most_effort = self._effort + most_rates
        while self.unfinished and self._agenda and self._agenda[0][0] <= until:
            if self._effort > most_effort:
                return False
            check_in_time()
            self.now = self._agenda[0][0]
            while self._agenda and self._agenda[0][0] <= self.now:
                _, _, event = heappop(self._agenda)
                event()
            while self._disturbed:
                self._share(self._take_disturbed_group())
        return True

    def end_of(self, task: Task) -> float:
        """For one that is not over, when it would end at its present rate."""
        return self.progress[task].end if task in self.progress else math.inf

    def _at(self, time: float, event: Callable[[], None]) -> None:
        heappush(self._agenda, (time, next(self._order), event))

    # Tasks

    def _start_work(self, task: Task, left: float) -> None:
        if self.head_start and left:
            full_speed = min(task.window_rate, *(resource.rate for resource in task.uses))
            left = max(left - self.head_start * full_speed, 0)
        self.progress[task] = of_task = Progress(left, updated=self.now)
        if left <= 0:
            of_task.end = self.now
            self._end_task(task)
            return
        for resource in task.uses:
            if resource not in self._rate_of:
                self._rate_of[resource] = resource.rate
                self._follow_profile(resource, resource.changes())
            self._users[resource][task] = None
            self._disturbed[resource] = None

    def _end_work(self, tasks: Sequence[Task]) -> None:
        """Those that have since been given another rate end at another time."""
        progress = self.progress
        due = [
            task for task in tasks if progress[task].end == self.now and not progress[task].is_over
        ]
        loads = {resource: self._load(resource) for task in due for resource in task.uses}
        for task in due:
            progress[task].bottleneck = max(
                task.links or task.uses, key=partial(self._fullness, task, loads)
            )
        for task in due:
            for resource in task.uses:
                del self._users[resource][task]
                self._disturbed[resource] = None
            self._end_task(task)

    def _end_task(self, task: Task) -> None:
        self.progress[task].is_over = True
        self.unfinished -= 1
        if self.on_end:
            self.on_end(task)

    # Resources

    def _load(self, resource: Resource) -> float:
        loads = [self.progress[user].rate * user.uses[resource] for user in self._users[resource]]
        return max(loads, default=0) if resource.width == FATPIPE_WIDTH else sum(loads)

    def _fullness(self, task: Task, loads: Mapping[Resource, float], resource: Resource) -> float:
        """1 for a resource that holds the task back."""
        needed = max(self.progress[task].rate, loads[resource] / resource.width)
        return needed / self._rate_of[resource] if self._rate_of[resource] else math.inf

    def _follow_profile(self, resource: Resource, changes: Iterator[Change]) -> None:
        def apply(rate: float) -> None:
            self._effort += 1
            self._rate_of[resource] = rate
            self._disturbed[resource] = None
            self._follow_profile(resource, changes)

        if change := next(changes, None):
            self._at(change.time, partial(apply, change.rate))

    def _take_disturbed_group(self) -> Users:
        """One disturbed resource, and all that tasks connect to it. No other rate can change."""
        first, _ = self._disturbed.popitem()
        group, frontier = {first: self._users[first]}, [first]
        while frontier:
            for task in group[frontier.pop()]:
                for resource in task.uses:
                    if resource not in group:
                        group[resource] = self._users[resource]
                        frontier.append(resource)
                        self._disturbed.pop(resource, None)
        return group

    def _share(self, group: Users) -> None:
        if any(group.values()):
            self._set_rates(self.sharing(group, self._rate_of))
        if self.on_load:
            for resource in group:
                self.on_load(resource, self._load(resource))

    def _set_rates(self, rates: Mapping[Task, float]) -> None:
        self._effort += len(rates)
        progress, now = self.progress, self.now
        first_end = math.inf
        for task, rate in rates.items():
            of_task = progress[task]
            if rate != of_task.rate:
                of_task.left -= of_task.rate * (now - of_task.updated)
                of_task.rate, of_task.updated = rate, now
                of_task.end = now + of_task.left / rate if rate > 0 else math.inf
            if of_task.end < first_end:
                first_end = of_task.end
        if first_end == math.inf:
            return
        # Only the first to end need an event: as they end, the rest are shared anew.
        first_end = max(first_end, now)
        soon = first_end * (1 + _SAME_INSTANT)
        first = [task for task in rates if progress[task].end <= soon]
        for task in first:
            progress[task].end = first_end
        self._at(first_end, partial(self._end_work, first))
