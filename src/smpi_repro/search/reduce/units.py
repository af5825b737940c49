"""Group the actions that can only be dropped together.

A unit is a message with its waits, a collective across all the ranks, or any other single action.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from smpi_repro.mpi.actions import Action
from smpi_repro.mpi.matching import Traffic, collective_indices
from smpi_repro.mpi.requests import PendingRequests

Position = tuple[int, int]  # a rank, and an index into its actions
Unit = list[Position]


def units(traces: Sequence[Sequence[Action]]) -> list[Unit]:
    """In about the order of the run, so that neighbours form a phase.

    `init` and `finalize` are in none.
    """
    tied_to: dict[Position, list[Position]] = defaultdict(list)
    for one, other in _ties(traces):
        tied_to[one].append(other)
        tied_to[other].append(one)

    found = []
    grouped: set[Position] = set()
    for rank, actions in enumerate(traces):
        for index, action in enumerate(actions):
            if action.name not in ("init", "finalize") and (rank, index) not in grouped:
                unit = _reachable((rank, index), tied_to)
                grouped.update(unit)
                found.append(unit)

    def progress(unit: Unit) -> float:
        return min(index / len(traces[rank]) for rank, index in unit)

    return sorted(found, key=progress)


def _ties(traces: Sequence[Sequence[Action]]) -> Iterator[tuple[Position, Position]]:
    """Pairs of actions of which neither is valid without the other."""
    for channel, send, receive in Traffic(traces).deliveries():
        yield (channel.source, send), (channel.destination, receive)

    first_to_join: dict[int, Position] = {}
    for rank, actions in enumerate(traces):
        for turn, index in enumerate(collective_indices(actions)):
            yield first_to_join.setdefault(turn, (rank, index)), (rank, index)

        pending = PendingRequests(rank)
        for index, action in enumerate(actions):
            completed = pending.follow(index, action)
            # A `waitall` is valid with any requests, or none.
            if completed and action.name == "wait":
                yield (rank, completed[0]), (rank, index)


def _reachable(start: Position, tied_to: Mapping[Position, Sequence[Position]]) -> Unit:
    """Ties form chains: a `sendRecv` belongs to two messages."""
    reached = {start}
    frontier = [start]
    while frontier:
        for position in tied_to.get(frontier.pop(), ()):
            if position not in reached:
                reached.add(position)
                frontier.append(position)
    return sorted(reached)
