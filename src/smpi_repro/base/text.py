"""Users' text, made safe to show."""

from __future__ import annotations

import re

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """It must not drive a terminal, or break an XML file."""
    return _UNPRINTABLE.sub("\ufffd", text)
