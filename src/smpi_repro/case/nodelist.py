"""Slurm's node lists, such as `n[01-03,7],gpu[1-2]-ib`.

The order written and any repeats are kept, since they place the ranks. ClusterShell's NodeSet
keeps neither, and python-hostlist is under the GPL.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, product

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.case import limits

_RANGE = r"\d{1,9}(?:-\d{1,9})?"
_BRACKETS = rf"\[{_RANGE}(?:,{_RANGE})*\]"
_WHOLE_LIST = re.compile(rf"(?:[^\[\]]|{_BRACKETS})+")
_PATTERN = re.compile(rf"(?:[^,\[\s]|{_BRACKETS})+")  # up to a comma that is not in brackets


def expand_nodelist(nodelist: str) -> list[str]:
    if not _WHOLE_LIST.fullmatch(nodelist):
        raise SmpiReproError(
            f"cannot read the node list {excerpt(nodelist)}; write it like n[1-4,7]"
        )
    hosts = list(islice(_hosts(nodelist), limits.HOSTS + 1))
    if len(hosts) > limits.HOSTS:
        raise SmpiReproError(f"--nodelist is over the limit of {limits.HOSTS:,} hosts")
    return hosts


def _hosts(nodelist: str) -> Iterator[str]:
    for pattern in _PATTERN.findall(nodelist):
        # `gpu[1-2]-ib` gives the choices ["gpu"], ["1", "2"] and ["-ib"].
        choices = [
            _numbers(piece[1:-1]) if piece.startswith("[") else [piece]
            for piece in re.split(f"({_BRACKETS})", pattern)
        ]
        yield from map("".join, product(*choices))


def _numbers(ranges: str) -> list[str]:
    """`08-10,3` gives 08, 09, 10 and 3."""
    numbers: list[str] = []
    for text in ranges.split(","):
        first, _, last = text.partition("-")
        span = range(int(first), int(last or first) + 1)
        if not span or len(numbers) + len(span) > limits.HOSTS:
            raise SmpiReproError(
                f"the node range [{ranges}] goes backwards, or is over {limits.HOSTS:,} hosts"
            )
        numbers += [str(number).zfill(len(first)) for number in span]
    return numbers
