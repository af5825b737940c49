"""How each rank's time divides among its states, slice by slice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.timelines import states
from smpi_repro.paje.tokens import Floats, Ints

# In a replay that does not trace computations, this is where they are.
NO_STATE = "(no state)"


@dataclass(frozen=True)
class Occupancy:
    """One rank's. The arrays are by state, then by slice; a state is counted where it starts."""

    rank: str
    states: list[str]
    time: Floats
    count: Floats


def slice_edges(file: PajeFile, slices: int) -> Floats:
    start = min(container.start for container in file.hierarchy.containers)
    return np.linspace(start, max(file.end, start), slices + 1)


def occupancies(file: PajeFile, edges: Floats) -> Iterator[Occupancy]:
    """A rank is any container with states. A state's time includes that of the states nested in it."""
    types = defaultdict(list)
    for container, type_ in file.places:
        if type_.family == "states":
            types[container].append(type_.name)
    several_types = len({name for names in types.values() for name in names}) > 1
    texts = list(file.texts)
    for container in sorted(types, key=lambda each: each.number):
        yield _occupancy(file, container, types[container], texts, several_types, edges)


def _occupancy(
    file: PajeFile,
    container: Container,
    types: list[str],
    texts: list[str],
    qualify: bool,
    edges: Floats,
) -> Occupancy:
    names: dict[str, int] = {}
    parts = []
    for series in filter(None, (file.one_series(container, name) for name in types)):
        found, prefix = states(series), f"{series.type.name}: " if qualify else ""
        values, which = np.unique(found.value, return_inverse=True)
        labels = [
            prefix + file.hierarchy.value_name(series.type, texts[value])
            for value in values.tolist()
        ]
        rows = np.array([names.setdefault(label, len(names)) for label in labels], np.int64)
        parts.append((found.start, np.maximum(found.end, found.start), rows[which]))
        outermost = found.depth == 0
        gap_start = np.append(container.start, found.end[outermost])
        gap_end = np.append(found.start[outermost], series.end)
        if (gaps := gap_end > gap_start).any():
            row = names.setdefault(prefix + NO_STATE, len(names))
            parts.append((gap_start[gaps], gap_end[gaps], np.full(gaps.sum(), row)))
    start, end, row_of = map(np.concatenate, zip(*parts, strict=True))
    return Occupancy(container.name, list(names), *_spread(start, end, row_of, len(names), edges))


def _spread(
    start: Floats, end: Floats, row: Ints, rows: int, edges: Floats
) -> tuple[Floats, Floats]:
    slices = len(edges) - 1
    start, end = start.clip(edges[0], edges[-1]), end.clip(edges[0], edges[-1])
    first, last = (np.searchsorted(edges[1:-1], times, side="right") for times in (start, end))

    def total(slice_: Ints, weights: Floats) -> Floats:
        return (
            np.bincount(row * slices + slice_, weights, rows * slices)
            .reshape(rows, slices)
            .astype(np.float64)
        )

    crosses = (last > first).astype(np.float64)
    ends = total(first, np.minimum(end, edges[first + 1]) - start) + total(
        last, crosses * (end - edges[last])
    )
    covering = np.cumsum(total(np.minimum(first + 1, last), crosses) - total(last, crosses), axis=1)
    return ends + covering * np.diff(edges), total(first, np.ones_like(start))
