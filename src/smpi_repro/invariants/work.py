"""A host's traced usage adds up to the work that its ranks were given."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.case.options import is_on
from smpi_repro.evidence.capacity import HOST
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing, Unchecked, need
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, built_in
from smpi_repro.invariants.untraced import usage_is_traced
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.mpi.demand import RankDemand
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Series
from smpi_repro.paje.steps import RELATIVE_SLACK
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.inventory import Resource
from smpi_repro.simgrid.model import collectives_that_poll, timing_precision
from smpi_repro.simgrid.replayer import NO_HOST_LOAD, hosts_have_a_load

# The kinds of violation.
UNTRACED, VARYING_RATE, STEADY_RATE = "untraced", "varying-rate", "steady-rate"

_MOST_UNCERTAINTY = 0.1  # of the work; with more, a match proves nothing


class _Integral(NamedTuple):
    flops: float
    uncertainty: float


@built_in("work-conserved", Need.REPLAY | Need.VARIABLES, limit_name="asked")
def work_conserved(evidence: Evidence) -> Finding:
    trace, tally = need(evidence.paje), Tally()
    _require_work_in_the_trace(evidence)
    residents: dict[str, list[RankDemand]] = defaultdict(list)
    for rank in need(evidence.demand).ranks:
        residents[rank.host].append(rank)
    # Collectives call each other, also among the ranks of one host, so any of these may poll.
    calls_a_collective = bool(need(evidence.demand).actions & COLLECTIVES)
    collectives_poll = calls_a_collective and bool(collectives_that_poll(evidence.options))
    # Each end of an activity can be off by the trace's last digit, by a double's, and by the
    # solver's own precision.
    blur = evidence.tick + 2 * math.ulp(trace.end) + 2 * timing_precision(evidence.options)
    traced = {
        series.container.name: _integral(series, blur, evidence.tick)
        for series in trace.series("variables", HOST.usage)
    }
    for host in sorted(residents.keys() | traced.keys()):
        asked = sum(rank.flops for rank in residents[host])
        done, uncertainty = traced.get(host, _Integral(0, 0))
        resource = _resource(evidence, host)
        if resource:
            uncertainty += resource.peak * blur  # an activity too brief to show at all
        if any(rank.polls for rank in residents[host]):
            tally.does_not_apply(host, "a receive of unknown size spends flops on polling")
        elif collectives_poll and done > asked + uncertainty:
            tally.does_not_apply(host, "the algorithm of a collective spends flops on polling")
        elif abs(done - asked) > uncertainty + RELATIVE_SLACK * asked:
            kind = _kind(done, resource, len(residents[host]))
            tally.checked([_violation(kind, host, done, asked, trace.end)])
        elif asked and uncertainty > _MOST_UNCERTAINTY * asked:
            clock = "the clock's precision" if evidence.is_from_solver else "this tracing/precision"
            tally.lacks_evidence(host, f"its activities are too short for {clock}")
        elif asked:
            tally.checked()
    return tally.finding("no rank computes")


def _require_work_in_the_trace(evidence: Evidence) -> None:
    if not is_on(evidence.options.get("smpi/simulate-computation", "yes")):
        raise Unchecked("smpi/simulate-computation is off")
    if not usage_is_traced(evidence):
        raise Unchecked("tracing/uncategorized is off, so the trace has no usage")
    if evidence.is_from_solver and not hosts_have_a_load(evidence.options):
        raise Unchecked(NO_HOST_LOAD)


def _integral(series: Series, blur: float, tick: float) -> _Integral:
    usage = levels(series)
    flops = float((usage.value * (usage.end - usage.start)).sum())
    rates = series.value[series.op != Op.SUB]
    from_times = float(rates.sum()) * blur
    from_values = len(rates) * tick * series.end
    return _Integral(flops, from_times + from_values)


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
