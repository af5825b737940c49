"""Traced usage stays between zero and capacity."""

from __future__ import annotations

from dataclasses import replace

from smpi_repro.evidence.capacity import (
    HOST,
    KINDS,
    LINK,
    Capacities,
    Capacity,
    Inapplicable,
    ResourceKind,
    Unknown,
)
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.active_ranks import with_ranks
from smpi_repro.invariants.coarseness import Blur, blur_of
from smpi_repro.invariants.finding import Finding, Tally
from smpi_repro.invariants.registry import Need, of_a_trace
from smpi_repro.invariants.stretches import worst_of
from smpi_repro.invariants.untraced import no_usage, tally_untraced, usage_left_out
from smpi_repro.paje.reader import Series
from smpi_repro.paje.steps import Steps, Stretches, above, below, rounding_slack, stretches
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.options import SMPI_BANDWIDTH_FACTOR

# The kinds of violation. In the solver's own load, the kind is FATPIPE, "host" or "link".
OVERLAP = "overlap"  # activities that each fit overshoot together
TOO_FAST = "too-fast"  # one activity overshoots alone
FATPIPE = "fatpipe"

_NO_FACTOR = (
    "the model does not scale bandwidth up, as SMPI's default one does; say which with --cfg"
)
_TOO_COARSE = "the trace has too few digits to show an overshoot; set tracing/precision to 12"


@of_a_trace("host-capacity", "no host is traced above its speed", Need.VARIABLES)
def host_capacity(evidence: Evidence) -> Finding:
    return _within_capacity(evidence, HOST)


@of_a_trace("link-capacity", "no link is traced above its bandwidth", Need.VARIABLES)
def link_capacity(evidence: Evidence) -> Finding:
    return _within_capacity(evidence, LINK)


@of_a_trace("non-negative", "no usage is below zero", Need.VARIABLES, limit_name="floor")
def non_negative(evidence: Evidence) -> Finding:
    tally = Tally(badness=lambda violation: -(violation.value or 0))
    for kind in KINDS:
        for series in evidence.paje.series("variables", kind.usage):
            slack = rounding_slack(series, evidence.tick)
            negative = stretches(levels(series), Steps.constant(0), below(slack), evidence.tick)
            phrase = f"{series.type.name} is {{value}}"
            name = series.container.name
            worst = worst_of(negative, name, kind=kind.noun, unit=kind.unit, phrase=phrase)
            tally.checked(worst, len(negative))
    return tally.finding(no_usage(evidence, "host or link"))


def _within_capacity(evidence: Evidence, kind: ResourceKind) -> Finding:
    tally = Tally()
    traced = tally_excess(evidence, kind, tally)
    tally_untraced(evidence, kind, traced, tally)
    finding = tally.finding(no_usage(evidence, kind.noun))
    if finding.status == "unchecked" and kind in usage_left_out(evidence):
        finding = replace(finding, is_blind=True)
    return with_ranks(finding, evidence)


def tally_excess(evidence: Evidence, kind: ResourceKind, tally: Tally) -> set[str]:
    """Hold each usage in the trace against its capacity. Returns the resources that have one."""
    capacities = Capacities(evidence, kind)
    traced = set()
    for series in evidence.paje.series("variables", kind.usage):
        name = series.container.name
        traced.add(name)
        if evidence.writer.lists_idle_resources and not series.value.any():
            continue  # it shows nothing
        match capacities.of(name, series.end):
            case Inapplicable(reason):
                tally.does_not_apply(name, reason)
            case Unknown(reason):
                tally.lacks_evidence(name, reason)
            case Capacity() as capacity:
                _check_one(evidence, kind, series, capacity, capacities.is_fatpipe(name), tally)
    return traced


def _check_one(
    evidence: Evidence,
    kind: ResourceKind,
    series: Series,
    capacity: Capacity,
    is_fatpipe: bool,
    tally: Tally,
) -> None:
    exceeds = above(rounding_slack(series, evidence.tick))
    excess = stretches(levels(series), capacity.steps, exceeds, evidence.tick)
    blur = Blur.NONE if len(excess) else blur_of(series, capacity.steps, evidence)
    if blur is not Blur.NONE:
        note_gap = tally.is_blind_to if blur is Blur.THROUGHOUT else tally.lacks_evidence
        note_gap(series.container.name, _TOO_COARSE)
        return
    if evidence.writer.is_foreign:
        one_overshoots = exceeds(series.value, capacity.steps.value.max(keepdims=True)).any()
        sort, subject = TOO_FAST if one_overshoots else OVERLAP, f"{series.type.name} is"
    elif is_fatpipe:
        sort, subject = FATPIPE, "the solver lets one flow run at"
    else:
        sort, subject = kind.noun, "the solver loads it with"
    phrase = f"{subject} {{value}}, {{ratio}} its capacity of {{limit}}"
    worst = worst_of(excess, series.container.name, kind=sort, unit=kind.unit, phrase=phrase)

    assumptions = capacity.assumptions
    if kind is LINK and not assumptions and _a_factor_could_explain(evidence, excess):
        assumptions = (_NO_FACTOR,)
    tally.checked(worst, len(excess), assumptions)


def _a_factor_could_explain(evidence: Evidence, excess: Stretches) -> bool:
    if evidence.options.highest_bandwidth_factor is not None or not len(excess):
        return False
    return not above(0)(excess.value, excess.limit * SMPI_BANDWIDTH_FACTOR).any()
