"""Times that no replay can beat, however it shares resources and whatever its algorithms.

Each resource of the scenario must be given at its fastest.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from smpi_repro.base.records import record
from smpi_repro.model.collectives import Exchange, exchanges
from smpi_repro.model.tasks import FATPIPE_WIDTH, Resource
from smpi_repro.mpi.demand import HostPair
from smpi_repro.mpi.graph import Graph, Program
from smpi_repro.mpi.steps import Kind

_RanksByHost = Mapping[Resource, Sequence[int]]

_BLOCKING = (Kind.EXCHANGE, Kind.COLLECTIVE)


class Route(NamedTuple):
    links: tuple[Resource, ...]
    latency: float


@record
class Scenario:
    graph: Graph
    hosts: Sequence[Resource]  # by rank
    routes: Mapping[HostPair, Route]


@record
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
    chain = _Chain(scenario, precision)
    for host, ranks in ranks_by_host.items():
        flops = sum(scenario.graph.programs[rank].flops for rank in ranks)
        yield Bound("work", ranks, flops / (host.rate * host.width), host.name, flops)
    yield from _of_links(scenario, ranks_by_host, chain)
    for rank, end in enumerate(chain.ends):
        yield Bound("chain", [rank], end)


def _of_links(scenario: Scenario, ranks_by_host: _RanksByHost, chain: _Chain) -> Iterator[Bound]:
    """A FATPIPE has no such bound. The chain holds each of its messages to its bandwidth."""
    carried: Counter[Resource] = Counter()
    for route, size in chain.bytes_by_route.items():
        for link in route.links:
            carried[link] += size
    for host, ranks in ranks_by_host.items() if chain.exchanges else ():
        if links := _only_way_in(scenario, host, ranks_by_host):
            size = sum(each.bytes_into(ranks) * count for each, count in chain.exchanges.items())
            carried.update(dict.fromkeys(links, size))
    everyone = range(len(scenario.hosts))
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


@dataclass(eq=False, slots=True)
class _Event:
    """A message or a collective. It is over `delay` after the last of its posts."""

    posts_missing: int
    delay: float = 0
    last_post: float = 0
    route: Route | None = None  # for a message that no rank has awaited yet
    size: int = 0


class _Chain:
    """The earliest that each rank can end: with every resource to itself, and at its fastest.

    A dependency that is in doubt is left out, which can only make a bound earlier.
    `precision` is the clock's: it may cut that much off each latency and each sleep.
    """

    def __init__(self, scenario: Scenario, precision: float) -> None:
        self._scenario, self._precision = scenario, precision
        programs = scenario.graph.programs
        # For each rank, by the indices of its actions. A `sendRecv` has two messages.
        self._posts: list[dict[int, tuple[_Event, ...]]] = [{} for _ in programs]
        self._awaits: list[dict[int, tuple[_Event, ...]]] = [{} for _ in programs]
        self._waiting: dict[_Event, list[int]] = defaultdict(list)  # ranks
        self.ends = [0.0] * len(programs)
        self.bytes_by_route: Counter[Route] = Counter()  # of the messages that a rank waits for
        self.exchanges: Counter[Exchange] = Counter()

        self._add_messages()
        self._add_collectives()
        self._ready = deque(range(len(programs)))
        walks = list(map(self._walk, programs))
        while self._ready:
            next(walks[self._ready.popleft()], None)

    def _add_messages(self) -> None:
        graph, hosts = self._scenario.graph, self._scenario.hosts

        @cache
        def crossing(source: int, destination: int, size: int) -> tuple[Route | None, float]:
            route = self._scenario.routes.get((hosts[source].name, hosts[destination].name))
            if route is None:
                return None, 0
            transfer = max((size / link.rate for link in route.links), default=0)
            # Old releases send nothing at all for an empty message.
            return route, transfer + max(route.latency - self._precision, 0) if size else 0

        is_eager, is_detached = cache(graph.rules.is_eager), cache(graph.rules.is_detached)
        for sent, send, receive in graph.messages():
            (source, destination, _), size = sent.channel, sent.size
            # Timing decides what a wildcard takes. One to the same rank is left out too.
            if graph.programs[destination].wildcards or source == destination:
                continue
            route, delay = crossing(source, destination, size)
            message = _Event(1 if is_eager(size) else 2, delay, route=route, size=size)
            self._add(source, send, message, posts=True, awaits=not is_detached(size))
            self._add(destination, receive, message, posts=not is_eager(size), awaits=True)

    def _add_collectives(self) -> None:
        for exchange, indices in exchanges(self._scenario.graph):
            self.exchanges[exchange] += 1
            event = _Event(len(exchange.senders))
            for rank, index in indices.items():
                sends, receives = rank in exchange.senders, rank in exchange.receivers
                self._add(rank, index, event, posts=sends, awaits=receives)

    def _add(self, rank: int, index: int, event: _Event, *, posts: bool, awaits: bool) -> None:
        if posts:
            self._posts[rank][index] = (*self._posts[rank].get(index, ()), event)
        if awaits:
            self._awaits[rank][index] = (*self._awaits[rank].get(index, ()), event)

    def _walk(self, program: Program) -> Iterator[None]:
        """Through the rank's steps. It pauses at an event that lacks a post."""
        rank, clock = program.rank, 0.0
        posts, awaits = self._posts[rank], self._awaits[rank]
        speed = self._scenario.hosts[rank].rate
        # After a `test` or a wildcard, timing decides which request a `wait` is for. And a
        # release that can lose a request does not then wait for it.
        are_waits_sure = program.rules.queues_requests and not (program.wildcards or program.tested)
        for index, step, requests in program.steps_with_requests():
            for event in posts.pop(index, ()):
                self._post(event, clock)
            waited_for = requests if are_waits_sure else ()
            for request in (index,) if step.kind in _BLOCKING else waited_for:
                for event in awaits.pop(request, ()):
                    if event.posts_missing:
                        self._waiting[event].append(rank)
                        yield
                    clock = max(clock, event.last_post + event.delay)
                    if event.route:
                        self.bytes_by_route[event.route] += event.size
                        event.route = None
            clock += max(step.seconds - self._precision, 0) if step.seconds else step.flops / speed
        self.ends[rank] = clock

    def _post(self, event: _Event, clock: float) -> None:
        event.last_post = max(event.last_post, clock)
        event.posts_missing -= 1
        if not event.posts_missing:
            self._ready.extend(self._waiting.pop(event, ()))
