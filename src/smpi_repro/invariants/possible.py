"""A replay takes no less time than its work, its bytes and its dependencies need."""

from __future__ import annotations

from smpi_repro.base.units import quantity, told_apart
from smpi_repro.evidence.best_case import best_case
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_replay
from smpi_repro.model.bounds import Bound, lower_bounds

_ROUNDING = 1e-9  # relative, of a long sum


@of_a_replay("time-possible", "no rank ends sooner than its work and messages allow", Need.BOUNDS)
def time_possible(replay: Replay) -> Finding:
    """A violation's kind is that of the bound: "work", "bytes" or "chain"."""
    scenario = best_case(replay)
    # Where SimGrid's tracer fails, ours still tells when each rank ends.
    traced = replay.solver if not replay.has_trace else replay
    ends = traced.rank_ends
    end_of_run = max(ends)
    precision = replay.options.timing_precision
    tolerance = max(replay.case.manifest.tolerance, _ROUNDING)
    tally = Tally()
    for bound in lower_bounds(scenario, precision):
        earliest = bound.time * (1 - tolerance) - precision - traced.tick
        if earliest <= 0:
            continue  # no end could be too early
        is_everyone = len(bound.ranks) == len(ends)
        end = end_of_run if is_everyone else max(ends[rank] for rank in bound.ranks)
        tally.checked([_violation(bound, end)] if end < earliest else [])
    return tally.finding("nothing in this case has to take a time that the trace can show")


def _violation(bound: Bound, end: float) -> Violation:
    at, least = told_apart([end, bound.time], "s")
    ranks = None if bound.kind == "bytes" else tuple(bound.ranks)
    if bound.kind == "work":
        work = quantity(bound.amount, "flop")
        message = f"{bound.resource}: its ranks end at {at}, and their {work} take {least}"
    elif bound.kind == "bytes":
        size = quantity(bound.amount, "B")
        message = f"{bound.resource}: the run ends at {at}, and {size} take {least} on this link"
    else:
        message = (
            f"rank {bound.ranks[0]} ends at {at}, and its actions take {least} "
            "even with every host and link to themselves"
        )
    return Violation(
        bound.kind,
        message,
        bound.resource,
        value=end,
        limit=bound.time,
        ratio=end / bound.time,
        unit="s",
        ranks=ranks,
    )
