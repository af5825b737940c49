"""What the traces ask of the platform: work for each rank, and traffic between hosts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import TYPE_CHECKING

from smpi_repro.lint.arguments import Calls
from smpi_repro.lint.messages import halves
from smpi_repro.mpi.actions import COLLECTIVES, number
from smpi_repro.simgrid.inventory import Pair

if TYPE_CHECKING:
    from smpi_repro.case.model import Case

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
    messages: Mapping[
        Pair, tuple[int, int]
    ]  # for hosts that exchange one: a rank, and its action's index
    loaded: frozenset[Pair]  # those of them whose messages are not empty
    collective_pairs: Sequence[
        Pair
    ]  # those that a collective's algorithm may use, or a sample of them
    actions: frozenset[str]

    @property
    def pairs(self) -> list[Pair]:
        return list(dict.fromkeys([*self.messages, *self.collective_pairs]))


def measure_demand(case: Case, calls: Calls) -> Demand | None:
    hosts = case.hosts
    if len(hosts) != len(case.traces):
        return None
    ranks, loaded, names = [], set(), set()
    messages: dict[Pair, tuple[int, int]] = {}
    for rank, trace in enumerate(case.traces):
        flops, polls, hides_work = 0.0, False, False
        first_index = dict(
            zip(reversed(trace.actions), reversed(range(len(trace.actions))), strict=True)
        )
        for action, count in Counter(trace.actions).items():
            call = calls[action]
            names.add(action.name)
            work = number(call.fields["flops"][0]) if "flops" in call.fields else 0
            flops += count * work
            hides_work |= action.name == "sleep" or (work > 0 and action.name != "compute")
            for half in halves(rank, action, call):
                polls |= half.size <= 0 and not half.is_send
                if half.is_send:
                    pair = hosts[rank], hosts[half.channel[1]]
                    messages.setdefault(pair, (rank, first_index[action]))
                    if half.size:
                        loaded.add(pair)
        ranks.append(RankDemand(hosts[rank], flops, polls, hides_work))
    collective_pairs = _pairs_among(list(dict.fromkeys(hosts))) if names & COLLECTIVES else []
    return Demand(ranks, messages, frozenset(loaded), collective_pairs, frozenset(names))


def _pairs_among(hosts: list[str]) -> list[Pair]:
    if len(hosts) <= _ALL_PAIRS_UP_TO:
        return [(source, destination) for source, destination in permutations(hosts, 2)]
    return [pair for host in hosts[1:] for pair in ((hosts[0], host), (host, hosts[0]))]
