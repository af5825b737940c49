"""An action as typed values: its work, its messages, its request, or its part in a collective."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from smpi_repro.base.numbers import number
from smpi_repro.mpi.actions import (
    ANY_SOURCE,
    BYTE,
    COLLECTIVES,
    PROC_NULL,
    RECEIVES,
    SENDS,
    SIGNATURES,
    UNDEFINED_PEER,
    Action,
    Fields,
    integer,
    parameters,
    whole,
)
from smpi_repro.mpi.messages import Channel, End
from smpi_repro.mpi.rules import ReplayRules

# SimGrid files a request under its peers' process ids less one. That is a real peer's rank, but it
# also takes one off MPI's constants: `wait -556 1 0` finds rank 1's `irecv -555 0 8`.
PEER_IN_A_WAIT = {ANY_SOURCE: ANY_SOURCE - 1, PROC_NULL: PROC_NULL - 1}
_PEER_MEANT = {
    **dict.fromkeys(PEER_IN_A_WAIT, UNDEFINED_PEER),
    **{written: peer for peer, written in PEER_IN_A_WAIT.items()},
}

FROM_THE_ROOT = frozenset({"bcast", "scatter", "scatterv"})
TO_THE_ROOT = frozenset({"reduce", "gather", "gatherv"})
UP_THE_RANKS = frozenset({"scan", "exscan"})  # a rank needs the data of the lower ones only

_WITH_OTHER_RANKS = COLLECTIVES | SENDS | RECEIVES | {"wait", "test"}

ANY_RELEASE = ReplayRules()


@dataclass(eq=False, slots=True)
class Call:
    """One rank's call of a collective, with its sizes in bytes. Like an action, it is shared."""

    name: str
    root: int = 0
    sent: int = 0
    accepted: int = 0
    # In place of the two above, for the collectives that give a count for each rank.
    sent_by_rank: tuple[int, ...] = ()
    accepted_by_rank: tuple[int, ...] = ()
    datatype: int = BYTE
    recv_datatype: int = BYTE

    def sent_to(self, rank: int) -> int:
        return self.sent_by_rank[rank] if self.sent_by_rank else self.sent

    def accepted_from(self, rank: int) -> int:
        return self.accepted_by_rank[rank] if self.accepted_by_rank else self.accepted

    def senders_and_receivers(self, ranks: int) -> tuple[range, range]:
        root, everyone = range(self.root, self.root + 1), range(ranks)
        return (
            root if self.name in FROM_THE_ROOT else everyone,
            root if self.name in TO_THE_ROOT else everyone,
        )


class Kind(Enum):
    NOTHING = auto()
    PAUSE = auto()  # takes time, and involves no other rank
    EXCHANGE = auto()  # starts its ends, and waits for them
    COLLECTIVE = auto()
    START = auto()  # starts its end, as a request
    WAIT = auto()
    TEST = auto()
    WAITALL = auto()


class Step(NamedTuple):
    kind: Kind
    flops: float = 0  # in a collective, after its messages
    seconds: float = 0
    ends: tuple[End, ...] = ()  # a send, a receive, or both in that order; none for MPI_PROC_NULL
    request: Channel | None = None  # that it starts, tests or waits for
    call: Call | None = None

    @property
    def lets_others_run(self) -> bool:
        """In a rank that has no message under way."""
        has_a_peer = not all(end.channel.is_null for end in self.ends)
        return has_a_peer or self.kind in (Kind.PAUSE, Kind.COLLECTIVE)


def read_step(
    rank: int,
    action: Action,
    ranks: int = 1,
    default_datatype: int = BYTE,
    rules: ReplayRules = ANY_RELEASE,
) -> Step:
    """It also takes an action that lint has not seen, or would refuse.

    >>> [(end.channel, end.size) for end in read_step(0, Action("send", ("1", "7", "1e3"))).ends]
    [(Channel(source=0, destination=1, tag=7), 1000)]
    """
    name = action.name
    if name in ("compute", "sleep"):  # nearly all the distinct lines of a long trace
        amount = number(action.args[0]) if action.args else math.nan
        if name == "compute":
            return Step(Kind.PAUSE, amount)
        return Step(Kind.NOTHING) if amount <= 0 else Step(Kind.PAUSE, seconds=amount)
    if name == "waitall":
        return Step(Kind.WAITALL)
    if name not in _WITH_OTHER_RANKS:
        return Step(Kind.NOTHING if name in SIGNATURES else Kind.PAUSE)
    fields = action.fields(ranks)
    if name in COLLECTIVES:
        flops = number(fields["flops"][0]) if "flops" in fields else 0
        return Step(Kind.COLLECTIVE, flops, call=_call(name, fields, default_datatype, rules))
    source, destination = (integer(fields, peer, UNDEFINED_PEER) for peer in ("src", "dst"))
    tag = integer(fields, "tag")  # a `sendRecv` has 0
    if name in ("wait", "test"):
        source, destination = (_PEER_MEANT.get(peer, peer) for peer in (source, destination))
        request = Channel(source, destination, tag) if "tag" in fields else None
        return Step(Kind.WAIT if name == "wait" else Kind.TEST, request=request)
    if name == "sendRecv" and source == destination == rank:  # it is a copy
        return Step(Kind.NOTHING)

    call, ends = _call(name, fields, default_datatype, rules), []
    if name in SENDS:
        ends.append(End(Channel(rank, destination, tag), True, call.sent, call.datatype))
    if name in RECEIVES:
        is_unknown = call.accepted < 0 or (call.accepted == 0 and rules.empty_receive_polls)
        channel, probes = Channel(source, rank, tag), is_unknown and name != "sendRecv"
        ends.append(End(channel, False, call.accepted, call.recv_datatype, probes))
    # A probe does not know MPI_PROC_NULL, and waits for its message.
    real_ends = tuple(end for end in ends if end.probes or not end.channel.is_null)
    if name in ("isend", "irecv"):
        return Step(Kind.START, ends=real_ends, request=ends[0].channel)
    return Step(Kind.EXCHANGE, ends=real_ends)


def naming(name: str, request: Channel) -> Action:
    """The `wait` or the `test` for a request."""
    source, destination = (PEER_IN_A_WAIT.get(peer, peer) for peer in request[:2])
    return Action(name, (str(source), str(destination), str(request.tag)))


def _call(name: str, fields: Fields, default_datatype: int, rules: ReplayRules) -> Call:
    datatype = integer(fields, "type", default_datatype)
    # Those that reduce or broadcast give one count and one datatype for both directions.
    has_two = "recv_type" in parameters(name).names
    recv_datatype = integer(fields, "recv_type", default_datatype) if has_two else datatype
    unit, recv_unit = rules.size_of(datatype), rules.size_of(recv_datatype)
    shares = _sizes(fields.get("recv_counts", ()), recv_unit)
    return Call(
        name,
        root=integer(fields, "root"),
        sent=integer(fields, "count") * unit,
        accepted=integer(fields, "recv_count" if has_two else "count") * recv_unit,
        sent_by_rank=_sizes(fields.get("counts", ()), unit) if has_two else shares,
        accepted_by_rank=shares,
        datatype=datatype,
        recv_datatype=recv_datatype,
    )


def _sizes(counts: tuple[str, ...], unit: int) -> tuple[int, ...]:
    size_of = {count: whole(count) * unit for count in set(counts)}
    return tuple(map(size_of.__getitem__, counts))
