"""How each rank's time divides among its states, slice by slice."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from smpi_repro.analysis.profile.ranks import Stack, stacks_by_rank
from smpi_repro.base.errors import refusal
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.tokens import Floats, Ints

# In SimGrid's trace of a replay, this is where the computations are, unless they are traced.
NO_STATE = "(no state)"
_FARTHEST_TIME = 1e100  # so that sums of squares do not overflow


@dataclass(frozen=True)
class Occupancy:
    """One rank's. The arrays are by state, then by slice; a state is counted where it starts."""

    rank: Container
    states: list[str]
    time: Floats
    count: Floats


def slice_edges(file: PajeFile, slices: int) -> Floats:
    start = min(container.start for container in file.hierarchy.containers)
    end = max(file.end, start)
    if max(abs(start), abs(end)) > _FARTHEST_TIME:
        message = (
            f"the trace runs from {start:g} s to {end:g} s, and a profile needs times "
            f"within {_FARTHEST_TIME:g} s of 0; correct the line with that time"
        )
        raise refusal(file.name, None, message)
    return np.linspace(start, end, slices + 1)


def occupancies(file: PajeFile, edges: Floats) -> Iterator[Occupancy]:
    """A state's time includes that of the states nested in it."""
    for rank, stacks in stacks_by_rank(file):
        yield _occupancy(rank, stacks, edges)


def _occupancy(rank: Container, stacks: list[Stack], edges: Floats) -> Occupancy:
    row_of_name: dict[str, int] = {}
    spans = []  # each is starts, ends, and the rows that they count in
    for stack in stacks:
        states = stack.states
        rows = np.array([row_of_name.setdefault(name, len(row_of_name)) for name in stack.names])
        # In a trace that is out of order, a state can end before it starts.
        ends = np.maximum(states.end, states.start)
        spans.append((states.start, ends, rows[stack.name_index].astype(np.int64)))

        # A gap runs from the rank's start, or an outermost state's end, to whatever comes next.
        is_outermost = states.depth == 0
        gap_start = np.append(rank.start, states.end[is_outermost])
        gap_end = np.append(states.start[is_outermost], stack.end)
        lasts = gap_end > gap_start
        if lasts.any():
            row = row_of_name.setdefault(stack.prefix + NO_STATE, len(row_of_name))
            spans.append((gap_start[lasts], gap_end[lasts], np.full(lasts.sum(), row)))
    start, end, row_of_span = map(np.concatenate, zip(*spans, strict=True))
    time, count = spread(start, end, row_of_span, len(row_of_name), edges)
    return Occupancy(rank, list(row_of_name), time, count)


def spread(
    start: Floats, end: Floats, row: Ints, rows: int, edges: Floats
) -> tuple[Floats, Floats]:
    """The time that the spans take, and how many start, by row and then by slice."""
    slices = len(edges) - 1

    def summed(in_slice: Ints, amounts: Floats) -> Floats:
        cells = np.bincount(row * slices + in_slice, amounts, rows * slices)
        return cells.reshape(rows, slices).astype(np.float64)

    start, end = start.clip(edges[0], edges[-1]), end.clip(edges[0], edges[-1])
    first = np.searchsorted(edges[1:-1], start, side="right")
    last = np.searchsorted(edges[1:-1], end, side="right")
    goes_on = (last > first).astype(np.float64)

    # A span has a part of its first slice and, if it goes on past that, a part of its last.
    heads = summed(first, np.minimum(end, edges[first + 1]) - start)
    tails = summed(last, goes_on * (end - edges[last]))
    # It covers those between wholly: count it in after its first slice, and out at its last.
    changes = summed(np.minimum(first + 1, last), goes_on) - summed(last, goes_on)
    middles = np.cumsum(changes, axis=1) * np.diff(edges)
    return heads + tails + middles, summed(first, np.ones_like(start))
