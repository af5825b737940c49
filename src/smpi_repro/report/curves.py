"""Usage against capacity over time, thinned for drawing without losing a peak."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from smpi_repro.evidence.capacity import KINDS, Capacities, Capacity, ResourceKind
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing
from smpi_repro.invariants.finding import Finding, by_ratio
from smpi_repro.paje.reader import PajeFile, Series
from smpi_repro.paje.steps import Steps, above, rounding_slack, stretches
from smpi_repro.paje.timelines import levels
from smpi_repro.paje.tokens import Floats

MOST_STEPS = 1000


@dataclass(frozen=True)
class Curves:
    """Each holds its highest value between two `edges`. `excess` is NaN where there is none."""

    resource: str
    kind: ResourceKind
    edges: Floats
    traced: Floats | None
    solver: Floats | None
    capacity: Floats | None
    excess: Floats
    thinned: bool


def solver_trace(evidence: Evidence) -> PajeFile | Missing:
    return evidence.case if isinstance(evidence.case, Missing) else evidence.from_solver().paje


def worst_resources(evidence: Evidence, findings: Mapping[str, Finding], most: int) -> list[Curves]:
    """Those with the worst violations, hosts and links in turn; failing that, the busiest."""
    files = [each for each in (evidence.paje, solver_trace(evidence)) if isinstance(each, PajeFile)]
    violations = [
        each for finding in findings.values() for each in finding.violations if each.end is not None
    ]
    violations.sort(
        key=lambda each: (each.kind in ("overlap", "too-fast", "fatpipe"), by_ratio(each)),
        reverse=True,
    )
    blamed = {
        name: index
        for index, name in enumerate(dict.fromkeys(each.resource for each in violations))
    }
    queues = []
    for kind in KINDS:
        series = (each for file in files for each in file.series("variables", kind.usage))
        sizes = {each.container.name: len(each.time) for each in series}
        names = sorted(sizes, key=lambda name: (blamed.get(name, len(blamed)), -sizes[name]))
        queues += [(name not in blamed, turn, name, kind) for turn, name in enumerate(names)]
    chosen = sorted(queues, key=lambda each: each[:2])[:most]
    innocent_too = all(innocent for innocent, *_ in chosen)
    return [
        _curves(evidence, kind, name)
        for innocent, _, name, kind in chosen
        if innocent_too or not innocent
    ]


def _series(file: PajeFile | Missing, kind: ResourceKind, name: str) -> Series | None:
    if isinstance(file, Missing):
        return None
    named = (each for each in file.hierarchy.containers if each.name == name)
    return next(
        filter(None, (file.one_series(each, usage) for each in named for usage in kind.usage)), None
    )


def _curves(evidence: Evidence, kind: ResourceKind, name: str) -> Curves:
    traced, solved = _series(evidence.paje, kind, name), _series(solver_trace(evidence), kind, name)
    present = [each for each in (traced, solved) if each]
    end = max(each.end for each in present) or 1
    capacities = Capacities(evidence, kind)
    capacity = (
        capacities.in_trace(name)
        if isinstance(evidence.inventory, Missing)
        else capacities.in_platform(name, end)
    )
    limit = capacity.steps if isinstance(capacity, Capacity) else None
    steps = [Steps.of(levels(each)) if each else None for each in (traced, solved)]
    last_use = max(float(each.time.max()) for each in present)
    end = 1.2 * last_use if 0 < last_use < end / 2 else end  # no long idle tail
    changes = np.unique(
        np.concatenate([[0, end], *(each.start[1:] for each in (*steps, limit) if each)]).clip(
            0, end
        )
    )
    edges = changes if len(changes) <= MOST_STEPS else np.linspace(0, end, MOST_STEPS + 1)

    excess = np.full(len(edges) - 1, np.nan)
    # A FATPIPE's traced sum may exceed its bandwidth.
    for series in (traced if isinstance(capacities.of(name, end), Capacity) else None, solved):
        if series is None or limit is None:
            continue
        over = stretches(
            levels(series), limit, above(rounding_slack(series, evidence.tick)), evidence.tick
        )
        times, values = (
            np.stack([over.start, over.end], 1),
            np.stack([over.value, np.full(len(over), np.nan)], 1),
        )
        only_excess = Steps(np.append(-np.inf, times), np.append(np.nan, values))
        excess = np.fmax(excess, _highest(only_excess, edges, 0))
    # A sliver between one activity's end and the next one's start is rounding, not a peak.
    curves = [
        _highest(each, edges, 1.5 * evidence.tick) if each else None for each in (*steps, limit)
    ]
    return Curves(
        name, kind, edges, curves[0], curves[1], curves[2], excess, len(changes) > MOST_STEPS
    )


def _highest(steps: Steps, edges: Floats, sliver: float) -> Floats:
    highest = steps.at((edges[:-1] + edges[1:]) / 2)
    starts, ends = steps.start, np.append(steps.start[1:], np.inf)
    lasting = (ends - starts > sliver) & (starts < edges[-1]) & (ends > edges[0])
    values, inner = steps.value[lasting], edges[1:-1]
    np.fmax.at(highest, np.searchsorted(inner, starts[lasting] + sliver / 2, side="right"), values)
    np.fmax.at(highest, np.searchsorted(inner, ends[lasting] - sliver / 2, side="left"), values)
    return highest
