"""When each rank and each of its actions ends."""

from __future__ import annotations

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Unchecked, need
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Series
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.model import rank_number


def rank_ends(evidence: Evidence) -> list[float]:
    """By either tracer. A rank that the trace does not show is given the end of the run."""
    states = states_by_rank(evidence)
    ranks = range(need(evidence.case).ranks)
    return [states[rank].end if rank in states else evidence.simulated_time for rank in ranks]


def action_ends(solver: Evidence) -> list[Floats]:
    """Rank by rank. Only our own trace has a state for each action."""
    states, ends = states_by_rank(solver), []
    for rank, trace in enumerate(need(solver.case).traces):
        series = states.get(rank)
        if series is None or (series.op == Op.POP).sum() != len(trace.actions):
            raise Unchecked(f"rank {rank} did not perform all its actions")
        ends.append(series.time[series.op == Op.POP])
    return ends


def states_by_rank(evidence: Evidence) -> dict[int, Series]:
    return {
        rank: series
        for series in need(evidence.paje).series("states")
        if (rank := rank_number(series.container.name)) is not None
    }
