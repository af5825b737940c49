"""Step functions of time, and the stretches over which one strays from another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.invariants.finding import LISTED, Violation
from smpi_repro.paje.reader import Series
from smpi_repro.paje.timelines import Levels
from smpi_repro.paje.tokens import Floats, Mask

RELATIVE_SLACK = 1e-7


@dataclass(frozen=True)
class Steps:
    """Worth `value[i]` from `start[i]` on. `start[0]` is minus infinity."""

    start: Floats
    value: Floats

    @staticmethod
    def constant(value: float) -> Steps:
        return Steps(np.array([-np.inf]), np.array([value], np.float64))

    @staticmethod
    def of(levels: Levels, before: float = 0) -> Steps:
        return Steps(
            np.concatenate(([-np.inf], levels.start)), np.concatenate(([before], levels.value))
        )

    def at(self, times: Floats) -> Floats:
        return self.value.take(np.searchsorted(self.start, times, side="right") - 1)

    def times(self, factor: float) -> Steps:
        return Steps(self.start, self.value * factor)


@dataclass(frozen=True)
class Stretches:
    start: Floats
    end: Floats
    value: Floats
    limit: Floats

    def __len__(self) -> int:
        return len(self.start)

    def worst(self, resource: str, kind: str, unit: str, phrase: str) -> list[Violation]:
        """`phrase` is a template with {value}, {limit} and {ratio}."""
        if not len(self):
            return []
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = self.value / self.limit
            badness = np.where(self.limit == 0, np.abs(self.value), np.abs(np.log(np.abs(ratios))))
        rows = np.argsort(-badness.round(9), kind="stable")[:LISTED]
        found = []
        for start, end, value, limit in np.stack([self.start, self.end, self.value, self.limit])[
            :, rows
        ].T.tolist():
            ratio = value / limit if limit else None
            what = phrase.format(
                value=quantity(value, unit),
                limit=quantity(limit, unit),
                ratio="beyond" if ratio is None else f"{ratio_text(ratio)} times",
            )
            message = f"{resource}: {what}, from {quantity(start, 's')} to {quantity(end, 's')}"
            found.append(Violation(kind, message, resource, start, end, value, limit, ratio, unit))
        return found


def rounding_slack(series: Series, tick: float) -> float:
    """How far printing each term, then summing the terms, can move a level."""
    terms = len(series.value)
    return min(terms, 100_000) * tick / 2 + 16 * terms * 2.0**-52 * float(
        np.abs(series.value).max()
    )


def above(slack: float) -> Callable[[Floats, Floats], Mask]:
    return lambda value, limit: value > limit * (1 + RELATIVE_SLACK) + slack


def below(slack: float) -> Callable[[Floats, Floats], Mask]:
    return lambda value, limit: value < limit * (1 - RELATIVE_SLACK) - slack


def apart(slack: float) -> Callable[[Floats, Floats], Mask]:
    return lambda value, limit: np.abs(value - limit) > limit * RELATIVE_SLACK + slack


def stretches(
    levels: Levels, limit: Steps, strays: Callable[[Floats, Floats], Mask], tick: float
) -> Stretches:
    start, end, value = levels.start, levels.end, levels.value
    if len(limit.start) > 1:
        start = np.union1d(start, limit.start[(limit.start > start[0]) & (limit.start < end[-1])])
        end, value = np.append(start[1:], end[-1]), Steps.of(levels).at(start)
    bound = limit.at(start) if len(limit.start) > 1 else np.broadcast_to(limit.value, start.shape)
    rows = np.flatnonzero(strays(value, bound))
    start, end, value, bound = start[rows], end[rows], value[rows], bound[rows]
    if len(rows):
        # One activity's end and the next one's start can be printed a tick apart. That is no overlap.
        joined = np.concatenate(([False], np.diff(rows) == 1))
        run = np.cumsum(~joined) - 1
        lasting = np.bincount(run, end - start)[run] > 1.5 * tick + 4 * np.spacing(np.abs(end))
        same = np.abs(np.diff(value, prepend=0)) <= 1e-12 * np.abs(value)
        firsts = np.flatnonzero(~(joined & same & (np.diff(bound, prepend=0) == 0)))
        lasts = np.append(firsts[1:], len(rows)) - 1
        firsts, lasts = firsts[lasting[firsts]], lasts[lasting[firsts]]
        start, end, value, bound = start[firsts], end[lasts], value[firsts], bound[firsts]
    return Stretches(start, end, value, bound)
