"""An action's work and sizes, as numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from smpi_repro.base.numbers import number
from smpi_repro.mpi.actions import Action, RankTrace, integer, parameters
from smpi_repro.mpi.datatypes import BYTE, DefaultDatatypes


class Call(NamedTuple):
    """An action whose arguments are sound. Sizes are in bytes, and 0 where it gives none."""

    flops: float = 0.0
    root: int = 0
    sent: int = 0
    accepted: int = 0  # negative for a receive that probes for the size
    # In place of the two above, for the collectives that give a count for each rank.
    sent_by_rank: tuple[int, ...] = ()
    accepted_by_rank: tuple[int, ...] = ()
    datatype: int = BYTE
    recv_datatype: int = BYTE

    def sent_to(self, rank: int) -> int:
        return self.sent_by_rank[rank] if self.sent_by_rank else self.sent

    def accepted_from(self, rank: int) -> int:
        return self.accepted_by_rank[rank] if self.accepted_by_rank else self.accepted


Calls = Mapping[Action, Call]


def probes(action: Action, call: Call, *, empty_receive_polls: bool) -> bool:
    """Whether it is a receive that polls until its message is there, to learn the size."""
    if action.name not in ("recv", "irecv"):
        return False
    return call.accepted < 0 or (call.accepted == 0 and empty_receive_polls)


def read_calls(traces: Sequence[RankTrace], datatype_sizes: Sequence[int]) -> Calls:
    """The call of every distinct action, in traces whose arguments lint has accepted."""
    calls = {}
    defaults = DefaultDatatypes(traces)
    for rank, trace in enumerate(traces):
        for action, index in trace.first_indices().items():
            if action.name == "compute":  # nearly all the distinct lines of a long trace
                calls[action] = Call(number(action.args[0]))
            else:
                calls[action] = _call(action, len(traces), defaults.at(rank, index), datatype_sizes)
    return calls


def _call(action: Action, ranks: int, default: int, datatype_sizes: Sequence[int]) -> Call:
    fields = action.fields(ranks)
    datatype = integer(fields, "type", default)
    # Most collectives that reduce or broadcast have one datatype for both directions.
    has_two = "recv_type" in parameters(action.name).names
    recv_datatype = integer(fields, "recv_type", default) if has_two else datatype
    unit, recv_unit = datatype_sizes[datatype], datatype_sizes[recv_datatype]
    return Call(
        flops=number(fields["flops"][0]) if "flops" in fields else 0.0,
        root=integer(fields, "root"),
        sent=integer(fields, "count") * unit,
        accepted=integer(fields, "recv_count") * recv_unit,
        sent_by_rank=_sizes(fields.get("counts", ()), unit),
        accepted_by_rank=_sizes(fields.get("recv_counts", ()), recv_unit),
        datatype=datatype,
        recv_datatype=recv_datatype,
    )


def _sizes(counts: Sequence[str], unit: int) -> tuple[int, ...]:
    size_of = {count: int(number(count)) * unit for count in set(counts)}
    return tuple(size_of[count] for count in counts)
