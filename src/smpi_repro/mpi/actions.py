"""Replay actions and their arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

ANY_SOURCE, ANY_TAG, PROC_NULL = -555, -444, -666
UNDEFINED_PEER = -333  # what -trace-ti records for both MPI_ANY_SOURCE and MPI_PROC_NULL

# Arguments after | are optional. One in the plural stands for as many numbers as there are ranks.
_POINT_TO_POINT = {
    "send": "dst tag count | type",
    "isend": "dst tag count | type",
    "recv": "src tag recv_count | recv_type",
    "irecv": "src tag recv_count | recv_type",
    "sendRecv": "count dst recv_count src type recv_type",
}
_COLLECTIVES = {
    "barrier": "",
    "bcast": "count | root type",
    "reduce": "count flops | root type",
    "allreduce": "count flops | type",
    "scan": "count flops | type",
    "exscan": "count flops | type",
    "reducescatter": "recv_counts flops | type",
    "alltoall": "count recv_count | type recv_type",
    "alltoallv": "buffer counts recv_buffer recv_counts | type recv_type",
    "gather": "count recv_count | root type recv_type",
    "gatherv": "count recv_counts | root type recv_type",
    "allgather": "count recv_count | type recv_type",
    "allgatherv": "count recv_counts | type recv_type displacements",
    "scatter": "count recv_count | root type recv_type",
    "scatterv": "counts recv_count | root type recv_type",
}
SIGNATURES = {
    "init": "| doubles",
    "finalize": "",
    "compute": "flops",
    "sleep": "seconds",
    "location": "file line",
    "comm_size": "| ignored",
    "comm_split": "| ignored",
    "comm_dup": "| ignored",
    "wait": "src dst tag",
    "test": "src dst tag",
    "waitall": "| ignored",
    **_POINT_TO_POINT,
    **_COLLECTIVES,
}
COLLECTIVES = frozenset(_COLLECTIVES)
PER_RANK = frozenset({"counts", "recv_counts", "displacements"})

Fields = dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False, slots=True)
class Action:
    """A line without its rank. Equal lines of a file share one object, so work is done once for each."""

    name: str
    args: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join((self.name, *self.args))

    def fields(self, ranks: int) -> Fields:
        """The arguments that are given in full, by name."""
        names = parameters(self.name)[0]
        if self.name == "allgatherv" and 2 < len(self.args) - 1 - ranks <= ranks:
            names = (
                "count",
                "recv_counts",
                "displacements",
            )  # the types may be left out before them
        found, position = {}, 0
        for name in names:
            width = ranks if name in PER_RANK else 1
            if position + width > len(self.args):
                break
            found[name] = self.args[position : position + width]
            position += width
        return found

    def with_fields(self, fields: Fields) -> Action:
        return Action(self.name, tuple(value for values in fields.values() for value in values))


@dataclass(frozen=True)
class RankTrace:
    file: str
    actions: Sequence[Action]
    lines: Sequence[int]


@cache
def parameters(name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """All the parameters of an action, and the required ones."""
    signature = SIGNATURES.get(name, "")
    return tuple(signature.replace("|", "").split()), tuple(signature.partition("|")[0].split())


def usage(name: str) -> str:
    every, required = parameters(name)
    words = [each.upper() + ("..." if each in PER_RANK else "") for each in every]
    optional = " ".join(words[len(required) :])
    return " ".join(
        ["RANK", name, *words[: len(required)], *([f"[{optional}]"] if optional else [])]
    )


def number(text: str) -> float:
    """As C's strtod reads it; NaN for anything else."""
    try:
        if not text.isascii() or "_" in text:
            return math.nan
        return float.fromhex(text) if "x" in text else float(text)
    except (ValueError, OverflowError):
        return math.nan


def integer(fields: Fields, name: str, default: int = 0) -> int:
    """An argument that lint has accepted."""
    return int(number(fields[name][0])) if name in fields else default
