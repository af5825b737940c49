"""Each rank's actions, as the tasks that they post and await."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from smpi_repro.model.tasks import Program, Resource, Step, Task, Uncovered
from smpi_repro.mpi.actions import ANY_SOURCE, COLLECTIVES, Action, RankTrace, number
from smpi_repro.mpi.calls import Calls
from smpi_repro.mpi.channels import Channel
from smpi_repro.mpi.datatypes import datatype_set_by
from smpi_repro.mpi.demand import HostPair
from smpi_repro.mpi.matching import Traffic
from smpi_repro.mpi.requests import PendingRequests

_NONBLOCKING = ("isend", "irecv")
_TIMED = {"compute", "sleep", "send", "recv", "sendRecv", *_NONBLOCKING, "wait", "waitall"}
_INSTANT = {"init", "finalize", "location", "comm_size", "comm_split", "comm_dup"}


class Route(NamedTuple):
    links: tuple[Resource, ...]
    latency: float


@dataclass(frozen=True)
class Protocol:
    """How a message travels. Sizes are in bytes."""

    eager_below: float = 0  # such a message leaves before its receive is posted
    detached_below: float = 65_536  # such a send returns at once
    tcp_window: float = 4_194_304  # 0 for no limit
    envelope: int = 16


@dataclass(frozen=True)
class Scenario:
    """All that the model is told."""

    traces: Sequence[RankTrace]
    calls: Calls
    hosts: Sequence[Resource]  # by rank
    routes: Mapping[HostPair, Route]
    protocol: Protocol


def require_covered(traces: Sequence[RankTrace]) -> None:
    """What a quick look at the distinct actions can tell."""
    names = {action.name for trace in traces for action in trace.distinct}
    if collectives := names & COLLECTIVES:
        raise Uncovered(f"the model has no collectives, such as `{min(collectives)}`")
    if "test" in names:
        raise Uncovered("how long a `test` takes depends on the order of all ranks' events")
    inits = (action for trace in traces for action in trace.distinct if action.name == "init")
    if len(set(map(datatype_set_by, inits))) > 1:
        raise Uncovered("the order of events decides which `init` gives the default datatype")
    if others := names - _TIMED - _INSTANT:
        raise Uncovered(f"the model has no `{min(others)}`")


def programs_of(scenario: Scenario) -> list[Program]:
    require_covered(scenario.traces)
    shares = _shares_in_messages(scenario)
    return [
        _program(rank, trace, scenario.hosts[rank], shares[rank])
        for rank, trace in enumerate(scenario.traces)
    ]


def _program(rank: int, trace: RankTrace, host: Resource, shares: Mapping[int, Step]) -> Program:
    pending, nothing = PendingRequests(rank), Step()

    def awaited_for(requests: Sequence[int]) -> tuple[Task, ...]:
        return tuple(task for index in requests for task in shares.get(index, nothing).awaits)

    program = []
    for index, action in enumerate(trace.actions):
        completed = pending.follow(index, action)
        if action.name in ("compute", "sleep"):
            task = _local_task(rank, action, host)
            program.append(Step((task,), (task,)))
        elif action.name in _NONBLOCKING:
            program.append(Step(posts=shares.get(index, nothing).posts))
        elif completed:
            program.append(Step(awaits=awaited_for(completed)))
        else:
            program.append(shares.get(index, nothing))
    if awaited_for(list(pending.channels)):
        raise Uncovered(f"rank {rank} ends with a request that no action waits for")
    return program


def _local_task(rank: int, action: Action, host: Resource) -> Task:
    figure = number(action.args[0])
    if action.name == "sleep":
        return Task((rank,), delay=max(figure, 0))
    return Task((rank,), figure, (host,))


def _shares_in_messages(scenario: Scenario) -> list[dict[int, Step]]:
    """By rank and by action, what each send and receive would do if it blocked."""
    traces, calls, protocol = scenario.traces, scenario.calls, scenario.protocol
    traffic = Traffic([trace.actions for trace in traces])
    if any(channel.source == ANY_SOURCE for channel in traffic.receives):
        raise Uncovered("the order of events decides which message MPI_ANY_SOURCE takes")
    deliveries = list(traffic.deliveries())
    for unmatched in (traffic.sends, traffic.receives):
        if sum(map(len, unmatched.values())) > len(deliveries):
            raise Uncovered("some send or receive has no match")

    shares: list[dict[int, Step]] = [{} for _ in traces]

    def add(rank: int, index: int, message: Task, *, posts: bool, awaits: bool) -> None:
        other_half = shares[rank].get(index, Step())  # of a `sendRecv`
        shares[rank][index] = Step(
            (*other_half.posts, message) if posts else other_half.posts,
            (*other_half.awaits, message) if awaits else other_half.awaits,
        )

    for channel, send, receive in deliveries:
        source, destination, _ = channel
        sending, receiving = traces[source].actions[send], traces[destination].actions[receive]
        if source == destination and "sendRecv" in (sending.name, receiving.name):
            raise Uncovered("a `sendRecv` with its own rank may be a copy, and no message")
        size = calls[sending].sent
        if calls[receiving].accepted < size:
            raise Uncovered("a receive has no room for its message")
        is_eager = size < protocol.eager_below
        message = _message(scenario, channel, size, posts_needed=1 if is_eager else 2)
        add(source, send, message, posts=True, awaits=size >= protocol.detached_below)
        add(destination, receive, message, posts=not is_eager, awaits=True)
    return shares


def _message(scenario: Scenario, channel: Channel, size: int, posts_needed: int) -> Task:
    hosts, protocol = scenario.hosts, scenario.protocol
    source, destination, _ = channel
    links, latency = scenario.routes[hosts[source].name, hosts[destination].name]
    amount = size + protocol.envelope
    if not amount:
        raise Uncovered("this release sends nothing at all for an empty message")
    is_windowed = protocol.tcp_window and latency
    window_rate = protocol.tcp_window / (2 * latency) if is_windowed else math.inf
    return Task((source, destination), amount, links, latency, window_rate, posts_needed)
