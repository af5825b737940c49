"""Replay actions and their arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from smpi_repro.base.numbers import number
from smpi_repro.base.records import record

# MPI's constants, as SimGrid numbers them.
ANY_SOURCE = -555
ANY_TAG = -444
PROC_NULL = -666
UNDEFINED_PEER = -333  # what -trace-ti records for both MPI_ANY_SOURCE and MPI_PROC_NULL
DOUBLE = 0
BYTE = 6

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
SENDS = frozenset({"send", "isend", "sendRecv"})
RECEIVES = frozenset({"recv", "irecv", "sendRecv"})
PER_RANK = frozenset({"counts", "recv_counts", "displacements"})

# Arguments by name. Each has one word, or one for each rank.
Fields = dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False, slots=True)
class Action:
    """A line of a trace, without its rank.

    Equal lines of a file share one object, which hashes by identity, so that work can be done
    once for each distinct line. Lines that are equal and mean different things do not.
    """

    name: str
    args: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join((self.name, *self.args))

    def fields(self, ranks: int = 1) -> Fields:
        """The arguments that are given in full, by name. Only collectives need `ranks`.

        With 2 ranks, `gatherv 8 8 16` gives {"count": ("8",), "recv_counts": ("8", "16")}.
        """
        found = {}
        start = 0
        for name in self._parameter_names(ranks):
            stop = start + (ranks if name in PER_RANK else 1)
            if stop > len(self.args):
                break
            found[name] = self.args[start:stop]
            start = stop
        return found

    def _parameter_names(self, ranks: int) -> tuple[str, ...]:
        if self.name == "allgatherv":
            # Its two types may be left out before the displacements.
            after_counts = len(self.args) - 1 - ranks
            if 2 < after_counts <= ranks:
                return "count", "recv_counts", "displacements"
        return parameters(self.name).names

    def omits_a_datatype(self, ranks: int) -> bool:
        omitted = set(parameters(self.name).optional) - self.fields(ranks).keys()
        return "type" in omitted or "recv_type" in omitted

    def with_fields(self, fields: Fields) -> Action:
        return Action(self.name, tuple(word for words in fields.values() for word in words))


class Place(NamedTuple):
    """An action of a rank."""

    rank: int
    action: int  # its index; past the last, for what SimGrid does after the trace


@record
class RankTrace:
    file: str
    actions: Sequence[Action]
    lines: Sequence[int]  # of each action, in the file

    @cached_property
    def distinct(self) -> tuple[Action, ...]:
        """Each action once, in the order in which they first appear."""
        return tuple(dict.fromkeys(self.actions))

    def first_indices(self) -> dict[Action, int]:
        """Where each distinct action first appears."""
        # The last pair for a key wins, so go backwards.
        indices = reversed(range(len(self.actions)))
        return dict(zip(reversed(self.actions), indices, strict=True))


class Parameters(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.required + self.optional


@cache
def parameters(name: str) -> Parameters:
    """Those of an action. An unknown action has none."""
    required, _, optional = SIGNATURES.get(name, "").partition("|")
    return Parameters(tuple(required.split()), tuple(optional.split()))


def usage(name: str) -> str:
    """How an action is written, such as `RANK bcast COUNT [ROOT TYPE]`."""

    def placeholder(parameter: str) -> str:
        return parameter.upper() + ("..." if parameter in PER_RANK else "")

    required, optional = parameters(name)
    words = ["RANK", name, *map(placeholder, required)]
    if optional:
        words.append(f"[{' '.join(map(placeholder, optional))}]")
    return " ".join(words)


def integer(fields: Fields, name: str, default: int = 0) -> int:
    """An argument as a whole number, or the default if it is missing or is no number."""
    return whole(fields[name][0], default) if name in fields else default


def whole(word: str, default: int = 0) -> int:
    value = number(word)
    return int(value) if math.isfinite(value) else default
