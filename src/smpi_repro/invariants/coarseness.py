"""Whether a trace has enough digits to show an overshoot that it does not show."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Series
from smpi_repro.paje.steps import TICKS_OF_ROUNDING, Steps, above, rounding_slack, stretches
from smpi_repro.paje.timelines import levels
from smpi_repro.paje.tokens import Ints

_MOST_BLUR = 0.1  # of a capacity, or of the time that a resource is in use


class Blur(Enum):
    NONE = auto()
    IN_PLACES = auto()
    THROUGHOUT = auto()


def blur_of(series: Series, capacity: Steps, evidence: Evidence) -> Blur:
    tick = evidence.tick
    if tick <= evidence.options.timing_precision:
        return Blur.NONE  # the trace shows all that the solver tells apart
    slack = rounding_slack(series, tick)
    if 0 < _MOST_BLUR * capacity.value.max() < slack:
        return Blur.THROUGHOUT

    starts, ends = _by_rate(series, Op.ADD), _by_rate(series, Op.SUB)
    if len(starts) != len(ends):
        return Blur.NONE  # not SimGrid's way to write usage
    durations = series.time[ends] - series.time[starts]
    is_brief = durations <= TICKS_OF_ROUNDING * tick
    if not is_brief.any():
        return Blur.NONE

    # Give the brief activities a length that shows, and see whether they would then overshoot.
    time = series.time.copy()
    time[starts[is_brief]] -= 2 * tick
    time[ends[is_brief]] += 2 * tick
    widened = levels(replace(series, time=time))
    if not len(stretches(widened, capacity, above(slack), tick)):
        return Blur.NONE
    is_most = is_brief.sum() * tick > _MOST_BLUR * durations.sum()
    return Blur.THROUGHOUT if is_most else Blur.IN_PLACES


def _by_rate(series: Series, op: Op) -> Ints:
    """An activity adds its rate and later takes it off, so in this order the two sorts pair up."""
    rows = np.flatnonzero(series.op == op)
    return rows[np.lexsort((series.time[rows], series.value[rows]))]
