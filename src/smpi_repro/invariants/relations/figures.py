"""Multiply the figures of a platform or an option, and keep their units."""

from __future__ import annotations

import re

from smpi_repro.invariants.relations.relation import DoesNotApply

_FIGURE = re.compile(r"(?P<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?P<unit>[A-Za-z]*)")
_ITEM = re.compile(r"[^\s,;]+")


def multiplied(figures: str, factor: float) -> str:
    """Twice "1Gf,500Mf" is "2Gf,1000Mf"."""

    def one(item: re.Match[str]) -> str:
        figure = _FIGURE.fullmatch(item[0])
        if not figure:
            raise DoesNotApply(f"{item[0]!r} is no plain figure")
        return as_figure(float(figure["number"]) * factor) + figure["unit"]

    return _ITEM.sub(one, figures)


def as_figure(number: float) -> str:
    """With all its digits."""
    return repr(float(number)).removesuffix(".0").replace("e+", "e")
