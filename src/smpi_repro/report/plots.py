"""The report's pictures. The same evidence gives the same bytes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from smpi_repro.base.units import ratio_text, scale
from smpi_repro.paje.reader import PajeFile
from smpi_repro.report.curves import Curves
from smpi_repro.report.figures import as_png, label, new_figure
from smpi_repro.report.occupancy import NO_STATE, occupancies, slice_edges

_TRACED, _SOLVER, _CAPACITY, _EXCESS = "#0072b2", "#009e73", "#222222", "#d55e00"
_STATE_COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
    "#7a5195",
]
_IDLE, _OTHER = "#dfe3e8", "#555555"
_GANTT_COLUMNS = 900


def usage_plot(resources: Sequence[Curves]) -> bytes:
    columns = min(2, len(resources))
    rows = -(-len(resources) // columns)
    with new_figure(0.4 + 2.3 * rows) as figure:
        legend: dict[str, Artist] = {}
        for number, curves in enumerate(resources, 1):
            axes = figure.add_subplot(rows, columns, number)
            _draw_usage(axes, curves)
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
        figure.legend(
            list(legend.values()), list(legend), loc="outside upper center", ncols=4, frameon=False
        )
        return as_png(figure)


def _draw_usage(axes: Axes, curves: Curves) -> None:
    top = max(
        float(each.max())
        for each in (curves.traced, curves.solver, curves.capacity)
        if each is not None
    )
    (divisor, unit), (time_divisor, time_unit) = (
        scale(top, curves.kind.unit),
        scale(curves.edges[-1], "s"),
    )
    edges, title = curves.edges / time_divisor, f"{curves.kind.noun} {label(curves.resource)}"
    if curves.capacity is not None and not np.isnan(curves.excess).all():
        excess, floor = np.fmax(curves.excess, curves.capacity) / divisor, curves.capacity / divisor
        axes.stairs(
            excess,
            edges,
            baseline=floor,
            fill=True,
            color=_EXCESS,
            alpha=0.55,
            label="excess",
            zorder=2,
        )
        if curves.capacity.min() > 0:
            title += f": {ratio_text(float(np.nanmax(curves.excess / curves.capacity)))} times its capacity"
    for values, name, colour, width, dashes in (
        (curves.traced, "traced usage", _TRACED, 0.7 if curves.thinned else 1.6, "-"),
        (curves.solver, "solver's load", _SOLVER, 1.2 if curves.thinned else 2.6, "-"),
        (curves.capacity, "capacity", _CAPACITY, 1.1, "--"),
    ):
        if values is not None:
            axes.stairs(
                values / divisor,
                edges,
                baseline=None,
                label=name,
                color=colour,
                lw=width,
                ls=dashes,
                zorder=3,
            )
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.08 * top / divisor or 1), ylabel=unit)
    axes.set_xlabel(f"simulated time ({time_unit})")
    axes.set_title(title, loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)


def gantt_chart(file: PajeFile) -> bytes | None:
    """Each column of pixels shows the state that takes most of it, so the size does not grow with the trace."""
    edges = slice_edges(file, _GANTT_COLUMNS)
    numbers: dict[str, int] = {}
    ranks, rows = [], []
    for rank in occupancies(file, edges):
        if rank.states:
            own = np.array(
                [numbers.setdefault(name, len(numbers)) for name in rank.states], np.int32
            )
            ranks.append(rank.rank)
            rows.append(np.where(rank.time.any(axis=0), own[rank.time.argmax(axis=0)], -1))
    if not rows or edges[-1] == edges[0]:
        return None
    image, names = np.array(rows), list(numbers)
    pixels = Counter(dict(zip(*np.unique(image[image >= 0], return_counts=True), strict=True)))
    palette, spare = {}, list(_STATE_COLOURS)
    for number, _ in pixels.most_common():
        palette[number] = (
            _IDLE if names[number].endswith(NO_STATE) else spare.pop(0) if spare else _OTHER
        )
    colours = ListedColormap(
        ["white", *(palette.get(number, _OTHER) for number in range(len(names)))]
    )
    legend = {
        colour: "others" if colour == _OTHER else label(names[number], 30)
        for number, colour in palette.items()
    }
    divisor, unit = scale(edges[-1], "s")
    with new_figure(1.3 + min(0.2 * len(ranks), 5)) as figure:
        axes = figure.add_subplot()
        extent = (edges[0] / divisor, edges[-1] / divisor, len(ranks) - 0.5, -0.5)
        axes.imshow(
            image,
            colours,
            vmin=-1.5,
            vmax=len(names) - 0.5,
            aspect="auto",
            interpolation="nearest",
            extent=extent,
        )
        ticks = range(0, len(ranks), -(-len(ranks) // 32))
        axes.set_yticks(ticks, [label(ranks[each], 20) for each in ticks], fontsize=8)
        if len(ranks) <= 64:
            axes.hlines(np.arange(len(ranks) - 1) + 0.5, *extent[:2], color="white", lw=1)
        axes.set_xlabel(f"simulated time ({unit})")
        patches = [Patch(color=colour) for colour in legend]
        figure.legend(
            patches,
            [f" {each}" for each in legend.values()],
            loc="outside upper center",
            ncols=5,
            frameon=False,
        )
        return as_png(figure)
