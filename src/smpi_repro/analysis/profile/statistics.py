"""Statistics across ranks, and groups of ranks that behave alike."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from smpi_repro.analysis.profile.k_means import k_means
from smpi_repro.analysis.profile.occupancy import occupancy_of, slice_edges
from smpi_repro.analysis.profile.ranks import host_of
from smpi_repro.analysis.profile.traffic import Pairs, leaves_out_collectives, pairs_of
from smpi_repro.base.records import record
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.tokens import Floats, Ints

_KERNEL_NOTE = (
    "`kernel` is no computation: in a replay, SimGrid's tracer gives that one name to every "
    "point-to-point call and barrier. `smpi-repro profile CASE` shows their real names."
)
_COLLECTIVES_NOTE = (
    "The bytes that collectives send are left out, since this trace does not hold them. "
    "`smpi-repro profile CASE` includes them."
)


@record
class Spread:
    """Across ranks. They are the whole population, so the deviation divides by their number."""

    mean: float
    std: float
    min: float
    max: float

    @staticmethod
    def of(values: Floats) -> Spread:
        return Spread(
            float(values.mean()), float(values.std()), float(values.min()), float(values.max())
        )

    @property
    def is_uniform(self) -> bool:
        """Whether the ranks differ only by rounding."""
        return self.max - self.min <= max(1e-9 * self.max, sys.float_info.min)


@record
class Histogram:
    edges: list[float]
    ranks: list[int]


@record
class State:
    name: str
    time: Spread
    count: Spread
    histogram: Histogram  # of the ranks, by their time in the state


@record
class Cluster:
    members: list[str]
    mean_time: Mapping[str, float]


@record
class Frame:
    start: float
    end: float
    states: Sequence[State]  # those that take most of the whole run first
    clusters: Sequence[Cluster]  # largest first


@record
class RankTotals:
    """Over the whole run, by state."""

    name: str
    host: str | None
    time: Mapping[str, float]
    count: Mapping[str, int]


@record
class Profile:
    ranks: Sequence[RankTotals]
    whole: Frame
    frames: Sequence[Frame]
    traffic: Pairs | None
    notes: Sequence[str]
    model: str | None = None
    approximations: Sequence[str] = ()


def profile_of(
    file: PajeFile, *, clusters: int = 3, frames: int = 1, bins: int = 10, seed: int = 0
) -> Profile | None:
    """None for a trace with no states."""
    edges = slice_edges(file, frames)
    occupancy = occupancy_of(file, edges)
    if not occupancy.states:
        return None
    ranks = occupancy.ranks
    longest_first = np.argsort(-occupancy.time.sum(axis=(0, 2)), kind="stable")
    time, count = occupancy.time[:, longest_first], occupancy.count[:, longest_first]
    names = [occupancy.states[column] for column in longest_first]

    def by_state(figures: Floats) -> dict[str, float]:
        return dict(zip(names, figures.tolist(), strict=True))

    def frame(first: int, last: int) -> Frame:
        times, counts = time[:, :, first:last].sum(axis=2), count[:, :, first:last].sum(axis=2)
        states = [
            State(name, Spread.of(seconds), Spread.of(entries), _histogram(seconds, bins))
            for name, seconds, entries in zip(names, times.T, counts.T, strict=True)
        ]
        alike = [
            Cluster([ranks[row].name for row in rows], by_state(times[rows].mean(axis=0)))
            for rows in _group(times, clusters, seed)
        ]
        return Frame(float(edges[first]), float(edges[last]), states, alike)

    totals = []
    whole_counts = count.sum(axis=2).round().astype(np.int64).tolist()
    for rank, seconds, entries in zip(ranks, time.sum(axis=2), whole_counts, strict=True):
        entries_by_state = dict(zip(names, entries, strict=True))
        totals.append(RankTotals(rank.name, host_of(rank), by_state(seconds), entries_by_state))
    return Profile(
        ranks=totals,
        whole=frame(0, frames),
        frames=[frame(index, index + 1) for index in range(frames)] if frames > 1 else [],
        traffic=pairs_of(file, ranks),
        notes=list(_notes(file, names)),
    )


def _notes(file: PajeFile, names: Sequence[str]) -> Iterator[str]:
    if _has_simgrids_kernel(file, names):
        yield _KERNEL_NOTE
    if leaves_out_collectives(file, names):
        yield _COLLECTIVES_NOTE


def _has_simgrids_kernel(file: PajeFile, names: Sequence[str]) -> bool:
    """Another producer's `kernel`, such as a GPU's, is not of SimGrid's type of state."""
    has_mpi_states = any(type_.name == "MPI_STATE" for _, type_ in file.places)
    return has_mpi_states and ("kernel" in names or "MPI_STATE: kernel" in names)


def _histogram(values: Floats, bins: int) -> Histogram:
    if Spread.of(values).is_uniform:
        return Histogram([float(values.min()), float(values.max())], [len(values)])
    ranks, edges = np.histogram(values, bins)
    return Histogram(edges.tolist(), ranks.tolist())


def _group(times: Floats, most: int, seed: int) -> list[Ints]:
    """The rows of each cluster. Ranks that differ only by rounding are never split."""
    points = (times / (times.max() or 1)).round(9)
    distinct, labels, ranks = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    if len(distinct) > most:
        labels = k_means(distinct, ranks, most, seed)[labels]
    groups = [np.flatnonzero(labels.ravel() == label) for label in np.unique(labels)]
    return sorted(groups, key=lambda rows: (-len(rows), rows[0]))
