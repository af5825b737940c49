"""The datatype of the actions that name none.

SimGrid keeps one default for all the ranks, and every `init` sets it: to doubles if it has any
argument, else to bytes. The ranks start in turn, and each runs until its first step. So that step
sees the latest `init` so far, and all later ones see the last rank's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from smpi_repro.base.numbers import number
from smpi_repro.mpi.actions import Action, RankTrace
from smpi_repro.mpi.channels import Channel, receive_channel, send_channel

# As a trace numbers them.
DOUBLE = 0
BYTE = 6

# Until a rank has started a request, none of these lets another rank run.
_IMMEDIATE = frozenset(
    {"init", "finalize", "location", "comm_size", "comm_split", "comm_dup"}
    | {"wait", "test", "waitall"}
)


def datatype_set_by(init: Action) -> int:
    return DOUBLE if init.args else BYTE


def first_step(rank: int, trace: RankTrace) -> int:
    """The index of the first action in which the other ranks get to run; or the trace's length."""
    steps = (index for index, action in enumerate(trace.actions) if not _is_immediate(rank, action))
    return next(steps, len(trace.actions))


def _is_immediate(rank: int, action: Action) -> bool:
    if action.name == "sleep" and action.args:
        return number(action.args[0]) <= 0
    if ends := list(filter(None, (send_channel(rank, action), receive_channel(rank, action)))):
        is_a_copy = ends == [Channel(rank, rank, 0)] * 2
        return is_a_copy or all(channel.is_null for channel in ends)
    return action.name in _IMMEDIATE


class DefaultDatatypes:
    """Timing decides who sees an `init` after a first step, so it counts only failing any other."""

    def __init__(self, traces: Sequence[RankTrace]) -> None:
        self._first_steps = [first_step(rank, trace) for rank, trace in enumerate(traces)]
        self._at_first_step: list[int | None] = []
        self._first_init: tuple[int, int] | None = None  # its rank and its index
        # Once every rank has started. None if no rank starts with an `init`.
        self.settled: int | None = None
        for rank, trace in enumerate(traces):
            for index, action in enumerate(trace.actions[: self._first_steps[rank]]):
                if action.name == "init":
                    self._first_init = self._first_init or (rank, index)
                    self.settled = datatype_set_by(action)
            self._at_first_step.append(self.settled)
        inits = (trace.init for trace in traces if trace.init)
        self._set_late = next(map(datatype_set_by, inits), BYTE)

    def at(self, rank: int, index: int) -> int:
        """For a rank's action."""
        datatype = self._set_at_start(rank, index)
        return self._set_late if datatype is None else datatype

    def is_set_at(self, rank: int, index: int) -> bool:
        return self._set_at_start(rank, index) is not None

    def _set_at_start(self, rank: int, index: int) -> int | None:
        if index > self._first_steps[rank]:
            return self.settled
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
