"""Statistics across ranks, and groups of ranks that behave alike."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.tokens import Floats, Ints
from smpi_repro.report.occupancy import occupancies, slice_edges

_RESTARTS = 5


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Histogram:
    edges: list[float]
    ranks: list[int]


@dataclass(frozen=True)
class State:
    name: str
    time: Spread
    count: Spread
    histogram: Histogram  # of the ranks, by their time in the state


@dataclass(frozen=True)
class Cluster:
    members: list[str]
    mean_time: Mapping[str, float]


@dataclass(frozen=True)
class Frame:
    start: float
    end: float
    states: Sequence[State]
    clusters: Sequence[Cluster]  # largest first


@dataclass(frozen=True)
class Profile:
    ranks: list[str]
    whole: Frame
    frames: Sequence[Frame]


def profile_of(
    file: PajeFile, *, clusters: int = 3, frames: int = 1, bins: int = 10, seed: int = 0
) -> Profile | None:
    edges = slice_edges(file, frames)
    ranks = list(occupancies(file, edges))
    names = list(dict.fromkeys(name for rank in ranks for name in rank.states))
    if not names:
        return None
    column = {name: index for index, name in enumerate(names)}
    time, count = np.zeros((2, len(ranks), len(names), frames))
    for index, rank in enumerate(ranks):
        columns = [column[name] for name in rank.states]
        time[index, columns], count[index, columns] = rank.time, rank.count
    labels, order = (
        [rank.rank for rank in ranks],
        np.argsort(-time.sum(axis=(0, 2)), kind="stable").tolist(),
    )

    def frame(first: int, last: int) -> Frame:
        times, counts = time[:, :, first:last].sum(axis=2), count[:, :, first:last].sum(axis=2)
        states = [
            State(
                names[each],
                Spread.of(times[:, each]),
                Spread.of(counts[:, each]),
                _histogram(times[:, each], bins),
            )
            for each in order
        ]
        groups = [
            Cluster(
                [labels[rank] for rank in rows],
                {names[each]: float(times[rows, each].mean()) for each in order},
            )
            for rows in _group(times, clusters, seed)
        ]
        return Frame(float(edges[first]), float(edges[last]), states, groups)

    return Profile(
        labels, frame(0, frames), [frame(each, each + 1) for each in range(frames) if frames > 1]
    )


def _histogram(values: Floats, bins: int) -> Histogram:
    if np.ptp(values) <= 1e-9 * values.max():
        return Histogram([float(values.min()), float(values.max())], [len(values)])
    ranks, edges = np.histogram(values, bins)
    return Histogram(edges.tolist(), ranks.tolist())


def _group(times: Floats, most: int, seed: int) -> list[Ints]:
    """By k-means on the time in each state. Ranks that differ only by rounding are never split."""
    points = (times / (times.max() or 1)).round(9)
    distinct, labels = np.unique(points, axis=0, return_inverse=True)
    if len(distinct) > most:
        from scipy.cluster.vq import kmeans2

        generator = np.random.default_rng(seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "One of the clusters is empty")
            attempts = [
                kmeans2(points, most, iter=20, minit="++", seed=generator) for _ in range(_RESTARTS)
            ]
        labels = min(attempts, key=lambda each: float(np.square(points - each[0][each[1]]).sum()))[
            1
        ]
    groups = [np.flatnonzero(labels.ravel() == label) for label in np.unique(labels)]
    return sorted(groups, key=lambda rows: (-len(rows), rows[0]))
