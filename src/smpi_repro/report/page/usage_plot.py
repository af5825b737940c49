"""Usage against capacity, with a panel for each resource."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from smpi_repro.base.units import ratio_text, scale
from smpi_repro.report.figures import as_png, label, new_panels, time_axis
from smpi_repro.report.page.curves import Curves

_TRACED, _SOLVER, _CAPACITY, _EXCESS = "#0072b2", "#009e73", "#222222", "#d55e00"


def usage_plot(resources: Sequence[Curves]) -> bytes:
    with new_panels(len(resources), margin=0.4) as (figure, panels):
        legend: dict[str, Artist] = {}
        for axes, curves in zip(panels, resources, strict=True):
            _draw(axes, curves)
            handles, names = axes.get_legend_handles_labels()
            legend.update(zip(names, handles, strict=True))
        figure.legend(
            list(legend.values()), list(legend), loc="outside upper center", ncols=4, frameon=False
        )
        return as_png(figure)


def _draw(axes: Axes, curves: Curves) -> None:
    thickness = 0.5 if curves.thinned else 1  # a thousand thick steps would make a blot
    lines = [
        (curves.solver, "solver's load", _SOLVER, 2.8 * thickness, "-"),
        (curves.traced, "traced usage", _TRACED, 1.4 * thickness, "-"),
        (curves.capacity, "capacity", _CAPACITY, 1.1, "--"),
    ]
    top = max(float(values.max()) for values, *_ in lines if values is not None)
    divisor, unit = scale(top, curves.kind.unit)
    edges = curves.edges / time_axis(axes, curves.edges[-1])
    title = f"{curves.kind.noun} {label(curves.resource)}"

    if curves.capacity is not None and not np.isnan(curves.excess).all():
        axes.stairs(
            np.fmax(curves.excess, curves.capacity) / divisor,
            edges,
            baseline=curves.capacity / divisor,
            fill=True,
            color=_EXCESS,
            alpha=0.55,
            label="excess",
        )
        if curves.capacity.min() > 0:
            peak_ratio = float(np.nanmax(curves.excess / curves.capacity))
            title += f": {ratio_text(peak_ratio)} times its capacity"
    for values, name, colour, width, dashes in lines:
        if values is not None:
            drawn = axes.stairs(values / divisor, edges, baseline=None, color=colour, label=name)
            drawn.set(linewidth=width, linestyle=dashes, zorder=3)
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.08 * top / divisor or 1), ylabel=unit)
    axes.set_title(title)
