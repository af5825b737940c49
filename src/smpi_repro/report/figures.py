"""What all our pictures share. The same evidence gives the same bytes."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from smpi_repro.base.text import printable
from smpi_repro.base.units import scale
from smpi_repro.report.wording import shortened

_STYLE = {
    "text.parse_math": False,  # names are text, never TeX
    "font.size": 9,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
}


@contextmanager
def new_figure(height: float) -> Iterator[Figure]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(9, height), dpi=130, layout="constrained")


def label(name: str, length: int = 40) -> str:
    return printable(shortened(name, length))


def name_ticks(axis: Axis, names: Sequence[str], most: int, length: int = 20) -> None:
    """Of evenly spaced rows, where not all can be named."""
    named = range(0, len(names), math.ceil(len(names) / most))
    axis.set_ticks(named, [label(names[row], length) for row in named], fontsize=8)


def time_axis(axes: Axes, end: float) -> float:
    """Label it, and return how many seconds its unit has."""
    divisor, unit = scale(end, "s")
    axes.set_xlabel(f"simulated time ({unit})")
    return divisor
