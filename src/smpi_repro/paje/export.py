"""Parquet for data frames, and Chrome's trace format for Perfetto."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl

from smpi_repro.paje.tables import Tables, Trace


def write_parquet(trace: Trace, folder: Path) -> None:
    folder.mkdir()
    for name in ("containers", "states", "variables", "links", "events"):
        getattr(trace, name).write_parquet(folder / f"{name}.parquet")


def write_chrome(tables: Tables, out: IO[bytes]) -> None:
    out.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')
    separator = b""
    for events in _chrome_events(tables):
        if events.height:
            one_a_line = events.write_ndjson().encode().rstrip()
            out.write(separator + one_a_line.replace(b"\n", b",\n"))
            separator = b",\n"
    out.write(b"\n]}\n")


def _chrome_events(tables: Tables) -> Iterator[pl.DataFrame]:
    """A container is a process, and each type of state in it a thread, so that slices nest.

    `ph` is an event's phase: M names a track, X is a slice, C a counter's value, i an instant,
    and s and f are the start and the finish of an arrow.
    """
    places = tables.file.places
    containers = pl.Series(tables.names)
    types = pl.Series([type_.name for _, type_ in places], dtype=pl.String)
    types = types.unique(maintain_order=True)
    threads = pl.DataFrame(
        [
            (tables.names[one.number], type_.name)
            for one, type_ in places
            if type_.family == "states"
        ],
        {"container": pl.String, "type": pl.String},
        orient="row",
    )

    def track(container: pl.Expr, type_: pl.Expr) -> dict[str, pl.Expr]:
        pid = _number(container, among=containers)
        return {"pid": pid, "tid": pid * (len(types) + 1) + _number(type_, among=types)}

    own = track(pl.col("container"), pl.col("type"))
    processes = pl.DataFrame({"container": containers})
    yield processes.select(pid=own["pid"], **_naming("process_name", "container"))
    yield threads.select(**own, **_naming("thread_name", "type"))

    start, end = _microseconds("start"), _microseconds("end")
    duration = (end - start).round(3).clip(0)
    labels = {"name": "value", "cat": "type"}
    for batch in tables.batches("states"):
        yield batch.select(**own, ph=pl.lit("X"), **labels, ts=start, dur=duration)
    for batch in tables.batches("variables"):
        value = pl.struct("value")
        yield batch.select(pid=own["pid"], ph=pl.lit("C"), name="type", ts=start, args=value)
    for batch in tables.batches("events"):
        yield batch.select(**own, ph=pl.lit("i"), s=pl.lit("t"), **labels, ts=_microseconds("time"))

    # An arrow attaches to a slice, so each of its ends goes on its container's first thread.
    first = threads.unique("container", keep="first")
    arrow_ends = [("s", pl.col("source"), start), ("f", pl.col("destination"), end)]
    for batch in tables.batches("links"):
        for phase, container, time in arrow_ends:
            type_ = container.replace_strict(first["container"], first["type"], default="")
            arrow = {"ph": pl.lit(phase), "bp": pl.lit("e"), "id": pl.col("line"), "ts": time}
            yield batch.select(**track(container, type_), **arrow, **labels)


def _number(name: pl.Expr, among: pl.Series) -> pl.Expr:
    """Its position from 1, or 0 if it is not there."""
    return name.replace_strict(among, range(1, len(among) + 1), default=0, return_dtype=pl.Int64)


def _microseconds(column: str) -> pl.Expr:
    # To the nanosecond, Perfetto's own unit, so that slices that touch do not overlap.
    return (pl.col(column) * 1e6).round(3)


def _naming(event: str, column: str) -> dict[str, pl.Expr]:
    return {"ph": pl.lit("M"), "name": pl.lit(event), "args": pl.struct(name=column)}
