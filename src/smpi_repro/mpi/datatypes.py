"""The sizes of datatypes, and the datatype of the actions that name none.

SimGrid keeps one default for all the ranks, and every `init` sets it: to doubles if it has any
argument, else to bytes. The ranks start in turn, and each runs until its first step. So that step
sees the latest `init` so far, and all later ones see the last rank's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from smpi_repro.mpi.actions import BYTE, DOUBLE, Action, RankTrace
from smpi_repro.mpi.steps import read_step

# Bytes, by the number that a trace gives the type, on a 64-bit machine. Later numbers have changed.
SIZES_IN_EVERY_RELEASE = [
    *(8, 4, 1, 2, 8, 4, 1, 8, 1, 1),  # 0 to 9
    *(2, 4, 8, 8, 16, 4, 1, 1, 2, 4),  # 10 to 19
    *(8, 1, 2, 4, 8, 8, 16, 32, 8, 8),  # 20 to 29
    *(8, 16, 16, 8, 8, 8, 16, 16, 4, 4),  # 30 to 39
    *(8, 16, 8, 16, 16, 4, 2, 4, 8, 16),  # 40 to 49
    32,
]


def datatype_set_by(init: Action) -> int:
    return DOUBLE if init.args else BYTE


def first_step(rank: int, trace: RankTrace) -> int:
    """The index of the first action in which the other ranks get to run; or the trace's length."""
    steps = enumerate(read_step(rank, action) for action in trace.actions)
    return next((index for index, step in steps if step.lets_others_run), len(trace.actions))


class DefaultDatatypes:
    """Timing decides who sees an `init` after a first step, so it counts only failing any other."""

    def __init__(self, traces: Sequence[RankTrace]) -> None:
        self._first_steps = [first_step(rank, trace) for rank, trace in enumerate(traces)]
        self._at_first_step: list[int | None] = []
        self._first_init: tuple[int, int] | None = None  # its rank and its index
        # Once every rank has started. None if no rank starts with an `init`.
        self._settled: int | None = None
        for rank, trace in enumerate(traces):
            for index, action in enumerate(trace.actions[: self._first_steps[rank]]):
                if action.name == "init":
                    self._first_init = self._first_init or (rank, index)
                    self._settled = datatype_set_by(action)
            self._at_first_step.append(self._settled)
        # By rank, for those that have an `init`: what their last one asks for.
        self.meant = {
            rank: datatype_set_by(action)
            for rank, trace in enumerate(traces)
            for action in trace.distinct
            if action.name == "init"
        }
        self._set_late = next(iter(self.meant.values()), BYTE)

    def at(self, rank: int, index: int) -> int:
        """For a rank's action."""
        datatype = self._set_at_start(rank, index)
        return self._set_late if datatype is None else datatype

    def is_set_by_another(self, rank: int, index: int) -> bool:
        """Whether another rank's `init` overrules this rank's own."""
        return rank in self.meant and self.at(rank, index) != self.meant[rank]

    def is_set_at(self, rank: int, index: int) -> bool:
        return self._set_at_start(rank, index) is not None

    def _set_at_start(self, rank: int, index: int) -> int | None:
        if index > self._first_steps[rank]:
            return self._settled
        # A message to MPI_PROC_NULL is no step, and yet it needs its datatype.
        if self._first_init and (rank, index) < self._first_init:
            return None
        return self._at_first_step[rank]


def with_first_steps_apart(traces: Sequence[RankTrace]) -> list[RankTrace]:
    """A first step that sees another default than the equal lines after it gets its own object."""
    defaults = DefaultDatatypes(traces)
    found = list(traces)
    for rank, trace in enumerate(traces):
        index = first_step(rank, trace)
        if index < len(trace.actions) and defaults.at(rank, index) != defaults.at(rank, index + 1):
            actions = list(trace.actions)
            actions[index] = replace(actions[index])
            found[rank] = replace(trace, actions=actions)
    return found
