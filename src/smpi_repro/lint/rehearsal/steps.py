"""An action as the messages that it sends and receives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from smpi_repro.base.numbers import number
from smpi_repro.lint.rehearsal.rules import Rules
from smpi_repro.mpi.actions import COLLECTIVES, RECEIVES, SENDS, Action
from smpi_repro.mpi.calls import Call, probes
from smpi_repro.mpi.channels import Channel, receive_channel, request_channel, send_channel

# Each has a tag of its own, which no trace can give, and which MPI_ANY_TAG does not take.
COLLECTIVE_TAGS = {name: -(2**32) - position for position, name in enumerate(sorted(COLLECTIVES))}
COLLECTIVE_TAGS["exscan"] = COLLECTIVE_TAGS["scan"]


class End(NamedTuple):
    """The sending or the receiving end of a message."""

    channel: Channel
    is_send: bool
    size: int  # bytes sent or accepted
    datatype: int
    probes: bool = False  # a receive that polls until its message is there, and takes any size

    @property
    def is_collective(self) -> bool:
        return self.channel.tag in COLLECTIVE_TAGS.values()


# Ends that start together. The rank goes on once all are done.
Round = Sequence[End]
# The rounds of one rank in a collective, given its name and its call.
Algorithm = Callable[[int, str, Call], Iterable[Round]]


class Kind(Enum):
    NOTHING = auto()
    PAUSE = auto()  # takes time, and involves no other rank
    EXCHANGE = auto()
    START = auto()  # a request
    WAIT = auto()
    TEST = auto()
    WAITALL = auto()


class Step(NamedTuple):
    kind: Kind
    rounds: Sequence[Round] = ()
    key: Channel | None = None  # of the request that it starts, tests or waits for
    computes: bool = False  # after its exchange


_PAUSE = Step(Kind.PAUSE)
_NOTHING = Step(Kind.NOTHING)
_ON_REQUESTS = {"wait": Kind.WAIT, "test": Kind.TEST, "waitall": Kind.WAITALL}


def step_of(rank: int, action: Action, call: Call, rules: Rules, algorithm: Algorithm) -> Step:
    name = action.name
    if name == "compute":
        return _PAUSE
    if name == "sleep":
        return _PAUSE if number(action.args[0]) > 0 else _NOTHING
    if name in COLLECTIVES:
        return Step(Kind.EXCHANGE, tuple(algorithm(rank, name, call)), computes=call.flops > 0)
    if name in _ON_REQUESTS:
        return Step(_ON_REQUESTS[name], key=request_channel(rank, action))
    if name not in SENDS and name not in RECEIVES:
        return _NOTHING
    ends = _ends(rank, action, call, rules)
    if name in ("isend", "irecv"):
        return Step(Kind.START, [ends], request_channel(rank, action))
    # A `sendRecv` with itself on both sides is a copy.
    if [end.channel for end in ends] == [Channel(rank, rank, 0)] * 2:
        return _NOTHING
    return Step(Kind.EXCHANGE, [ends])


def _ends(rank: int, action: Action, call: Call, rules: Rules) -> list[End]:
    ends = []
    if (channel := send_channel(rank, action)) and not channel.is_null:
        ends.append(End(channel, True, call.sent, call.datatype))
    if channel := receive_channel(rank, action):
        polls = probes(action, call, empty_receive_polls=rules.replayer.empty_receive_polls)
        # A probe does not know MPI_PROC_NULL, and waits for its message.
        if polls or not channel.is_null:
            ends.append(End(channel, False, call.accepted, call.recv_datatype, polls))
    return ends
