"""The cells of a profile's tables, which the terminal and the page share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from smpi_repro.analysis.profile.statistics import Frame, Profile, State
from smpi_repro.analysis.profile.traffic import Pairs
from smpi_repro.base.errors import counted
from smpi_repro.base.units import rounded
from smpi_repro.report.wording import Table, left_out, ranges, shortened
from smpi_repro.simgrid.traces import rank_number

_MOST_STATES_OF_A_CLUSTER, _MOST_STATES_OF_A_RANK, _MOST_HISTOGRAMS = 5, 12, 6
_MOST_RANKS_IN_A_MATRIX, _MOST_PAIRS, MOST_RESOURCES = 12, 10, 20
_GIVES_ALL = "profile --csv"
_NOISE = 1e-13  # seconds; what is left when equal times are subtracted


def seconds(value: float) -> str:
    return rounded(value if abs(value) > _NOISE else 0, "s")


def _count(value: float) -> str:
    return f"{value:.0f}" if value.is_integer() else rounded(value, "")


def lasting_states(frame: Frame, most: int = _MOST_HISTOGRAMS) -> list[State]:
    """Many calls, such as `init` and `isend`, take no time on any rank."""
    return [state for state in frame.states if state.time.max > _NOISE][:most]


def state_table(frame: Frame, most: int | None = None) -> Table:
    headings = ["state", "mean", "std", "min", "max", "count: mean", "std", "min", "max"]
    rows = []
    for state in frame.states[:most]:
        times, counts = astuple(state.time), astuple(state.count)
        rows.append([state.name, *map(seconds, times), *map(_count, counts)])
    return Table(headings, rows, left_out(len(frame.states) - len(rows), "state", _GIVES_ALL))


def cluster_table(frame: Frame) -> Table:
    names = [state.name for state in lasting_states(frame, _MOST_STATES_OF_A_CLUSTER)]
    rows = []
    for cluster in frame.clusters:
        times = [seconds(cluster.mean_time[name]) for name in names]
        rows.append([_members(cluster.members), str(len(cluster.members)), *times])
    return Table(["cluster of ranks", "size", *names], rows)


def _members(names: Sequence[str]) -> str:
    numbers = [number for name in names if (number := rank_number(name)) is not None]
    return shortened(ranges(numbers) if len(numbers) == len(names) else ", ".join(names), 50)


def rank_table(profile: Profile, most: int) -> Table:
    lasting = lasting_states(profile.whole, len(profile.whole.states))
    names = [state.name for state in lasting[:_MOST_STATES_OF_A_RANK]]
    has_hosts = any(rank.host for rank in profile.ranks)
    labels = ["rank", "host"] if has_hosts else ["rank"]
    rows = []
    for rank in profile.ranks[:most]:
        row = [rank.name, rank.host or ""] if has_hosts else [rank.name]
        rows.append(row + [seconds(rank.time[name]) for name in names])
    notes = left_out(len(profile.ranks) - len(rows), "rank", _GIVES_ALL)
    notes += left_out(len(lasting) - len(names), "state", _GIVES_ALL)
    return Table([*labels, *names], rows, notes, left=len(labels))


def fits_a_matrix(pairs: Pairs) -> bool:
    return len(np.union1d(pairs.source, pairs.destination)) <= _MOST_RANKS_IN_A_MATRIX


def traffic_table(names: Sequence[str], pairs: Pairs) -> Table:
    """A matrix of the ranks that have messages or, if they are many, the largest pairs."""
    messages = counted(int(pairs.messages.sum()), "message")
    summary = f"{rounded(pairs.bytes.sum(), 'B')} in {messages}."
    if not fits_a_matrix(pairs):
        largest = np.argsort(-pairs.bytes, kind="stable")[:_MOST_PAIRS]
        rows = []
        for pair in largest:
            ends = [names[pairs.source[pair]], names[pairs.destination[pair]]]
            rows.append([*ends, rounded(pairs.bytes[pair], "B"), f"{pairs.messages[pair]:,}"])
        notes = [*left_out(len(pairs.bytes) - len(rows), "pair", _GIVES_ALL), summary]
        return Table(["from", "to", "bytes", "messages"], rows, notes, left=2)

    cells = {
        (source, destination): rounded(size, "B")
        for source, destination, size in zip(
            pairs.source, pairs.destination, pairs.bytes, strict=True
        )
    }
    places = np.union1d(pairs.source, pairs.destination)
    rows = [
        [names[source], *(cells.get((source, destination), "-") for destination in places)]
        for source in places
    ]
    return Table(["from \\ to", *(names[place] for place in places)], rows, [summary])
