"""A host's traced usage adds up to the work that its ranks were given."""

from __future__ import annotations

from collections import defaultdict

from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.evidence.capacity import HOST
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing, Unchecked, need
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, built_in
from smpi_repro.invariants.totals import nothing_traced, require_usage, traced_totals
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.mpi.demand import RankDemand
from smpi_repro.paje.steps import RELATIVE_SLACK
from smpi_repro.simgrid.inventory import Resource
from smpi_repro.simgrid.replayer import NO_HOST_LOAD

# The kinds of violation.
UNTRACED, VARYING_RATE, STEADY_RATE = "untraced", "varying-rate", "steady-rate"


@built_in("work-conserved", Need.REPLAY | Need.VARIABLES, limit_name="asked")
def work_conserved(evidence: Evidence) -> Finding:
    trace, tally = need(evidence.paje), Tally()
    _require_work_in_the_trace(evidence)
    residents: dict[str, list[RankDemand]] = defaultdict(list)
    for rank in need(evidence.demand).ranks:
        residents[rank.host].append(rank)
    # Collectives call each other, also among the ranks of one host, so any of these may poll.
    calls_a_collective = bool(need(evidence.demand).actions & COLLECTIVES)
    collectives_poll = calls_a_collective and bool(evidence.options.collectives_that_poll)
    traced, nothing = traced_totals(evidence, HOST), nothing_traced(evidence)
    for host in sorted(residents.keys() | traced.keys()):
        asked = sum(rank.flops for rank in residents[host])
        resource = _resource(evidence, host)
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


def _require_work_in_the_trace(evidence: Evidence) -> None:
    if not evidence.options.simulates_computation:
        raise Unchecked("smpi/simulate-computation is off")
    require_usage(evidence)
    if evidence.is_from_solver and not evidence.options.hosts_have_a_load:
        raise Unchecked(NO_HOST_LOAD)


def _resource(evidence: Evidence, host: str) -> Resource | None:
    inventory = evidence.inventory
    return None if isinstance(inventory, Missing) else inventory.hosts.get(host)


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
