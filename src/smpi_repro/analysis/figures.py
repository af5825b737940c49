"""The few figures by which one replay is set beside another."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from smpi_repro.analysis.measuring import true_usage, usage_in_trace
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import Unchecked
from smpi_repro.base.records import record
from smpi_repro.evidence.replay import Replay


@record
class Figures:
    """Each is None where the replay did not show it. Usage is a share of the capacity."""

    exact_time: float | None = None  # with all the clock's digits, which SimGrid's log lacks
    peak: float | None = None  # true, from the solver
    traced_peak: float | None = None  # as SimGrid's tracer has it
    busiest: str | None = None


def figures_of(replay: Replay) -> Figures:
    figures = Figures()
    with suppress(Unchecked):
        usage = true_usage(replay.solver)
        busiest = usage.bottleneck.name if usage.bottleneck else None
        figures = Figures(usage.simulated_time, _peak(usage) if busiest else None, None, busiest)
    if replay.writer.is_foreign:
        with suppress(Unchecked):
            figures = replace(figures, traced_peak=_peak(usage_in_trace(replay)))
    return figures


def _peak(usage: Usage) -> float | None:
    """The sum of a FATPIPE's flows has no limit to be a share of."""
    bounded = [row for row in usage.rows if row.measure != "all-flows"]
    return max((row.peak for row in bounded if row.peak is not None), default=None)
