"""Stretches over which a value strays from its limit, as violations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from smpi_repro.base.records import record
from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.invariants.finding import LISTED, Violation, when_read
from smpi_repro.paje.steps import Stretches
from smpi_repro.paje.tokens import Ints


@record
class Wording:
    """Of one sort of violation. Called, it words one."""

    kind: str
    unit: str
    phrase: str  # a template with {value}, {limit} and {ratio}

    def __call__(self, it: Violation) -> str:
        value, limit = (quantity(rate or 0, self.unit) for rate in (it.value, it.limit))
        start, end = (quantity(time or 0, "s") for time in (it.start, it.end))
        ratio = "beyond" if it.ratio is None else f"{ratio_text(it.ratio)} times"
        what = self.phrase.format(value=value, limit=limit, ratio=ratio)
        return f"{it.resource}: {what}, from {start} to {end}"


def worst_of(
    stray: Stretches, resources: Sequence[str], wordings: Sequence[Wording]
) -> list[tuple[list[Violation], int]]:
    """For each segment: those of its violations that a finding may list, and its whole count."""
    listed: list[list[Violation]] = [[] for _ in resources]
    if not len(stray):
        return [(none, 0) for none in listed]
    rows = _worth_listing(stray)
    columns = stray.segments.owner, stray.start, stray.end, stray.value, stray.limit
    for owner, start, end, value, limit in zip(*(it[rows].tolist() for it in columns), strict=True):
        words, ratio = wordings[owner], value / limit if limit else None
        figures = start, end, value, limit, ratio
        listed[owner].append(
            Violation(words.kind, when_read(words), resources[owner], *figures, unit=words.unit)
        )
    return list(zip(listed, stray.segments.sizes.tolist(), strict=True))


def _worth_listing(stray: Stretches) -> Ints:
    """The worst of all, and each segment's own worst. The worse come first."""
    # Twice the limit is as bad as half of it. Against a limit of zero, only the value can tell.
    with np.errstate(all="ignore"):
        by_ratio = np.abs(np.log(np.abs(stray.value / stray.limit)))
        # Rounded, so that equally bad ones stay in time order.
        badness = np.where(stray.limit == 0, np.abs(stray.value), by_ratio).round(9)
    is_beyond_ratios = (stray.limit == 0) | (stray.value == 0)
    order = np.lexsort((-badness, ~is_beyond_ratios))
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    is_listed = np.arange(len(order)) < LISTED
    is_listed[stray.segments.reduce(np.minimum, place, 0)[stray.segments.sizes > 0]] = True
    return order[is_listed]
