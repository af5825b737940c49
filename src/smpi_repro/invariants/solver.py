"""The solver's own load, which tells a wrong simulation from a wrong trace."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from smpi_repro.base.units import ratio_text
from smpi_repro.case.options import L07
from smpi_repro.evidence.evidence import Evidence, Missing, need
from smpi_repro.invariants.finding import Finding, Tally
from smpi_repro.invariants.resources import (
    KINDS,
    LINK,
    Capacities,
    Capacity,
    Inapplicable,
    variables,
)
from smpi_repro.invariants.steps import Steps, above, apart, rounding_slack, stretches
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Series
from smpi_repro.paje.timelines import Levels, levels
from smpi_repro.simgrid.model import timing_precision

_NO_LOAD = "the solver never loads a host or a link"


def solver_capacity(evidence: Evidence) -> Finding:
    solver, inventory, tally = need(evidence.solver), need(evidence.inventory), Tally()
    for kind in KINDS:
        capacities = Capacities(evidence, kind)
        for series in solver.series("variables", kind.usage):
            name = series.container.name
            match capacities.of(name, series.end, per_flow=True):
                case Inapplicable(reason):
                    tally.does_not_apply(name, reason)
                case Capacity(steps):
                    excess = stretches(
                        levels(series), steps, above(0), timing_precision(evidence.options)
                    )
                    fatpipe = kind.of(inventory)[name].fatpipe
                    what = "lets one flow run at" if fatpipe else "loads it with"
                    phrase = f"the solver {what} {{value}}, {{ratio}} its capacity of {{limit}}"
                    tally.checked(
                        excess.worst(name, "fatpipe" if fatpipe else kind.noun, kind.unit, phrase),
                        len(excess),
                    )
    return tally.finding(_NO_LOAD)


def trace_matches_solver(evidence: Evidence) -> Finding:
    solver, trace, inventory = need(evidence.solver), need(evidence.trace), need(evidence.inventory)
    tally = Tally(
        badness=lambda each: (
            abs((each.value or 0) - (each.limit or 0)) / max(each.limit or 0, each.value or 1)
        )
    )
    # The lazy update restarts an activity's booking at any event on its resource, even at the same rate.
    lazy = (
        evidence.options.get("host/model") != L07
        and evidence.options.get("cpu/optim", "Lazy") == "Lazy"
    )
    for kind in KINDS:
        loads, traced = variables(solver, kind.usage), variables(trace, kind.usage)
        for name in sorted((loads.keys() | traced.keys()) & kind.of(inventory).keys()):
            if kind.of(inventory)[name].fatpipe:
                tally.does_not_apply(
                    name, "for a FATPIPE, the solver gives the fastest flow and the trace the sum"
                )
            elif kind is LINK and evidence.options.get("host/model") != L07:
                tally.does_not_apply(
                    name, "this model traces rates after its factors, and solves them before"
                )
            elif name not in traced:
                tally.lacks_evidence(name, "the solver loads it, and the trace has no usage for it")
            else:
                _compare(
                    traced[name],
                    loads.get(name),
                    lazy or bool(kind.of(inventory)[name].profile),
                    kind.unit,
                    evidence.tick,
                    tally,
                )
    return tally.finding(_NO_LOAD)


def _compare(
    traced: Series, solved: Series | None, rebooked: bool, unit: str, tick: float, tally: Tally
) -> None:
    load = Steps.of(levels(solved)) if solved else Steps.constant(0)
    usage = levels(traced)
    # From time zero, or what the trace leaves out before its first event would go unseen.
    usage = Levels(
        np.append(min(0, usage.start[0]), usage.start),
        np.append(usage.start[0], usage.end),
        np.append(0, usage.value),
        np.append(0, usage.line),
    )
    wrong = stretches(usage, load, apart(rounding_slack(traced, tick)), tick)
    varies = rebooked or np.count_nonzero(traced.op == Op.ADD) > 1 or len(np.unique(load.value)) > 2
    phrase = "the trace gives {value} where the solver has {limit}"
    tally.checked(
        wrong.worst(
            traced.container.name, "varying-rate" if varies else "steady-rate", unit, phrase
        ),
        len(wrong),
    )


def diagnosis(evidence: Evidence, findings: Mapping[str, Finding]) -> str | None:
    """Whose bug it is, in one sentence."""
    solver, match = findings.get("solver-capacity"), findings.get("trace-matches-solver")
    if solver is None or solver.status == "unchecked":
        return None
    if solver.violations:
        worst = solver.violations[0]
        extent = f"{ratio_text(worst.ratio)} times" if worst.ratio else "more than"
        return f"The solver is wrong: it gives {worst.resource} {extent} its capacity, so simulated time is wrong too."
    if match and match.violations:
        return (
            "The solver is right and the tracer is wrong: the real load stays within capacity, and the trace "
            f"misreports it on {match.violations[0].resource}."
        )
    if not isinstance(evidence.execution, Missing) and evidence.execution.outcome == "crash":
        return "The solver is right and the tracer is wrong: with tracing off the replay completes, within capacity."
    if match and match.status == "holds":
        return "The solver stays within capacity, and the trace agrees with it."
    return "The solver stays within capacity; the trace could not be compared with it."
