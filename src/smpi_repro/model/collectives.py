"""What a collective must do, whatever its algorithm: whose data must reach whom."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile

from smpi_repro.base.records import record
from smpi_repro.mpi.graph import Graph
from smpi_repro.mpi.steps import UP_THE_RANKS, Call

# In these a host may take in one copy for all its ranks, or one sum of all the senders' data.
_SAME_FOR_EACH_RECEIVER = {"bcast", "allreduce", "allgather", "allgatherv"}
_SUMMED_OVER_SENDERS = {"reduce", "allreduce", "reducescatter"}


@record
class Exchange:
    """No receiver can leave it before every sender has entered it."""

    name: str
    senders: range
    receivers: range
    size: int  # the fewest bytes that any sender has for any receiver

    def bytes_into(self, ranks: Sequence[int]) -> int:
        """What the host of these ranks must take in from other hosts."""
        senders = len(self.senders) - sum(rank in self.senders for rank in ranks)
        receivers = sum(rank in self.receivers for rank in ranks)
        if self.name in _SUMMED_OVER_SENDERS:
            senders = min(senders, 1)
        if self.name in _SAME_FOR_EACH_RECEIVER:
            receivers = min(receivers, 1)
        return senders * receivers * self.size


def _exchange_of(calls: Sequence[Call]) -> Exchange | None:
    """From each rank's call. None where an algorithm may let ranks go without a message."""
    name = calls[0].name
    senders, receivers = calls[0].senders_and_receivers(len(calls))
    sent = (min(calls[rank].sent_by_rank, default=calls[rank].sent) for rank in senders)
    accepted = (min(calls[it].accepted_by_rank, default=calls[it].accepted) for it in receivers)
    size = min(*sent, *accepted)
    holds_ranks_back = name == "barrier" or (size > 0 and name not in UP_THE_RANKS)
    return Exchange(name, senders, receivers, size) if holds_ranks_back else None


def exchanges(graph: Graph) -> Iterator[tuple[Exchange, Mapping[int, int]]]:
    """Each with the index of each rank's action."""
    of_calls = cache(_exchange_of)
    # Once the ranks are out of step, the n-th call of one may meet any call of another.
    for indices, calls, _ in takewhile(lambda each: each.is_in_step, graph.collectives()):
        if exchange := of_calls(calls):
            yield exchange, indices
