"""Multiply the figures of a platform or an option, and keep their units."""

from __future__ import annotations

import re

from smpi_repro.base.numbers import WITH_UNIT, in_full
from smpi_repro.invariants.relations.relation import DoesNotApply

_ITEM = re.compile(r"[^\s,;]+")


def multiplied(figures: str, factor: float) -> str:
    """Twice "1Gf,500Mf" is "2Gf,1000Mf"."""

    def one(item: re.Match[str]) -> str:
        figure = WITH_UNIT.fullmatch(item[0])
        if not figure:
            raise DoesNotApply(f"{item[0]!r} is no plain figure")
        return in_full(float(figure["number"]) * factor) + figure["unit"]

    return _ITEM.sub(one, figures)
