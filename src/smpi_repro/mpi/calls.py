"""An action's work and sizes, as numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from smpi_repro.mpi.actions import Action, RankTrace, integer, number

# Datatypes, as a trace numbers them.
DOUBLE = 0
BYTE = 6


class Call(NamedTuple):
    """An action whose arguments are sound. Sizes are in bytes, and 0 where it gives none."""

    flops: float = 0.0
    root: int = 0
    sent: int = 0
    accepted: int = 0  # negative for a receive that probes for the size
    # In place of the two above, for the collectives that give a count for each rank.
    sent_by_rank: tuple[int, ...] = ()
    accepted_by_rank: tuple[int, ...] = ()

    def sent_to(self, rank: int) -> int:
        return self.sent_by_rank[rank] if self.sent_by_rank else self.sent

    def accepted_from(self, rank: int) -> int:
        return self.accepted_by_rank[rank] if self.accepted_by_rank else self.accepted


Calls = Mapping[Action, Call]


def default_datatype(trace: RankTrace) -> int:
    """That of the actions which give none: bytes, or doubles if `init` has any argument."""
    init = trace.init
    return DOUBLE if init and init.args else BYTE


def read_calls(traces: Sequence[RankTrace], datatype_sizes: Sequence[int]) -> Calls:
    """The call of every distinct action, in traces whose arguments lint has accepted."""
    calls = {}
    for trace in traces:
        datatype = default_datatype(trace)
        for action in trace.distinct:
            if action.name == "compute":  # nearly all the distinct lines of a long trace
                calls[action] = Call(number(action.args[0]))
            else:
                calls[action] = _call(action, len(traces), datatype, datatype_sizes)
    return calls


def _call(action: Action, ranks: int, datatype: int, datatype_sizes: Sequence[int]) -> Call:
    fields = action.fields(ranks)
    unit = datatype_sizes[integer(fields, "type", datatype)]
    recv_unit = datatype_sizes[integer(fields, "recv_type", datatype)]
    return Call(
        flops=number(fields["flops"][0]) if "flops" in fields else 0.0,
        root=integer(fields, "root"),
        sent=integer(fields, "count") * unit,
        accepted=integer(fields, "recv_count") * recv_unit,
        sent_by_rank=_sizes(fields.get("counts", ()), unit),
        accepted_by_rank=_sizes(fields.get("recv_counts", ()), recv_unit),
    )


def _sizes(counts: Sequence[str], unit: int) -> tuple[int, ...]:
    size_of = {count: int(number(count)) * unit for count in set(counts)}
    return tuple(size_of[count] for count in counts)
