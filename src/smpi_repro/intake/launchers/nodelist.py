"""Slurm's node lists, such as `n[01-03,7],gpu[1-2]-ib,login*2`.

The order written and any repeats are kept, since `-m arbitrary` follows them. ClusterShell's
NodeSet keeps neither, and python-hostlist is under the GPL.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice, product, repeat

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.case import limits

_NAME_LENGTH = 255  # as in DNS
# No case can use more nodes than it has ranks.
_TOO_MANY = f"--nodelist is over the limit of {limits.RANKS:,} hosts"
_RANGE = r"\d{1,9}(?:-\d{1,9})?"
_BRACKETS = rf"\[{_RANGE}(?:,{_RANGE})*\]"
_WHOLE_LIST = re.compile(rf"(?:[^\[\]]|{_BRACKETS})+")
_PATTERN = re.compile(rf"(?:[^,\[\s]|{_BRACKETS})+")  # up to a comma that is not in brackets


def expand_nodelist(nodelist: str) -> list[str]:
    if not _WHOLE_LIST.fullmatch(nodelist):
        raise SmpiReproError(
            f"cannot read the node list {excerpt(nodelist)}; write it like n[1-4,7]"
        )
    hosts = list(islice(_hosts(nodelist), limits.RANKS + 1))
    if len(hosts) > limits.RANKS:
        raise SmpiReproError(_TOO_MANY)
    return hosts


def _hosts(nodelist: str) -> Iterator[str]:
    for pattern in _PATTERN.findall(nodelist):
        repeated = re.fullmatch(r"(.+)\*([0-9]{1,9})", pattern)
        names, times = (repeated[1], max(int(repeated[2]), 1)) if repeated else (pattern, 1)
        for pieces in product(*_choices(names)):
            host = "".join(pieces)
            if len(host) > _NAME_LENGTH:
                raise SmpiReproError(
                    f"the node {excerpt(host)} is over the limit of {_NAME_LENGTH} characters"
                )
            yield from repeat(host, times)


def _choices(pattern: str) -> list[list[str]]:
    """`gpu[1-2]-ib` gives ["gpu"], ["1", "2"] and ["-ib"]."""
    choices, hosts = [], 1
    for piece in re.split(f"({_BRACKETS})", pattern):
        choices.append(_numbers(piece[1:-1]) if piece.startswith("[") else [piece])
        hosts *= len(choices[-1])
        if hosts > limits.RANKS:
            raise SmpiReproError(_TOO_MANY)
    return choices


def in_slurms_order(hosts: Iterable[str]) -> list[str]:
    """Each once, by name and then by number: n2 comes before n10."""

    def key(host: str) -> list[tuple[int, str]]:
        pieces = re.split(r"([0-9]+)", host)
        return [(len(piece) if piece.isdigit() else 0, piece) for piece in pieces]

    return sorted(set(hosts), key=key)


def _numbers(ranges: str) -> list[str]:
    """`08-10,3` gives 08, 09, 10 and 3."""
    numbers: list[str] = []
    for text in ranges.split(","):
        first, _, last = text.partition("-")
        span = range(int(first), int(last or first) + 1)
        if not span or len(numbers) + len(span) > limits.RANKS:
            raise SmpiReproError(
                f"the node range [{ranges}] goes backwards, or is over {limits.RANKS:,} hosts"
            )
        numbers += [str(number).zfill(len(first)) for number in span]
    return numbers
