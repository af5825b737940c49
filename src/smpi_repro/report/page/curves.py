"""Which resources the page plots, and their curves, thinned without losing a peak."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np

from smpi_repro.analysis.usage import Usage, is_chosen
from smpi_repro.base.records import record
from smpi_repro.evidence.capacity import KINDS, Capacities, Capacity, ResourceKind, having
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.capacity import FATPIPE, OVERLAP, TOO_FAST
from smpi_repro.invariants.finding import Finding, Violation, by_ratio
from smpi_repro.paje.reader import Series
from smpi_repro.paje.steps import (
    TICKS_OF_ROUNDING,
    Steps,
    StepsOfEach,
    above,
    rounding_slack,
    stretches,
)
from smpi_repro.paje.timelines import levels
from smpi_repro.paje.tokens import Floats

_MOST_BY_DEFAULT = 4


@record
class Loads:
    """Of one resource, which has at least one of `solver` and `traced`."""

    resource: str
    kind: ResourceKind
    end: float
    solver: Steps | None
    capacity: Steps | None
    traced: Steps | None = None
    excesses: Sequence[Steps] = ()  # each is NaN where there is none
    sliver: float = 0  # a step that lasts no longer is rounding, and no peak


@record
class Curves:
    """Each has a value between each two `edges`: the highest, but for `mean`."""

    edges: Floats
    mean: Floats  # of the solver's load, or else of the traced usage
    peak: Floats  # of the same
    traced: Floats | None  # where there is a solver's load to set it beside
    capacity: Floats | None
    excess: Floats  # NaN where there is none
    thinned: bool


def resources_to_plot(
    findings: Iterable[Finding],
    usage: Usage | None,
    traces: Sequence[Evidence],
    globs: Sequence[str],
) -> list[tuple[ResourceKind, str]]:
    """Hosts and links in turn: those with the worst violations, and then the busiest.

    With globs, it is all that fit them. Otherwise it is a few, and at least one of each kind.
    """
    blamed = _blamed(findings)
    queues = []
    for kind in KINDS:
        in_use = [row.name for row in usage.rows if row.kind == kind.noun] if usage else []
        traced = {name for trace in traces for name in having(trace.paje, kind.usage)}
        wrong = [name for name in blamed if name in traced]
        names = dict.fromkeys([*wrong, *in_use])
        queues.append([(kind, name) for name in names if is_chosen(name, globs)])
    in_turn = [resource for turn in zip_longest(*queues) for resource in turn if resource]
    if globs:
        return in_turn
    first_of_each_kind = [queue[0] for queue in queues if queue]
    # Once something is wrong, more of what is right would only distract.
    others = [(kind, name) for kind, name in in_turn if name in blamed] or in_turn
    return list(dict.fromkeys([*first_of_each_kind, *others]))[:_MOST_BY_DEFAULT]


def _blamed(findings: Iterable[Finding]) -> dict[str, None]:
    """The resources that are wrong over some span of time, worst first."""
    violations = [violation for finding in findings for violation in finding.violations]
    return {
        violation.resource: None
        for violation in sorted(violations, key=_badness, reverse=True)
        if violation.resource and violation.end is not None
    }


def _badness(violation: Violation) -> tuple[bool, float]:
    """Usage above capacity comes first, since a plot shows it best."""
    return violation.kind in (OVERLAP, TOO_FAST, FATPIPE), by_ratio(violation)


def _usage_series(evidence: Evidence | None, kind: ResourceKind, name: str) -> Series | None:
    found = evidence.variables_of(name, kind.usage) if evidence else []
    return found[0] if found else None


def busiest_loads(usage: Usage) -> list[Loads]:
    """For a true usage, with no trace beside it."""
    rows = {(row.kind, row.name): row for row in usage.rows}
    chosen = [(kind, rows[kind.noun, name]) for kind, name in resources_to_plot((), usage, (), ())]
    end = usage.simulated_time
    return [Loads(row.name, kind, end, row.load, row.limit) for kind, row in chosen if end > 0]


def loads_in_traces(
    kind: ResourceKind, name: str, traced: Evidence | None, solver: Evidence | None
) -> Loads:
    """At least one of the two must have a usage for this resource."""
    series_of = {
        evidence: series
        for evidence in (traced, solver)
        if evidence and (series := _usage_series(evidence, kind, name))
    }
    usage_of = {evidence: Steps.of(levels(series)) for evidence, series in series_of.items()}
    end = max(series.end for series in series_of.values())
    end = end if end > 0 else 1
    most_trusted = list(series_of)[-1]
    return Loads(
        resource=name,
        kind=kind,
        end=end,
        solver=usage_of.get(solver) if solver else None,
        capacity=Capacities.in_(most_trusted, kind).to_show(name, end),
        traced=usage_of.get(traced) if traced else None,
        excesses=[_excess(evidence, kind, series) for evidence, series in series_of.items()],
        sliver=TICKS_OF_ROUNDING * max(evidence.tick for evidence in series_of),
    )


def whole_curves(loads: Loads, most_steps: int) -> Curves | None:
    """Every change is an edge. None if there are too many."""
    starts = [steps.start for steps in (loads.solver, loads.traced, loads.capacity) if steps]
    changes = np.unique(np.concatenate([[0, loads.end], *starts]).clip(0, loads.end))
    return _curves(loads, changes, thinned=False) if len(changes) <= most_steps else None


def sliced_curves(loads: Loads, slices: int) -> Curves:
    return _curves(loads, np.linspace(0, loads.end, slices + 1), thinned=True)


def _curves(loads: Loads, edges: Floats, *, thinned: bool) -> Curves:
    main = loads.solver or loads.traced
    assert main

    def highest(steps: Steps | None) -> Floats | None:
        return _highest(steps, edges, loads.sliver) if steps else None

    excess = np.full(len(edges) - 1, np.nan)
    for steps in loads.excesses:
        excess = np.fmax(excess, _highest(steps, edges, sliver=0))
    peak = _highest(main, edges, loads.sliver)
    return Curves(
        edges=edges,
        mean=main.integrals(edges) / np.diff(edges) if thinned else peak,
        peak=peak,
        traced=highest(loads.traced) if loads.solver else None,
        capacity=highest(loads.capacity),
        excess=excess,
        thinned=thinned,
    )


def _excess(evidence: Evidence, kind: ResourceKind, series: Series) -> Steps:
    """The usage wherever the invariants would call it too high, and NaN elsewhere."""
    allowed = Capacities.in_(evidence, kind).of(series.container.name, series.end)
    if not isinstance(allowed, Capacity):
        return Steps.constant(np.nan)
    limit, slack = StepsOfEach.of([allowed.steps]), rounding_slack(series, evidence.tick)
    over = stretches(levels(series), limit, above, slack, evidence.tick)
    # Each stretch makes two steps: up to its value at its start, and back to NaN at its end.
    times = np.column_stack([over.start, over.end]).ravel()
    values = np.column_stack([over.value, np.full(len(over), np.nan)]).ravel()
    return Steps(np.append(-np.inf, times), np.append(np.nan, values))


def _highest(steps: Steps, edges: Floats, sliver: float) -> Floats:
    """Between each two neighbouring edges, ignoring the steps that last a sliver or less."""
    # A step that spans a whole interval is there at its middle.
    highest = steps.at((edges[:-1] + edges[1:]) / 2)
    # Any other step starts or ends in it. Half a sliver keeps rounding from crossing an edge.
    starts, ends = steps.start, np.append(steps.start[1:], np.inf)
    counts = (ends - starts > sliver) & (starts < edges[-1]) & (ends > edges[0])
    first_interval = np.searchsorted(edges[1:-1], starts[counts] + sliver / 2, side="right")
    last_interval = np.searchsorted(edges[1:-1], ends[counts] - sliver / 2, side="left")
    np.fmax.at(highest, first_interval, steps.value[counts])
    np.fmax.at(highest, last_interval, steps.value[counts])
    return highest
