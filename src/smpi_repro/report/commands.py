"""Commands for the user to paste."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence


def command_line(words: Sequence[str], flags: Mapping[str, object]) -> str:
    """A flag with a tuple is repeated, and one that is unset is left out."""
    line = ["smpi-repro"]
    for word in words:
        looks_like_a_flag = word.startswith("-") and word != "-"
        line.append(f"./{word}" if looks_like_a_flag else word)
    for flag, given in flags.items():
        for value in given if isinstance(given, tuple) else [given]:
            if value is True:
                line.append(f"--{flag}")
            elif value:
                line += [f"--{flag}", f"{value:g}" if isinstance(value, float) else str(value)]
    return shlex.join(line)
