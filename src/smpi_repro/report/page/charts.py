"""The charts that both pages have: the ranks and the usage over time, and the traffic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from smpi_repro.analysis.profile.traffic import Pairs
from smpi_repro.analysis.timeline import Timeline
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.records import record
from smpi_repro.base.units import ratio_text, rounded
from smpi_repro.paje.tokens import Floats
from smpi_repro.report.page.curves import Curves, Loads, sliced_curves, whole_curves
from smpi_repro.report.page.lanes import Route, lanes_of
from smpi_repro.report.page.packing import Clock, Data, packed, size_of
from smpi_repro.report.profile.tables import traffic_table
from smpi_repro.report.wording import Table

# Bytes for the charts' data. The library adds 1.4 MB, and the text under 0.5 MB.
ROOM, ROOM_IN_A_BUNDLE = 8_000_000, 1_000_000

_FEW_CALLS = 50_000  # the times of so few can have all the digits that anyone would read
_SHARE_OF_THE_USAGE = 0.25  # of the room
_FEWEST_BYTES_OF_A_STEP, _MOST_BYTES_OF_A_SLICE = 2, 24
_MOST_CELLS = 256  # on a side of the matrix; past this, a cell holds several ranks
_HEAT_ROWS, _HEAT_COLUMNS = 400, 500


@record
class Panel:
    """The heading of one resource's plot."""

    name: str
    remark: str
    worst: tuple[float, float] | None  # when it is furthest above its capacity


@dataclass
class Charts:
    """`data` is for the scripts, and has a key for each chart. The rest is for the template."""

    data: Data = field(default_factory=dict)
    panels: list[Panel] = field(default_factory=list)
    timeline_notes: list[str] = field(default_factory=list)
    usage_notes: list[str] = field(default_factory=list)
    heat_note: str = ""
    pairs: Table | None = None


def charts_of(
    timeline: Timeline | None,
    loads: Sequence[Loads],
    usage: Usage | None,
    *,
    route: Route | None = None,
    room: int = ROOM,
) -> Charts:
    """`usage` has the rows of the heat map, which is drawn if they are more than the `loads`."""
    charts = Charts()
    if timeline:
        _add_traffic(charts, timeline)
    if timeline and not timeline.calls.time_by_name().any():
        timeline = None
    if not (timeline or loads):
        return charts

    clock = _clock(timeline, loads)
    charts.data["clock"] = {"start": clock.start, "end": clock.end, "tick": clock.tick}
    if loads:
        _add_usage(charts, loads, clock, int(room * _SHARE_OF_THE_USAGE / len(loads)))
    if usage and sum(row.mean is not None for row in usage.rows) > len(loads):
        charts.data["heat"], charts.heat_note = _heat(usage)
    if timeline:
        lanes = lanes_of(timeline, route, clock, max(room - size_of(charts.data), room // 2))
        charts.data["timeline"], charts.timeline_notes = lanes.data, lanes.notes
        if lanes.is_whole:
            charts.timeline_notes.append("The page holds the whole run, call by call.")
        charts.timeline_notes.append(f"Times are rounded to {rounded(clock.tick, 's')}.")
        if timeline.has_nesting:
            charts.timeline_notes.append(
                "Where states nest, the inner ones cut the outer into parts."
            )
    return charts


def _clock(timeline: Timeline | None, loads: Sequence[Loads]) -> Clock:
    spans = [(0.0, load.end) for load in loads]
    if timeline:
        spans.append((float(timeline.calls.start.min()), float(timeline.end)))
    starts, ends = zip(*spans, strict=True)
    is_short = not timeline or len(timeline.calls) <= _FEW_CALLS
    return Clock.over(min(starts), max(ends), digits=12 if is_short else 10)


def _add_usage(charts: Charts, all_loads: Sequence[Loads], clock: Clock, room: int) -> None:
    """`room` is for each resource."""
    charts.data["usage"], widest_slice = [], 0.0
    for loads in all_loads:
        curves = whole_curves(loads, room // _FEWEST_BYTES_OF_A_STEP)
        if not curves or size_of(data := _usage(loads, curves, clock)) > room:
            curves = sliced_curves(loads, room // _MOST_BYTES_OF_A_SLICE)
            data = _usage(loads, curves, clock)
        charts.panels.append(_panel(loads, curves))
        charts.data["usage"].append(data)
        if curves.thinned:
            widest_slice = max(widest_slice, float(curves.edges[1]))
    if widest_slice:
        charts.usage_notes.append(
            "Where usage changes too often for one page, it has the mean and the peak of each "
            f"slice of {rounded(widest_slice, 's')}, so no peak is lost."
        )


def _panel(loads: Loads, curves: Curves) -> Panel:
    name = f"{loads.kind.noun} {loads.resource}"
    if curves.capacity is None or np.isnan(curves.excess).all():
        return Panel(name, "", None)
    if curves.capacity.min() > 0:
        ratios = curves.excess / curves.capacity
        worst = int(np.nanargmax(ratios))
        remark = f"{ratio_text(float(ratios[worst]))} times its capacity"
    else:
        worst, remark = int(np.nanargmax(curves.excess - curves.capacity)), "above its capacity"
    return Panel(name, remark, (float(curves.edges[worst]), float(curves.edges[worst + 1])))


def _usage(loads: Loads, curves: Curves, clock: Clock) -> Data:
    """Values are shares of `top`, which keeps them within what four bytes hold."""
    series = {
        "mean": curves.mean,
        "peak": curves.peak if curves.thinned else None,
        "traced": curves.traced,
        "capacity": curves.capacity,
        "excess": None if np.isnan(curves.excess).all() else curves.excess,
    }
    known = {name: np.nan_to_num(values) for name, values in series.items() if values is not None}
    top = max(float(np.abs(values).max()) for values in known.values()) or 1

    def shares(values: Floats) -> Data:
        return packed((values / top).astype(np.float32))

    return {
        "unit": loads.kind.unit,
        "isTrue": loads.solver is not None,
        "top": top,
        "edges": packed(clock.ticks(curves.edges), as_differences=True),
        **{name: shares(values) for name, values in known.items()},
    }


def _heat(usage: Usage) -> tuple[Data, str]:
    rated = [row for row in usage.rows if row.mean is not None]
    rows = sorted(rated[:_HEAT_ROWS], key=lambda row: row.kind)
    edges = np.linspace(0, usage.simulated_time, _HEAT_COLUMNS + 1)
    percents = np.array([100 * row.shares(edges) for row in rows])
    data = {
        "names": [row.name for row in rows],
        "kinds": [row.kind for row in rows],
        "end": usage.simulated_time,
        # -1 is for no capacity.
        "percent": packed(
            np.rint(np.nan_to_num(percents, nan=-1).clip(-1, 1e9)).astype(int).ravel()
        ),
    }
    which = "" if len(rows) == len(rated) else f"The busiest {len(rows):,} of {len(rated):,}. "
    return data, (
        f"{which}Hosts and then links, busiest first, each as the mean share of its capacity "
        f"in slices of {rounded(float(edges[1]), 's')}."
    )


def _add_traffic(charts: Charts, timeline: Timeline) -> None:
    """Of all the messages with a size, even where the timeline draws only some."""
    messages = timeline.messages[np.isfinite(timeline.messages.bytes)]
    if not len(messages):
        return
    names = [lane.name for lane in timeline.lanes]
    pairs = Pairs.of(messages.source, messages.destination, messages.bytes, len(names))
    lanes_a_cell = math.ceil(len(names) / _MOST_CELLS)
    side = math.ceil(len(names) / lanes_a_cell)
    cell = pairs.source // lanes_a_cell * side + pairs.destination // lanes_a_cell
    charts.data["traffic"] = {
        "names": names,
        "lanesACell": lanes_a_cell,
        "bytes": packed(np.bincount(cell, pairs.bytes, side * side)),
        "messages": packed(np.bincount(cell, pairs.messages, side * side)),
    }
    table = traffic_table(names, pairs)
    coarseness = [f"Each cell of the matrix holds {lanes_a_cell} ranks by {lanes_a_cell}."]
    charts.pairs = replace(table, notes=[*table.notes, *coarseness]) if lanes_a_cell > 1 else table
