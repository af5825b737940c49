"""The pictures of a profile: histograms of the ranks, and the bytes between them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from smpi_repro.analysis.profile.statistics import State
from smpi_repro.analysis.profile.traffic import Pairs
from smpi_repro.base.units import scale
from smpi_repro.report.figures import as_png, label, name_ticks, new_figure, new_panels
from smpi_repro.report.profile.tables import seconds

_BARS = "#0072b2"
_MOST_CELLS = 128  # on a side of the matrix; past this, a cell holds several ranks
_MOST_NAMES = 16


def histograms(states: Sequence[State]) -> bytes:
    with new_panels(len(states)) as (figure, panels):
        for axes, state in zip(panels, states, strict=True):
            _draw_histogram(axes, state)
        return as_png(figure)


def _draw_histogram(axes: Axes, state: State) -> None:
    ranks = state.histogram.ranks
    if state.time.is_uniform:
        bars = axes.bar([seconds(state.time.max)], ranks, 0.1, color=_BARS)
        axes.set(xlim=(-0.5, 0.5), xlabel="time, the same on every rank")
    else:
        divisor, unit = scale(state.time.max, "s")
        edges = np.array(state.histogram.edges) / divisor
        bars = axes.bar(edges[:-1], ranks, np.diff(edges), align="edge", color=_BARS, ec="white")
        axes.set_xlabel(f"time ({unit})")
        axes.xaxis.set_major_locator(MaxNLocator(6))
    # One odd rank in a thousand has a bar too low to see, so each bar has its number.
    axes.bar_label(bars, [f"{count:,}" if count else "" for count in ranks])
    axes.set(ylim=(0, 1.15 * max(ranks)), ylabel="ranks")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_title(label(state.name))


def traffic_matrix(pairs: Pairs, ranks: Sequence[str]) -> bytes:
    ranks_a_cell = math.ceil(len(ranks) / _MOST_CELLS)
    side = math.ceil(len(ranks) / ranks_a_cell)
    cells = np.zeros((side, side))
    np.add.at(cells, (pairs.source // ranks_a_cell, pairs.destination // ranks_a_cell), pairs.bytes)
    divisor, unit = scale(cells.max(), "B")
    if ranks_a_cell > 1:
        unit += f", between groups of {ranks_a_cell} ranks"

    with new_figure(6) as figure:
        axes = figure.add_subplot()
        far_edge = side * ranks_a_cell - 0.5
        image = axes.imshow(
            np.where(cells > 0, cells / divisor, np.nan),  # NaN stays white
            "viridis_r",
            vmin=0,
            vmax=cells.max() / divisor or 1,
            interpolation="nearest",
            extent=(-0.5, far_edge, far_edge, -0.5),
        )
        name_ticks(axes.xaxis, ranks, _MOST_NAMES)
        name_ticks(axes.yaxis, ranks, _MOST_NAMES)
        axes.tick_params("x", labelrotation=90)
        axes.set(xlabel="to", ylabel="from")
        figure.colorbar(image, label=unit)
        return as_png(figure)
