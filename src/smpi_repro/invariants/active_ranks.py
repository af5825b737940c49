"""Which ranks were active on a resource during a violation, where the evidence can tell."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smpi_repro.base.lazy import if_known, lazy
from smpi_repro.evidence.capacity import HOST
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.paje.grouping import stable_order
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.timelines import states
from smpi_repro.paje.tokens import Floats, Ints, Mask
from smpi_repro.simgrid.activity import ActivityLog
from smpi_repro.simgrid.traces import rank_number


class _Working(NamedTuple):
    """When a rank may be computing."""

    start: Floats
    end: Floats
    is_certain: bool  # that it then is


class _InFlight(NamedTuple):
    sent: Floats
    received: Floats
    source: Ints  # -1 for a container that is no rank
    destination: Ints


def with_ranks(finding: Finding, evidence: Evidence) -> Finding:
    if not finding.violations:
        return finding
    # SimGrid's trace may show a violation where the log has nothing under way.
    log = if_known(lambda: evidence.activity) if isinstance(evidence, SolverReplay) else None
    record = _InTheLog(log) if log else _InTheTrace(evidence)
    tick = evidence.tick

    def with_its_ranks(violation: Violation) -> Violation:
        assert violation.resource and violation.start is not None and violation.end is not None
        find = record.on_host if violation.unit == HOST.unit else record.on_link
        ranks = find(violation.resource, violation.start + tick, violation.end - tick)
        return violation.with_ranks(tuple(sorted(ranks))) if ranks else violation

    return replace(finding, violations=tuple(map(with_its_ranks, finding.violations)))


class _InTheLog:
    def __init__(self, log: ActivityLog) -> None:
        self._log = log

    def on_host(self, host: str, start: float, end: float) -> set[int]:
        rows = self._log.computations[self._computations_on.get(host, slice(0))]
        return set(rows["rank"][(rows["start"]["time"] < end) & (rows["end"] > start)].tolist())

    @lazy
    def _computations_on(self) -> dict[str, Ints]:
        log = self._log
        hosts = log.rank_hosts[log.computations["rank"]]
        order, sizes = stable_order(hosts), np.bincount(hosts)
        return {
            log.names[host]: order[rows]
            for host, rows in enumerate(Segments(sizes).slices())
            if sizes[host]
        }

    def on_link(self, link: str, start: float, end: float) -> set[int]:
        log, rows = self._log, self._log.transfers
        routes = log.uses["route"][log.uses["link"] == log.link_named(link)]
        rows = rows[(rows["start"] < end) & (rows["end"] > start)]
        rows = rows[np.isin(rows["route"], routes)]
        return {*rows["source"].tolist(), *rows["destination"].tolist()}


class _InTheTrace:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._trace = evidence, evidence.paje
        numbers = {
            container: number
            for container in self._trace.hierarchy.containers
            if (number := rank_number(container.name)) is not None
        }
        # Some releases number their containers from 1, and a whole trace has a rank 0.
        first = min(numbers.values(), default=0)
        self._rank = {container: number - first for container, number in numbers.items()}
        self._working: dict[Container, _Working | None] = {}

    @lazy
    def _residents(self) -> dict[str, list[Container]]:
        """By host, the ranks that may compute on it."""
        demand = self._evidence.known_demand
        residents = defaultdict(list)
        for container, rank in self._rank.items():
            if demand and rank < len(demand.ranks):
                if demand.ranks[rank].flops:
                    residents[demand.ranks[rank].host].append(container)
            elif container.parent:  # tracing/smpi/group puts ranks under their hosts
                residents[container.parent.name].append(container)
        return residents

    def on_host(self, host: str, start: float, end: float) -> set[int]:
        active, all_certain = set(), True
        for container in self._residents[host]:
            if container not in self._working:
                self._working[container] = self._working_spans(container)
            working = self._working[container]
            if working and ((working.start < end) & (working.end > start)).any():
                active.add(self._rank[container])
                all_certain &= working.is_certain
        # It takes two to overshoot, so a pair is certain even if either might have been asleep.
        return active if all_certain or len(active) == 2 else set()

    def _working_spans(self, container: Container) -> _Working | None:
        series = self._trace.states_of(container, "MPI_STATE")
        if series is None:
            return None
        evidence, calls = self._evidence, states(series)
        names = [self._trace.hierarchy.value_name(series.type, text) for text in self._trace.texts]

        def named(pattern: str) -> Mask:
            """Which of the calls have a name that fits."""
            return np.array([bool(re.search(pattern, name)) for name in names], bool)[calls.value]

        if evidence.writer.has_computing_states:
            computing = named("^(compute|computing)$")
            return _Working(calls.start[computing], calls.end[computing], is_certain=True)

        # Otherwise it computes between its calls, unless it sleeps there, and in reductions.
        demand = evidence.known_demand
        hides_work = demand is None or demand.ranks[self._rank[container]].hides_work
        may_compute = named("reduce|scan") & hides_work
        idle = (calls.depth == 0) & ~may_compute
        gap_start = np.append(container.start, calls.end[idle])
        gap_end = np.append(calls.start[idle], series.end)
        lasting = gap_end > gap_start
        return _Working(gap_start[lasting], gap_end[lasting], is_certain=not hides_work)

    @lazy
    def _messages(self) -> _InFlight | None:
        links = self._evidence.links
        if links is None:
            return None
        containers = self._trace.hierarchy.containers
        rank = np.array([self._rank.get(container, -1) for container in containers])[links.peer]
        starts, ends = links.starts, links.ends
        return _InFlight(links.time[starts], links.time[ends], rank[starts], rank[ends])

    @lazy
    def _crossing(self) -> dict[str, list[Ints]]:
        """By link, the rows of `_messages` that cross it: an array for each pair of ranks."""
        demand, inventory = self._evidence.known_demand, self._evidence.known_inventory
        if not (demand and inventory and self._messages):
            return {}
        rows_of_pair = defaultdict(list)
        sources, destinations = self._messages.source.tolist(), self._messages.destination.tolist()
        for row, pair in enumerate(zip(sources, destinations, strict=True)):
            rows_of_pair[pair].append(row)
        crossing = defaultdict(list)
        for (source, destination), listed in rows_of_pair.items():
            if source >= 0 and destination >= 0:
                rows = np.array(listed)
                hosts = demand.ranks[source].host, demand.ranks[destination].host
                for link in inventory.routes.get(hosts) or ():
                    crossing[link].append(rows)
        return crossing

    def on_link(self, link: str, start: float, end: float) -> set[int]:
        """The two ends of each message in flight. SimGrid traces none of a collective's."""
        if link not in self._crossing or not self._messages:
            return set()
        rows = np.concatenate(self._crossing[link])
        sent, received, sources, destinations = (column[rows] for column in self._messages)
        in_flight = (sent < end) & (received > start)
        return {*sources[in_flight].tolist(), *destinations[in_flight].tolist()}
