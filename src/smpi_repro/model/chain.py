"""The earliest that each rank can end: with every resource to itself, and at its fastest.

A dependency that is in doubt is left out, which can only make a bound earlier.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from smpi_repro.base.numbers import number
from smpi_repro.model.collectives import Exchange, exchange_of
from smpi_repro.model.scenario import Route, Scenario
from smpi_repro.mpi.actions import Action
from smpi_repro.mpi.matching import Traffic, collective_indices
from smpi_repro.mpi.requests import PendingRequests

_ABOUT_REQUESTS = {"isend", "irecv", "wait", "waitall"}


@dataclass(slots=True)
class _Event:
    """A message or a collective. It is over `delay` after the last of its posts."""

    posts_missing: int
    delay: float = 0
    last_post: float = 0
    waiting: list[int] = field(default_factory=list)  # ranks
    route: Route | None = None  # for a message that no rank has awaited yet
    size: int = 0


@dataclass
class _Part:
    """A rank's part in events, by the indices of its actions. A `sendRecv` has two messages."""

    posts: dict[int, tuple[_Event, ...]] = field(default_factory=dict)
    awaits: dict[int, tuple[_Event, ...]] = field(default_factory=dict)

    def add(self, index: int, event: _Event, *, posts: bool, awaits: bool) -> None:
        if posts:
            self.posts[index] = (*self.posts.get(index, ()), event)
        if awaits:
            self.awaits[index] = (*self.awaits.get(index, ()), event)


class Chain:
    """`precision` is the clock's: it may cut that much off each latency and each sleep."""

    def __init__(self, scenario: Scenario, precision: float) -> None:
        self._scenario, self._precision = scenario, precision
        self._parts = [_Part() for _ in scenario.traces]
        self.ends = [0.0] * len(scenario.traces)
        self.bytes_by_route: Counter[Route] = Counter()  # of the messages that a rank waits for
        self.exchanges: Counter[Exchange] = Counter()

        traffic = Traffic([trace.actions for trace in scenario.traces])
        self._with_wildcards = {each.destination for each in traffic.receives if each.is_wildcard}
        self._add_messages(traffic)
        self._add_collectives()
        self._ready = deque(range(len(scenario.traces)))
        walks = [self._walk(rank) for rank in self._ready]
        while self._ready:
            next(walks[self._ready.popleft()], None)

    def _add_messages(self, traffic: Traffic) -> None:
        traces, calls, hosts = self._scenario.traces, self._scenario.calls, self._scenario.hosts
        protocol = self._scenario.protocol

        @cache
        def crossing(source: int, destination: int, size: int) -> tuple[Route | None, float]:
            route = self._scenario.routes.get((hosts[source].name, hosts[destination].name))
            if route is None:
                return None, 0
            transfer = max((size / link.rate for link in route.links), default=0)
            # Old releases send nothing at all for an empty message.
            return route, transfer + max(route.latency - self._precision, 0) if size else 0

        for (source, destination, _), send, receive in traffic.deliveries():
            # Timing decides what a wildcard takes, and a `sendRecv` with its own rank is a copy.
            if destination in self._with_wildcards or source == destination:
                continue
            size = calls[traces[source].actions[send]].sent
            route, delay = crossing(source, destination, size)
            is_eager, is_detached = size < protocol.eager_below, size < protocol.detached_below
            message = _Event(1 if is_eager else 2, delay, route=route, size=size)
            self._parts[source].add(send, message, posts=True, awaits=not is_detached)
            self._parts[destination].add(receive, message, posts=not is_eager, awaits=True)

    def _add_collectives(self) -> None:
        traces = self._scenario.traces
        exchange_for = cache(lambda actions: exchange_of(actions, self._scenario.calls))
        for indices in zip(*(collective_indices(trace.actions) for trace in traces), strict=False):
            actions = tuple(traces[rank].actions[index] for rank, index in enumerate(indices))
            if exchange := exchange_for(actions):
                self.exchanges[exchange] += 1
                event = _Event(len(exchange.senders))
                for rank, index in enumerate(indices):
                    sends, receives = rank in exchange.senders, rank in exchange.receivers
                    self._parts[rank].add(index, event, posts=sends, awaits=receives)

    def _walk(self, rank: int) -> Iterator[None]:
        """Through the rank's actions. It pauses at an event that lacks a post."""
        trace, part = self._scenario.traces[rank], self._parts[rank]
        durations = {action: self._duration(rank, action) for action in trace.distinct}
        pending = PendingRequests(rank)
        # After a `test` or a wildcard, timing decides which request a `wait` is for.
        follows_requests = rank not in self._with_wildcards and all(
            action.name != "test" for action in trace.distinct
        )
        clock = 0.0
        for index, action in enumerate(trace.actions):
            for event in part.posts.pop(index, ()):
                self._post(event, clock)
            completed: Sequence[int] = (index,)
            if action.name in _ABOUT_REQUESTS:
                completed = pending.follow(index, action) if follows_requests else ()
            for request in completed:
                for event in part.awaits.pop(request, ()):
                    if event.posts_missing:
                        event.waiting.append(rank)
                        yield
                    clock = max(clock, event.last_post + event.delay)
                    self._count_bytes(event)
            clock += durations[action]
        self.ends[rank] = clock

    def _duration(self, rank: int, action: Action) -> float:
        if action.name == "sleep":
            return max(number(action.args[0]) - self._precision, 0)
        return self._scenario.calls[action].flops / self._scenario.hosts[rank].rate

    def _post(self, event: _Event, clock: float) -> None:
        event.last_post = max(event.last_post, clock)
        event.posts_missing -= 1
        if not event.posts_missing:
            self._ready.extend(event.waiting)

    def _count_bytes(self, event: _Event) -> None:
        if event.route:
            self.bytes_by_route[event.route] += event.size
            event.route = None
