"""Hosts and links: their variables in a trace, and their capacity over time."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from smpi_repro.evidence.evidence import Evidence, Missing, need
from smpi_repro.invariants.steps import Steps
from smpi_repro.paje.reader import PajeFile, Series
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.inventory import Inventory, Resource
from smpi_repro.simgrid.model import bandwidth_factor

_MOST_PROFILE_EVENTS = 5_000_000


@dataclass(frozen=True)
class ResourceKind:
    noun: str
    unit: str
    usage: tuple[str, ...]  # names of the variable, today's first
    capacity: tuple[str, ...]

    def of(self, inventory: Inventory) -> Mapping[str, Resource]:
        return inventory.hosts if self is HOST else inventory.links


HOST = ResourceKind("host", "flop/s", ("speed_used", "power_used"), ("speed", "power"))
LINK = ResourceKind("link", "B/s", ("bandwidth_used",), ("bandwidth",))
KINDS = (HOST, LINK)


@dataclass(frozen=True)
class Capacity:
    steps: Steps
    assumptions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Inapplicable:
    reason: str


def variables(trace: PajeFile, names: tuple[str, ...]) -> dict[str, Series]:
    """By resource. For the short ones: usage is iterated, to hold one series at a time."""
    return {series.container.name: series for series in trace.series("variables", names)}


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
    times = (np.arange(rounds)[:, None] * (profile.period or 0) + profile.times).ravel()
    values = np.tile(profile.values, rounds) * (resource.peak if kind is HOST else 1)
    return Steps(np.concatenate(([-np.inf], times)), np.concatenate(([resource.peak], values)))


class Capacities:
    """The capacity of each resource of a kind: the platform's, or failing that the trace's own."""

    def __init__(self, evidence: Evidence, kind: ResourceKind) -> None:
        self._evidence, self._kind = evidence, kind
        self._factor = (kind is LINK and bandwidth_factor(evidence.options)) or 1.0
        if isinstance(evidence.inventory, Missing):
            self._stated = variables(need(evidence.trace), kind.capacity)
            self._cores = variables(need(evidence.trace), ("core_count",))

    def of(
        self, name: str, until: float, *, per_flow: bool = False
    ) -> Capacity | Inapplicable | Missing:
        """`per_flow` is for a figure that gives a FATPIPE's fastest flow, not the sum of its flows."""
        inventory = self._evidence.inventory
        if isinstance(inventory, Missing):
            return self._from_trace(name, inventory.reason)
        resource = self._kind.of(inventory).get(name)
        if resource is None:
            return Missing(f"the platform has no such {self._kind.noun}")
        if resource.fatpipe and not per_flow:
            return Inapplicable("a FATPIPE bounds each flow, and the trace gives only their sum")
        steps = rate(self._kind, resource, until)
        return (
            steps
            if isinstance(steps, Inapplicable)
            else Capacity(steps.times(resource.cores * self._factor))
        )

    def _from_trace(self, name: str, why: str) -> Capacity | Missing:
        if name not in self._stated:
            return Missing(f"the trace states no {self._kind.capacity[0]} for it, and {why}")
        stated, assumptions = levels(self._stated[name]), []
        if len(self._stated[name].value) > 1:
            assumptions.append(
                "a capacity that changes is traced correctly (after a pstate or a profile it is not)"
            )
        factor = self._factor
        if self._kind is LINK:
            assumptions.append(
                "no link is a FATPIPE, whose flows may add up to more than its bandwidth"
            )
            if bandwidth_factor(self._evidence.options) is None:
                assumptions.append(
                    "the network model does not scale bandwidth up (SMPI's default one does)"
                )
        elif name in self._cores:
            factor = float(self._cores[name].value.max())
        else:
            assumptions.append("a host with no core_count has one core")
        steps = Steps(np.append(-np.inf, stated.start[1:]), stated.value * factor)
        return Capacity(steps, tuple(assumptions))
