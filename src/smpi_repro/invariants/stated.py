"""The capacities that a trace states, held against the platform's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

import numpy as np

from smpi_repro.evidence.capacity import (
    CORE_COUNT,
    HOST,
    KINDS,
    Inapplicable,
    ResourceKind,
    having,
    rate,
)
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_trace
from smpi_repro.invariants.stretches import Wording, worst_of
from smpi_repro.paje.reader import Batch, Place
from smpi_repro.paje.steps import Steps, StepsOfEach, apart, stretches
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.inventory import Resource
from smpi_repro.simgrid.library_server import LOOPBACK

_NEEDS = Need.VARIABLES | Need.FOREIGN_WRITER


@of_a_trace(
    "capacity-traced",
    "traced speeds and bandwidths are the platform's",
    _NEEDS | Need.PLATFORM,
    limit_name="platform",
)
def capacity_traced(evidence: Evidence) -> Finding:
    """A violation's kind is the name of the variable."""
    trace, inventory, tally = evidence.paje, evidence.inventory, Tally()
    for kind in KINDS:
        names = (*kind.capacity, CORE_COUNT) if kind is HOST else kind.capacity
        for batch in trace.batches("variables", names):
            reals = [
                _in_the_platform(kind, place, end, kind.of(inventory), tally)
                for place, end in zip(batch.places, batch.ends.tolist(), strict=True)
            ]
            if known := [real for real in reals if real]:
                is_known = np.array([real is not None for real in reals])
                _compare(batch.only(is_known), known, kind.unit, evidence.tick, tally)
    return tally.finding("the trace states no capacity")


def _in_the_platform(
    kind: ResourceKind, place: Place, end: float, resources: Mapping[str, Resource], tally: Tally
) -> Steps | None:
    """Where the platform does not tell, the tally gets the reason."""
    container, variable = place
    resource = resources.get(container.name)
    if container.name == LOOPBACK:
        return None
    if resource is None:
        tally.lacks_evidence(container.name, f"the platform has no such {kind.noun}")
        return None
    if variable.name == CORE_COUNT:
        return Steps.constant(resource.cores)
    if isinstance(real := rate(kind, resource, end), Inapplicable):
        tally.does_not_apply(container.name, real.reason)
        return None
    return real


def _compare(batch: Batch, reals: list[Steps], unit: str, tick: float, tally: Tally) -> None:
    stated = levels(batch)
    firsts, lasts = stated.segments.firsts, stated.segments.lasts
    # In a run that takes no time, a wrong figure would be too brief to count.
    stated.end[lasts[stated.end[lasts] == stated.start[firsts]]] += 2 * tick
    wrong = stretches(stated, StepsOfEach.of(reals), apart, np.full(len(reals), tick), tick)
    wordings = [_misstated(type_.name, unit) for _, type_ in batch.places]
    for worst, count in worst_of(wrong, batch.names, wordings):
        tally.checked(worst, count)


@cache
def _misstated(variable: str, unit: str) -> Wording:
    phrase = f"the trace gives its {variable} as {{value}}, and the platform as {{limit}}"
    return Wording(variable, "" if variable == CORE_COUNT else unit, phrase)


@of_a_trace("capacity-present", "each resource in use has a traced capacity", _NEEDS | Need.REQUEST)
def capacity_present(evidence: Evidence) -> Finding:
    """A violation's kind is "host" or "link"."""
    trace, tally = evidence.paje, Tally()
    for kind in KINDS:
        stated = having(trace, kind.capacity)
        used = [container.name for container, type_ in trace.places if type_.name in kind.usage]
        for name in used:
            if name in stated:
                tally.checked()
            else:
                fault = f"the trace gives its usage, and no {kind.capacity[0]} to hold that against"
                tally.checked([Violation(kind.noun, f"{name}: {fault}", name)])
    return tally.finding("the trace has no usage")
