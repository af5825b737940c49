"""Parquet for data frames, and Chrome's trace format for Perfetto."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl

from smpi_repro.paje.tables import Tables, Trace

_MICROSECONDS = 1e6


def write_parquet(trace: Trace, folder: Path) -> None:
    folder.mkdir()
    for name in ("containers", "states", "variables", "links", "events"):
        getattr(trace, name).write_parquet(folder / f"{name}.parquet")


def write_chrome(tables: Tables, out: IO[bytes]) -> None:
    out.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')
    separator = b""
    for events in _chrome_events(tables):
        if events.height:
            out.write(separator + events.write_ndjson().encode().rstrip().replace(b"\n", b",\n"))
            separator = b",\n"
    out.write(b"\n]}\n")


def _chrome_events(tables: Tables) -> Iterator[pl.DataFrame]:
    """A container is a process, and each type of state in it a thread, so that slices nest."""
    names = tables.containers()["name"].unique(maintain_order=True)
    types = pl.Series(
        list(dict.fromkeys(type_.name for _, type_ in tables.file.places)), dtype=pl.String
    )
    threads = [
        (each.name, type_.name) for each, type_ in tables.file.places if type_.family == "states"
    ]
    state_types = pl.DataFrame(threads, {"container": pl.String, "type": pl.String}, orient="row")
    first_type = state_types.unique("container", keep="first")

    def number(column: pl.Expr, among: pl.Series) -> pl.Expr:
        return column.replace_strict(
            among, range(1, len(among) + 1), default=0, return_dtype=pl.Int64
        )

    def track(container: str, type_: pl.Expr) -> dict[str, pl.Expr]:
        pid = number(pl.col(container), names)
        return {"pid": pid, "tid": pid * (len(types) + 1) + number(type_, types)}

    def at(column: str) -> pl.Expr:
        # To the nanosecond, Perfetto's own unit, so that slices that touch do not overlap.
        return (pl.col(column) * _MICROSECONDS).round(3)

    def metadata(name: str, column: str) -> dict[str, pl.Expr]:
        return {"ph": pl.lit("M"), "name": pl.lit(name), "args": pl.struct(name=column)}

    own = track("container", pl.col("type"))
    used = pl.DataFrame({"container": names})
    yield used.select(pid=own["pid"], **metadata("process_name", "container"))
    yield state_types.select(**own, **metadata("thread_name", "type"))
    for batch in tables.batches("states"):
        duration = (at("end") - at("start")).round(3).clip(0)
        yield batch.select(
            **own, ph=pl.lit("X"), name="value", cat="type", ts=at("start"), dur=duration
        )
    for batch in tables.batches("variables"):
        yield batch.select(
            pid=own["pid"], ph=pl.lit("C"), name="type", ts=at("start"), args=pl.struct("value")
        )
    for batch in tables.batches("events"):
        yield batch.select(
            **own, ph=pl.lit("i"), s=pl.lit("t"), name="value", cat="type", ts=at("time")
        )
    for batch in tables.batches("links"):
        for phase, end, time in (("s", "source", "start"), ("f", "destination", "end")):
            state_type = pl.col(end).replace_strict(
                first_type["container"], first_type["type"], default=""
            )
            arrow = {"ph": pl.lit(phase), "bp": pl.lit("e"), "id": pl.col("line"), "ts": at(time)}
            yield batch.select(**track(end, state_type), **arrow, name="value", cat="type")
