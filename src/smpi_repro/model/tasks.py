"""Resources, and the tasks that use them. All are immutable, and equal only to themselves."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from smpi_repro.base.errors import Unchecked

FATPIPE_WIDTH = math.inf
_LEAST_PENALTY = 2**-30  # no latency counts as about a nanosecond


class Uncovered(Unchecked):
    """The reference model makes no prediction, for this reason."""


class Change(NamedTuple):
    time: float
    rate: float


@dataclass(frozen=True, eq=False)
class Resource:
    """A host or a link."""

    name: str
    rate: float  # the most that one task gets: a core's speed, or the bandwidth
    width: float = 1  # how many tasks can all have that: the cores, or any number on a FATPIPE
    changes: Callable[[], Iterator[Change]] = lambda: iter(())  # its profile, which may not end


@dataclass(frozen=True, eq=False, slots=True)
class Task:
    """Once started it waits for `delay`, and then works off `amount`.

    A computation has no delay, a pause no amount, and a message both. A message's amount and rates
    are of the bandwidth that it reserves: its bytes move `factor` times as fast.
    """

    ranks: tuple[int, ...]  # for a message, its source and its destination
    amount: float = 0
    uses: Mapping[Resource, float] = field(default_factory=dict)  # the load for a rate of 1
    delay: float = 0
    window_rate: float = math.inf  # what the TCP window allows
    factor: float = 1
    # These three make its penalty.
    links: tuple[Resource, ...] = ()
    latency: float = 0
    weight_s: float = 0

    @property
    def is_message(self) -> bool:
        return len(self.ranks) == 2

    def penalty(self, rate_of: Mapping[Resource, float]) -> float:
        """Tasks that one resource holds back have the same rate times this."""
        penalty = self.latency
        if self.weight_s:
            for link in self.links:
                penalty += self.weight_s / rate_of[link] if rate_of[link] else math.inf
        return max(penalty, _LEAST_PENALTY)

    def ceiling(self, rate_of: Mapping[Resource, float]) -> float:
        """Its rate with every resource to itself."""
        return min(self.window_rate, *[rate_of[it] / load for it, load in self.uses.items()])
