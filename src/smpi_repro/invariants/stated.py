"""The capacities that a trace states, held against the platform's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from smpi_repro.evidence.capacity import CORE_COUNT, HOST, KINDS, Inapplicable, rate, variables
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_trace
from smpi_repro.invariants.stretches import worst_of
from smpi_repro.paje.reader import Series
from smpi_repro.paje.steps import Steps, apart, stretches
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.inventory_server import LOOPBACK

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
        for series in trace.series("variables", names):
            name = series.container.name
            resource = kind.of(inventory).get(name)
            if name == LOOPBACK:
                continue
            if resource is None:
                tally.lacks_evidence(name, f"the platform has no such {kind.noun}")
            elif series.type.name == CORE_COUNT:
                _compare(series, Steps.constant(resource.cores), "", evidence.tick, tally)
            elif isinstance(real := rate(kind, resource, series.end), Inapplicable):
                tally.does_not_apply(name, real.reason)
            else:
                _compare(series, real, kind.unit, evidence.tick, tally)
    return tally.finding("the trace states no capacity")


def _compare(series: Series, real: Steps, unit: str, tick: float, tally: Tally) -> None:
    stated = levels(series)
    if stated.end[-1] == stated.start[0]:
        # In a run that takes no time, a wrong figure would be too brief to count.
        stated = replace(stated, end=np.array([stated.end[-1] + 2 * tick]))
    wrong = stretches(stated, real, apart(tick), tick)
    variable = series.type.name
    phrase = f"the trace gives its {variable} as {{value}}, and the platform as {{limit}}"
    worst = worst_of(wrong, series.container.name, kind=variable, unit=unit, phrase=phrase)
    tally.checked(worst, len(wrong))


@of_a_trace("capacity-present", "each resource in use has a traced capacity", _NEEDS | Need.REQUEST)
def capacity_present(evidence: Evidence) -> Finding:
    """A violation's kind is "host" or "link"."""
    trace, tally = evidence.paje, Tally()
    for kind in KINDS:
        stated = variables(trace, kind.capacity)
        used = [container.name for container, type_ in trace.places if type_.name in kind.usage]
        for name in used:
            if name in stated:
                tally.checked()
            else:
                fault = f"the trace gives its usage, and no {kind.capacity[0]} to hold that against"
                tally.checked([Violation(kind.noun, f"{name}: {fault}", name)])
    return tally.finding("the trace has no usage")
