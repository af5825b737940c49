"""Which ranks were active on a resource during a violation, where the trace can tell."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property

import numpy as np

from smpi_repro.case.options import is_on
from smpi_repro.evidence.evidence import Evidence, Missing, need
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.resources import HOST
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.timelines import states
from smpi_repro.paje.tokens import Floats, Ints, Mask


def rank_of(container: Container) -> int | None:
    found = re.fullmatch(r"rank-([0-9]{1,9})", container.name)
    return int(found[1]) if found else None


def with_ranks(finding: Finding, evidence: Evidence) -> Finding:
    if not finding.violations or isinstance(evidence.trace, Missing):
        return finding
    activity = _Activity(evidence)
    return replace(
        finding,
        violations=tuple(replace(each, ranks=activity.ranks(each)) for each in finding.violations),
    )


class _Activity:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._trace = evidence, need(evidence.trace)
        containers = self._trace.hierarchy.containers
        # Some releases number their containers from 1, and a whole trace has a rank 0.
        numbers = {each: rank for each in containers if (rank := rank_of(each)) is not None}
        self._rank = {each: rank - min(numbers.values()) for each, rank in numbers.items()}
        self._working: dict[Container, tuple[Floats, Floats, bool] | None] = {}

    def ranks(self, violation: Violation) -> tuple[int, ...] | None:
        assert (
            violation.resource is not None
            and violation.start is not None
            and violation.end is not None
        )
        find = self._on_host if violation.unit == HOST.unit else self._on_link
        margin = self._evidence.tick
        return (
            tuple(
                sorted(find(violation.resource, violation.start + margin, violation.end - margin))
            )
            or None
        )

    @cached_property
    def _residents(self) -> dict[str, list[Container]]:
        demand, residents = self._evidence.demand, dict[str, list[Container]]()
        for container, rank in self._rank.items():
            if not isinstance(demand, Missing) and rank < len(demand.ranks):
                if demand.ranks[rank].flops:
                    residents.setdefault(demand.ranks[rank].host, []).append(container)
            elif container.parent:  # tracing/smpi/group puts ranks under their hosts
                residents.setdefault(container.parent.name, []).append(container)
        return residents

    def _on_host(self, host: str, start: float, end: float) -> set[int]:
        active, unsure = set(), False
        for container in self._residents.get(host, ()):
            if container not in self._working:
                self._working[container] = self._working_spans(container)
            spans = self._working[container]
            if spans and ((spans[0] < end) & (spans[1] > start)).any():
                active.add(self._rank[container])
                unsure |= not spans[2]
        # It takes two to overshoot, so a pair is certain even if either might have been asleep.
        return set() if unsure and len(active) != 2 else active

    def _working_spans(self, container: Container) -> tuple[Floats, Floats, bool] | None:
        """When a rank may be computing, and whether it then surely is."""
        series = self._trace.one_series(container, "MPI_STATE")
        if series is None:
            return None
        calls, demand = states(series), self._evidence.demand
        names = [self._trace.hierarchy.value_name(series.type, text) for text in self._trace.texts]

        def named(pattern: str) -> Mask:
            return np.array([bool(re.search(pattern, name)) for name in names], bool)[calls.value]

        if is_on(self._evidence.options.get("tracing/smpi/computing", "no")):
            return calls.start[named("^computing$")], calls.end[named("^computing$")], True
        # Otherwise it computes between its calls, unless it sleeps there, and in reductions.
        hidden = isinstance(demand, Missing) or demand.ranks[self._rank[container]].hides_work
        waits = (calls.depth == 0) & ~(named("reduce|scan") & hidden)
        starts, ends = (
            np.append(container.start, calls.end[waits]),
            np.append(calls.start[waits], series.end),
        )
        return starts[ends > starts], ends[ends > starts], not hidden

    @cached_property
    def _messages(self) -> tuple[Floats, Floats, Ints, Ints] | None:
        links = self._evidence.links
        if links is None:
            return None
        rank = np.array([self._rank.get(each, -1) for each in self._trace.hierarchy.containers])[
            links.peer
        ]
        return (
            links.time[links.starts],
            links.time[links.ends],
            rank[links.starts],
            rank[links.ends],
        )

    def _on_link(self, link: str, start: float, end: float) -> set[int]:
        """The two ends of each point-to-point message in flight. A collective's messages are not traced."""
        demand, inventory = self._evidence.demand, self._evidence.inventory
        if isinstance(demand, Missing) or isinstance(inventory, Missing) or self._messages is None:
            return set()
        sent, received, source, destination = self._messages
        rows = np.flatnonzero(
            (sent < end) & (received > start) & (source >= 0) & (destination >= 0)
        )
        active: set[int] = set()
        for pair in set(zip(source[rows].tolist(), destination[rows].tolist(), strict=True)):
            hosts = demand.ranks[pair[0]].host, demand.ranks[pair[1]].host
            if link in (inventory.routes.get(hosts) or ()):
                active.update(pair)
        return active
