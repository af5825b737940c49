"""The first task that a replay ends at another time than the reference model.

Each task starts when it did in the replay, or contention would blow rounding up.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field, replace
from typing import NamedTuple

from smpi_repro.base.records import record
from smpi_repro.model.sharing import Sharing
from smpi_repro.model.simulation import Simulation
from smpi_repro.model.tasks import Resource, Task, Uncovered
from smpi_repro.mpi.actions import Place

# Two ends are the same if they are no further apart than the sum of these.
SECONDS = 1e-8  # SimGrid takes events for simultaneous within a nanosecond
OF_THE_CLOCK = 1e-12
_OF_THE_DURATION = 1e-5

_FIRST_LOOK = 32  # tasks
_OVERTIME = 200_000  # rates; a task that has no capacity may wait on a profile for ever


class Observed(NamedTuple):
    """A task, as it went in the replay."""

    task: Task
    start: float
    end: float  # infinite if the run ended first
    place: Place  # the action that waits for it, or else the one that posted it
    ends_its_action: bool
    left: float | None = None  # of its amount as the window opens, if it was flowing by then

    @property
    def flows_from(self) -> float:
        return self.start + self.task.delay


@record
class Window:
    """The tasks of a span of time, in the order of their starts. They are made as needed."""

    start: float
    end: float
    starts: Sequence[float]
    ends: Sequence[float]  # sorted too
    observe: Callable[[int], Observed]
    has_wrong_rates: bool = False  # for certain, so that a difference needs no other reason
    _made: list[Observed] = field(default_factory=list)

    def up_to(self, time: float) -> list[Observed]:
        count = bisect_right(self.starts, time)
        self._made.extend(map(self.observe, range(len(self._made), count)))
        return self._made[:count]

    def horizons(self) -> Iterator[float]:
        """A long replay that differs mostly does so early, and the rest need not be simulated."""
        count = _FIRST_LOOK
        while count < len(self.ends) and self.ends[count] < self.end:
            yield self.ends[count]
            count *= 4
        yield self.end


@record
class Difference:
    seen: Observed
    predicted: float
    bottleneck: Resource | None  # what holds the task back in the reference model, as it ends
    window: Window

    @property
    def observed(self) -> float:
        return self.seen.end

    @property
    def onset(self) -> float:
        return min(self.observed, self.predicted)


def first_difference(window: Window) -> Difference | None:
    """Raises `Uncovered` if the only differences may be those of a tie."""
    differences: list[Difference] = []
    for horizon in window.horizons():
        differences = sorted(_differences(Simulation(), window, horizon), key=_most_telling_first)
        if firm := _first_that_is_no_tie(differences, window, horizon):
            return _unswayed(firm)
    if differences:
        rank, action = differences[0].seen.place
        raise Uncovered(
            f"the order of events within nanoseconds decides when action {action + 1} "
            f"of rank {rank} ends"
        )
    return None


def agrees_until(window: Window, sharing: Sharing, time: float) -> bool:
    """Whether no task differs that ends by then, in the replay or in the reference model."""
    return agrees_in(Simulation(sharing), window, time)


def agrees_in(simulation: Simulation, window: Window, time: float) -> bool:
    """The same, in a simulation that has yet to be given its tasks."""
    return not any(_differences(simulation, window, time))


def instant(clock: float) -> float:
    return SECONDS + OF_THE_CLOCK * clock


def _most_telling_first(found: Difference) -> tuple[bool, float, Place]:
    """One that ends an action can be shown with nothing but SimGrid."""
    return not found.seen.ends_its_action, found.onset, found.seen.place


def _simulated(
    simulation: Simulation, window: Window, tasks: Iterable[Observed], until: float
) -> Simulation:
    for seen in tasks:
        if seen.left is None:
            simulation.start(seen.task, seen.start)
        else:
            simulation.resume(seen.task, window.start, seen.left)
    simulation.run(until)
    return simulation


def _played_out(
    window: Window, tasks: Iterable[Observed], until: float, head_start: float = 0
) -> Simulation:
    simulation = _simulated(Simulation(head_start=head_start), window, tasks, until)
    simulation.run(most_rates=_OVERTIME)
    return simulation


def _differences(simulation: Simulation, window: Window, until: float) -> Iterator[Difference]:
    """Among the tasks that end by `until`, in the replay or in the reference model."""
    tasks = window.up_to(until)
    first_start = min(window.starts[:1], default=until)
    margin = instant(until) + _OF_THE_DURATION * (until - first_start)
    _simulated(simulation, window, tasks, until + margin)
    for seen in tasks:
        predicted = simulation.end_of(seen.task)
        if seen.end == math.inf or min(seen.end, predicted) > until:
            continue
        slack = instant(seen.end) + _OF_THE_DURATION * max(seen.end - seen.flows_from, 0)
        if abs(seen.end - predicted) > slack:
            progress = simulation.progress.get(seen.task)
            yield Difference(seen, predicted, progress.bottleneck if progress else None, window)


def _first_that_is_no_tie(
    differences: Sequence[Difference], window: Window, until: float
) -> Difference | None:
    """An end may hang on a tie, as when a task is all but done as its resource stops.

    Then a task that gains or loses an instant moves it as far.
    """
    if window.has_wrong_rates or not differences:
        return next(iter(differences), None)
    nudged = [
        _played_out(window, window.up_to(until), until, head_start)
        for head_start in (0, instant(until), -instant(until))
    ]
    return next((found for found in differences if not _may_be_a_tie(found, nudged)), None)


def _may_be_a_tie(found: Difference, nudged: Sequence[Simulation]) -> bool:
    ends = [other.end_of(found.seen.task) for other in nudged]
    if min(ends) == math.inf:
        return False
    spread = max(ends) - min(ends)
    return min(ends) - spread <= found.observed <= max(ends) + spread


def _unswayed(found: Difference) -> Difference:
    """What the replay starts after an early end must not slow the prediction for that task."""
    if found.predicted < found.observed:
        return found
    window, task = found.window, found.seen.task
    before = [seen for seen in window.up_to(found.observed) if seen.start < found.observed]
    simulation = _played_out(window, before, found.observed)
    predicted = simulation.end_of(task)
    if not found.observed < predicted < math.inf:
        return found
    return replace(found, predicted=predicted, bottleneck=simulation.progress[task].bottleneck)
