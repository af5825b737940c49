"""What all our pictures share. The same evidence gives the same bytes."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure

from smpi_repro.base.text import printable
from smpi_repro.report.wording import shortened


@contextmanager
def new_figure(height: float) -> Iterator[Figure]:
    with matplotlib.style.context("default"), warnings.catch_warnings():
        # Names are text, never TeX.
        matplotlib.rcParams.update({"text.parse_math": False, "font.size": 9})
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(9, height), dpi=130, layout="constrained")


def as_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()


def label(name: str, length: int = 40) -> str:
    return printable(shortened(name, length))
