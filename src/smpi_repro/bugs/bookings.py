"""How SimGrid's tracer writes usage: an activity's rate is added, and later taken off.

`rounding` is how far apart two times may be and still be one instant. `close` is relative.
"""

from __future__ import annotations

import numpy as np

from smpi_repro.base.records import record
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Batch, Series
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.steps import TICKS_OF_ROUNDING, Steps, StepsOfEach
from smpi_repro.paje.tokens import Floats, Ints, Mask

CLOSE = 1e-5  # relative; the solver's own precision
_QUICK_LOOK = 200  # bookings


def rounding_of(evidence: Evidence) -> float:
    return TICKS_OF_ROUNDING * evidence.tick


def are_bookings(batch: Batch) -> Mask:
    """For each series, whether it is made of such pairs, with their ends in time order."""
    segments, subs = batch.segments, batch.op == Op.SUB
    ended, end = segments.kept(subs), batch.time[subs]
    is_paired = (ended.sizes == segments.kept(batch.op == Op.ADD).sizes) & (ended.sizes > 0)
    sets_a_rate = segments.any((batch.op == Op.SET) & (batch.value != 0))
    goes_back = ended.any((np.diff(end, prepend=-np.inf) < 0) & ~ended.is_first)
    are: Mask = is_paired & ~sets_a_rate & ~goes_back
    return are


def end_at_equal_shares(
    batch: Batch, one_core: StepsOfEach, cores: Floats, rounding: float, close: float
) -> Mask:
    """For each series: whether it is bookings, each with the rate that it gets by sharing with
    those present just as it ends. `one_core` is the speed of a core, and `cores` their number."""
    adds, subs = batch.op == Op.ADD, batch.op == Op.SUB
    started, ended = batch.segments.kept(adds), batch.segments.kept(subs)
    fit = are_bookings(batch)
    start, all_ends, all_rates = batch.time[adds], batch.time[subs], batch.value[subs]
    start = start[started.order(start)]

    def present(started_before: Floats, ended_before: Floats, of: Segments) -> Ints:
        """At least one: the booking itself, however brief."""
        starts = started.search(start, started_before, of) - of.spread(started.firsts)
        ends = ended.search(all_ends, ended_before, of) - of.spread(ended.firsts)
        count: Ints = (starts - ends).clip(min=1)
        return count

    # In a long series, the first few are usually enough to refute it.
    is_early = ended.turn < _QUICK_LOOK
    for tried in (is_early, ~is_early):
        rows = np.flatnonzero(tried & ended.spread(fit))
        of, end, rate = ended.kept(rows), all_ends[rows], all_rates[rows]
        just_before = end - rounding
        most, fewest = present(end, just_before, of), present(just_before, end, of)
        speed = one_core.at(just_before, of)
        slowest = speed * np.minimum(of.spread(cores) / most, 1) * (1 - close)
        fastest = speed * np.minimum(of.spread(cores) / fewest, 1) * (1 + close)
        fit &= ~of.any((rate < slowest) | (rate > fastest))
    return fit


@record
class Bookings:
    """Those of one resource. `start` is sorted by itself; `rate[i]` goes with `end[i]`."""

    start: Floats
    end: Floats
    rate: Floats

    @staticmethod
    def of(series: Series) -> Bookings | None:
        if not are_bookings(series).all():
            return None
        adds, subs = series.op == Op.ADD, series.op == Op.SUB
        start = np.sort(series.time[adds], kind="stable")
        return Bookings(start, series.time[subs], series.value[subs])

    def work_at_equal_shares(self, one_core: Steps, cores: float) -> float:
        """What the activities get done in the spans that they are booked for."""
        edges = np.sort(np.concatenate((self.start, self.end)))
        present = np.searchsorted(self.start, edges[1:]) - np.searchsorted(self.end, edges[1:])
        return float((np.minimum(present, cores) * one_core.integrals(edges)).sum())

    def end_within(self, load: Steps, rounding: float, close: float) -> bool:
        """Whether no rate is above the whole load at the instant that its booking ends."""
        first = np.searchsorted(load.start, self.end - rounding, side="right") - 1
        after_last = np.searchsorted(load.start, self.end + rounding, side="right")
        # Every other span of this reduction is the window around one end.
        bounds = np.column_stack((first, after_last)).ravel()
        highest = np.maximum.reduceat(np.append(load.value, 0), bounds)[::2]
        return bool((self.rate <= highest * (1 + close)).all())

    def end_as(self, ends: Floats, rates: Floats, rounding: float, close: float) -> bool:
        """Whether, at each instant, those that end have the same rates as these, all told."""
        times = np.concatenate((self.end, ends))
        order = np.argsort(times)
        instants = np.cumsum(np.diff(times[order], prepend=-np.inf) > rounding)
        signed = np.concatenate((self.rate, -rates))[order]
        excess, scale = np.bincount(instants, signed), np.bincount(instants, np.abs(signed))
        return bool((np.abs(excess) <= close * scale).all())

    def last_ones_fill(self, load: Steps, rounding: float, close: float) -> bool:
        """Whether the last bookings, which nothing overlaps wrongly, add up to the load then."""
        last_instant = self.end[-1] - rounding
        booked = self.rate[self.end >= last_instant].sum()
        return bool(booked >= load.at(np.array([last_instant]))[0] * (1 - close))
