"""How each rank's time divides among its states, slice by slice."""

from __future__ import annotations

import numpy as np

from smpi_repro.analysis.profile.ranks import Stacks, stacks_in_rank_order
from smpi_repro.base.errors import refusal
from smpi_repro.base.records import record
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.tokens import Floats, Ints

# In SimGrid's trace of a replay, this is where the computations are, unless they are traced.
NO_STATE = "(no state)"
_FARTHEST_TIME = 1e100  # so that sums of squares do not overflow


@record
class Occupancy:
    """The arrays are by rank, then by state, then by slice. A state is counted where it starts."""

    ranks: list[Container]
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


def occupancy_of(file: PajeFile, edges: Floats) -> Occupancy:
    """A state's time includes that of the states nested in it."""
    rows: dict[Container, int] = {}
    columns: dict[str, int] = {}
    parts = []
    for stacks in stacks_in_rank_order(file):
        names, figures = _by_stack(stacks, edges)
        own_rows = [rows.setdefault(rank, len(rows)) for rank in stacks.ranks]
        own_columns = [columns.setdefault(name, len(columns)) for name in names]
        parts.append((np.ix_(own_rows, own_columns), figures))
    time, count = np.zeros((2, len(rows), len(columns), len(edges) - 1))
    for cells, (own_time, own_count) in parts:
        np.add.at(time, cells, own_time)
        np.add.at(count, cells, own_count)
    return Occupancy(list(rows), list(columns), time, count)


def _by_stack(stacks: Stacks, edges: Floats) -> tuple[list[str], Floats]:
    """Names; then time and count, each by stack, by name and by slice."""
    states = stacks.states
    gap_stack, gap_start, gap_end = _gaps(stacks)
    numbers = {name: number for number, name in enumerate(stacks.names)}
    gap_names = [stacks.prefixes[stack] + NO_STATE for stack in np.unique(gap_stack).tolist()]
    gap_name_of_stack = np.zeros(len(stacks.ranks), np.int64)
    gap_name_of_stack[np.unique(gap_stack)] = [
        numbers.setdefault(name, len(numbers)) for name in gap_names
    ]
    stack = np.concatenate((states.segments.owner, gap_stack))
    name = np.concatenate((stacks.name_index, gap_name_of_stack[gap_stack]))
    start = np.concatenate((states.start, gap_start))
    # In a trace that is out of order, a state can end before it starts.
    end = np.concatenate((np.maximum(states.end, states.start), gap_end))
    shape = len(stacks.ranks), len(numbers), len(edges) - 1
    figures = spread(start, end, stack * len(numbers) + name, shape[0] * shape[1], edges)
    return list(numbers), np.reshape(figures, (2, *shape))


def _gaps(stacks: Stacks) -> tuple[Ints, Floats, Floats]:
    """Each one's stack, its start and its end.

    A gap runs from the rank's start, or an outermost state's end, to whatever comes next.
    """
    states = stacks.states
    is_outermost = states.depth == 0
    outermost = states.segments.kept(is_outermost)
    rank_starts = [rank.start for rank in stacks.ranks]
    start = np.insert(states.end[is_outermost], outermost.firsts, rank_starts)
    end = np.insert(states.start[is_outermost], outermost.stops, stacks.ends)
    lasts = end > start
    return Segments(outermost.sizes + 1).owner[lasts], start[lasts], end[lasts]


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
