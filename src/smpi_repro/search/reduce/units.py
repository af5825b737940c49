"""Group the actions that can only be dropped together.

A unit is a message with its waits, a collective across all the ranks, or any other single action.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from smpi_repro.mpi.actions import Action, RankTrace
from smpi_repro.mpi.graph import Graph
from smpi_repro.mpi.steps import Kind

Position = tuple[int, int]  # a rank, and an index into its actions
Unit = list[Position]


def units(traces: Sequence[Sequence[Action]]) -> list[Unit]:
    """In about the order of the run, so that neighbours form a phase.

    `init` and `finalize` are in none.
    """
    unit_of = {
        (rank, index): [(rank, index)]
        for rank, actions in enumerate(traces)
        for index, action in enumerate(actions)
        if action.name not in ("init", "finalize")
    }
    # Ties form chains: a `sendRecv` belongs to two messages.
    for tie in _ties(Graph.of([RankTrace("", actions, lines=()) for actions in traces])):
        smaller, larger = sorted((unit_of[position] for position in tie), key=len)
        if smaller is not larger:
            larger += smaller
            unit_of |= dict.fromkeys(smaller, larger)

    def progress(unit: Unit) -> tuple[float, Position]:
        return min(index / len(traces[rank]) for rank, index in unit), unit[0]

    found = (sorted(unit) for position, unit in unit_of.items() if position == unit[0])
    return sorted(found, key=progress)


def _ties(graph: Graph) -> Iterator[tuple[Position, Position]]:
    """Pairs of actions of which neither is valid without the other."""
    for sent, send, receive in graph.messages():
        yield (sent.channel.source, send), (sent.peer, receive)
    for collective in graph.collectives():
        yield from pairwise(collective.indices.items())
    for program in graph.programs:
        for index, step, requests in program.steps_with_requests():
            # A `test` or a `waitall` is valid with any requests, or none.
            if requests and step.kind is Kind.WAIT:
                yield (program.rank, requests[0]), (program.rank, index)
