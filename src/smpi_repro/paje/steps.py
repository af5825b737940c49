"""Step functions of time, and the stretches over which one strays from another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from smpi_repro.paje.grouping import runs
from smpi_repro.paje.reader import Series
from smpi_repro.paje.sums import summing_error
from smpi_repro.paje.timelines import Levels
from smpi_repro.paje.tokens import Floats, Ints, Mask

RELATIVE_SLACK = 1e-7
# One activity's end and the next one's start can be printed a tick apart. That is no overlap.
TICKS_OF_ROUNDING = 1.5

# Given values and their limits, tells which values stray.
Strays = Callable[[Floats, Floats], Mask]


@dataclass(frozen=True)
class Steps:
    """Worth `value[i]` from `start[i]` on. `start[0]` is minus infinity."""

    start: Floats
    value: Floats

    @staticmethod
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
        return Steps(self.start, self.value * factor)

    def integrals(self, edges: Floats) -> Floats:
        """Between each two neighbouring edges."""
        inner = self.start[(self.start > edges[0]) & (self.start < edges[-1])]
        corners = np.concatenate((edges[:1], inner, edges[-1:]))
        # The running integral is a straight line from each corner to the next.
        running = np.append(0, np.cumsum(self.at(corners[:-1]) * np.diff(corners)))
        at_edges: Floats = np.interp(edges, corners, running)
        return np.diff(at_edges)


@dataclass(frozen=True)
class Stretches:
    """Spans of time, over each of which a value and its limit are constant."""

    start: Floats
    end: Floats
    value: Floats
    limit: Floats

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Ints | Mask) -> Stretches:
        return Stretches(self.start[rows], self.end[rows], self.value[rows], self.limit[rows])

    def longer_than(self, seconds: float) -> Stretches:
        return self[self.end - self.start > seconds + _blur(self.end)]


def rounding_slack(series: Series, tick: float) -> float:
    """How far printing each term, then summing the terms, can move a level."""
    from_printing = min(len(series.value), 100_000) * tick / 2
    return from_printing + summing_error(series.value)


def above(slack: float) -> Strays:
    return lambda value, limit: value > limit * (1 + RELATIVE_SLACK) + slack


def below(slack: float) -> Strays:
    return lambda value, limit: value < limit * (1 - RELATIVE_SLACK) - slack


def apart(slack: float) -> Strays:
    return lambda value, limit: np.abs(value - limit) > limit * RELATIVE_SLACK + slack


def against(levels: Levels, limit: Steps) -> Stretches:
    """The levels, cut wherever the limit changes."""
    if len(limit.start) == 1:
        constant = np.broadcast_to(limit.value, levels.start.shape)
        return Stretches(levels.start, levels.end, levels.value, constant)
    first, last = levels.start[0], levels.end[-1]
    changes = limit.start[(limit.start > first) & (limit.start < last)]
    start = np.union1d(levels.start, changes)
    end = np.append(start[1:], last)
    return Stretches(start, end, Steps.of(levels).at(start), limit.at(start))


def stretches(levels: Levels, limit: Steps, strays: Strays, tick: float) -> Stretches:
    """Where the levels stray from the limit, for longer than the rounding of times explains."""
    pieces = against(levels, limit)
    stray = pieces[np.flatnonzero(strays(pieces.value, pieces.limit))]
    if not len(stray):
        return stray
    # An episode is a run of stray pieces with no gap between them.
    episode = np.cumsum(np.append(0, stray.start[1:] != stray.end[:-1]))
    episode_length = np.bincount(episode, stray.end - stray.start)[episode]
    return _merged(stray[episode_length > TICKS_OF_ROUNDING * tick + _blur(stray.end)])


def _merged(pieces: Stretches) -> Stretches:
    """With neighbours that have the same value and the same limit joined."""
    if not len(pieces):
        return pieces
    touches = pieces.start[1:] == pieces.end[:-1]
    same_value = np.abs(np.diff(pieces.value)) <= 1e-12 * np.abs(pieces.value[1:])
    same_limit = np.diff(pieces.limit) == 0
    firsts, lasts = runs(~(touches & same_value & same_limit))
    return Stretches(
        pieces.start[firsts], pieces.end[lasts], pieces.value[firsts], pieces.limit[firsts]
    )


def _blur(times: Floats) -> Floats:
    """How far a double's own rounding can move a difference of such times."""
    return 4 * np.spacing(np.abs(times))
