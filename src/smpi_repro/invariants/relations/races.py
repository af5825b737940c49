"""Where a tie, which a rounding error or the order of events decides, can change what follows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from smpi_repro.case.platform_tree import PlatformTree
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.mpi.actions import ANY_SOURCE, COLLECTIVES, RECEIVES, Action, integer

_RACING_ALGORITHMS = ("arrival", "automatic")  # parts of their names


class Race(NamedTuple):
    start: float
    what: str


def first_race(original: SolverReplay) -> Race | None:
    return min([*_of_the_platform(original), *_of_the_ranks(original)], default=None)


def _of_the_platform(original: SolverReplay) -> Iterator[Race]:
    inventory, tree = original.inventory, PlatformTree(original.case)
    for resource in (*inventory.hosts.values(), *inventory.links.values()):
        if resource.unknowable:
            yield Race(0, "a stochastic profile or a WIFI link")
        elif resource.profile and 0 in resource.profile.values:
            stop = resource.profile.times[resource.profile.values.index(0)]
            yield Race(stop, "a profile that stops all work")
    if tree.has_latency_profile:  # a message keeps the latency that it started with
        yield Race(0, "a profile of latency")
    if original.options.concurrency_limit > 0:
        yield Race(0, "maxmin/concurrency-limit")


def _of_the_ranks(original: SolverReplay) -> Iterator[Race]:
    chosen = [value for name, value in original.options.items() if name.startswith("smpi/")]
    collectives_race = any(word in value for value in chosen for word in _RACING_ALGORITHMS)
    for trace, ends in zip(original.case.traces, original.action_ends, strict=True):
        for action, index in trace.first_indices().items():
            if what := _race_in(action, collectives_race):
                yield Race(float(ends[index - 1]) if index else 0, what)


def _race_in(action: Action, collectives_race: bool) -> str | None:
    if action.name == "test":
        return "a `test`"
    if action.name in COLLECTIVES and collectives_race:
        return "a collective that adapts to its timing"
    if action.name not in RECEIVES:
        return None
    fields = action.fields()
    if integer(fields, "src") == ANY_SOURCE:
        return "a receive from any source"
    # Before SimGrid 3.29 a size of 0 polls too.
    return "a receive that polls" if integer(fields, "recv_count") <= 0 else None
