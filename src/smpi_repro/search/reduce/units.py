"""Group actions that can only be dropped together: a message with its waits, a collective across ranks."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence

from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG, COLLECTIVES, PROC_NULL, Action, integer

Position = tuple[int, int]  # a rank, and an index into its actions


def units(traces: Sequence[Sequence[Action]]) -> list[list[Position]]:
    """In about the order of the run, so that neighbours form a phase. `init` and `finalize` are in none."""
    wild = {rank for rank, actions in enumerate(traces) if any(map(_is_wildcard, set(actions)))}
    members: dict[Hashable, list[Position]] = defaultdict(list)
    keys_at: dict[Position, list[Hashable]] = {}
    # Turns are counted for each end, and the n-th send of a channel meets its n-th receive.
    turns: dict[Hashable, int] = defaultdict(int)
    for rank in range(len(traces)):
        for index, keys in _keys(rank, traces, wild, turns):
            keys_at[rank, index] = keys
            for key in keys:
                members[key].append((rank, index))
    found, seen = [], set()
    for start in keys_at:
        # A sendRecv belongs to two messages, so follow the keys to the end.
        unit = [] if start in seen else [start]
        seen.add(start)
        for position in unit:
            others = {other for key in keys_at[position] for other in members.pop(key, ())} - seen
            seen |= others
            unit += sorted(others)
        if unit:
            found.append(unit)
    return sorted(found, key=lambda unit: min(index / len(traces[rank]) for rank, index in unit))


def _is_wildcard(action: Action) -> bool:
    return action.name in ("recv", "irecv") and (
        action.args[0] == str(ANY_SOURCE) or action.args[1] == str(ANY_TAG)
    )


def _keys(
    rank: int, traces: Sequence[Sequence[Action]], wild: set[int], turns: dict[Hashable, int]
) -> Iterator[tuple[int, list[Hashable]]]:
    def turn(end: Hashable, channel: Hashable) -> Hashable:
        turns[end, channel] += 1
        return channel, turns[end, channel]

    fields = {action: action.fields(len(traces)) for action in set(traces[rank])}
    pending: dict[tuple[int, int, int], deque[list[Hashable]]] = defaultdict(deque)
    for index, action in enumerate(traces[rank]):
        source, destination = (integer(fields[action], name, rank) for name in ("src", "dst"))
        tag, keys = integer(fields[action], "tag"), list[Hashable]()
        if action.name in ("init", "finalize"):
            continue
        if action.name in COLLECTIVES:
            keys.append(turn(rank, "collective"))
        if action.name in ("send", "isend", "sendRecv") and destination != PROC_NULL:
            keys.append(
                turn("send", destination if destination in wild else (rank, destination, tag))
            )
        if action.name in ("recv", "irecv", "sendRecv") and source != PROC_NULL:
            keys.append(turn("receive", rank if rank in wild else (source, rank, tag)))
        requests = pending[source, destination, tag]
        if action.name in ("isend", "irecv"):
            keys.append((rank, "request", index))
            requests.append(keys)
        elif action.name == "wait" and requests:
            keys = requests.popleft()
        elif action.name == "waitall":
            pending.clear()
        yield index, keys
