"""When each rank and each of its actions ends."""

from __future__ import annotations

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Unchecked, need
from smpi_repro.paje.reader import Series
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.traces import rank_number


def rank_ends(evidence: Evidence) -> list[float]:
    """By either tracer. A rank that SimGrid's trace does not show is given the end of the run."""
    if evidence.is_from_solver:
        return [float(end) for end in need(evidence.activity).rank_ends]
    states = states_by_rank(evidence)
    ranks = range(need(evidence.case).ranks)
    return [states[rank].end if rank in states else evidence.simulated_time for rank in ranks]


def action_ends(evidence: Evidence) -> list[Floats]:
    """Rank by rank, with one for each action of its trace that the replay reached."""
    log, traces = need(evidence.activity), need(evidence.case).traces
    ends = log.action_ends
    for rank, trace in enumerate(traces):
        missing = len(trace.actions) - (len(ends[rank]) if rank < len(ends) else 0)
        if missing < 0 or (missing and not log.is_cut_short):
            raise Unchecked(f"rank {rank} did not perform all its actions")
    return ends


def states_by_rank(evidence: Evidence) -> dict[int, Series]:
    """In the trace that is judged."""
    return {
        rank: series
        for series in need(evidence.paje).series("states")
        if (rank := rank_number(series.container.name)) is not None
    }
