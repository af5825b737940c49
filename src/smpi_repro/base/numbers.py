"""Numbers as C's strtod reads them, and so as SimGrid and pj_dump do."""

from __future__ import annotations

import math
import re

DECIMAL = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
WITH_UNIT = re.compile(rf"(?P<number>[+-]?{DECIMAL})(?P<unit>[A-Za-z]*)")

_HEXADECIMAL = r"0x(?:[\da-f]+(?:\.[\da-f]*)?|\.[\da-f]+)(?:p[+-]?\d+)?"
_NUMBER = re.compile(
    rf"\s*[+-]?(?:(?P<hexadecimal>{_HEXADECIMAL})|{DECIMAL}|inf(?:inity)?|nan)",
    re.ASCII | re.IGNORECASE,
)


def leading_number(text: str) -> tuple[float | None, str]:
    """The number that is read, and what is left: `2,5` gives 2 and `,5`."""
    found = _NUMBER.match(text)
    if found is None:
        return None, text
    try:
        value = float.fromhex(found[0]) if found["hexadecimal"] else float(found[0])
    except OverflowError:
        return None, text
    return value, text[found.end() :]


def number(text: str) -> float:
    """NaN unless the whole text is one."""
    if text.isascii() and text.isdigit():  # as nearly all are, of a trace's millions
        return float(text)
    value, rest = leading_number(text)
    return math.nan if value is None or rest.strip() else value


def in_full(value: float) -> str:
    """With all its digits, so that it is read back as the same number."""
    return repr(float(value)).removesuffix(".0").replace("e+", "e")
