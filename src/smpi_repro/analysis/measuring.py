"""Measure usage: truly from a replay's activity log, or as a Paje trace states it."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from smpi_repro.analysis.energy import energy_of
from smpi_repro.analysis.rating import OVER, rated
from smpi_repro.analysis.usage import ResourceUsage, Usage
from smpi_repro.base.errors import listed
from smpi_repro.evidence.capacity import (
    HOST,
    KINDS,
    LINK,
    Capacities,
    Capacity,
    ResourceKind,
    having,
)
from smpi_repro.evidence.evidence import Evidence, remembered
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.work import flops_of_computations
from smpi_repro.evidence.writers import Measure
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.steps import Steps, StepsOfEach
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.activity import ActivityLog
from smpi_repro.simgrid.options import Model
from smpi_repro.simgrid.replayer import NO_HOST_LOAD, NO_LINK_LOAD

_SAME_BYTES = 1e-5  # the solver's clock rounds each transfer's end
_NO_LOAD = Steps.constant(0)


def usage_of(evidence: Evidence) -> Usage:
    """The true one, or for a Paje file the one that it states."""
    return true_usage(evidence.solver) if isinstance(evidence, Replay) else usage_in_trace(evidence)


@remembered
def true_usage(replay: SolverReplay) -> Usage:
    log = replay.activity
    hosts = log.rank_hosts[log.computations["rank"]]
    flops = np.bincount(hosts, flops_of_computations(replay), len(log.names))
    totals, ranks_on = flops + log.link_bytes, Counter(log.rank_hosts.tolist())
    rows = {
        number: _row_in_the_log(replay, log, number, float(totals[number]), ranks_on[number])
        for number, load in enumerate(log.solver_loads)
        if totals[number] or load.value.any()
    }
    rows = dict(zip(rows, rated(list(rows.values()), log.end), strict=True))
    usage = _table_with_energy(replay, rows)
    usage = replace(
        usage,
        warnings=(*_of_an_overload(usage), *usage.warnings),
        model=replay.options.model_name,
        approximations=replay.case.manifest.approximations,
    )
    return _unless_ns_3(usage, replay)


@remembered
def usage_in_trace(evidence: Evidence) -> Usage:
    rows = [row for kind in KINDS for row in _rows_in_the_trace(evidence, kind)]
    usage = replace(_table(rows, evidence.paje.end), model=evidence.options.model_name)
    if evidence.writer.is_foreign:
        return replace(usage, is_claim=True)
    warnings = [] if evidence.writer.has_host_load else [NO_HOST_LOAD]
    return _unless_ns_3(replace(usage, warnings=(*warnings, *_of_an_overload(usage))), evidence)


def _unless_ns_3(usage: Usage, evidence: Evidence) -> Usage:
    """There, the busiest host may well be less busy than some link."""
    if evidence.options.model is not Model.NS_3:
        return usage
    warning = f"no link is listed, and none is named the busiest resource: {NO_LINK_LOAD}"
    return replace(usage, bottleneck=None, warnings=(*usage.warnings, warning))


def with_other_loads(usage: Usage, loads: Mapping[tuple[str, str], Steps], end: float) -> Usage:
    """The same work, done at other times. `loads` are by kind and name."""
    rows = [replace(row, load=loads.get((row.kind, row.name), _NO_LOAD)) for row in usage.rows]
    return _table(rated(rows, end), end)


def overloaded(usage: Usage) -> list[str]:
    """The resources that are used beyond their capacity."""
    return [row.name for row in usage.rows if max(row.mean or 0, row.peak or 0) > OVER]


def _of_an_overload(usage: Usage) -> Iterator[str]:
    if names := overloaded(usage):
        yield f"SimGrid's solver exceeds the capacity of {listed(names, 5)}; see `run --probe`"


def _table(rows: Iterable[ResourceUsage], end: float) -> Usage:
    rows = sorted(rows, key=_busiest_first)
    with_a_mean = [row for row in rows if row.mean is not None]
    busiest = max(with_a_mean, key=lambda row: round((row.mean or 0) / row.usable, 9), default=None)
    return Usage(end, rows, busiest)


def _table_with_energy(replay: SolverReplay, in_use: Mapping[int, ResourceUsage]) -> Usage:
    """`in_use` are by their place in the log."""
    log, platform = replay.activity, replay.case.platform
    assert platform
    loads = {number: row.load if row.limit else None for number, row in in_use.items()}
    energy = energy_of(log, platform, loads)
    rows, unused = dict(in_use), []
    consumers, capacities = log.consumers.tolist(), energy.capacities.tolist()
    for consumer, joules in energy.joules.items():
        (_, is_link, is_fatpipe, is_wifi, has_load), number, _ = consumers[consumer]
        if number in rows:
            rows[number] = replace(rows[number], energy=joules)
        elif has_load or not is_link:  # or else it may well be in use
            kind, measure = _kind_and_measure(replay, is_link, is_fatpipe, is_wifi)
            # The model that keeps no load for hosts does not tell of their profiles either.
            capacity = capacities[consumer] if has_load and not is_wifi else None
            unused.append(_unused(log.consumer_names[consumer], kind, measure, capacity, joules))
    return replace(
        _table(rows.values(), log.end),
        unused=sorted(unused, key=_busiest_first),
        total_energy=energy.total,
        warnings=tuple(energy.warnings),
    )


def _unused(
    name: str, kind: ResourceKind, measure: Measure, capacity: float | None, energy: float | None
) -> ResourceUsage:
    return ResourceUsage(
        name,
        kind.noun,
        measure,
        total=0.0,
        load=_NO_LOAD,
        capacity=capacity,
        mean=0.0,
        peak=0.0,
        saturated=0.0,
        overhead=0.0 if measure == "reserved" else None,
        energy=energy,
    )


def _kind_and_measure(
    replay: SolverReplay, is_link: bool, is_fatpipe: bool, is_wifi: bool
) -> tuple[ResourceKind, Measure]:
    if not is_link:
        return HOST, "work"
    return LINK, replay.writer.link_measure(is_fatpipe=is_fatpipe, is_wifi=is_wifi)


def _busiest_first(row: ResourceUsage) -> tuple[float, float, str]:
    """Rounded, so that those that are equally busy come by name, with n2 before n10."""
    padded_name = re.sub(r"\d+", lambda digits: digits[0].zfill(9), row.name)
    return -round(row.mean or 0, 9), -round(row.peak or 0, 9), padded_name


def _row_in_the_log(
    replay: SolverReplay, log: ActivityLog, number: int, total: float, ranks: int
) -> ResourceUsage:
    name, (cores, is_link, is_fatpipe, is_wifi, has_load) = log.names[number], log.resources[number]
    kind, measure = _kind_and_measure(replay, is_link, is_fatpipe, is_wifi)
    load, rates = log.solver_loads[number], log.solver_rates[number]
    # The log has the capacities that the solver worked with, stochastic ones included.
    limit: Steps | None = Steps(np.append(-np.inf, rates.start[2:]), rates.value[1:] * cores)
    if not has_load:
        load, limit = _while_it_computes(replay, log, number)
    row = ResourceUsage(name, kind.noun, measure, total, load, limit)
    if measure == "reserved":
        reserved = float(load.integrals(np.array([0, log.end]))[0])
        is_rounding = math.isclose(reserved, total, rel_tol=_SAME_BYTES)
        return replace(row, overhead=0.0 if is_rounding else reserved - total)
    return replace(row, usable=_usable(ranks, int(cores)))


def _while_it_computes(
    replay: SolverReplay, log: ActivityLog, host: int
) -> tuple[Steps, Steps | None]:
    """The load and the capacity under cpu/optim:TI, which has no solver and one core a host."""
    capacity = Capacities.in_(replay, HOST).in_platform(log.names[host], log.end)
    if not isinstance(capacity, Capacity):
        return _NO_LOAD, None
    own = log.computations[log.rank_hosts[log.computations["rank"]] == host]
    starts, ends = np.sort(own["start"]["time"]), np.sort(own["end"])
    times = np.unique(np.concatenate((starts, ends, capacity.steps.start[1:])))
    is_busy = np.searchsorted(starts, times, "right") > np.searchsorted(ends, times, "right")
    return Steps.from_changes(times, capacity.steps.at(times) * is_busy), capacity.steps


def _rows_in_the_trace(evidence: Evidence, kind: ResourceKind) -> Iterator[ResourceUsage]:
    trace, capacities, writer = evidence.paje, Capacities.in_(evidence, kind), evidence.writer
    wifi_links = having(trace, ("is_wifi",))
    containers = trace.hierarchy.containers
    ranks_on = Counter(rank.parent for rank in containers if rank.type.name == "MPI")

    def row(container: Container, load: Steps, total: float) -> ResourceUsage:
        name = container.name
        is_fatpipe, is_wifi = capacities.is_fatpipe(name), name in wifi_links
        measure = (
            "work" if kind is HOST else writer.link_measure(is_fatpipe=is_fatpipe, is_wifi=is_wifi)
        )
        return ResourceUsage(
            name,
            kind.noun,
            measure,
            total if measure in ("work", "traffic", "all-flows") else None,
            load,
            limit=capacities.to_show(name, trace.end),
            usable=_usable(ranks_on[container], capacities.cores(name)),
        )

    for batch in trace.batches("variables", kind.usage):
        if not (is_used := batch.segments.any(batch.value != 0)).any():
            continue
        batch = batch.only(is_used)
        used = levels(batch)
        # Once its container has ended, a resource is no longer in use.
        loads = StepsOfEach.while_it_lasts(used).each()
        owners = [container for container, _ in batch.places]
        rows = list(map(row, owners, loads, used.integrals.tolist()))
        yield from rated(rows, trace.end, writer.sliver)


def _usable(ranks: int, cores: float) -> float:
    return ranks / max(cores, ranks) if ranks else 1
