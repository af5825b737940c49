"""The capacities that a trace states, held against the platform's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from smpi_repro.evidence.evidence import Evidence, need
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.resources import HOST, KINDS, Inapplicable, rate, variables
from smpi_repro.invariants.steps import Steps, apart, stretches
from smpi_repro.paje.reader import Series
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.inventory_server import LOOPBACK


def capacity_traced(evidence: Evidence) -> Finding:
    trace, inventory, tally = need(evidence.trace), need(evidence.inventory), Tally()
    for kind in KINDS:
        for series in trace.series(
            "variables", kind.capacity + (("core_count",) if kind is HOST else ())
        ):
            name = series.container.name
            resource = kind.of(inventory).get(name)
            if resource is None:
                if name != LOOPBACK:
                    tally.lacks_evidence(name, f"the platform has no such {kind.noun}")
            elif series.type.name == "core_count":
                _compare(series, Steps.constant(resource.cores), "", evidence.tick, tally)
            elif isinstance(real := rate(kind, resource, series.end), Inapplicable):
                tally.does_not_apply(name, real.reason)
            else:
                _compare(series, real, kind.unit, evidence.tick, tally)
    return tally.finding("the trace states no capacity")


def _compare(series: Series, real: Steps, unit: str, tick: float, tally: Tally) -> None:
    stated = levels(series)
    if stated.end[-1] == stated.start[0]:
        stated = replace(
            stated, end=np.array([stated.end[-1] + 2 * tick])
        )  # a run that takes no time
    wrong = stretches(stated, real, apart(tick), tick)
    phrase = f"the trace gives its {series.type.name} as {{value}}, and the platform as {{limit}}"
    tally.checked(wrong.worst(series.container.name, series.type.name, unit, phrase), len(wrong))


def capacity_present(evidence: Evidence) -> Finding:
    trace, tally = need(evidence.trace), Tally()
    for kind in KINDS:
        stated = variables(trace, kind.capacity)
        for name in (
            container.name for container, type_ in trace.places if type_.name in kind.usage
        ):
            message = (
                f"{name}: the trace gives its usage, and no {kind.capacity[0]} to hold that against"
            )
            tally.checked([] if name in stated else [Violation(kind.noun, message, name)])
    return tally.finding("the trace has no usage")
