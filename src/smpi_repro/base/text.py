"""Users' text, made safe to show."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"\s*[=+@-]")


def printable(text: str) -> str:
    """It must not drive a terminal, or break an XML file."""
    return _UNPRINTABLE.sub("\ufffd", text)


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """A name that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)  # a carriage return would start a row
    return f"'{text}" if _FORMULA.match(text) else text
