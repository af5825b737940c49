"""Whether each collective brings each rank the data that it is owed, whatever its algorithm."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from smpi_repro.evidence.replay import SolverReplay
from smpi_repro.model.collectives import exchange_of
from smpi_repro.mpi.actions import Action
from smpi_repro.mpi.calls import read_calls
from smpi_repro.mpi.matching import collective_indices
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.activity import NONE


class Shortfall(NamedTuple):
    rank: int
    action: int  # its index
    received: int  # bytes
    owed: int


def first_shortfall(replay: SolverReplay) -> Shortfall | None:
    log, traces = replay.activity, replay.case.traces
    _ = replay.demand
    calls = read_calls(traces, dialect.datatype_sizes(replay.build))

    @cache
    def owed_by_rank(actions: tuple[Action, ...]) -> list[int]:
        exchange = exchange_of(actions, calls)
        return [exchange.bytes_into([rank]) for rank in range(len(actions))] if exchange else []

    _ = replay.action_ends  # the log's actions must be the traces'
    own = log.transfers[log.transfers["is_collective"] & log.have_arrived]
    # Not by where a receive is posted: in a one-sided transfer, the sender does that.
    own = own[own["receive_completed"]["action"] != NONE]
    slots = log.slots_of(own["destination"], own["receive_completed"]["action"])
    received, ranks = np.bincount(slots, own["bytes"], log.slot_count), np.arange(len(traces))
    for indices in zip(*(collective_indices(trace.actions) for trace in traces), strict=False):
        actions = tuple(trace.actions[index] for trace, index in zip(traces, indices, strict=True))
        got = received[log.slots_of(ranks, np.array(indices))]
        for rank, owed in enumerate(owed_by_rank(actions)):
            if got[rank] < owed:
                return Shortfall(rank, indices[rank], int(got[rank]), owed)
    return None
