"""Round figures that stand side by side, without making unequal ones look equal."""

from __future__ import annotations

from collections.abc import Sequence

from smpi_repro.base.units import scale

_FEWEST_DIGITS, _MOST_DIGITS = 4, 15


def told_apart(values: Sequence[float], unit: str) -> list[str]:
    """Such as "0 s" and "160 ms", but "1 s" and "1.000002 s"."""
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        texts = [_figure(value, unit, digits) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def _figure(value: float, unit: str, digits: int) -> str:
    value = float(f"{value:.{digits}g}")
    divisor, prefixed_unit = scale(value, unit)
    return f"{value / divisor:.{_MOST_DIGITS}g} {prefixed_unit}".strip()
