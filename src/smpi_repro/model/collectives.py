"""What a collective must do, whatever its algorithm: whose data must reach whom."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from smpi_repro.mpi.actions import Action, parameters
from smpi_repro.mpi.calls import Calls

_FROM_THE_ROOT = {"bcast", "scatter", "scatterv"}
_TO_THE_ROOT = {"reduce", "gather", "gatherv"}
_LEFT_OUT = {"scan", "exscan"}  # a rank needs only some of the others
# In these a host may take in one copy for all its ranks, or one sum of all the senders' data.
_SAME_FOR_EACH_RECEIVER = {"bcast", "allreduce", "allgather", "allgatherv"}
_SUMMED_OVER_SENDERS = {"reduce", "allreduce", "reducescatter"}


@dataclass(frozen=True)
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


def exchange_of(actions: Sequence[Action], calls: Calls) -> Exchange | None:
    """From each rank's action. None where an algorithm may let ranks go without a message."""
    name, root, everyone = actions[0].name, calls[actions[0]].root, range(len(actions))
    if name in _LEFT_OUT:
        return None
    senders = range(root, root + 1) if name in _FROM_THE_ROOT else everyone
    receivers = range(root, root + 1) if name in _TO_THE_ROOT else everyone
    if name == "barrier":
        return Exchange(name, senders, receivers, 0)

    sizes: list[int] = []
    given = set(parameters(name).names)
    if given & {"count", "counts"}:
        for call in {calls[actions[rank]] for rank in senders}:
            sizes += call.sent_by_rank or [call.sent]
    if given & {"recv_count", "recv_counts"}:
        for call in {calls[actions[rank]] for rank in receivers}:
            sizes += call.accepted_by_rank or [call.accepted]
    return Exchange(name, senders, receivers, min(sizes)) if min(sizes) > 0 else None
