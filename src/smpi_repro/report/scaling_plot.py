"""Time, speed-up and each efficiency against the number of ranks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from smpi_repro.analysis.explain.efficiency import EFFICIENCIES
from smpi_repro.analysis.explain.scaling import Size
from smpi_repro.base.units import scale
from smpi_repro.report.explanation import efficiency_label
from smpi_repro.report.figures import new_figure, saved

MARKER = b"smpi-repro scaling plot"  # near the top of a PNG or an SVG, which may then be replaced


def scaling_plot(sizes: Sequence[Size], format: str) -> bytes:
    ranks = np.array([size.run.ranks for size in sizes])
    times = np.array([size.run.simulated_time for size in sizes])
    divisor, unit = scale(times.max(), "s")
    with new_figure(3.2) as figure:
        time, speed_up, efficiency = panels = figure.subplots(1, 3)
        time.plot(ranks, times / divisor, "o-")
        time.set(title=f"time ({unit})", ylim=(0, None))
        speed_up.plot(ranks, np.array([size.speed_up for size in sizes], float), "o-")
        speed_up.plot(ranks, ranks / ranks[0], "--", color="grey", label="in proportion")
        speed_up.set(title="speed-up", yscale="log")
        speed_up.set_yticks(np.unique(ranks / ranks[0]), minor=False)
        speed_up.set_yticks([], minor=True)
        speed_up.yaxis.set_major_formatter("{x:g}")
        for name in EFFICIENCIES:
            shares = np.array([size.run.efficiency[name] for size in sizes], float)
            efficiency.plot(ranks, 100 * shares, "o-", label=efficiency_label(name))
        efficiency.set(title="efficiency (%)", ylim=(0, None))
        for axes in panels:
            axes.set(xscale="log", xlabel="ranks")
            axes.set_xticks(np.unique(ranks), map(str, np.unique(ranks)))
            axes.set_xticks([], minor=True)
            axes.spines[["top", "right"]].set_visible(False)
        for axes in (speed_up, efficiency):
            axes.legend(frameon=False)
        return saved(figure, format, MARKER)
