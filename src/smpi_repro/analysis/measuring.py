"""Measure usage: truly from a replay's activity log, or as a Paje trace states it."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from smpi_repro.analysis.energy import energy_of
from smpi_repro.analysis.usage import ResourceUsage, Usage
from smpi_repro.base.errors import listed
from smpi_repro.evidence.capacity import (
    HOST,
    KINDS,
    LINK,
    Capacities,
    Capacity,
    ResourceKind,
    variables,
)
from smpi_repro.evidence.evidence import Evidence, remembered
from smpi_repro.evidence.replay import Replay, SolverReplay
from smpi_repro.evidence.work import flops_of_computations
from smpi_repro.evidence.writers import Measure
from smpi_repro.paje.steps import Steps, Stretches
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.activity import ActivityLog
from smpi_repro.simgrid.options import Model
from smpi_repro.simgrid.replayer import NO_HOST_LOAD, NO_LINK_LOAD

_FULL = 1 - 1e-4  # the share of its capacity from which a resource counts as saturated
_OVER = 1 + 1e-4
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
    return _table([_rated(row, end) for row in rows], end)


def overloaded(usage: Usage) -> list[str]:
    """The resources that are used beyond their capacity."""
    return [row.name for row in usage.rows if max(row.mean or 0, row.peak or 0) > _OVER]


def _of_an_overload(usage: Usage) -> Iterator[str]:
    if names := overloaded(usage):
        yield f"SimGrid's solver exceeds the capacity of {listed(names, 5)}; see `run --probe`"


def _table(rows: Iterable[ResourceUsage], end: float) -> Usage:
    rows = sorted(rows, key=_busiest_first)
    rated = [row for row in rows if row.mean is not None]
    busiest = max(rated, key=lambda row: round((row.mean or 0) / row.usable, 9), default=None)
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
    row = _rated(ResourceUsage(name, kind.noun, measure, total, load, limit), log.end)
    if measure == "reserved":
        reserved = float(load.integrals(np.array([0, log.end]))[0])
        is_rounding = math.isclose(reserved, total, rel_tol=_SAME_BYTES)
        return replace(row, overhead=0.0 if is_rounding else reserved - total)
    return _with_ranks(row, ranks, int(cores))


def _while_it_computes(
    replay: SolverReplay, log: ActivityLog, host: int
) -> tuple[Steps, Steps | None]:
    """The load and the capacity under cpu/optim:TI, which has no solver and one core a host."""
    capacity = Capacities(replay, HOST).in_platform(log.names[host], log.end)
    if not isinstance(capacity, Capacity):
        return _NO_LOAD, None
    own = log.computations[log.rank_hosts[log.computations["rank"]] == host]
    starts, ends = np.sort(own["start"]["time"]), np.sort(own["end"])
    times = np.unique(np.concatenate((starts, ends, capacity.steps.start[1:])))
    is_busy = np.searchsorted(starts, times, "right") > np.searchsorted(ends, times, "right")
    return Steps.from_changes(times, capacity.steps.at(times) * is_busy), capacity.steps


def _rows_in_the_trace(evidence: Evidence, kind: ResourceKind) -> Iterator[ResourceUsage]:
    trace, capacities = evidence.paje, Capacities(evidence, kind)
    wifi_links = variables(trace, ("is_wifi",))
    containers = trace.hierarchy.containers
    ranks_on = Counter(rank.parent for rank in containers if rank.type.name == "MPI")
    writer = evidence.writer
    for series in trace.series("variables", kind.usage):
        if not series.value.any():
            continue
        name = series.container.name
        limit = capacities.to_show(name, trace.end)
        is_fatpipe, is_wifi = capacities.is_fatpipe(name), name in wifi_links
        measure = (
            "work" if kind is HOST else writer.link_measure(is_fatpipe=is_fatpipe, is_wifi=is_wifi)
        )
        used = levels(series)
        total = used.integral if measure in ("work", "traffic", "all-flows") else None
        # Once its container has ended, a resource is no longer in use.
        load = Steps(np.r_[-np.inf, used.start, used.end[-1]], np.r_[0, used.value, 0])
        row = _rated(
            ResourceUsage(name, kind.noun, measure, total, load, limit), trace.end, writer.sliver
        )
        yield _with_ranks(row, ranks_on[series.container], capacities.cores(name))


def _with_ranks(row: ResourceUsage, ranks: int, cores: float) -> ResourceUsage:
    return replace(row, usable=ranks / max(cores, ranks)) if ranks else row


def _rated(row: ResourceUsage, end: float, sliver: float = 0) -> ResourceUsage:
    """With its shares of the capacity, from time 0 to `end`."""
    load, limit = row.load, row.limit
    if limit is None or end <= 0:
        return row
    edges = np.union1d(np.append(load.start, limit.start).clip(0, end), [end])
    pieces = Stretches(edges[:-1], edges[1:], load.at(edges[:-1]), limit.at(edges[:-1]))
    seconds = pieces.end - pieces.start
    available = float((pieces.limit * seconds).sum())
    if available <= 0:
        return row
    mean = float((pieces.value * seconds).sum()) / available
    peak = _peak(pieces.longer_than(sliver), mean)
    is_full = (pieces.limit > 0) & (pieces.value >= _FULL * pieces.limit)
    capacity = available / end if row.capacity_varies else float(limit.value[0])
    return replace(
        row,
        capacity=None if row.measure == "air-time" else capacity,
        mean=min(mean, peak) if peak else mean,  # they may differ by rounding alone
        peak=peak,
        saturated=float(seconds[is_full].sum()) / end,
    )


def _peak(pieces: Stretches, mean: float) -> float | None:
    """None for a resource that is in use while it has no capacity, which is no share of it."""
    has_capacity = pieces.limit > 0
    if (pieces.value[~has_capacity] > 0).any():
        return None
    peak = float((pieces.value[has_capacity] / pieces.limit[has_capacity]).max(initial=0))
    return peak if peak * _OVER > mean else mean  # the load may be mostly in slivers
