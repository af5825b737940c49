"""Traced usage stays between zero and capacity."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from smpi_repro.evidence.capacity import (
    HOST,
    KINDS,
    LINK,
    Capacities,
    Capacity,
    Inapplicable,
    ResourceKind,
    Unknown,
    having,
)
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.active_ranks import with_ranks
from smpi_repro.invariants.coarseness import Blur, blurs_of
from smpi_repro.invariants.finding import Finding, Tally
from smpi_repro.invariants.registry import Need, of_a_trace
from smpi_repro.invariants.stretches import Wording, worst_of
from smpi_repro.invariants.untraced import no_usage, tally_untraced, usage_left_out
from smpi_repro.paje.reader import Batch
from smpi_repro.paje.steps import StepsOfEach, Stretches, above, below, rounding_slack, stretches
from smpi_repro.paje.timelines import levels
from smpi_repro.paje.tokens import Floats, Mask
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
        for batch in evidence.paje.batches("variables", kind.usage):
            floor = StepsOfEach.constant(np.zeros(len(batch.places)))
            slack = rounding_slack(batch, evidence.tick)
            negative = stretches(levels(batch), floor, below, slack, evidence.tick)
            wordings = [_negative(kind.noun, kind.unit, type_.name) for _, type_ in batch.places]
            for worst, count in worst_of(negative, batch.names, wordings):
                tally.checked(worst, count)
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
    capacities = Capacities.in_(evidence, kind)
    for batch in evidence.paje.batches("variables", kind.usage):
        is_checked = np.ones(len(batch.places), bool)
        if evidence.writer.lists_idle_resources:
            is_checked = batch.segments.any(batch.value != 0)  # or it shows nothing
        known, names, ends = [], batch.names, batch.ends.tolist()
        for series in np.flatnonzero(is_checked).tolist():
            match capacities.of(names[series], ends[series]):
                case Capacity() as capacity:
                    known.append(capacity)
                    continue
                case Inapplicable(reason):
                    tally.does_not_apply(names[series], reason)
                case Unknown(reason):
                    tally.lacks_evidence(names[series], reason)
            is_checked[series] = False
        if known:
            _check(evidence, kind, batch.only(is_checked), known, tally)
    return having(evidence.paje, kind.usage)


def _check(
    evidence: Evidence, kind: ResourceKind, batch: Batch, capacities: list[Capacity], tally: Tally
) -> None:
    limits = StepsOfEach.of([capacity.steps for capacity in capacities])
    slack = rounding_slack(batch, evidence.tick)
    excess = stretches(levels(batch), limits, above, slack, evidence.tick)
    blurs = blurs_of(batch, limits, slack, excess.segments.sizes == 0, evidence).tolist()
    names = batch.names
    found = worst_of(excess, names, _wordings(evidence, kind, batch, limits, slack))
    may_be_scaled = _a_factor_could_explain(evidence, kind, excess).tolist()
    for series, (worst, count) in enumerate(found):
        if blurs[series] == Blur.NONE:
            if_scaled = (_NO_FACTOR,) if may_be_scaled[series] else ()
            tally.checked(worst, count, capacities[series].assumptions or if_scaled)
        elif blurs[series] == Blur.THROUGHOUT:
            tally.is_blind_to(names[series], _TOO_COARSE)
        else:
            tally.lacks_evidence(names[series], _TOO_COARSE)


def _wordings(
    evidence: Evidence, kind: ResourceKind, batch: Batch, limits: StepsOfEach, slack: Floats
) -> list[Wording]:
    if not evidence.writer.is_foreign:
        one_flow = _excess(FATPIPE, kind.unit, "the solver lets one flow run at")
        load = _excess(kind.noun, kind.unit, "the solver loads it with")
        capacities = Capacities.in_(evidence, kind)
        return [one_flow if capacities.is_fatpipe(name) else load for name in batch.names]
    one_overshoots = above(batch.segments.max(batch.value), limits.highest, slack).tolist()
    return [
        _excess(TOO_FAST if alone else OVERLAP, kind.unit, f"{type_.name} is")
        for alone, (_, type_) in zip(one_overshoots, batch.places, strict=True)
    ]


@cache
def _excess(sort: str, unit: str, subject: str) -> Wording:
    return Wording(sort, unit, f"{subject} {{value}}, {{ratio}} its capacity of {{limit}}")


@cache
def _negative(noun: str, unit: str, variable: str) -> Wording:
    return Wording(noun, unit, f"{variable} is {{value}}")


def _a_factor_could_explain(evidence: Evidence, kind: ResourceKind, excess: Stretches) -> Mask:
    """For each series."""
    segments = excess.segments
    if kind is not LINK or evidence.options.highest_bandwidth_factor is not None:
        return np.zeros(len(segments), bool)
    is_beyond_it = above(excess.value, excess.limit * SMPI_BANDWIDTH_FACTOR, 0)
    return (segments.sizes > 0) & ~segments.any(is_beyond_it)
