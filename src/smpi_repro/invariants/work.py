"""A host's traced usage adds up to the work that its ranks were given."""

from __future__ import annotations

from collections import defaultdict

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.evidence.capacity import HOST
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_replay
from smpi_repro.invariants.totals import nothing_traced, require_usage, traced_totals
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.mpi.demand import RankDemand
from smpi_repro.paje.steps import RELATIVE_SLACK
from smpi_repro.simgrid.inventory import Resource
from smpi_repro.simgrid.replayer import NO_HOST_LOAD

# The kinds of violation.
UNTRACED, VARYING_RATE, STEADY_RATE = "untraced", "varying-rate", "steady-rate"


@of_a_replay(
    "work-conserved",
    "a host's traced usage adds up to its ranks' flops",
    Need.VARIABLES,
    limit_name="asked",
)
def work_conserved(replay: Replay) -> Finding:
    trace, tally = replay.paje, Tally()
    _require_work_in_the_trace(replay)
    residents: dict[str, list[RankDemand]] = defaultdict(list)
    for rank in replay.demand.ranks:
        residents[rank.host].append(rank)
    # Collectives call each other, also among the ranks of one host, so any of these may poll.
    calls_a_collective = bool(replay.demand.actions & COLLECTIVES)
    collectives_poll = calls_a_collective and bool(replay.options.collectives_that_poll)
    traced, nothing = traced_totals(replay, HOST), nothing_traced(replay)
    for host in sorted(residents.keys() | traced.keys()):
        asked = sum(rank.flops for rank in residents[host])
        resource = _resource(replay, host)
        total = traced.get(host, nothing).blurred_by(resource.peak if resource else 0)
        done, uncertainty = total.amount, total.uncertainty
        if any(rank.polls for rank in residents[host]):
            tally.does_not_apply(host, "a receive of unknown size spends flops on polling")
        elif collectives_poll and done > asked + uncertainty:
            tally.does_not_apply(host, "the algorithm of a collective spends flops on polling")
        elif abs(done - asked) > uncertainty + RELATIVE_SLACK * asked:
            kind = _kind(done, resource, len(residents[host]))
            tally.checked([_violation(kind, host, done, asked, trace.end)])
        elif total.is_too_coarse_for(asked):
            tally.lacks_evidence(host, total.why_too_coarse)
        elif asked:
            tally.checked()
    return tally.finding("no rank computes")


def _require_work_in_the_trace(replay: Replay) -> None:
    if not replay.options.simulates_computation:
        raise Unchecked("smpi/simulate-computation is off")
    require_usage(replay)
    if not replay.writer.has_host_load:
        raise Unchecked(NO_HOST_LOAD)


def _resource(replay: Replay, host: str) -> Resource | None:
    inventory = replay.known_inventory
    return inventory.hosts.get(host) if inventory else None


def _kind(done: float, resource: Resource | None, ranks: int) -> str:
    if not done:
        return UNTRACED
    speed_varies = resource is not None and bool(resource.profile or resource.unknowable)
    return VARYING_RATE if ranks > 1 or speed_varies else STEADY_RATE


def _violation(kind: str, host: str, done: float, asked: float, end: float) -> Violation:
    ratio = done / asked if asked else None
    message = (
        f"{host}: speed_used adds up to {quantity(done, 'flop')}, "
        f"and its ranks ask for {quantity(asked, 'flop')}"
    )
    if ratio:
        message += f" (ratio {ratio_text(ratio)})"
    return Violation(kind, message, host, 0.0, end, done, asked, ratio, "flop")
