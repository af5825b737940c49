"""What the events of a series mean: a variable's levels, a stack's states, the links that pair up."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from smpi_repro.base.errors import excerpt
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import PajeFile, Series
from smpi_repro.paje.scan import Defect
from smpi_repro.paje.tokens import Column, Floats, Ints, distinct


@dataclass(frozen=True)
class Levels:
    """A step function, worth `value[i]` from `start[i]` to `end[i]`."""

    start: Floats
    end: Floats
    value: Floats
    line: Ints  # of the first event at `start`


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
    """All link events. `starts[i]` and `ends[i]` are the rows of one link; `lone` rows have no partner."""

    line: Ints
    op: Ints
    time: Floats
    value: Floats
    place: Ints
    peer: Ints
    key: Column
    starts: Ints
    ends: Ints
    lone: Ints


def backward_steps(series: Series) -> Ints:
    """The events stamped before the one that precedes them in the file."""
    return np.flatnonzero(series.time[1:] < series.time[:-1]) + 1


def disorder(series: Series) -> Iterator[Defect]:
    name = f"{excerpt(series.type.name)} of {excerpt(series.container.name)}"
    steps = backward_steps(series)
    if len(steps):
        row = steps[0]
        message = f"{name} goes back from {series.time[row - 1]:.12g} to {series.time[row]:.12g}"
        yield Defect("disorder", int(series.line[row]), message, len(steps))
    if series.type.family == "variables" and series.op[0] != Op.SET:
        yield Defect("unset-variable", int(series.line[0]), f"{name} changes before it is set")


def _rows(series: Series, rows: Ints) -> Series:
    return replace(
        series,
        line=series.line[rows],
        op=series.op[rows],
        time=series.time[rows],
        value=series.value[rows],
    )


def _by_time(series: Series) -> Series:
    return (
        _rows(series, np.argsort(series.time, kind="stable"))
        if len(backward_steps(series))
        else series
    )


def levels(series: Series) -> Levels:
    series = _by_time(series)
    sets = series.op == Op.SET
    first_set = int(sets.argmax())
    change = np.where(series.op == Op.SUB, -series.value, series.value)
    if series.value[first_set] == 0:
        # The first `Set 0` is the initialisation. Where it is stamped after an `Add`, it must not wipe it.
        sets[first_set] = False
    if sets.any():
        change[sets] = 0
        total = np.cumsum(change)
        latest = np.maximum.accumulate(np.where(sets, np.arange(len(sets)), -1))
        value = np.where(latest < 0, total, (total - total[latest]) + series.value[latest])
    else:
        value = np.cumsum(change, out=change)
    # Only what holds once all the events of an instant have happened is a level.
    firsts = np.concatenate(([0], np.flatnonzero(series.time[1:] != series.time[:-1]) + 1))
    start = series.time.take(firsts)
    end = np.concatenate((start[1:], [max(series.end, start[-1])]))
    return Levels(
        start,
        end,
        np.concatenate((value.take(firsts[1:] - 1), value[-1:])),
        series.line.take(firsts),
    )


def states(series: Series) -> States:
    """Match pushes with pops in the order of the file, which alone says what nests in what."""
    op, size = series.op, len(series.op)
    opens, pops = (op == Op.PUSH) | (op == Op.SET), op == Op.POP
    clears = (op == Op.SET) | (op == Op.RESET)
    # A stack's depth is a running sum that stops at zero, and clearing it is popping more than it can hold.
    unbounded = np.cumsum(opens.astype(np.int64) - pops - clears * size)
    depth = unbounded - np.minimum.accumulate(np.minimum(unbounded - opens, 0))
    stray = pops & (np.concatenate(([0], depth[:-1])) == 0)
    rows = np.flatnonzero(opens | (pops & ~stray))
    level, epoch = (depth + pops)[rows], np.cumsum(clears)
    # At one depth, a pop always follows its own push.
    rows = rows[
        np.argsort(level.astype(np.min_scalar_type(int(level.max(initial=0)))), kind="stable")
    ]
    closing = np.flatnonzero(pops[rows])
    pop_of = np.full(size, -1)
    pop_of[rows[closing - 1]] = rows[closing]

    opened = np.flatnonzero(opens)
    pop = pop_of[opened]
    epoch_ends = np.concatenate((series.time[clears], [max(series.end, series.time.max())]))
    end = np.where(pop >= 0, series.time[pop], epoch_ends[epoch[opened]])
    left_open = opened[(pop < 0) & (epoch[opened] == epoch[-1]) & (op[opened] == Op.PUSH)]
    name = f"{excerpt(series.type.name)} of {excerpt(series.container.name)}"
    findings = [
        Defect(kind, int(series.line[where[0]]), f"{name} {fault}", len(where))
        for kind, where, fault in (
            ("stray-pop", np.flatnonzero(stray), "is popped while empty"),
            ("open-state", left_open, "is pushed and never popped"),
        )
        if len(where)
    ]
    return States(
        series.time[opened],
        end,
        depth[opened] - 1,
        series.value[opened].astype(np.int64),
        series.line[opened],
        np.where(pop >= 0, series.line[pop], 0),
        findings,
    )


def links(file: PajeFile) -> Links | None:
    """Pair the n-th start of a key with its n-th end, whichever comes first in the file."""
    if not file.link_halves:
        return None
    line, op, time, value, place, peer, keys = map(
        np.concatenate, zip(*file.link_halves, strict=True)
    )
    key = distinct(keys)
    identity = key.codes * len(file.places) + place
    order = np.argsort(identity * 2 + (op == Op.END), kind="stable")
    ordered = identity[order]
    firsts = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1])))
    sizes = np.diff(firsts, append=len(order))
    start_count = np.add.reduceat((op[order] == Op.START).astype(np.int64), firsts)
    turn = np.arange(len(order)) - np.repeat(firsts, sizes)
    paired = np.flatnonzero(turn < np.repeat(np.minimum(start_count, sizes - start_count), sizes))
    starts, ends = order[paired], order[paired + np.repeat(start_count, sizes)[paired]]
    lone = np.ones(len(order), bool)
    lone[starts] = lone[ends] = False
    return Links(line, op, time, value, place, peer, key, starts, ends, np.flatnonzero(lone))
