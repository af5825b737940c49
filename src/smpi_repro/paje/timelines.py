"""What events mean: a variable's levels, a stack's states, and the links that pair up."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from smpi_repro.base.errors import excerpt
from smpi_repro.base.records import record
from smpi_repro.paje.grouping import runs, stable_order
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Batch, PajeFile
from smpi_repro.paje.scan import Defect, DefectKind
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.sums import running_sum_layers
from smpi_repro.paje.tokens import Column, Floats, Ints, Mask, distinct

# By `Op`. What clears a stack has no one figure, and NaN makes the sum say so.
_DEPTH_CHANGE = np.array([{Op.PUSH: 1, Op.POP: -1}.get(op, np.nan) for op in Op])


@record
class Levels:
    """A step function in each segment, worth `value[i]` from `start[i]` to `end[i]`."""

    start: Floats
    end: Floats
    value: Floats
    line: Ints  # of the first event at `start`
    segments: Segments

    @property
    def integrals(self) -> Floats:
        return self.segments.sum(self.value * (self.end - self.start))


@record
class States:
    start: Floats
    end: Floats
    depth: Ints
    value: Ints
    line: Ints
    pop_line: Ints  # 0 for a state that something else ended
    segments: Segments
    findings: list[Defect]


@record
class Links:
    """All link events, one a row. Rows `starts[i]` and `ends[i]` are the halves of one link."""

    line: Ints
    op: Ints
    time: Floats
    value: Floats
    place: Ints
    peer: Ints
    key: Column
    starts: Ints
    ends: Ints
    lone: Ints  # the rows that have no other half
    repeats: Ints  # the rows that are not their key's first start or first end


def backward_steps(batch: Batch) -> Ints:
    """The events stamped before the one that precedes them in their series."""
    steps = np.flatnonzero(batch.time[1:] < batch.time[:-1]) + 1
    return steps[~batch.segments.is_first[steps]]


def disorder(batch: Batch) -> Iterator[Defect]:
    def goes_back(row: int) -> str:
        return f"goes back from {batch.time[row - 1]:.12g} to {batch.time[row]:.12g}"

    yield from defects_at("disorder", batch, backward_steps(batch), goes_back)
    firsts = batch.segments.firsts
    unset = firsts[(batch.op[firsts] == Op.ADD) | (batch.op[firsts] == Op.SUB)]
    yield from defects_at("unset-variable", batch, unset, lambda _: "changes before it is set")


def defects_at(
    kind: DefectKind, batch: Batch, rows: Ints, fault: Callable[[int], str]
) -> Iterator[Defect]:
    """One defect for each series that has some of the rows, in the words of its first."""
    if not len(rows):
        return
    found = batch.segments.kept(rows)
    for series in np.flatnonzero(found.sizes).tolist():
        (container, type_), first = batch.places[series], int(rows[found.firsts[series]])
        message = f"{excerpt(type_.name)} of {excerpt(container.name)} {fault(first)}"
        line, count = int(batch.line[first]), int(found.sizes[series])
        yield Defect(kind, line, message, count, container=container.name)


def levels(batch: Batch) -> Levels:
    batch = _in_order_of_time(batch)
    value = _value_after_each_event(batch)
    # Only what holds once all the events of an instant have happened is a level.
    is_new_instant = (batch.time[1:] != batch.time[:-1]) | batch.segments.is_first[1:]
    first_events, last_events = runs(is_new_instant)
    start, segments = batch.time.take(first_events), batch.segments.kept(first_events)
    end = np.append(start[1:], 0)
    end[segments.lasts] = np.maximum(batch.ends, start[segments.lasts])
    return Levels(start, end, value.take(last_events), batch.line.take(first_events), segments)


def _in_order_of_time(batch: Batch) -> Batch:
    if not len(backward_steps(batch)):
        return batch
    order = batch.segments.order(batch.time)
    return replace(
        batch,
        line=batch.line[order],
        op=batch.op[order],
        time=batch.time[order],
        value=batch.value[order],
    )


def _value_after_each_event(batch: Batch) -> Floats:
    is_set, segments = batch.op == Op.SET, batch.segments
    if is_set.all():
        return batch.value + 0.0  # which makes -0 into 0, as a sum does
    # The first `Set 0` only initialises. Stamped after an `Add`, it must not wipe that.
    first_sets = segments.first_of(np.flatnonzero(is_set))
    is_set[first_sets[batch.value[first_sets] == 0]] = False
    change = np.where(batch.op == Op.SUB, -batch.value, batch.value)
    if not is_set.any():
        return reduce(np.add, running_sum_layers(change, segments))

    # The value is that of the latest `Set`, if there was one, plus the changes since.
    change[is_set] = 0
    latest_set = np.maximum.accumulate(np.where(is_set, np.arange(len(is_set)), -1))
    is_unset = latest_set < segments.spread(segments.firsts)

    def at_latest_set(values: Floats) -> Floats:
        return np.where(is_unset, 0, values[latest_set])

    since_set = (layer - at_latest_set(layer) for layer in running_sum_layers(change, segments))
    return reduce(np.add, since_set) + at_latest_set(batch.value)


def states(batch: Batch) -> States:
    """Match pushes with pops in the order of the file, which alone says what nests in what."""
    op, segments = batch.op, batch.segments
    opens = (op == Op.PUSH) | (op == Op.SET)
    pops = op == Op.POP
    clears = (op == Op.SET) | (op == Op.RESET)

    depth = _depth_after_each_event(opens, pops, clears | segments.is_first)
    depth_before = np.concatenate(([0], depth[:-1]))
    is_stray = pops & ((depth_before == 0) | segments.is_first)
    opened = np.flatnonzero(opens)
    of_opened = segments.kept(opened)
    pop = _matching_pops(opens, pops & ~is_stray, depth)[opened]
    is_popped = pop >= 0

    # A state that is not popped lasts until its stack is next cleared, or else to the end.
    next_clear = np.append(np.flatnonzero(clears), len(op))[np.cumsum(clears)[opened]]
    never_cleared = next_clear >= of_opened.spread(segments.stops)
    last_time = of_opened.spread(np.maximum(batch.ends, segments.max(batch.time)))
    cleared_at = np.where(never_cleared, last_time, batch.time.take(next_clear, mode="clip"))

    strays = np.flatnonzero(is_stray)
    left_open = opened[~is_popped & never_cleared & (op[opened] == Op.PUSH)]
    return States(
        start=batch.time[opened],
        end=np.where(is_popped, batch.time[pop], cleared_at),
        depth=depth[opened] - 1,
        value=batch.value[opened].astype(np.int64),
        line=batch.line[opened],
        pop_line=np.where(is_popped, batch.line[pop], 0),
        segments=of_opened,
        findings=[
            *defects_at("stray-pop", batch, strays, lambda _: "is popped while empty"),
            *defects_at("open-state", batch, left_open, lambda _: "is pushed and never popped"),
        ],
    )


def stack_defects(batch: Batch) -> list[Defect]:
    """Those of `states`, much sooner for the usual stacks: pushes and pops that balance."""
    depth = _DEPTH_CHANGE.take(batch.op).cumsum()
    are_balanced = (depth[batch.segments.lasts] == 0).all() and depth.min() >= 0
    return [] if are_balanced else states(batch).findings


def _depth_after_each_event(opens: Mask, pops: Mask, clears: Mask) -> Ints:
    """A running sum that stops at zero."""
    # To clear a stack is to pop more than it can hold.
    change = opens.astype(np.int64) - pops - clears * len(opens)
    unbounded = np.cumsum(change)
    # Give back all that was popped from an empty stack: the lowest that the sum has been.
    # A `Set` clears and then pushes, so its lowest point is one under its end.
    lowest = np.minimum.accumulate(np.minimum(unbounded - opens, 0))
    depth: Ints = unbounded - lowest
    return depth


def _matching_pops(opens: Mask, pops: Mask, depth: Ints) -> Ints:
    """For each event that opens a state, the event that pops it. Otherwise -1."""
    events = np.flatnonzero(opens | pops)
    # Sorted by the depth of the state that they concern, a pop comes right after its own push.
    state_depth = (depth + pops)[events]
    events = events[stable_order(state_depth)]
    at_pops = np.flatnonzero(pops[events])
    pop_of = np.full(len(opens), -1)
    pop_of[events[at_pops - 1]] = events[at_pops]
    return pop_of


def links(file: PajeFile) -> Links | None:
    """Pair the n-th start of a key with its n-th end, whichever comes first in the file."""
    if not file.link_halves:
        return None
    pieces_by_column = zip(*file.link_halves, strict=True)
    line, op, time, value, place, peer, keys = map(np.concatenate, pieces_by_column)
    key = distinct(keys)
    # A key means something only within its type and container.
    starts, ends, repeats = _pair_up(key.codes * len(file.places) + place, is_end=op == Op.END)
    is_lone = np.ones(len(line), bool)
    is_lone[starts] = is_lone[ends] = False
    lone = np.flatnonzero(is_lone)
    return Links(line, op, time, value, place, peer, key, starts, ends, lone, repeats)


def _pair_up(group: Ints, is_end: Mask) -> tuple[Ints, Ints, Ints]:
    """The rows of the starts that have an end in their group, of those ends, and of repeats."""
    # Lay the groups out one after another, each as its starts and then its ends.
    half = group * 2 + is_end
    order = np.argsort(half, kind="stable")
    repeats = np.sort(order[1:][np.diff(half[order]) == 0])
    group_firsts, group_lasts = runs(np.diff(group[order]) != 0)
    sizes = group_lasts - group_firsts + 1
    end_counts = np.add.reduceat(is_end[order].astype(np.int64), group_firsts)
    start_counts = sizes - end_counts

    # A group's first rows are paired, as many as it has of its scarcer half.
    turn_in_group = np.arange(len(order)) - np.repeat(group_firsts, sizes)
    pair_counts = np.minimum(start_counts, end_counts)
    paired_starts = np.flatnonzero(turn_in_group < np.repeat(pair_counts, sizes))
    # The n-th end lies as many rows after the n-th start as the group has starts.
    paired_ends = paired_starts + np.repeat(start_counts, sizes)[paired_starts]
    return order[paired_starts], order[paired_ends], repeats
