"""The first action that a replay ends at another time than the model."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from smpi_repro.model.sharing import Sharing
from smpi_repro.model.simulation import Simulation, Timeline, Times
from smpi_repro.model.tasks import Program, Uncovered

# Two ends are the same if they are no further apart than the sum of these.
_SECONDS = 1e-8  # SimGrid takes events for simultaneous within a nanosecond
_OF_THE_CLOCK = 1e-12
_OF_THE_DURATION = 1e-5  # of the longest task that the action awaits


@dataclass(frozen=True)
class Difference:
    rank: int
    index: int  # of the action
    observed: float
    predicted: float
    timeline: Timeline

    @property
    def onset(self) -> float:
        return min(self.observed, self.predicted)


def first_difference(
    programs: Sequence[Program], observed: Times, most_rates: float = math.inf
) -> Difference | None:
    """Each action starts when it did in the replay, or contention would blow rounding up."""
    end = max((ends[-1] for ends in observed if ends), default=0)
    simulation = Simulation(programs, observed, most_rates=most_rates)
    # An end may hang on a tie, as when a task is all but done as its resource stops. Then a task
    # that gains or loses an instant moves it as far.
    nudged = [
        Simulation(programs, observed, head_start=head_start, most_rates=most_rates)
        for head_start in (_instant(end), -_instant(end))
    ]

    def in_order(found: Difference) -> tuple[float, int]:
        """Of those that differ at once, the one that awaits the fewest tasks tells the most."""
        return found.onset, len(programs[found.rank][found.index].awaits)

    def is_firm(found: Difference, horizon: float) -> bool:
        return not _may_be_a_tie(found, [other.run(horizon) for other in nudged])

    # A long replay that differs mostly does so early, and then the rest need not be simulated.
    for horizon in (end / 1024, end / 256, end / 64, end / 16, end / 4):
        differences = _differences(programs, observed, simulation.run(horizon), horizon)
        first = min(differences, key=in_order, default=None)
        if first and first.predicted <= horizon and is_firm(first, horizon):
            return _unswayed(first, programs, observed)

    ordered = sorted(_differences(programs, observed, simulation.run()), key=in_order)
    for found in ordered:
        if is_firm(found, math.inf):
            return _unswayed(found, programs, observed)
    if ordered:
        raise Uncovered(
            f"the order of events within nanoseconds decides when action {ordered[0].index + 1} "
            f"of rank {ordered[0].rank} ends"
        )
    return None


def _unswayed(found: Difference, programs: Sequence[Program], observed: Times) -> Difference:
    """What the replay starts after an early end must not slow that action down in the model."""
    if not found.observed < found.predicted < math.inf:
        return found
    before = [ends[: bisect_left(ends, found.observed)] for ends in observed]
    timeline = Simulation(programs, before).run(until=found.predicted)
    predicted = timeline.ends[found.rank][found.index]
    if not found.observed < predicted < math.inf:
        return found
    return replace(found, predicted=predicted, timeline=timeline)


def agrees_until(
    programs: Sequence[Program], observed: Times, sharing: Sharing, time: float
) -> bool:
    """Whether no action differs that ends by this time, in the replay or in the model."""
    margin = _instant(time) + _OF_THE_DURATION * time
    timeline = Simulation(programs, observed, sharing).run(until=time + margin)
    return not any(_differences(programs, observed, timeline, time))


def _differences(
    programs: Sequence[Program], observed: Times, timeline: Timeline, until: float = math.inf
) -> Iterator[Difference]:
    """Among the actions that end by `until`, in the replay or in the model."""
    courses = timeline.courses
    for rank, program in enumerate(programs):
        ends = zip(observed[rank], timeline.ends[rank], strict=True)
        for index, (seen, predicted) in enumerate(ends):
            if seen > until and predicted > until:
                break
            excess = abs(seen - predicted) - _instant(seen)
            if excess <= 0:
                continue
            starts = [courses[task].start for task in program[index].awaits if task in courses]
            if excess > _OF_THE_DURATION * (seen - min(starts, default=seen)):
                yield Difference(rank, index, seen, predicted, timeline)


def _instant(clock: float) -> float:
    return _SECONDS + _OF_THE_CLOCK * clock


def _may_be_a_tie(found: Difference, nudged: Sequence[Timeline]) -> bool:
    ends = [found.predicted, *(timeline.ends[found.rank][found.index] for timeline in nudged)]
    if min(ends) == math.inf:
        return False
    spread = max(ends) - min(ends)
    return min(ends) - spread <= found.observed <= max(ends) + spread
