"""The clock: when each task and each action ends."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from itertools import count

from smpi_repro.model.sharing import Sharing, Users, max_min
from smpi_repro.model.tasks import Change, Program, Resource, Task, TooLarge

Times = Sequence[Sequence[float]]  # by rank, and by action

_SAME_INSTANT = 1e-14  # relative; what rounding can put between two ends that coincide


@dataclass(slots=True)
class Course:
    """How a task goes, from the end of its delay."""

    start: float
    left: float  # of its amount, as of `updated`
    updated: float
    rate: float = 0
    end: float = math.inf  # at its present rate, until it is over
    bottleneck: Resource | None = None  # the fullest of its resources, as it ends


@dataclass
class Timeline:
    ends: list[list[float]]  # by rank, and by action; infinite for one that never ends
    courses: dict[Task, Course] = field(default_factory=dict)

    @property
    def end(self) -> float:
        return max((ends[-1] for ends in self.ends if ends), default=0)


@dataclass
class Simulation:
    programs: Sequence[Program]
    # An action starts when the one before ends here, as far as this goes, and not in the model.
    pace: Times | None = None
    sharing: Sharing = max_min
    head_start: float = 0  # each task is spared that many seconds of work at its full speed
    most_rates: float = math.inf  # bounds the effort: the number of rates that are worked out

    def __post_init__(self) -> None:
        self._timeline = Timeline([[math.inf] * len(program) for program in self.programs])
        self._now = 0.0
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()  # of the events of one instant
        self._effort = 0
        self._steps_left = sum(map(len, self.programs))
        self._posts: Counter[Task] = Counter()
        self._over: set[Task] = set()
        self._waiters: dict[Task, list[tuple[int, int]]] = defaultdict(list)
        self._missing: Counter[tuple[int, int]] = Counter()  # tasks, for each step that waits
        self._rate_of: dict[Resource, float] = {}
        # Dictionaries stand for sets, since the same order gives the same rounding.
        self._users: dict[Resource, dict[Task, None]] = defaultdict(dict)
        self._disturbed: dict[Resource, None] = {}
        self._tasks_under_way = 0
        for rank, program in enumerate(self.programs):
            if program:
                self._at(0, partial(self._start_step, rank, 0))

    def run(self, until: float = math.inf) -> Timeline:
        """A later call goes on from there, with the same timeline."""
        while self._steps_left and self._agenda and self._agenda[0][0] <= until:
            self._now = self._agenda[0][0]
            while self._agenda and self._agenda[0][0] <= self._now:
                _, _, event = heappop(self._agenda)
                event()
            while self._disturbed:
                self._share(self._take_disturbed_group())
            if not (self.pace or self._tasks_under_way):
                break  # a deadlock, which a profile that repeats would prolong for ever
        return self._timeline

    def _at(self, time: float, event: Callable[[], None]) -> None:
        heappush(self._agenda, (time, next(self._order), event))

    # Ranks

    def _start_step(self, rank: int, index: int) -> None:
        posts, awaits = self.programs[rank][index]
        for task in posts:
            self._posts[task] += 1
            if self._posts[task] == task.posts_needed:
                self._tasks_under_way += 1
                self._at(self._now + task.delay, partial(self._start_work, task))
        missing = [task for task in awaits if task not in self._over]
        for task in missing:
            self._waiters[task].append((rank, index))
        if missing:
            self._missing[rank, index] = len(missing)
        else:
            self._end_step(rank, index)
        if self.pace and index < len(self.pace[rank]):
            self._start_next_step(rank, index, self.pace[rank][index])

    def _end_step(self, rank: int, index: int) -> None:
        self._timeline.ends[rank][index] = self._now
        self._steps_left -= 1
        if not self.pace or index >= len(self.pace[rank]):
            self._start_next_step(rank, index, self._now)

    def _start_next_step(self, rank: int, index: int, time: float) -> None:
        if index + 1 < len(self.programs[rank]):
            self._at(time, partial(self._start_step, rank, index + 1))

    # Tasks

    def _start_work(self, task: Task) -> None:
        left = task.amount
        if self.head_start and left:
            full_speed = min(task.window_rate, *(resource.rate for resource in task.resources))
            left = max(left - self.head_start * full_speed, 0)
        self._timeline.courses[task] = course = Course(self._now, left, updated=self._now)
        if not left:
            course.end = self._now
            self._end_task(task)
            return
        for resource in task.resources:
            if resource not in self._rate_of:
                self._rate_of[resource] = resource.rate
                self._follow_profile(resource, resource.changes())
            self._users[resource][task] = None
            self._disturbed[resource] = None

    def _end_work(self, tasks: Sequence[Task]) -> None:
        """Those that have since been given another rate end at another time."""
        courses = self._timeline.courses
        due = [task for task in tasks if courses[task].end == self._now and task not in self._over]
        used = {resource for task in due for resource in task.resources}
        loads = {
            resource: sum([courses[user].rate for user in self._users[resource]])
            for resource in used
        }
        for task in due:
            fullness = partial(self._fullness, courses[task].rate, loads)
            courses[task].bottleneck = max(task.resources, key=fullness)
        for task in due:
            for resource in task.resources:
                del self._users[resource][task]
                self._disturbed[resource] = None
            self._end_task(task)

    def _end_task(self, task: Task) -> None:
        self._over.add(task)
        self._tasks_under_way -= 1
        for step in self._waiters.pop(task, ()):
            self._missing[step] -= 1
            if not self._missing[step]:
                del self._missing[step]
                self._end_step(*step)

    def _fullness(self, rate: float, loads: Mapping[Resource, float], resource: Resource) -> float:
        """1 for a resource that holds a task of this rate back."""
        needed = max(rate, loads[resource] / resource.width)
        return needed / self._rate_of[resource] if self._rate_of[resource] else math.inf

    # Resources

    def _follow_profile(self, resource: Resource, changes: Iterator[Change]) -> None:
        def apply(rate: float) -> None:
            self._spend(1)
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
                for resource in task.resources:
                    if resource not in group:
                        group[resource] = self._users[resource]
                        frontier.append(resource)
                        self._disturbed.pop(resource, None)
        return group

    def _share(self, group: Users) -> None:
        if not any(group.values()):
            return
        rates = self.sharing(group, self._rate_of)
        self._spend(len(rates))
        courses, now = self._timeline.courses, self._now
        first_end = math.inf
        for task, rate in rates.items():
            course = courses[task]
            if rate != course.rate:
                course.left -= course.rate * (now - course.updated)
                course.rate, course.updated = rate, now
                course.end = now + course.left / rate if rate > 0 else math.inf
            if course.end < first_end:
                first_end = course.end
        if first_end == math.inf:
            return
        # Only the first to end need an event: as they end, the rest are shared anew.
        first_end = max(first_end, now)
        soon = first_end * (1 + _SAME_INSTANT)
        first = [task for task in rates if courses[task].end <= soon]
        for task in first:
            courses[task].end = first_end
        self._at(first_end, partial(self._end_work, first))

    def _spend(self, rates: int) -> None:
        self._effort += rates
        if self._effort > self.most_rates:
            raise TooLarge(f"the model would work out over {self.most_rates:,} rates")
