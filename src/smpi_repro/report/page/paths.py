"""A page gets passed around, so it says nothing of where its author keeps things."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from pathlib import Path

# What comes before a path tells it from the slashes of "GB/s", "</title>" and "https://".
_START = r"""(?<![^\s'"`(\[{=:,])"""
_PART = r"""/[^\s/'"`()\[\]{}<>:;,]+"""


def path_hider(known: Iterable[str | Path]) -> Callable[[str], str]:
    """A function that cuts each absolute path in a text down to its last part.

    A path with spaces or punctuation can be told from the text around it only if it is `known`,
    or lies in a folder that is.
    """
    absolute = {str(path) for path in map(Path, known) if path.is_absolute() and path.name}
    longest_first = sorted(absolute, key=len, reverse=True)
    beginnings = [rf"{re.escape(path)}(?![\w.-])" for path in longest_first]
    pattern = re.compile(f"{_START}(?:{'|'.join([*beginnings, _PART])})(?:/*{_PART})*")
    return lambda text: pattern.sub(lambda path: Path(path[0]).name, text)
