"""Hosts and links: their variables in a trace, and their capacity over time."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from smpi_repro.base.lazy import if_known, lack_of, lazy
from smpi_repro.base.records import record
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.paje.reader import PajeFile, Series
from smpi_repro.paje.steps import Steps, StepsOfEach
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.inventory import Inventory, Resource
from smpi_repro.simgrid.library_server import LOOPBACK

CORE_COUNT = "core_count"
_MOST_PROFILE_EVENTS = 5_000_000

_CHANGES_ARE_TRACED = (
    "a capacity that changes is traced correctly (after a pstate or a profile it is not)"
)
_ONE_CORE = "a host with no core_count has one core"
_NO_FATPIPE = "no link is a FATPIPE, whose flows may add up to more than its bandwidth"
_NO_FACTOR = "the network model does not scale bandwidth up (SMPI's default one does)"


@record
class ResourceKind:
    noun: str
    unit: str  # of a rate
    work_unit: str  # of a total
    usage: tuple[str, ...]  # names of the variable, today's first
    capacity: tuple[str, ...]

    def of(self, inventory: Inventory) -> Mapping[str, Resource]:
        return inventory.hosts if self is HOST else inventory.links


HOST = ResourceKind("host", "flop/s", "flop", ("speed_used", "power_used"), ("speed", "power"))
LINK = ResourceKind("link", "B/s", "B", ("bandwidth_used",), ("bandwidth",))
KINDS = (HOST, LINK)


@record
class Capacity:
    steps: Steps
    assumptions: tuple[str, ...] = ()


@record
class Inapplicable:
    reason: str


@record
class Unknown:
    reason: str


def variables(trace: PajeFile, names: tuple[str, ...]) -> dict[str, Series]:
    """By resource. For the short ones: usage is iterated, to hold one series at a time."""
    return {series.container.name: series for series in trace.series("variables", names)}


def having(trace: PajeFile, names: tuple[str, ...]) -> set[str]:
    """The resources that have one of these variables."""
    return {container.name for container, _ in trace.places_of("variables", names)}


def rate(kind: ResourceKind, resource: Resource, until: float) -> Steps | Inapplicable:
    """One core's speed, or a link's bandwidth, as the platform gives it."""
    profile = resource.profile
    if resource.unknowable:
        return Inapplicable(resource.unknowable)
    if profile is None or not profile.times:
        return Steps.constant(resource.peak)
    rounds = math.floor(until / profile.period) + 1 if profile.period else 1
    if rounds * len(profile.times) > _MOST_PROFILE_EVENTS:
        return Inapplicable("its profile repeats too often to follow")
    round_starts = np.arange(rounds) * (profile.period or 0)
    times = np.add.outer(round_starts, profile.times).ravel()
    # A host's profile scales its speed, and a link's replaces its bandwidth.
    values = np.tile(profile.values, rounds) * (resource.peak if kind is HOST else 1)
    return Steps(np.append(-np.inf, times), np.append(resource.peak, values))


class Capacities:
    """The capacity of each resource of a kind: the platform's, or failing that the trace's own."""

    @staticmethod
    def in_(evidence: Evidence, kind: ResourceKind) -> Capacities:
        return evidence.remember((Capacities, kind), lambda: Capacities(evidence, kind))

    def __init__(self, evidence: Evidence, kind: ResourceKind) -> None:
        self._evidence, self._kind, self._writer = evidence, kind, evidence.writer
        inventory = evidence.known_inventory
        self._listed = kind.of(inventory) if inventory else None

    def of(self, name: str, until: float) -> Capacity | Inapplicable | Unknown:
        """The most that the trace may rightly show in use, with the model's factor."""
        capacity = (
            self.in_trace(name) if self._trace_knows_best(name) else self.in_platform(name, until)
        )
        if not isinstance(capacity, Capacity) or self._kind is HOST:
            return capacity
        if self._writer.link_measure(is_fatpipe=self.is_fatpipe(name)) == "all-flows":
            return Inapplicable("a FATPIPE bounds each flow, and the trace gives only their sum")
        if self._may_scale_unseen:
            return Inapplicable("a compiled platform may scale this model's bandwidths")
        return Capacity(capacity.steps.times(self._factor or 1), capacity.assumptions)

    def to_show(self, name: str, until: float) -> Steps | None:
        """With no factor. SimGrid's trace can be wrong about it, so the platform comes first."""
        is_in_trace = self._writer.states_true_capacities or self._listed is None
        capacity = self.in_trace(name) if is_in_trace else self.in_platform(name, until)
        return capacity.steps if isinstance(capacity, Capacity) else None

    def in_platform(self, name: str, until: float) -> Capacity | Inapplicable | Unknown:
        resource = self._kind.of(self._evidence.inventory).get(name)
        if resource is None:
            return Unknown(f"the platform has no such {self._kind.noun}")
        if self._evidence.inventory.is_compiled and (seen := self._as_it_was_seen(name)):
            return seen
        steps = rate(self._kind, resource, until)
        return steps if isinstance(steps, Inapplicable) else Capacity(steps.times(resource.cores))

    def in_trace(self, name: str) -> Capacity | Unknown:
        if name not in self._stated:
            no_platform = lack_of(lambda: self._evidence.inventory)
            why = f", and {no_platform}" if no_platform else ""
            return Unknown(f"the trace states no {self._kind.capacity[0]} for it{why}")
        steps, events = self._stated[name]
        return Capacity(steps.times(self.cores(name)), self._assumptions(name, events))

    def cores(self, name: str) -> float:
        if self._kind is LINK:
            return 1
        if self._listed and name in self._listed:
            return self._listed[name].cores
        return self._core_counts.get(name, 1)

    def is_fatpipe(self, name: str) -> bool:
        if self._kind is HOST:
            return False
        if self._listed and name in self._listed:
            return self._listed[name].fatpipe
        return name == LOOPBACK or name in self._fatpipes

    @lazy
    def _factor(self) -> float | None:
        return self._evidence.options.highest_bandwidth_factor

    @lazy
    def _may_scale_unseen(self) -> bool:
        """SimGrid's tracer gives rates after the model's factors, which code can set."""
        inventory = self._evidence.known_inventory
        is_compiled = inventory is not None and inventory.is_compiled
        return is_compiled and self._writer.is_foreign and not self._evidence.options.is_l07

    def _as_it_was_seen(self, name: str) -> Capacity | Unknown | None:
        """A compiled platform's: from our replayer, or for a bare file, as that states it."""
        replay = if_known(lambda: self._evidence.replay)
        if replay is None:
            return self.in_trace(name)
        if self._kind is HOST and not replay.options.hosts_have_a_load:
            return None
        return if_known(lambda: self._of_the_solver.in_trace(name))

    @lazy
    def _of_the_solver(self) -> Capacities:
        return Capacities.in_(self._evidence.replay.solver, self._kind)

    def _trace_knows_best(self, name: str) -> bool:
        if self._listed is None or name == LOOPBACK:
            return True
        # Our trace has a profile as SimGrid itself has read it, or drawn it at random.
        resource = self._listed.get(name)
        varies = resource is not None and bool(resource.profile or resource.unknowable)
        return varies and self._writer.states_true_capacities

    def _assumptions(self, name: str, events: int) -> tuple[str, ...]:
        """What the trace leaves open."""
        if self._writer.states_true_capacities:
            return ()
        assumptions = []
        if events > 1:
            assumptions.append(_CHANGES_ARE_TRACED)
        if self._kind is HOST and name not in self._core_counts:
            assumptions.append(_ONE_CORE)
        if self._kind is LINK:
            assumptions.append(_NO_FATPIPE)
            if self._factor is None:
                assumptions.append(_NO_FACTOR)
        return tuple(assumptions)

    @lazy
    def _stated(self) -> dict[str, tuple[Steps, int]]:
        """What the trace says of each resource, and in how many events."""
        found: dict[str, tuple[Steps, int]] = {}
        for batch in self._evidence.paje.batches("variables", self._kind.capacity):
            stated = levels(batch)
            start = np.where(stated.segments.is_first, -np.inf, stated.start)
            each = StepsOfEach(start, stated.value, stated.segments).each()
            events = batch.segments.sizes.tolist()
            found |= dict(zip(batch.names, zip(each, events, strict=True), strict=True))
        return found

    @lazy
    def _core_counts(self) -> dict[str, float]:
        return {
            name: count
            for batch in self._evidence.paje.batches("variables", [CORE_COUNT])
            for name, count in zip(
                batch.names, batch.segments.max(batch.value).tolist(), strict=True
            )
        }

    @lazy
    def _fatpipes(self) -> set[str]:
        return having(self._evidence.paje, ("is_fatpipe",))
