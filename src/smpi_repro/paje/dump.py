"""The rows that PajeNG's `pj_dump` prints."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import numpy as np
import polars as pl

from smpi_repro.base.processes import computed_ahead
from smpi_repro.paje.header import NOUNS, Family
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.scan import Extra
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.tables import LINES, Selection, Tables
from smpi_repro.paje.tokens import Floats, Mask

# As pj_dump 1.3 prints them, though its Link rows also have a key, and its Event rows have a
# type and no variable.
_HEADINGS = {
    "containers": "Parent, Type, Start, End, Duration, Name",
    "links": "Container, Type, Start, End, Duration, Value, StartContainer, EndContainer",
    "states": "Container, Type, Start, End, Duration, Imbrication, Value",
    "variables": "Container, Type, Start, End, Duration, Value",
    "events": "Container, Variable, Value, Start, Value",
}
_FORMATTERS = 2
# Polars writes a separator of one byte, and pj_dump's has two. So we write control characters,
# which no field holds, and replace them.
_SEPARATOR, _ABSENT = "\x01", "\x02"
_SPAN = ["start", "end", "duration"]
_COLUMNS: dict[Family, list[str]] = {
    "links": [*_SPAN, "value", "source", "destination", "key"],
    "states": [*_SPAN, "depth", "value"],
    "variables": [*_SPAN, "value"],
    "events": ["time", "value"],
}


def window(first: float | None, last: float | None) -> Selection | None:
    """Whole rows that overlap the window and, as in pj_dump, a series' nearest on either side."""
    if first is None and last is None:
        return None
    low = -math.inf if first is None else first
    high = math.inf if last is None else last

    def select(start: Floats, end: Floats, series: Segments) -> Mask:
        chosen = (start < high) & ((start >= low) | (end > low))
        chosen[series.last_of(np.flatnonzero(start < low))] = True
        chosen[series.first_of(np.flatnonzero(start >= high))] = True
        return chosen

    return select


def write_csv(
    tables: Tables,
    out: IO[bytes],
    *,
    decimals: int,
    header: bool,
    user_defined: bool,
    root: bool = True,
) -> None:
    if header:
        out.writelines(_header(tables.file.extras if user_defined else []))
    for container in tables.file.hierarchy.containers:
        if root or container.parent:
            out.write(_container_line(container, tables.file.end_of(container), user_defined))
    extras = _extras_by_line(tables) if user_defined else None
    # Formatting takes longest, so it runs beside the making of the next batches.
    formattings = (
        partial(_lines, batch, family, decimals, extras)
        for family in _COLUMNS
        for batch in tables.batches(family)
    )
    out.writelines(computed_ahead(formattings, _FORMATTERS))


def _header(extras: Sequence[Extra]) -> Iterator[bytes]:
    for family, headings in _HEADINGS.items():
        names = dict.fromkeys(extra.name for extra in extras if extra.family == family)
        yield ", ".join([NOUNS[family], headings, *names]).encode() + b"\n"


def _container_line(container: Container, end: float, user_defined: bool) -> bytes:
    parent = container.parent.written_name if container.parent else "0"
    times = [f"{time:g}" for time in (container.start, end, end - container.start)]
    fields = ["Container", parent, container.type.name, *times, container.written_name]
    if user_defined:
        fields += [text for _, text in container.extra]
    return ", ".join(fields).encode() + b"\n"


def _extras_by_line(tables: Tables) -> pl.DataFrame | None:
    if not tables.extra_fields:
        return None
    uses = pl.concat(tables.extra_fields.values()).sort("position", maintain_order=True)
    return uses.group_by("line").agg(pl.col("text").str.join(", "))


def _lines(
    batch: pl.DataFrame, family: Family, decimals: int, extras: pl.DataFrame | None
) -> bytes:
    computed = {
        "duration": pl.col("end") - pl.col("start"),
        "depth": pl.col("depth").cast(pl.Float64),
    }
    if family == "variables":
        # What is left when sums cancel may lie just under zero, and would print as -0.000000.
        is_zero = pl.col("value").is_between(-0.5 * 10.0**-decimals, 0)
        computed["value"] = pl.when(is_zero).then(0.0).otherwise("value")
    fields = [pl.lit(NOUNS[family]).alias("label"), pl.col("container"), pl.col("type")]
    fields += [computed.get(name, pl.col(name)).alias(name) for name in _COLUMNS[family]]
    if extras is not None:
        # Add the user-defined fields of the line that opens a row, then of the one that closes it.
        for line in LINES:
            texts = extras.rename({"line": line, "text": f"at_{line}"})
            batch = batch.join(texts, on=line, how="left", maintain_order="left")
            fields.append(pl.col(f"at_{line}"))

    buffer = io.BytesIO()
    batch.select(fields).write_csv(
        buffer,
        include_header=False,
        separator=_SEPARATOR,
        quote_style="never",
        null_value=_ABSENT,
        float_precision=decimals,
        float_scientific=False,
    )
    text = buffer.getvalue()
    if extras is not None:
        text = text.replace(f"{_SEPARATOR}{_ABSENT}".encode(), b"")
    return text.replace(_SEPARATOR.encode(), b", ")
