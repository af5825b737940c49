"""Chrome's trace format, for Perfetto.

A container is a process, and each type of state in it a thread, so that slices nest. `ph` is an
event's phase: M names a track, X is a slice, C a counter's value, i an instant, and s and f are
the start and the finish of an arrow.

Perfetto sorts the events by time, in nanoseconds, and at one time puts the longer slice first. It
binds each end of an arrow to the slice of its thread that began last, whether or not that has
ended. It turns an arrow round if it leads to a slice that began sooner than the one it leaves.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from smpi_repro.paje.tables import Tables
from smpi_repro.paje.tokens import Floats, Ints

_ARROW_END = "arrow end"  # the category of a slice that is there only for an arrow to end on
_LABELS = {"name": "value", "cat": "type"}
_CALLS = {
    **dict.fromkeys(("tid", "line"), pl.Int64),
    **dict.fromkeys(("start", "end", "stated_start", "stated_end"), pl.Float64),
    "call": pl.String,
}


def write_chrome(tables: Tables, out: IO[bytes]) -> None:
    out.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')
    separator = b""
    for events in _events(tables):
        for some in events.iter_slices():
            one_a_line = some.write_ndjson().encode().rstrip()
            out.write(separator + one_a_line.replace(b"\n", b",\n"))
            separator = b",\n"
    out.write(b"\n]}\n")


def _events(tables: Tables) -> Iterator[pl.DataFrame]:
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

    # Each end of an arrow goes on its container's first thread.
    first = threads.unique("container", keep="first")

    def arrow_ends(links: pl.DataFrame, container: str, time: str, line: str) -> pl.DataFrame:
        type_ = pl.col(container).replace_strict(first["container"], first["type"], default="")
        on = track(pl.col(container), type_)
        return links.select(**on, **_LABELS, id="line", time=_nanoseconds(time), line=line)

    starts, finishes = [], []
    has_calls = pl.col("source", "destination").is_in(first["container"].implode())
    for links in tables.batches("links"):
        # SimGrid draws its platform's topology with links too, and those are no messages.
        batch = links.filter(pl.any_horizontal(has_calls) | (pl.col("start") != pl.col("end")))
        starts.append(arrow_ends(batch, "source", "start", "line"))
        finishes.append(arrow_ends(batch, "destination", "end", "last_line"))

    calls = [pl.DataFrame(schema=_CALLS)]
    for batch in tables.batches("states", cut=False):
        times = {"start": _nanoseconds("start"), "end": _nanoseconds("end")}
        slices = _in_turn(batch.select("depth", "line", **own, **_LABELS, **times))
        yield _as_slices(slices)
        if starts:
            calls.append(slices.rename({"name": "call"}).select(*_CALLS))
    for batch in tables.batches("variables"):
        time, value = _nanoseconds("start") / 1000, pl.struct("value")
        yield batch.select(pid=own["pid"], ph=pl.lit("C"), name="type", ts=time, args=value)
    for batch in tables.batches("events"):
        time = _nanoseconds("time") / 1000
        yield batch.select(**own, ph=pl.lit("i"), s=pl.lit("t"), **_LABELS, ts=time)
    if starts:
        every_call = pl.concat(calls)
        yield from _arrows(*(_placed(pl.concat(ends), every_call) for ends in (starts, finishes)))


def _in_turn(slices: pl.DataFrame) -> pl.DataFrame:
    """Slices that begin together begin a nanosecond apart, and each lasts at least as long.

    Or else a call that takes no time would nest in the next, and lose its arrows to it.
    """
    turn = pl.int_range(pl.len())
    is_in_order = (pl.col("start").diff() >= 0).all().over("tid")
    apart = ((pl.col("start") - turn).cum_max() + turn).over("tid")
    slices = slices.with_columns(
        start=pl.when(is_in_order).then(apart).otherwise("start"),
        stated_start="start",
        stated_end="end",
    )
    last_start = _last_start_within(slices["start"].to_numpy(), slices["depth"].to_numpy())
    return slices.with_columns(end=pl.max_horizontal("end", pl.Series(last_start + 1)))


def _last_start_within(start: Floats, depth: Ints) -> Floats:
    """For each slice, that of the last one that is nested in it, or else its own."""
    last = np.arange(len(start))
    for level in range(depth.max()):
        outer = np.flatnonzero(depth <= level)
        is_at_level = depth[outer] == level
        last[outer[is_at_level]] = np.append(outer[1:], len(start))[is_at_level] - 1
    return np.maximum(start, start[last])


def _placed(ends: pl.DataFrame, calls: pl.DataFrame) -> pl.DataFrame:
    """Each end of an arrow, at the nearest time at which its call is the last to have begun.

    Its call is the last to begin before it, by time and then by line: SimGrid writes the end of a
    message just after that of its receive. If that call is over by then, it has none.
    """
    order = ["tid", "stated_start", "line"]
    calls = calls.sort(order).with_columns(next_start=pl.col("start").shift(-1).over("tid"))
    both = [
        calls.select(order).with_row_index("row"),
        ends.with_columns(stated_start="time"),
    ]
    found = (
        pl.concat(both, how="diagonal")
        .sort(order)
        .with_columns(pl.col("row").forward_fill().over("tid"))
        .drop_nulls("id")
        .join(calls.drop(order).with_row_index("row"), on="row", how="left")
    )
    time, last = pl.col("time"), pl.min_horizontal("end", "next_start") - 1
    in_call = (time <= pl.col("stated_end")).fill_null(False)
    in_its_time = pl.max_horizontal("start", pl.min_horizontal(time, last))
    after_it = pl.max_horizontal("end", pl.min_horizontal(time, pl.col("next_start") - 1))
    return found.with_columns(
        in_call=in_call, time=pl.when(in_call).then(in_its_time).otherwise(after_it)
    ).sort("id")


def _arrows(starts: pl.DataFrame, finishes: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """An end that Perfetto would bind wrongly gets a slice of its own, a nanosecond long."""
    # The nanoseconds that we add must not make a message end first, if its call leaves room.
    earliest = pl.when("in_call").then("start").otherwise("time")
    starts = starts.with_columns(
        time=pl.max_horizontal(earliest, pl.min_horizontal("time", finishes["time"])),
        needs_slice=~pl.col("in_call"),
    )
    is_forward = starts["time"] <= finishes["time"]
    would_turn = (pl.col("start") < starts["time"]) & is_forward
    finishes = finishes.with_columns(needs_slice=~pl.col("in_call") | would_turn)
    name = pl.when("in_call").then("call").otherwise("name")
    yield _as_slices(
        pl.concat([starts, finishes])
        .filter("needs_slice")
        .unique(["tid", "time"], maintain_order=True)
        .with_columns(name=name, cat=pl.lit(_ARROW_END), start="time", end=pl.col("time") + 1)
    )
    for phase, forward, backward in (("s", starts, finishes), ("f", finishes, starts)):
        ends = pl.concat([forward.filter(is_forward), backward.filter(~is_forward)])
        arrow = {"ph": pl.lit(phase), "bp": pl.lit("e"), "ts": pl.col("time") / 1000}
        yield ends.select("pid", "tid", "id", "name", "cat", **arrow)


def _as_slices(slices: pl.DataFrame) -> pl.DataFrame:
    start, duration = pl.col("start") / 1000, (pl.col("end") - pl.col("start")) / 1000
    return slices.select("pid", "tid", "name", "cat", ph=pl.lit("X"), ts=start, dur=duration)


def _number(name: pl.Expr, among: pl.Series) -> pl.Expr:
    """Its position from 1, or 0 if it is not there."""
    return name.replace_strict(among, range(1, len(among) + 1), default=0, return_dtype=pl.Int64)


def _nanoseconds(column: str) -> pl.Expr:
    """Perfetto's own unit, so that slices that touch do not overlap. The file has microseconds."""
    return (pl.col(column) * 1e9).round()


def _naming(event: str, column: str) -> dict[str, pl.Expr]:
    return {"ph": pl.lit("M"), "name": pl.lit(event), "args": pl.struct(name=column)}
