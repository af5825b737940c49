"""Whether a trace has enough digits to show an overshoot that it does not show."""

from __future__ import annotations

from dataclasses import replace
from enum import IntEnum, auto

import numpy as np

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Batch
from smpi_repro.paje.steps import TICKS_OF_ROUNDING, StepsOfEach, above, stretches
from smpi_repro.paje.timelines import levels
from smpi_repro.paje.tokens import Floats, Ints, Mask

_MOST_BLUR = 0.1  # of a capacity, or of the time that a resource is in use


class Blur(IntEnum):
    NONE = auto()
    IN_PLACES = auto()
    THROUGHOUT = auto()


def blurs_of(
    batch: Batch, capacities: StepsOfEach, slack: Floats, asked: Mask, evidence: Evidence
) -> Ints:
    """A `Blur` for each series, which is `NONE` where it is not asked for."""
    blurs = np.full(len(asked), Blur.NONE)
    if evidence.tick <= evidence.options.timing_precision or not asked.any():
        return blurs  # the trace shows all that the solver tells apart
    least_seen = _MOST_BLUR * capacities.highest
    has_rough_values = asked & (least_seen > 0) & (least_seen < slack)
    blurs[has_rough_values] = Blur.THROUGHOUT

    tick, segments = evidence.tick, batch.segments
    adds, subs = batch.op == Op.ADD, batch.op == Op.SUB
    # Any other series is not written in SimGrid's way.
    is_paired = segments.kept(adds).sizes == segments.kept(subs).sizes
    counts = segments.spread(asked & is_paired & ~has_rough_values)
    starts, ends = _by_rate(batch, adds & counts), _by_rate(batch, subs & counts)
    durations = batch.time[ends] - batch.time[starts]
    is_brief = durations <= TICKS_OF_ROUNDING * tick
    if not is_brief.any():
        return blurs

    # Give the brief activities a length that shows, and see whether they would then overshoot.
    time = batch.time.copy()
    time[starts[is_brief]] -= 2 * tick
    time[ends[is_brief]] += 2 * tick
    excess = stretches(levels(replace(batch, time=time)), capacities, above, slack, tick)
    activities = segments.kept(adds & counts)
    brief = activities.kept(is_brief).sizes
    may_hide = (brief > 0) & (excess.segments.sizes > 0)
    is_most = brief * tick > _MOST_BLUR * activities.sum(durations)
    blurs[may_hide] = np.where(is_most, Blur.THROUGHOUT, Blur.IN_PLACES)[may_hide]
    return blurs


def _by_rate(batch: Batch, chosen: Mask) -> Ints:
    """An activity adds its rate and later takes it off, so in this order the two sorts pair up."""
    rows = np.flatnonzero(chosen)
    return rows[batch.segments.kept(rows).order(batch.time[rows], batch.value[rows])]
