"""Figures as people read them."""

from __future__ import annotations

import math
from functools import lru_cache

_PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T", 5: "P", 6: "E"}


def scale(value: float, unit: str) -> tuple[float, str]:
    """The power of 1,000 that suits a value, and the unit with its prefix."""
    if not unit or value == 0 or not math.isfinite(value):
        return 1.0, unit
    power = math.floor(math.log10(abs(value)) / 3 + 1e-9)
    # Nobody reads kiloseconds or millibytes.
    lowest, highest = (min(_PREFIXES), 0) if unit == "s" else (0, max(_PREFIXES))
    power = max(lowest, min(power, highest))
    return 1000.0**power, _PREFIXES[power] + unit


@lru_cache(maxsize=256)  # thousands of violations have the same few values and limits
def quantity(value: float, unit: str) -> str:
    divisor, prefixed = scale(value, unit)
    digits = 9 if unit == "s" else 7
    return f"{value / divisor:.{digits}g} {prefixed}".strip()


def ratio_text(ratio: float) -> str:
    """With enough digits to show that it is not 1."""
    return f"{ratio:.5g}" if abs(ratio - 1) > 1e-3 else f"{ratio:.10g}"


def rounded(value: float, unit: str, digits: int = 4) -> str:
    """For people: "160 ms", not "160.000003 ms"."""
    return quantity(float(f"{value:.{digits}g}"), unit)
