"""Whether each collective brings each rank the data that it is owed, whatever its algorithm."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.model.collectives import Exchange, exchanges
from smpi_repro.simgrid.activity import NONE


class Shortfall(NamedTuple):
    rank: int
    action: int  # its index
    received: int  # bytes
    owed: int


def first_shortfall(replay: SolverReplay) -> Shortfall | None:
    log, graph = replay.activity, replay.graph
    ranks = np.arange(len(graph.programs))

    @cache
    def owed_by_rank(exchange: Exchange) -> list[int]:
        return [exchange.bytes_into([program.rank]) for program in graph.programs]

    replay.require_the_traces_actions()
    own = log.transfers[log.transfers["is_collective"] & log.have_arrived]
    # Not by where a receive is posted: in a one-sided transfer, the sender does that.
    own = own[own["receive_completed"]["action"] != NONE]
    slots = log.slots_of(own["destination"], own["receive_completed"]["action"])
    received = np.bincount(slots, own["bytes"], log.slot_count)
    for exchange, indices in exchanges(graph):
        got = received[log.slots_of(ranks, np.array(list(indices.values())))]
        for rank, owed in enumerate(owed_by_rank(exchange)):
            if got[rank] < owed:
                return Shortfall(rank, indices[rank], int(got[rank]), owed)
    return None
