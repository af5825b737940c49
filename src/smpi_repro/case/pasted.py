"""What comes along with text that is pasted from a web page or a word processor."""

from __future__ import annotations

import re

_MARKS = {
    r"^\s*```": "this is a Markdown code fence; remove it",
    "[\u00a0\u202f]": "there is a no-break space here; type a plain one",
    "[\u2018\u2019\u201c\u201d]": "there is a curly quote here; type a straight one",
    "[\u2013\u2014\u2212]": "there is a long dash here; type hyphens",
}


def pasting_fault(text: str, line: int = 1) -> str | None:
    """The likely cause and remedy, for a line of `text` that cannot be parsed."""
    written = "".join(text.split("\n")[line - 1 : line])
    return next((fault for mark, fault in _MARKS.items() if re.search(mark, written)), None)
