"""A profile for the terminal."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from rich.text import Text

from smpi_repro.analysis.profile.statistics import Frame, Histogram, Profile, State
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import counted
from smpi_repro.base.units import told_apart
from smpi_repro.report.profile import tables
from smpi_repro.report.profile.tables import seconds
from smpi_repro.report.terminal import line, table_lines
from smpi_repro.report.usage import usage_table
from smpi_repro.report.wording import Table, on_the_recording, under

_MOST_RANKS = 64
_LONGEST_BAR = 40
_SMALL_BARS = " ▁▂▃▄▅▆▇█"


def to_text(profile: Profile, usage: Usage | None) -> Iterator[Text]:
    whole = profile.whole
    title = f"{counted(len(profile.ranks), 'rank')}, {_span(whole)}{under(profile.model)}"
    yield line((title, "bold"))
    yield from map(line, on_the_recording(profile.approximations))
    yield from table_lines(replace(tables.state_table(whole), notes=profile.notes))
    for state in tables.lasting_states(whole):
        yield from _section(f"Ranks by their time in {state.name}", _histogram(state))
    yield from _section("Ranks that behave alike", tables.cluster_table(whole))
    yield from _section("Time by rank", tables.rank_table(profile, _MOST_RANKS))
    if profile.traffic:
        names = [rank.name for rank in profile.ranks]
        yield from _section("Bytes between ranks", tables.traffic_table(names, profile.traffic))
    if usage:
        yield from _section(
            "Hosts and links, busiest first", usage_table(usage, tables.MOST_RESOURCES)
        )
    for number, frame in enumerate(profile.frames, 1):
        yield from _section(f"Frame {number}, {_span(frame)}", _states_with_small_bars(frame))
        yield Text()
        yield from table_lines(tables.cluster_table(frame))


def _span(frame: Frame) -> str:
    start, end = told_apart([frame.start, frame.end], "s")
    return f"from {start} to {end}"


def _section(title: str, content: Table) -> Iterator[Text]:
    yield Text()
    yield line((title, "bold"))
    yield from table_lines(content)


def _histogram(state: State) -> Table:
    histogram = state.histogram
    if state.time.is_uniform:
        bins = [seconds(state.time.max)]
    else:
        bins = [f"{low} to {high}" for low, high in pairwise(told_apart(histogram.edges, "s"))]
    digits = len(str(max(histogram.ranks)))
    lengths = _bar_lengths(histogram, _LONGEST_BAR)
    rows = [
        [times, f"{ranks:>{digits}} {'█' * length}"]
        for times, ranks, length in zip(bins, histogram.ranks, lengths, strict=True)
    ]
    return Table(["time", "ranks"], rows, left=2)


def _states_with_small_bars(frame: Frame) -> Table:
    """With many frames, there is room for only a line of each histogram."""
    plain = tables.state_table(frame)
    rows = []
    for row, state in zip(plain.rows, frame.states, strict=True):
        heights = _bar_lengths(state.histogram, len(_SMALL_BARS) - 1)
        rows.append([*row, f"|{''.join(_SMALL_BARS[height] for height in heights)}|"])
    return Table([*plain.headings, "ranks, min to max"], rows)


def _bar_lengths(histogram: Histogram, longest: int) -> list[int]:
    """Rounded up, so that one odd rank in a thousand still shows."""
    most_ranks = max(histogram.ranks)
    return [math.ceil(longest * ranks / most_ranks) for ranks in histogram.ranks]
