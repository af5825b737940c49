"""What the bounds on a case's time are told."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from smpi_repro.model.tasks import Resource
from smpi_repro.mpi.actions import RankTrace
from smpi_repro.mpi.calls import Calls
from smpi_repro.mpi.demand import HostPair


class Route(NamedTuple):
    links: tuple[Resource, ...]
    latency: float


@dataclass(frozen=True)
class Protocol:
    """How a message travels. Sizes are in bytes."""

    eager_below: float = 0  # such a message leaves before its receive is posted
    detached_below: float = 65_536  # such a send returns at once


@dataclass(frozen=True)
class Scenario:
    traces: Sequence[RankTrace]
    calls: Calls
    hosts: Sequence[Resource]  # by rank
    routes: Mapping[HostPair, Route]
    protocol: Protocol
