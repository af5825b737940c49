"""Resources, and the tasks that use them. All are immutable, and equal only to themselves."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from smpi_repro.base.errors import SmpiReproError

FATPIPE_WIDTH = math.inf


class Uncovered(SmpiReproError):
    """The model makes no prediction, for this reason."""


class TooLarge(Uncovered):
    """It could, at more cost than it was allowed."""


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
    """Once posted by all who must, it waits for `delay`, and then works off `amount`.

    A computation has no delay, a sleep no amount, and a message both: latency and bytes.
    """

    ranks: tuple[int, ...]  # for a message, its source and its destination
    amount: float = 0
    resources: tuple[Resource, ...] = ()
    delay: float = 0
    window_rate: float = math.inf  # what the TCP window allows
    posts_needed: int = 1

    @property
    def is_message(self) -> bool:
        return len(self.ranks) == 2


class Step(NamedTuple):
    """An action. It posts some tasks as it starts, and ends once those that it awaits have."""

    posts: tuple[Task, ...] = ()
    awaits: tuple[Task, ...] = ()


Program = list[Step]  # of one rank
