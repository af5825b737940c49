"""Step functions of time, and the stretches over which one strays from another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from smpi_repro.base.records import record
from smpi_repro.paje.grouping import runs
from smpi_repro.paje.reader import Batch
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.sums import summing_error
from smpi_repro.paje.timelines import Levels
from smpi_repro.paje.tokens import Floats, Mask

RELATIVE_SLACK = 1e-7
# One activity's end and the next one's start can be printed a tick apart. That is no overlap.
TICKS_OF_ROUNDING = 1.5

# Given values, their limits and a slack, tells which values stray.
Strays = Callable[[Floats, Floats, Floats | float], Mask]


@record
class Steps:
    """Worth `value[i]` from `start[i]` on. `start[0]` is minus infinity."""

    start: Floats
    value: Floats

    @staticmethod
    @lru_cache(256)  # thousands of resources have the same capacity
    def constant(value: float) -> Steps:
        return Steps(np.array([-np.inf]), np.array([value], np.float64))

    @staticmethod
    def of(levels: Levels, before: float = 0) -> Steps:
        return Steps(np.append(-np.inf, levels.start), np.append(before, levels.value))

    @staticmethod
    def from_changes(times: Floats, values: Floats) -> Steps:
        """Zero before the first. Of the changes at one instant, the last holds."""
        is_last = np.append(times[1:] != times[:-1], True)[: len(times)]
        return Steps(np.append(-np.inf, times[is_last]), np.append(0, values[is_last]))

    def at(self, times: Floats) -> Floats:
        return self.value.take(np.searchsorted(self.start, times, side="right") - 1)

    def times(self, factor: float) -> Steps:
        return self if factor == 1 else Steps(self.start, self.value * factor)

    def integrals(self, edges: Floats) -> Floats:
        """Between each two neighbouring edges."""
        inner = self.start[(self.start > edges[0]) & (self.start < edges[-1])]
        corners = np.concatenate((edges[:1], inner, edges[-1:]))
        # The running integral is a straight line from each corner to the next.
        running = np.append(0, np.cumsum(self.at(corners[:-1]) * np.diff(corners)))
        at_edges: Floats = np.interp(edges, corners, running)
        return np.diff(at_edges)


@record
class StepsOfEach:
    """`Steps` in each segment."""

    start: Floats
    value: Floats
    segments: Segments

    @staticmethod
    def of(each: Sequence[Steps]) -> StepsOfEach:
        starts, values = [steps.start for steps in each], [steps.value for steps in each]
        return StepsOfEach(np.concatenate(starts), np.concatenate(values), Segments.of(starts))

    @staticmethod
    def constant(values: Floats) -> StepsOfEach:
        count = len(values)
        return StepsOfEach(np.full(count, -np.inf), values, Segments(np.ones(count, np.int64)))

    @staticmethod
    def while_it_lasts(levels: Levels) -> StepsOfEach:
        """Zero before each segment's first level, and after its last."""
        own = levels.segments
        rows = np.column_stack((own.firsts, own.stops)).ravel()
        times = np.column_stack((np.full(len(own), -np.inf), levels.end[own.lasts])).ravel()
        start, value = np.insert(levels.start, rows, times), np.insert(levels.value, rows, 0)
        return StepsOfEach(start, value, Segments(own.sizes + 2))

    def each(self) -> list[Steps]:
        if self.are_constant:
            return [Steps.constant(value) for value in self.value.tolist()]
        return [Steps(self.start[rows], self.value[rows]) for rows in self.segments.slices()]

    @property
    def highest(self) -> Floats:
        return self.segments.max(self.value)

    @property
    def are_constant(self) -> bool:
        return len(self.start) == len(self.segments)

    def at(self, times: Floats, of: Segments) -> Floats:
        if self.are_constant:
            return of.spread(self.value)
        return self.value.take(self.segments.search(self.start, times, of, side="right") - 1)

    def between(self, first: float, last: float) -> Levels:
        """Each step that lasts some of that time. No line of a trace is behind these levels."""
        end = np.append(self.start[1:], 0)
        end[self.segments.lasts] = last
        start, end = self.start.clip(first, last), end.clip(first, last)
        rows = np.flatnonzero(end > start)
        no_line = np.zeros(len(rows), np.int64)
        return Levels(start[rows], end[rows], self.value[rows], no_line, self.segments.kept(rows))


@record
class Stretches:
    """Spans of time in each segment, over each of which a value and its limit are constant."""

    start: Floats
    end: Floats
    value: Floats
    limit: Floats
    segments: Segments

    def __len__(self) -> int:
        return len(self.start)

    def only(self, chosen: Mask) -> Stretches:
        rows = np.flatnonzero(chosen)
        start, end, segments = self.start[rows], self.end[rows], self.segments.kept(rows)
        return Stretches(start, end, self.value[rows], self.limit[rows], segments)

    def longer_than(self, seconds: float) -> Stretches:
        return self.only(self.end - self.start > seconds + _blur(self.end))

    @property
    def touches_the_next(self) -> Mask:
        """For each but the last."""
        touches: Mask = (self.start[1:] == self.end[:-1]) & ~self.segments.is_first[1:]
        return touches


def rounding_slack(batch: Batch, tick: float) -> Floats:
    """For each series, how far printing each term, then summing the terms, can move a level."""
    from_printing = np.minimum(batch.segments.sizes, 100_000) * tick / 2
    return from_printing + summing_error(batch.value, batch.segments)


def above(value: Floats, limit: Floats, slack: Floats | float) -> Mask:
    return value > limit * (1 + RELATIVE_SLACK) + slack


def below(value: Floats, limit: Floats, slack: Floats | float) -> Mask:
    return value < limit * (1 - RELATIVE_SLACK) - slack


def apart(value: Floats, limit: Floats, slack: Floats | float) -> Mask:
    strays: Mask = np.abs(value - limit) > limit * RELATIVE_SLACK + slack
    return strays


def against(levels: Levels, limits: StepsOfEach) -> Stretches:
    """The levels, cut wherever their limit changes."""
    own = levels.segments
    if limits.are_constant:
        return Stretches(levels.start, levels.end, levels.value, own.spread(limits.value), own)
    first, last = levels.start[own.firsts], levels.end[own.lasts]
    spread = limits.segments.spread
    changes = np.flatnonzero((limits.start > spread(first)) & (limits.start < spread(last)))
    of_changes = limits.segments.kept(changes)
    start = np.insert(levels.start, of_changes.spread(own.stops), limits.start[changes])
    both = Segments(own.sizes + of_changes.sizes)
    start = start[both.order(start)]
    distinct = np.flatnonzero(both.is_first | np.append(True, start[1:] != start[:-1]))
    start, segments = start[distinct], both.kept(distinct)
    end = np.append(start[1:], 0)
    end[segments.lasts] = last
    value = levels.value.take(own.search(levels.start, start, segments, side="right") - 1)
    return Stretches(start, end, value, limits.at(start, segments), segments)


def stretches(
    levels: Levels, limits: StepsOfEach, strays: Strays, slack: Floats, tick: float
) -> Stretches:
    """Where the levels stray from their limit, for longer than the rounding of times explains."""
    pieces = against(levels, limits)
    # One series' slack is a number, which spares a pass over a long one.
    slack_of_pieces = float(slack[0]) if len(slack) == 1 else pieces.segments.spread(slack)
    stray = pieces.only(strays(pieces.value, pieces.limit, slack_of_pieces))
    if not len(stray):
        return stray
    # An episode is a run of stray pieces with no gap between them.
    episode = np.cumsum(np.append(0, ~stray.touches_the_next))
    episode_length = np.bincount(episode, stray.end - stray.start)[episode]
    return _merged(stray.only(episode_length > TICKS_OF_ROUNDING * tick + _blur(stray.end)))


def _merged(pieces: Stretches) -> Stretches:
    """With neighbours that have the same value and the same limit joined."""
    if not len(pieces):
        return pieces
    same_value = np.abs(np.diff(pieces.value)) <= 1e-12 * np.abs(pieces.value[1:])
    same_limit = np.diff(pieces.limit) == 0
    firsts, lasts = runs(~(pieces.touches_the_next & same_value & same_limit))
    value, limit = pieces.value[firsts], pieces.limit[firsts]
    return Stretches(
        pieces.start[firsts], pieces.end[lasts], value, limit, pieces.segments.kept(firsts)
    )


def _blur(times: Floats) -> Floats:
    """How far a double's own rounding can move a difference of such times."""
    return 4 * np.spacing(np.abs(times))
