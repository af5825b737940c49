"""When the lines of a case's traces end, and the first of them that a variant ends differently."""

from __future__ import annotations

import numpy as np

from smpi_repro.base.records import record
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.relations.relation import DoesNotApply
from smpi_repro.paje.tokens import Floats, Ints

_JUMP = 100  # times the largest difference before it


@record
class Difference:
    rank: int
    index: int | None  # of its action in the original; None for the end of the rank itself
    due: float  # in the original
    actual: float  # in the variant, on the original's scale


def first_difference(
    original: SolverReplay, variant: Replay, speedup: float, tolerance: float, slack: float
) -> Difference | None:
    """One counts if it is over `tolerance` of the time so far, plus `slack` seconds."""
    if isinstance(variant, SolverReplay):
        by_rank, in_variant = _all_ends(original), _all_ends(variant)
    else:  # SimGrid's tracer does not time each action
        by_rank, in_variant = _own_ends(original), _own_ends(variant)
    due, actual = np.concatenate(by_rank), np.concatenate(in_variant) * speedup

    order = np.argsort(np.minimum(due, actual), kind="stable")
    gaps = np.abs(actual - due)[order]
    too_wide = np.flatnonzero(gaps > tolerance * due[order] + slack)
    if not len(too_wide):
        return None
    first = too_wide[0]
    # Ranks that compete can magnify a rounding error a little at each action. A bug is a jump.
    if gaps[first] < _JUMP * gaps[:first].max(initial=0):
        raise DoesNotApply("small differences grow from action to action, as rounding errors can")

    place = int(order[first])
    stops = np.cumsum([len(ends) for ends in by_rank])
    rank = int(np.searchsorted(stops, place, side="right"))
    index = None
    if place < stops[rank] - 1:
        row = place - (stops[rank] - len(by_rank[rank]))
        index = int(_last_of_each_line(original, rank)[row])
    return Difference(rank, index, float(due[place]), float(actual[place]))


def _own_ends(replay: Replay) -> list[Floats]:
    return [np.array([end]) for end in replay.rank_ends]


def _all_ends(replay: SolverReplay) -> list[Floats]:
    """For each rank: those of its lines, and then its own, which waits for pending requests."""
    own = replay.rank_ends
    return [
        np.append(ends[_last_of_each_line(replay, rank)], own[rank])
        for rank, ends in enumerate(replay.action_ends)
    ]


def _last_of_each_line(replay: Replay, rank: int) -> Ints:
    """The halves of a split action both keep its line."""
    lines = np.asarray(replay.case.traces[rank].lines)
    return np.flatnonzero(np.diff(lines, append=-1))
