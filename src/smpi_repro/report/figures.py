"""What all our pictures share. The same evidence gives the same bytes."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from smpi_repro.base.errors import SmpiReproError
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


def format_of(path: Path) -> str:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SmpiReproError(f"--plot {path}: end the name in .png, .svg or .pdf")
    return path.suffix.lower().removeprefix(".")


def saved(figure: Figure, format: str, marker: bytes) -> bytes:
    """The marker is its title, by which a later run knows the file for ours."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, metadata={"Title": marker.decode()})
    return buffer.getvalue()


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
