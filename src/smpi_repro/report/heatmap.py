"""A heat map of resources over time."""

from __future__ import annotations

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from smpi_repro.analysis.usage import ResourceUsage, Usage
from smpi_repro.base.errors import SmpiReproError, counted
from smpi_repro.evidence.capacity import KINDS
from smpi_repro.paje.tokens import Floats
from smpi_repro.report.figures import name_ticks, new_figure, saved, time_axis

MARKER = b"smpi-repro heat map"  # near the top of a PNG or an SVG, which may then be replaced

_COLUMNS = 600
_INCHES_FOR_A_NAME = 0.16
_MOST_INCHES = 9.0  # for all the rows: at the figure's resolution, over a pixel each for 1,000
_MOST_ROWS = 1100  # past this, a row of pixels shows the busiest of several resources
_OVER_CAPACITY = "#d7191c"


def heat_map(usage: Usage, format: str = "png") -> bytes:
    """Hosts, then links, each busiest first. Only resources with a known capacity are drawn."""
    drawn = [row for row in usage.rows if row.mean is not None]
    if not drawn:
        raise SmpiReproError("nothing to plot: no resource in use has a known capacity")
    panels = {kind.noun: [row for row in drawn if row.kind == kind.noun] for kind in KINDS}
    panels = {noun: rows for noun, rows in panels.items() if rows}
    inches_a_row = min(_INCHES_FOR_A_NAME, _MOST_INCHES / len(drawn))
    # A few hosts beside a thousand links keep the room for their names.
    heights = [
        max(len(rows) * inches_a_row, min(len(rows), 6) * _INCHES_FOR_A_NAME, 0.4)
        for rows in panels.values()
    ]
    edges = np.linspace(0, usage.simulated_time, _COLUMNS + 1)
    with new_figure(sum(heights) + 0.35 * len(panels) + 1.1) as figure:
        grid = figure.subplots(len(panels), sharex=True, height_ratios=heights, squeeze=False)
        end = edges[-1] / time_axis(grid[-1, 0], edges[-1])
        for axes, (noun, rows), height in zip(grid[:, 0], panels.items(), heights, strict=True):
            image = _draw(axes, rows, edges, end, height)
            axes.set_title(f"{counted(len(rows), noun)}, busiest first")
        is_over = any((row.peak or 0) > 1.001 for row in drawn)
        figure.colorbar(
            image,
            ax=grid[0, 0],
            location="top",
            extend="max" if is_over else "neither",
            label="use, in % of capacity" + (" (red: above it)" if is_over else ""),
            fraction=0.12 / (heights[0] + 0.12),
            aspect=40,
        )
        return saved(figure, format, MARKER)


def _draw(
    axes: Axes, rows: list[ResourceUsage], edges: Floats, end: float, inches: float
) -> AxesImage:
    # Rounded, so that the noise of a double does not count as being over capacity.
    percents = np.array([100 * row.shares(edges) for row in rows]).round(1)
    per_pixel = -(-len(rows) // _MOST_ROWS)
    percents = np.fmax.reduceat(percents, np.arange(0, len(rows), per_pixel))
    colours = matplotlib.colormaps["YlGnBu"].with_extremes(over=_OVER_CAPACITY, bad="#cccccc")
    image = axes.imshow(
        percents,
        colours,
        vmin=0,
        vmax=100,
        aspect="auto",
        interpolation="nearest",
        extent=(0, end, len(rows) - 0.5, -0.5),
    )
    most_names = max(1, round(inches / _INCHES_FOR_A_NAME))
    name_ticks(axes.yaxis, [row.name for row in rows], most_names, 30)
    return image
