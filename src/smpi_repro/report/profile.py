"""A profile as text, JSON or CSV."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple

from rich.text import Text

from smpi_repro.base.errors import counted
from smpi_repro.base.units import quantity
from smpi_repro.report.json_report import json_document
from smpi_repro.report.statistics import Frame, Histogram, Profile
from smpi_repro.report.terminal import table
from smpi_repro.report.wording import ranges

STATE_HEADINGS = [
    "state",
    "mean",
    "std",
    "min",
    "max",
    "count: mean",
    "std",
    "min",
    "max",
    "ranks, min to max",
]
_BARS = " ▁▂▃▄▅▆▇█"
_MOST_CLUSTER_STATES = 5


def _bars(histogram: Histogram) -> str:
    """Rounded up, so that one odd rank in a thousand still shows."""
    return (
        "|"
        + "".join(_BARS[math.ceil(8 * each / max(histogram.ranks))] for each in histogram.ranks)
        + "|"
    )


def _seconds(value: float) -> str:
    return quantity(float(f"{value:.4g}") if abs(value) > 1e-13 else 0, "s")


def state_rows(frame: Frame) -> list[list[str]]:
    return [
        [
            each.name,
            *map(_seconds, astuple(each.time)),
            *(f"{count:.5g}" for count in astuple(each.count)),
            _bars(each.histogram),
        ]
        for each in frame.states
    ]


def cluster_table(frame: Frame) -> tuple[list[str], list[list[str]]]:
    names = [state.name for state in frame.states if state.time.max][:_MOST_CLUSTER_STATES]
    rows = [
        [
            _members(each.members),
            str(len(each.members)),
            *(_seconds(each.mean_time[name]) for name in names),
        ]
        for each in frame.clusters
    ]
    return ["cluster of ranks", "size", *names], rows


def _members(names: Sequence[str]) -> str:
    numbered = all(re.fullmatch(r"rank-[0-9]{1,9}", name) for name in names)
    text = ranges(sorted(int(name[5:]) for name in names)) if numbered else ", ".join(names)
    return text if len(text) <= 50 else text[:47] + "..."


def to_text(profile: Profile) -> Iterator[Text]:
    for number, frame in enumerate([profile.whole, *profile.frames]):
        name = f"\nFrame {number}" if number else counted(len(profile.ranks), "rank")
        yield Text(f"{name}, from {_seconds(frame.start)} to {_seconds(frame.end)}\n", "bold")
        yield from table(STATE_HEADINGS, state_rows(frame))
        yield Text()
        yield from table(*cluster_table(frame))


def to_json(profile: Profile, trace: str) -> str:
    frames = [asdict(frame) for frame in profile.frames]
    return json_document(trace=trace, ranks=profile.ranks, **asdict(profile.whole), frames=frames)


def to_csv(profile: Profile) -> str:
    """One figure a row. Frame 0 is the whole run."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["frame", "start", "end", "measure", "state", "item", "value"])
    for number, frame in enumerate([profile.whole, *profile.frames]):
        writer.writerows([number, frame.start, frame.end, *row] for row in _figures(frame))
    return text.getvalue()


def _figures(frame: Frame) -> Iterator[tuple[object, ...]]:
    for state in frame.states:
        for measure, spread in (("time", state.time), ("count", state.count)):
            yield from ((measure, state.name, *item) for item in asdict(spread).items())
        edges = state.histogram.edges
        yield from (
            ("histogram", state.name, *item)
            for item in zip(edges, state.histogram.ranks, strict=False)
        )
    for number, cluster in enumerate(frame.clusters):
        yield from (("cluster_member", "", member, number) for member in cluster.members)
        yield from (
            ("cluster_mean_time", name, number, time) for name, time in cluster.mean_time.items()
        )
