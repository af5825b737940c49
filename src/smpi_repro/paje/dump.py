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
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.tables import LINES, Selection, Tables
from smpi_repro.paje.tokens import Floats, Mask

# As pj_dump 1.3 prints it, though its Link rows also have a key, and its Event rows have a type
# and no variable.
HEADER = """\
Container, Parent, Type, Start, End, Duration, Name
Link, Container, Type, Start, End, Duration, Value, StartContainer, EndContainer
State, Container, Type, Start, End, Duration, Imbrication, Value
Variable, Container, Type, Start, End, Duration, Value
Event, Container, Variable, Value, Start, Value
"""
_FORMATTERS = 2
# Polars writes a separator of one byte, and pj_dump's has two. So we write control characters,
# which no field holds, and replace them.
_SEPARATOR, _ABSENT = "\x01", "\x02"
_SPAN = ["start", "end", "duration"]
_ROWS: dict[Family, tuple[str, list[str]]] = {
    "links": ("Link", [*_SPAN, "value", "source", "destination", "key"]),
    "states": ("State", [*_SPAN, "depth", "value"]),
    "variables": ("Variable", [*_SPAN, "value"]),
    "events": ("Event", ["time", "value"]),
}


def window(first: float | None, last: float | None) -> Selection | None:
    """Whole rows that overlap the window and, as in pj_dump, a series' nearest on either side."""
    if first is None and last is None:
        return None
    low = -math.inf if first is None else first
    high = math.inf if last is None else last

    def select(start: Floats, end: Floats) -> Mask:
        chosen = (start < high) & ((start >= low) | (end > low))
        last_before = np.flatnonzero(start < low)[-1:]
        first_after = np.flatnonzero(start >= high)[:1]
        chosen[last_before] = chosen[first_after] = True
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
        out.write(_header(tables, user_defined).encode())
    for container in tables.file.hierarchy.containers:
        if root or container.parent:
            out.write(_container_line(container, tables.file.end_of(container), user_defined))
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
    extras = tables.file.extras if user_defined else []
    families = {label: family for family, (label, _) in _ROWS.items()}
    lines = []
    for line in HEADER.splitlines():
        label, _, _ = line.partition(",")
        names = dict.fromkeys(extra.name for extra in extras if extra.family == families.get(label))
        lines.append(", ".join([line, *names]) + "\n")
    return "".join(lines)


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
    batch: pl.DataFrame, label: str, columns: list[str], decimals: int, extras: pl.DataFrame | None
) -> bytes:
    computed = {
        "duration": pl.col("end") - pl.col("start"),
        "depth": pl.col("depth").cast(pl.Float64),
    }
    if label == "Variable":
        # What is left when sums cancel may lie just under zero, and would print as -0.000000.
        is_zero = pl.col("value").is_between(-0.5 * 10.0**-decimals, 0)
        computed["value"] = pl.when(is_zero).then(0.0).otherwise("value")
    fields = [pl.lit(label).alias("label"), pl.col("container"), pl.col("type")]
    fields += [computed.get(name, pl.col(name)).alias(name) for name in columns]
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
