"""What the traces ask of the platform: work for each rank, and traffic between hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import permutations

from smpi_repro.base.processes import check_not_stopped
from smpi_repro.base.records import record
from smpi_repro.mpi.actions import COLLECTIVES, Place
from smpi_repro.mpi.graph import Graph

HostPair = tuple[str, str]  # source, destination

_ALL_PAIRS_UP_TO = 64  # hosts


@record
class RankDemand:
    host: str
    flops: float
    polls: bool  # a receive of unknown size spends flops on probing
    hides_work: bool  # the trace alone cannot tell when it computes


@record
class Demand:
    ranks: Sequence[RankDemand]
    # For hosts that exchange messages, the first send.
    messages: Mapping[HostPair, Place]
    # The pairs whose messages are not all empty.
    loaded: frozenset[HostPair]
    # The pairs that a collective's algorithm may use, or a sample of them.
    collective_pairs: Sequence[HostPair]
    # The names of the actions that occur.
    actions: frozenset[str]

    @property
    def pairs(self) -> list[HostPair]:
        return list(dict.fromkeys([*self.messages, *self.collective_pairs]))


def measure_demand(graph: Graph, hosts: Sequence[str]) -> Demand | None:
    """None unless there is one host for each rank."""
    if len(hosts) != len(graph.programs):
        return None
    ranks = []
    messages: dict[HostPair, Place] = {}
    loaded = set()
    for program, host in zip(graph.programs, hosts, strict=True):
        check_not_stopped()
        polls = hides_work = False
        index = 0
        for action, step in program.step_of.items():
            if action.name == "sleep" or (step.call and step.flops):
                hides_work = True
            for end in step.ends:
                polls |= end.probes
                if end.is_send:
                    pair = host, hosts[end.peer]
                    index = program.trace.actions.index(action, index)  # they come in order
                    messages.setdefault(pair, Place(program.rank, index))
                    if end.size:
                        loaded.add(pair)
        ranks.append(RankDemand(host, program.flops, polls, hides_work))
    names = frozenset(action.name for program in graph.programs for action in program.step_of)
    collective_pairs = _pairs_among(hosts) if names & COLLECTIVES else []
    return Demand(ranks, messages, frozenset(loaded), collective_pairs, names)


def _pairs_among(hosts: Sequence[str]) -> list[HostPair]:
    """Every ordered pair; or, among many hosts, those to and from the first."""
    first, *others = dict.fromkeys(hosts)
    if 1 + len(others) <= _ALL_PAIRS_UP_TO:
        return list(permutations([first, *others], 2))
    return [pair for host in others for pair in ((first, host), (host, first))]
