"""A case in our model's terms."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

from smpi_repro.base.errors import excerpt
from smpi_repro.evidence import coverage
from smpi_repro.evidence.capacity import HOST, LINK, Inapplicable, ResourceKind, rate
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import NO_REPLAY, Unchecked, need
from smpi_repro.evidence.of_replay import ReplayEvidence
from smpi_repro.model.programs import Protocol, Route, Scenario, require_covered
from smpi_repro.model.tasks import FATPIPE_WIDTH, Change, Resource, Uncovered
from smpi_repro.mpi.calls import read_calls
from smpi_repro.mpi.demand import HostPair
from smpi_repro.simgrid import dialect, inventory
from smpi_repro.simgrid.inventory_server import LOOPBACK


def scenario_of(evidence: Evidence) -> Scenario:
    """Raises `Uncovered` for a case that the model cannot predict. It takes no replay."""
    if not isinstance(evidence, ReplayEvidence):
        raise Unchecked(NO_REPLAY.reason)
    case, build, options = evidence.case, evidence.workspace.build, evidence.options
    assert case.platform
    demand = need(evidence.demand)
    coverage.require_covered_options(options)
    require_covered(case.traces)
    if any(rank.polls for rank in demand.ranks):
        raise Uncovered("the model has no receive that polls for its message's size")
    coverage.require_covered_platform(case.platform)

    usual = Protocol()
    protocol = Protocol(
        eager_below=float(options.get(coverage.EAGER, usual.eager_below)),
        detached_below=float(options.get(coverage.DETACHED, usual.detached_below)),
        tcp_window=float(options.get(coverage.TCP_WINDOW, usual.tcp_window)),
        envelope=dialect.envelope_size(build),
    )
    platform = _Platform(need(evidence.inventory), options)
    return Scenario(
        traces=case.traces,
        calls=read_calls(case.traces, dialect.datatype_sizes(build)),
        hosts=[platform.resource(HOST, name) for name in case.hosts],
        routes={pair: platform.route(pair) for pair in demand.messages},
        protocol=protocol,
    )


class _Platform:
    def __init__(self, listed: inventory.Inventory, options: Mapping[str, str]) -> None:
        self._listed, self._options = listed, options
        self.resource = cache(self._resource)  # tasks share a resource by sharing the object

    def route(self, pair: HostPair) -> Route:
        names = self._listed.routes.get(pair)
        which = f"the route from {excerpt(pair[0])} to {excerpt(pair[1])}"
        if not names:
            raise Uncovered(f"{which} has no link")
        if len(set(names)) < len(names):
            raise Uncovered(f"{which} crosses a link twice, and the manual gives no share for that")
        latency = self._listed.latencies[pair]
        if LOOPBACK in names:
            latency = float(self._options.get(coverage.LOOPBACK_LATENCY, latency))
        return Route(tuple(self.resource(LINK, name) for name in names), latency)

    def _resource(self, kind: ResourceKind, name: str) -> Resource:
        found = self._loopback() if name == LOOPBACK else kind.of(self._listed)[name]
        if found.unknowable:
            raise Uncovered(f"{excerpt(name)}: {found.unknowable}")
        width = FATPIPE_WIDTH if found.fatpipe else found.cores
        return Resource(name, found.peak, width, partial(_changes, kind, name, found))

    def _loopback(self) -> inventory.Resource:
        loopback = self._listed.loopback
        if loopback is None:
            raise Uncovered("SimGrid's library does not tell the loopback's bandwidth")
        bandwidth = self._options.get(coverage.LOOPBACK_BANDWIDTH, loopback.peak)
        return replace(loopback, peak=float(bandwidth))


def _changes(kind: ResourceKind, name: str, resource: inventory.Resource) -> Iterator[Change]:
    """A profile that repeats is unrolled twice as far each time that it runs out."""
    period = resource.profile.period if resource.profile else None
    told, horizon = -math.inf, period or math.inf
    while told < horizon:
        steps = rate(kind, resource, horizon)
        if isinstance(steps, Inapplicable):
            raise Uncovered(f"{excerpt(name)}: {steps.reason}")
        new = (steps.start > told) & (steps.start <= horizon)
        yield from map(Change, steps.start[new].tolist(), steps.value[new].tolist())
        told, horizon = horizon, 2 * horizon
