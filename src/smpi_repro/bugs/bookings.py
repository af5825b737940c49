"""How SimGrid's tracer writes usage: an activity's rate is added, and later taken off."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Series
from smpi_repro.paje.steps import TICKS_OF_ROUNDING, Steps
from smpi_repro.paje.tokens import Floats, Ints

CLOSE = 1e-5  # relative; the solver's own precision


def rounding_of(evidence: Evidence) -> float:
    return TICKS_OF_ROUNDING * evidence.tick


@dataclass(frozen=True)
class Bookings:
    """Those of one resource. `start` is sorted by itself; `rate[i]` goes with `end[i]`.

    `rounding` is how far apart two times may be and still be one instant. `close` is relative.
    """

    start: Floats
    end: Floats
    rate: Floats

    @staticmethod
    def of(series: Series) -> Bookings | None:
        """None unless the series is made of such pairs, with their ends in time order."""
        adds, subs = series.op == Op.ADD, series.op == Op.SUB
        end = series.time[subs]
        is_paired = len(end) == np.count_nonzero(adds) > 0
        sets_only_zero = not series.value[series.op == Op.SET].any()
        if not (is_paired and sets_only_zero and (np.diff(end) >= 0).all()):
            return None
        return Bookings(np.sort(series.time[adds], kind="stable"), end, series.value[subs])

    def first(self, count: int) -> Bookings:
        """Those that end first, among all that have started."""
        return Bookings(self.start, self.end[:count], self.rate[:count])

    def end_at_equal_shares(
        self, one_core: Steps, cores: float, rounding: float, close: float
    ) -> bool:
        """Whether each has the rate that it gets by sharing with those present just as it ends."""
        just_before = self.end - rounding
        most = self._present(started_before=self.end, ended_before=just_before)
        fewest = self._present(started_before=just_before, ended_before=self.end)
        speed = one_core.at(just_before)
        slowest = speed * np.minimum(cores / most, 1) * (1 - close)
        fastest = speed * np.minimum(cores / fewest, 1) * (1 + close)
        return bool(((self.rate >= slowest) & (self.rate <= fastest)).all())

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

    def _present(self, *, started_before: Floats, ended_before: Floats) -> Ints:
        """At least one: the booking itself, however brief."""
        started = np.searchsorted(self.start, started_before)
        present: Ints = started - np.searchsorted(self.end, ended_before)
        return present.clip(min=1)
