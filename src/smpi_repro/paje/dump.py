"""The rows that PajeNG's `pj_dump` prints."""

from __future__ import annotations

import io
import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO

import numpy as np
import polars as pl

from smpi_repro.paje.header import Family
from smpi_repro.paje.tables import LINES, Selection, Tables
from smpi_repro.paje.tokens import Floats, Mask

# As pj_dump 1.3 prints it, though its Link rows also have a key, and its Event rows a type and no variable.
HEADER = """\
Container, Parent, Type, Start, End, Duration, Name
Link, Container, Type, Start, End, Duration, Value, StartContainer, EndContainer
State, Container, Type, Start, End, Duration, Imbrication, Value
Variable, Container, Type, Start, End, Duration, Value
Event, Container, Variable, Value, Start, Value
"""
_FORMATTERS = 2
_SPAN = ["start", "end", "duration"]
_ROWS: dict[Family, tuple[str, list[str]]] = {
    "links": ("Link", [*_SPAN, "value", "source", "destination", "key"]),
    "states": ("State", [*_SPAN, "depth", "value"]),
    "variables": ("Variable", [*_SPAN, "value"]),
    "events": ("Event", ["time", "value"]),
}


def window(first: float | None, last: float | None) -> Selection | None:
    """Whole rows that overlap the window and, as in pj_dump, the nearest of each series on either side."""
    low, high = -math.inf if first is None else first, math.inf if last is None else last

    def select(start: Floats, end: Floats) -> Mask:
        chosen = (start < high) & ((start >= low) | (end > low))
        chosen[np.flatnonzero(start < low)[-1:]] = True
        chosen[np.flatnonzero(start >= high)[:1]] = True
        return chosen

    return None if first is None and last is None else select


def write_csv(
    tables: Tables, out: IO[bytes], *, decimals: int, header: bool, user_defined: bool
) -> None:
    if header:
        out.write(_header(tables, user_defined).encode())
    for each in tables.file.hierarchy.containers:
        end, parent = tables.file.end_of(each), each.parent.name if each.parent else "0"
        fields = [
            parent,
            each.type.name,
            f"{each.start:g}",
            f"{end:g}",
            f"{end - each.start:g}",
            each.name,
        ]
        extra = [text for _, text in each.extra] if user_defined else []
        out.write(", ".join(["Container", *fields, *extra]).encode() + b"\n")
    extras = _extras_by_line(tables) if user_defined else None
    # Formatting takes longest, so it runs beside the making of the next batches.
    formatting: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor(_FORMATTERS) as pool:
        for family, (label, columns) in _ROWS.items():
            for batch in tables.batches(family):
                formatting.append(pool.submit(_lines, batch, label, columns, decimals, extras))
                if len(formatting) > _FORMATTERS:
                    out.write(formatting.popleft().result())
        for future in formatting:
            out.write(future.result())


def _header(tables: Tables, user_defined: bool) -> str:
    lines = []
    for line in HEADER.splitlines():
        family = line.partition(",")[0].lower() + "s"
        names = dict.fromkeys(
            extra.name for extra in tables.file.extras if user_defined and extra.family == family
        )
        lines.append(", ".join([line, *names]) + "\n")
    return "".join(lines)


def _extras_by_line(tables: Tables) -> pl.DataFrame | None:
    if not tables.extra_fields:
        return None
    uses = pl.concat(tables.extra_fields.values()).sort("position", maintain_order=True)
    return uses.group_by("line").agg(pl.col("text").str.join(", "))


def _lines(
    batch: pl.DataFrame, label: str, columns: list[str], decimals: int, extras: pl.DataFrame | None
) -> bytes:
    computed = {
        "duration": pl.col("end") - pl.col("start"),
        "depth": pl.col("depth").cast(pl.Float64),
    }
    fields = [
        computed.get(name, pl.col(name)).alias(name) for name in ["container", "type", *columns]
    ]
    if extras is not None:
        for line in LINES:
            batch = batch.join(
                extras.rename({"line": line, "text": f"at_{line}"}),
                line,
                "left",
                maintain_order="left",
            )
            fields.append(pl.col(f"at_{line}"))
    # Polars writes a one-byte separator, and pj_dump's has two. No field holds a control character.
    buffer = io.BytesIO()
    batch.select(pl.lit(label).alias("row"), *fields).write_csv(
        buffer,
        include_header=False,
        separator="\x01",
        quote_style="never",
        null_value="\x02",
        float_precision=decimals,
        float_scientific=False,
    )
    text = buffer.getvalue()
    return (text if extras is None else text.replace(b"\x01\x02", b"")).replace(b"\x01", b", ")
