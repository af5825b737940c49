"""Traced usage stays between zero and capacity."""

from __future__ import annotations

from collections.abc import Iterator, Set

from smpi_repro.case.options import is_on
from smpi_repro.evidence.evidence import Evidence, Missing, need
from smpi_repro.invariants.finding import Finding, Tally
from smpi_repro.invariants.resources import (
    HOST,
    KINDS,
    LINK,
    Capacities,
    Capacity,
    Inapplicable,
    ResourceKind,
)
from smpi_repro.invariants.steps import (
    RELATIVE_SLACK,
    Steps,
    above,
    below,
    rounding_slack,
    stretches,
)
from smpi_repro.paje.reader import Series
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.dialect import SMPI_BANDWIDTH_FACTOR
from smpi_repro.simgrid.model import bandwidth_factor


def host_capacity(evidence: Evidence) -> Finding:
    return _within_capacity(evidence, HOST)


def link_capacity(evidence: Evidence) -> Finding:
    return _within_capacity(evidence, LINK)


def _within_capacity(evidence: Evidence, kind: ResourceKind) -> Finding:
    capacities, tally, traced = Capacities(evidence, kind), Tally(), set()
    for series in need(evidence.trace).series("variables", kind.usage):
        name = series.container.name
        traced.add(name)
        match capacities.of(name, series.end):
            case Inapplicable(reason):
                tally.does_not_apply(name, reason)
            case Missing(reason):
                tally.lacks_evidence(name, reason)
            case Capacity() as capacity:
                _check_one(evidence, kind, series, capacity, tally)
    for name, reason in _untraced(evidence, kind, traced):
        tally.lacks_evidence(name, reason)
    return tally.finding(_no_usage(evidence, kind.noun))


def _no_usage(evidence: Evidence, noun: str) -> str:
    traced = is_on(evidence.options.get("tracing/uncategorized", "no"))
    return f"the trace shows no {noun} in use" + (
        "" if traced else "; trace with --cfg=tracing/uncategorized:yes"
    )


def _check_one(
    evidence: Evidence, kind: ResourceKind, series: Series, capacity: Capacity, tally: Tally
) -> None:
    slack = rounding_slack(series, evidence.tick)
    excess = stretches(levels(series), capacity.steps, above(slack), evidence.tick)
    assumptions = capacity.assumptions
    model_unknown = kind is LINK and bandwidth_factor(evidence.options) is None and not assumptions
    if (
        model_unknown
        and len(excess)
        and not above(slack)(excess.value, excess.limit * SMPI_BANDWIDTH_FACTOR).any()
    ):
        assumptions = (
            "the model does not scale bandwidth up, as SMPI's default one does; say which with --cfg",
        )
    # Activities that each fit, and overshoot together, are the mark of the tracer's known fault.
    each_fits = series.value.max() <= capacity.steps.value.max() * (1 + RELATIVE_SLACK) + slack
    phrase = f"{series.type.name} is {{value}}, {{ratio}} its capacity of {{limit}}"
    violations = excess.worst(
        series.container.name, "overlap" if each_fits else "too-fast", kind.unit, phrase
    )
    tally.checked(violations, len(excess), assumptions)


def _untraced(
    evidence: Evidence, kind: ResourceKind, traced: Set[str]
) -> Iterator[tuple[str, str]]:
    """Resources that were used, or may have been, and whose usage the trace does not give."""
    demand, inventory = evidence.demand, evidence.inventory
    if kind is HOST and not isinstance(demand, Missing):
        for host in dict.fromkeys(
            rank.host for rank in demand.ranks if rank.flops and rank.host not in traced
        ):
            yield host, "its ranks compute, and the trace has no speed_used for it"
    if kind is HOST or isinstance(inventory, Missing):
        return
    used: set[str] = set()
    maybe_used = set(inventory.links)
    if not isinstance(demand, Missing):
        used = {link for pair in demand.loaded for link in inventory.routes.get(pair) or ()}
        maybe_used = {link for links in inventory.routes.values() for link in links or ()}
    containers = {container.name for container in need(evidence.trace).hierarchy.containers}
    for name in sorted((used | (maybe_used - containers)) - traced):
        if name in inventory.links and not inventory.links[name].fatpipe:
            yield (
                name,
                f"messages {'' if name in used else 'may '}cross it, and the trace has no usage for it",
            )


def non_negative(evidence: Evidence) -> Finding:
    tally = Tally(badness=lambda violation: -(violation.value or 0))
    for kind in KINDS:
        for series in need(evidence.trace).series("variables", kind.usage):
            slack = rounding_slack(series, evidence.tick)
            negative = stretches(levels(series), Steps.constant(0), below(slack), evidence.tick)
            phrase = f"{series.type.name} is {{value}}"
            tally.checked(
                negative.worst(series.container.name, kind.noun, kind.unit, phrase), len(negative)
            )
    return tally.finding(_no_usage(evidence, "host or link"))
