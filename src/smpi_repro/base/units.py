"""Figures as people read them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T", 5: "P", 6: "E"}
_FEWEST_DIGITS, _MOST_DIGITS = 4, 15


def scale(value: float, unit: str) -> tuple[float, str]:
    """The power of 1,000 that suits a value, and the unit with its prefix."""
    if not unit or value == 0 or not math.isfinite(value):
        return 1.0, unit
    power = math.floor(math.log10(abs(value)) / 3 + 1e-9)
    # Nobody reads kiloseconds or millibytes.
    lowest, highest = (min(PREFIXES), 0) if unit == "s" else (0, max(PREFIXES))
    power = max(lowest, min(power, highest))
    return 1000.0**power, PREFIXES[power] + unit


@lru_cache(maxsize=256)  # thousands of violations have the same few values and limits
def rounded(value: float, unit: str, digits: int = _FEWEST_DIGITS) -> str:
    """For people: "160 ms", not "160.000003 ms"."""
    value = float(f"{value:.{digits}g}")
    divisor, prefixed = scale(value, unit)
    return f"{value / divisor:.{_MOST_DIGITS}g} {prefixed}".strip()


def quantity(value: float, unit: str) -> str:
    """With the digits that evidence needs."""
    return rounded(value, unit, 9 if unit == "s" else 7)


def told_apart(values: Sequence[float], unit: str) -> list[str]:
    """Rounded, but not so as to look equal: "0 s" and "160 ms", but "1 s" and "1.000002 s"."""
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        texts = [rounded(value, unit, digits) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def ratio_text(ratio: float) -> str:
    """With enough digits to show that it is not 1."""
    return f"{ratio:.5g}" if abs(ratio - 1) > 1e-3 else f"{ratio:.10g}"
