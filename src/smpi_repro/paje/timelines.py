"""What events mean: a variable's levels, a stack's states, and the links that pair up."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from smpi_repro.base.errors import excerpt
from smpi_repro.paje.grouping import runs, stable_order
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import PajeFile, Series
from smpi_repro.paje.scan import Defect, DefectKind
from smpi_repro.paje.sums import running_sum_layers
from smpi_repro.paje.tokens import Column, Floats, Ints, Mask, distinct

# By `Op`. What clears a stack has no one figure, and NaN makes the sum say so.
_DEPTH_CHANGE = np.array([{Op.PUSH: 1, Op.POP: -1}.get(op, np.nan) for op in Op])


@dataclass(frozen=True)
class Levels:
    """A step function, worth `value[i]` from `start[i]` to `end[i]`."""

    start: Floats
    end: Floats
    value: Floats
    line: Ints  # of the first event at `start`

    @property
    def integral(self) -> float:
        return float((self.value * (self.end - self.start)).sum())


@dataclass(frozen=True)
class States:
    start: Floats
    end: Floats
    depth: Ints
    value: Ints
    line: Ints
    pop_line: Ints  # 0 for a state that something else ended
    findings: list[Defect]


@dataclass(frozen=True)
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


def backward_steps(series: Series) -> Ints:
    """The events stamped before the one that precedes them in the file."""
    return np.flatnonzero(series.time[1:] < series.time[:-1]) + 1


def disorder(series: Series) -> Iterator[Defect]:
    if len(steps := backward_steps(series)):
        before, after = series.time[steps[0] - 1], series.time[steps[0]]
        fault = f"goes back from {before:.12g} to {after:.12g}"
        yield from defects_at("disorder", series, steps, fault)
    if series.type.family == "variables" and series.op[0] != Op.SET:
        yield from defects_at("unset-variable", series, np.array([0]), "changes before it is set")


def defects_at(kind: DefectKind, series: Series, rows: Ints, fault: str) -> Iterator[Defect]:
    """One defect for all the rows, if there are any."""
    if len(rows):
        message = f"{excerpt(series.type.name)} of {excerpt(series.container.name)} {fault}"
        yield Defect(kind, int(series.line[rows[0]]), message, len(rows))


def levels(series: Series) -> Levels:
    if len(series.op) == 1 and int(series.op[0]) == Op.SET:  # a capacity, for each of many hosts
        return Levels(series.time, np.maximum(series.time, series.end), series.value, series.line)
    series = _in_order_of_time(series)
    value = _value_after_each_event(series)
    # Only what holds once all the events of an instant have happened is a level.
    first_events, last_events = runs(series.time[1:] != series.time[:-1])
    start = series.time.take(first_events)
    end = np.concatenate((start[1:], [max(series.end, start[-1])]))
    return Levels(start, end, value.take(last_events), series.line.take(first_events))


def _in_order_of_time(series: Series) -> Series:
    if not len(backward_steps(series)):
        return series
    order = np.argsort(series.time, kind="stable")
    return replace(
        series,
        line=series.line[order],
        op=series.op[order],
        time=series.time[order],
        value=series.value[order],
    )


def _value_after_each_event(series: Series) -> Floats:
    is_set = series.op == Op.SET
    first_set = int(is_set.argmax())
    if series.value[first_set] == 0:
        # The first `Set 0` only initialises. Stamped after an `Add`, it must not wipe that.
        is_set[first_set] = False
    change = np.where(series.op == Op.SUB, -series.value, series.value)
    if not is_set.any():
        return reduce(np.add, running_sum_layers(change))

    # The value is that of the latest `Set`, if there was one, plus the changes since.
    change[is_set] = 0
    latest_set = np.maximum.accumulate(np.where(is_set, np.arange(len(is_set)), -1))

    def at_latest_set(values: Floats) -> Floats:
        return np.where(latest_set < 0, 0, values[latest_set])

    since_set = (layer - at_latest_set(layer) for layer in running_sum_layers(change))
    return reduce(np.add, since_set) + at_latest_set(series.value)


def states(series: Series) -> States:
    """Match pushes with pops in the order of the file, which alone says what nests in what."""
    op = series.op
    opens = (op == Op.PUSH) | (op == Op.SET)
    pops = op == Op.POP
    clears = (op == Op.SET) | (op == Op.RESET)

    depth = _depth_after_each_event(opens, pops, clears)
    depth_before = np.concatenate(([0], depth[:-1]))
    is_stray = pops & (depth_before == 0)
    opened = np.flatnonzero(opens)
    pop = _matching_pops(opens, pops & ~is_stray, depth)[opened]
    is_popped = pop >= 0

    # A state that is not popped lasts until the stack is next cleared, or else to the end.
    clear_times = series.time[clears]
    next_clear = np.cumsum(clears)[opened]
    last_time = max(series.end, series.time.max())
    cleared_at = np.concatenate((clear_times, [last_time]))[next_clear]
    end = np.where(is_popped, series.time[pop], cleared_at)

    never_cleared = next_clear == len(clear_times)
    left_open = opened[~is_popped & never_cleared & (op[opened] == Op.PUSH)]
    return States(
        start=series.time[opened],
        end=end,
        depth=depth[opened] - 1,
        value=series.value[opened].astype(np.int64),
        line=series.line[opened],
        pop_line=np.where(is_popped, series.line[pop], 0),
        findings=[
            *defects_at("stray-pop", series, np.flatnonzero(is_stray), "is popped while empty"),
            *defects_at("open-state", series, left_open, "is pushed and never popped"),
        ],
    )


def stack_defects(series: Series) -> list[Defect]:
    """Those of `states`, much sooner for the usual stack: pushes and pops that balance."""
    depth = _DEPTH_CHANGE.take(series.op).cumsum()
    is_balanced = depth[-1] == 0 and depth.min() >= 0
    return [] if is_balanced else states(series).findings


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
