"""Times that no replay can beat, however it shares resources and whatever its algorithms.

Each resource of the scenario must be given at its fastest.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from smpi_repro.model.chain import Chain
from smpi_repro.model.scenario import Scenario
from smpi_repro.model.tasks import FATPIPE_WIDTH, Resource

_RanksByHost = Mapping[Resource, Sequence[int]]


@dataclass(frozen=True)
class Bound:
    """The last of these ranks cannot end before `time`."""

    kind: Literal["work", "bytes", "chain"]
    ranks: Sequence[int]
    time: float
    resource: str | None = None
    amount: float = 0  # the resource's flops or bytes


def lower_bounds(scenario: Scenario, precision: float) -> Iterator[Bound]:
    """`precision` is the clock's, in seconds."""
    ranks_by_host = defaultdict(list)
    for rank, host in enumerate(scenario.hosts):
        ranks_by_host[host].append(rank)
    chain = Chain(scenario, precision)
    yield from _of_hosts(scenario, ranks_by_host)
    yield from _of_links(scenario, ranks_by_host, chain)
    for rank, end in enumerate(chain.ends):
        yield Bound("chain", [rank], end)


def _of_hosts(scenario: Scenario, ranks_by_host: _RanksByHost) -> Iterator[Bound]:
    for host, ranks in ranks_by_host.items():
        flops = sum(
            scenario.calls[action].flops * repeats
            for rank in ranks
            for action, repeats in Counter(scenario.traces[rank].actions).items()
        )
        yield Bound("work", ranks, flops / (host.rate * host.width), host.name, flops)


def _of_links(scenario: Scenario, ranks_by_host: _RanksByHost, chain: Chain) -> Iterator[Bound]:
    """A FATPIPE has no such bound. The chain holds each of its messages to its bandwidth."""
    carried: Counter[Resource] = Counter()
    for route, size in chain.bytes_by_route.items():
        for link in route.links:
            carried[link] += size
    for host, ranks in ranks_by_host.items() if chain.exchanges else ():
        if links := _only_way_in(scenario, host, ranks_by_host):
            size = sum(each.bytes_into(ranks) * count for each, count in chain.exchanges.items())
            carried.update(dict.fromkeys(links, size))
    everyone = range(len(scenario.traces))
    for link, size in carried.items():
        if link.width != FATPIPE_WIDTH:
            yield Bound("bytes", everyone, size / link.rate, link.name, size)


def _only_way_in(scenario: Scenario, host: Resource, hosts: _RanksByHost) -> list[Resource]:
    """The links that a collective's data must cross, whichever host passes it on to this one."""
    links = None
    for other in hosts:
        if other is host:
            continue
        route = scenario.routes.get((other.name, host.name))
        if route is None:
            return []
        links = [link for link in route.links if links is None or link in links]
    return links or []
