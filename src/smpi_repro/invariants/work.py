"""A host's traced usage adds up to the work that its ranks were given."""

from __future__ import annotations

import math
from collections import defaultdict

from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.case.options import is_on
from smpi_repro.evidence.evidence import Evidence, Missing, Unchecked, need
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.resources import HOST
from smpi_repro.invariants.steps import RELATIVE_SLACK
from smpi_repro.mpi.demand import RankDemand
from smpi_repro.paje.header import Op
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.model import timing_precision


def work_conserved(evidence: Evidence) -> Finding:
    trace, tally = need(evidence.trace), Tally()
    if not is_on(evidence.options.get("smpi/simulate-computation", "yes")):
        raise Unchecked("smpi/simulate-computation is off")
    if not is_on(evidence.options.get("tracing/uncategorized", "no")):
        raise Unchecked("tracing/uncategorized is off, so the trace has no usage")
    residents: dict[str, list[RankDemand]] = defaultdict(list)
    for rank in need(evidence.demand).ranks:
        residents[rank.host].append(rank)
    # Each end of an activity can be off by the trace's last digit, a double's, and the solver's own precision.
    blur = evidence.tick + 2 * math.ulp(trace.end) + 2 * timing_precision(evidence.options)
    traced = {}
    for series in trace.series("variables", HOST.usage):
        usage, rates = levels(series), series.value[series.op != Op.SUB]
        total = float((usage.value * (usage.end - usage.start)).sum())
        traced[series.container.name] = (
            total,
            float(rates.sum()) * blur + len(rates) * evidence.tick * series.end,
        )
    for host in sorted(residents.keys() | traced.keys()):
        asked, (done, slack) = (
            sum(rank.flops for rank in residents[host]),
            traced.get(host, (0.0, 0.0)),
        )
        if any(rank.polls for rank in residents[host]):
            tally.does_not_apply(host, "a receive of unknown size spends flops on polling")
        elif abs(done - asked) > slack + RELATIVE_SLACK * asked + _too_small_to_see(
            evidence, host, blur
        ):
            tally.checked(
                [_violation(evidence, host, done, asked, shared=len(residents[host]) > 1)]
            )
        elif slack > asked / 10 > 0:
            tally.lacks_evidence(host, "its activities are too short for this tracing/precision")
        elif asked:
            tally.checked()
    return tally.finding("no rank computes")


def _too_small_to_see(evidence: Evidence, host: str, blur: float) -> float:
    resource = (
        None if isinstance(evidence.inventory, Missing) else evidence.inventory.hosts.get(host)
    )
    return resource.peak * blur if resource else 0


def _violation(
    evidence: Evidence, host: str, done: float, asked: float, *, shared: bool
) -> Violation:
    resource = (
        None if isinstance(evidence.inventory, Missing) else evidence.inventory.hosts.get(host)
    )
    rate_varies = shared or bool(resource and (resource.profile or resource.unknowable))
    ratio = done / asked if asked else None
    message = (
        f"{host}: speed_used adds up to {quantity(done, 'flop')}, and its ranks ask for {quantity(asked, 'flop')}"
        + (f" (ratio {ratio_text(ratio)})" if ratio else "")
    )
    kind = "untraced" if not done else "varying-rate" if rate_varies else "steady-rate"
    return Violation(kind, message, host, 0.0, need(evidence.trace).end, done, asked, ratio, "flop")
