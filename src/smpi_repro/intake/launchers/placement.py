"""The ways to share ranks among hosts, of which launchers make their rules."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat

from smpi_repro.base.errors import SmpiReproError, counted
from smpi_repro.intake.launchers.launcher import Deployment


def round_the_slots(deployment: Deployment, ranks: int) -> list[str]:
    """Slot by slot, or so many on each node, and then from the first again."""
    per_node = deployment.per_node
    hosts = deployment.named_nodes[: deployment.nodes] if per_node else deployment.hosts
    return [hosts[rank // (per_node or 1) % len(hosts)] for rank in range(ranks)]


def even(hosts: Sequence[str], ranks: int) -> dict[str, int]:
    """5 ranks on a and b give 3 and 2."""
    share, spare = divmod(ranks, len(hosts))
    return {host: share + 1 if index < spare else share for index, host in enumerate(hosts)}


def filled(room: Mapping[str, int], ranks: int) -> dict[str, int]:
    """5 ranks on a and b, with room for 4 each, give 4 and 1."""
    shares = {}
    for host, slots in room.items():
        shares[host] = min(slots, ranks)
        ranks -= shares[host]
    return shares


def packed(hosts: Sequence[str], per_node: int, ranks: int) -> dict[str, int]:
    """Filled with so many on each. Raises if the ranks do not fit."""
    if fault := overflow(len(hosts), per_node, ranks):
        raise SmpiReproError(f"{fault}; ask for fewer ranks or more nodes")
    return filled(dict.fromkeys(hosts, per_node), ranks)


def overflow(nodes: int, per_node: int, ranks: int) -> str | None:
    if ranks <= nodes * per_node:
        return None
    return f"{ranks} ranks do not fit on {counted(nodes, 'node')} with {per_node} on each"


def dealt(shares: Mapping[str, int], turn: int | None) -> Iterator[str]:
    """Shares of 3 and 2 give a, b, a, b, a in turns of 1, and a, a, a, b, b with no turns."""
    waiting = deque(shares.items())
    while waiting:
        host, share = waiting.popleft()
        taken = min(share, turn or share)
        yield from repeat(host, taken)
        if taken < share:
            waiting.append((host, share - taken))
