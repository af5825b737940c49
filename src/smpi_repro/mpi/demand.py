"""What the traces ask of the platform: work for each rank, and traffic between hosts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

from smpi_repro.mpi.actions import COLLECTIVES, Action, RankTrace
from smpi_repro.mpi.calls import Calls, probes
from smpi_repro.mpi.channels import send_channel

HostPair = tuple[str, str]  # source, destination

_ALL_PAIRS_UP_TO = 64  # hosts


@dataclass(frozen=True)
class RankDemand:
    host: str
    flops: float
    polls: bool  # a receive of unknown size spends flops on probing
    hides_work: bool  # the trace alone cannot tell when it computes


@dataclass(frozen=True)
class Demand:
    ranks: Sequence[RankDemand]
    # For hosts that exchange messages, the first of them: its rank, and its action's index.
    messages: Mapping[HostPair, tuple[int, int]]
    # The pairs whose messages are not all empty.
    loaded: frozenset[HostPair]
    # The pairs that a collective's algorithm may use, or a sample of them.
    collective_pairs: Sequence[HostPair]
    # The names of the actions that occur.
    actions: frozenset[str]

    @property
    def pairs(self) -> list[HostPair]:
        return list(dict.fromkeys([*self.messages, *self.collective_pairs]))


def measure_demand(
    traces: Sequence[RankTrace],
    hosts: Sequence[str],
    calls: Calls,
    *,
    empty_receive_polls: bool = False,
) -> Demand | None:
    """None unless there is one host for each trace."""
    if len(hosts) != len(traces):
        return None
    ranks = []
    messages: dict[HostPair, tuple[int, int]] = {}
    loaded = set()
    for rank, trace in enumerate(traces):
        ranks.append(_rank_demand(rank, hosts[rank], trace, calls, empty_receive_polls))
        first_indices = trace.first_indices()
        for action, destination in _distinct_sends(rank, trace):
            pair = hosts[rank], hosts[destination]
            messages.setdefault(pair, (rank, first_indices[action]))
            if calls[action].sent:
                loaded.add(pair)
    names = frozenset(action.name for action in calls)
    collective_pairs = _pairs_among(hosts) if names & COLLECTIVES else []
    return Demand(ranks, messages, frozenset(loaded), collective_pairs, names)


def _rank_demand(
    rank: int, host: str, trace: RankTrace, calls: Calls, empty_receive_polls: bool
) -> RankDemand:
    flops = 0.0
    polls = hides_work = False
    for action, repeats in Counter(trace.actions).items():
        call = calls[action]
        flops += repeats * call.flops
        if action.name == "compute":
            continue
        if action.name == "sleep" or call.flops > 0:
            hides_work = True
        if probes(action, call, empty_receive_polls=empty_receive_polls):
            polls = True
    return RankDemand(host, flops, polls, hides_work)


def _distinct_sends(rank: int, trace: RankTrace) -> Iterator[tuple[Action, int]]:
    """Each with the rank that it goes to."""
    for action in trace.distinct:
        if (channel := send_channel(rank, action)) and not channel.is_null:
            yield action, channel.destination


def _pairs_among(hosts: Sequence[str]) -> list[HostPair]:
    """Every ordered pair; or, among many hosts, those to and from the first."""
    first, *others = dict.fromkeys(hosts)
    if 1 + len(others) <= _ALL_PAIRS_UP_TO:
        return list(permutations([first, *others], 2))
    return [pair for host in others for pair in ((first, host), (host, first))]
