"""Stretches over which a value strays from its limit, as violations."""

from __future__ import annotations

import numpy as np

from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.invariants.finding import LISTED, Violation
from smpi_repro.paje.steps import Stretches


def worst_of(
    stray: Stretches, resource: str, *, kind: str, unit: str, phrase: str
) -> list[Violation]:
    """`phrase` is a template with {value}, {limit} and {ratio}."""
    if not len(stray):
        return []
    # Twice the limit is as bad as half of it. Against a limit of zero, only the value can tell.
    with np.errstate(divide="ignore", invalid="ignore"):
        by_ratio = np.abs(np.log(np.abs(stray.value / stray.limit)))
    badness = np.where(stray.limit == 0, np.abs(stray.value), by_ratio)
    # Rounded, so that equally bad ones stay in time order.
    worst = stray[np.argsort(-badness.round(9), kind="stable")[:LISTED]]

    violations = []
    columns = (column.tolist() for column in (worst.start, worst.end, worst.value, worst.limit))
    for start, end, value, limit in zip(*columns, strict=True):
        ratio = value / limit if limit else None
        what = phrase.format(
            value=quantity(value, unit),
            limit=quantity(limit, unit),
            ratio="beyond" if ratio is None else f"{ratio_text(ratio)} times",
        )
        message = f"{resource}: {what}, from {quantity(start, 's')} to {quantity(end, 's')}"
        violations.append(Violation(kind, message, resource, start, end, value, limit, ratio, unit))
    return violations
