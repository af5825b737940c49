"""A profile as JSON or CSV. Fields and measures may be added here, and never renamed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from smpi_repro.analysis.profile.statistics import Frame, Profile
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.text import as_csv
from smpi_repro.report.json_report import json_document
from smpi_repro.report.usage import usage_record

# A measure, a state, an item and a value.
_Figure = tuple[str, str, object, object]


def to_json(profile: Profile, usage: Usage | None, trace: str) -> str:
    fields = ("source", "destination", "bytes", "messages")
    traffic = [dict(zip(fields, pair, strict=True)) for pair in _pairs(profile)]
    return json_document(
        trace=trace,
        model=profile.model,
        ranks=[rank.name for rank in profile.ranks],
        **asdict(profile.whole),
        frames=[asdict(frame) for frame in profile.frames],
        by_rank=[vars(rank) for rank in profile.ranks],
        traffic=traffic or None,
        usage=usage and usage_record(usage),
        notes=profile.notes,
        approximations=profile.approximations,
    )


def _pairs(profile: Profile) -> Iterator[tuple[str, str, int, int]]:
    """The sender, the receiver, their bytes and their messages."""
    if pairs := profile.traffic:
        columns = pairs.source, pairs.destination, pairs.bytes, pairs.messages
        for source, destination, size, messages in zip(*columns, strict=True):
            sender, receiver = profile.ranks[source], profile.ranks[destination]
            yield sender.name, receiver.name, round(size), int(messages)


def to_csv(profile: Profile, usage: Usage | None) -> str:
    """One figure a row. Frame 0 is the whole run."""
    rows: list[Sequence[object]] = [["frame", "start", "end", "measure", "state", "item", "value"]]
    for number, frame in enumerate([profile.whole, *profile.frames]):
        figures = list(_of_a_frame(frame))
        if frame is profile.whole:
            figures += _of_the_whole_run(profile, usage)
        rows += [[number, frame.start, frame.end, *figure] for figure in figures]
    return as_csv(rows)


def _of_a_frame(frame: Frame) -> Iterator[_Figure]:
    for state in frame.states:
        for measure, spread in (("time", state.time), ("count", state.count)):
            for statistic, value in asdict(spread).items():
                yield measure, state.name, statistic, value
        lower_edges = state.histogram.edges[:-1]
        for edge, ranks in zip(lower_edges, state.histogram.ranks, strict=True):
            yield "histogram", state.name, edge, ranks
    for number, cluster in enumerate(frame.clusters):
        for member in cluster.members:
            yield "cluster_member", "", member, number
        for name, time in cluster.mean_time.items():
            yield "cluster_mean_time", name, number, time


def _of_the_whole_run(profile: Profile, usage: Usage | None) -> Iterator[_Figure]:
    if profile.model:
        yield "model", "", "", profile.model
    for rank in profile.ranks:
        if rank.host:
            yield "rank_host", "", rank.name, rank.host
        for name, time in rank.time.items():
            yield "rank_time", name, rank.name, time
            yield "rank_count", name, rank.name, rank.count[name]
    for sender, receiver, size, messages in _pairs(profile):
        yield "bytes", sender, receiver, size
        yield "messages", sender, receiver, messages
    if usage is None:
        return
    for row in usage.all_rows:
        for column in ("capacity", "total", "mean", "peak", "saturated", "measure"):
            yield f"usage_{column}", row.kind, row.name, getattr(row, column)
        if row.energy is not None:
            yield "usage_energy", row.kind, row.name, row.energy
    if usage.total_energy is not None:
        yield "total_energy", "", "", usage.total_energy
    if usage.bottleneck:
        yield "bottleneck", usage.bottleneck.kind, usage.bottleneck.name, usage.bottleneck.mean
