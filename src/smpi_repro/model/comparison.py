"""The first action that a replay ends at another time than the model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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

    def predict(head_start: float = 0) -> Timeline:
        return Simulation(programs, observed, head_start=head_start, most_rates=most_rates).run()

    differences = list(_differences(programs, observed, predict()))
    if not differences:
        return None

    # An end may hang on a tie, as when a task is all but done as its resource stops. Then a task
    # that gains or loses an instant moves it as far.
    instant = _instant(max(ends[-1] for ends in observed if ends))
    nudged = [predict(head_start=instant), predict(head_start=-instant)]
    firm = [found for found in differences if not _may_be_a_tie(found, nudged)]
    if not firm:
        tie = min(differences, key=lambda found: found.onset)
        raise Uncovered(
            f"the order of events within nanoseconds decides when action {tie.index + 1} "
            f"of rank {tie.rank} ends"
        )
    # Of those that differ at once, the one that awaits the fewest tasks tells the most.
    return min(firm, key=lambda found: (found.onset, len(programs[found.rank][found.index].awaits)))


def agrees_until(
    programs: Sequence[Program], observed: Times, sharing: Sharing, time: float
) -> bool:
    """Whether no action differs that ends by this time, in the replay or in the model."""
    margin = _instant(time) + _OF_THE_DURATION * time
    timeline = Simulation(programs, observed, sharing, until=time + margin).run()
    return all(found.onset > time for found in _differences(programs, observed, timeline))


def _differences(
    programs: Sequence[Program], observed: Times, timeline: Timeline
) -> Iterator[Difference]:
    courses = timeline.courses
    for rank, program in enumerate(programs):
        ends = zip(observed[rank], timeline.ends[rank], strict=True)
        for index, (seen, predicted) in enumerate(ends):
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
