"""The host of each rank, by the rules of the command's launcher.

What a launcher would take from the real machine is assumed, and a note says so.
"""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from smpi_repro.base.errors import SmpiReproError, counted, excerpt
from smpi_repro.case.hostfile import Slot
from smpi_repro.intake.launchers.deployment import Deployment, nodes_of
from smpi_repro.intake.launchers.options import Family
from smpi_repro.intake.launchers.policy import Policy, Spread, cannot_follow


@dataclass(frozen=True)
class Placement:
    hosts: list[str]  # by rank
    notes: list[str] = field(default_factory=list)


def place(deployment: Deployment, ranks: int, spare_hosts: Sequence[str]) -> Placement:
    """`spare_hosts` serve, in their order, if the command names none."""
    if both := deployment.excluded & {slot.host for slot in deployment.slots}:
        raise SmpiReproError(f"the host {excerpt(min(both))} is both asked for and excluded")
    if deployment.slots:
        placement = _RULES[deployment.family](deployment, ranks)
    else:
        placement = _on_spare_hosts(deployment, ranks, spare_hosts)
    return Placement(placement.hosts, deployment.notes + placement.notes)


def _on_spare_hosts(deployment: Deployment, ranks: int, spare_hosts: Sequence[str]) -> Placement:
    hosts = [host for host in spare_hosts if host not in deployment.excluded]
    policy = deployment.policy
    if policy.spread is Spread.AS_LISTED:
        raise SmpiReproError("the distribution `arbitrary` needs the ranks' hosts; add --nodelist")
    asked = deployment.nodes
    if policy.per_node and not asked:
        asked = math.ceil(ranks / policy.per_node)
    needed = min(asked or 1, ranks)
    if len(hosts) < needed:
        raise SmpiReproError(
            f"the command needs {counted(needed, 'node')}, and the platform has "
            f"{counted(len(hosts), 'host')} for it; ask for fewer, or name the hosts"
        )
    hosts = hosts[: needed if asked else ranks]
    notes = []
    if not asked and deployment.family is not Family.SMPIRUN and ranks > 1:
        notes.append(
            f"the command does not say on how many nodes it runs, so its {ranks} ranks get "
            f"{counted(len(hosts), 'host')}"
        )
    if not asked and policy == Policy():
        return Placement(_wrapped(hosts, ranks), notes)
    slots = [Slot(host, line, is_counted=True) for line, host in enumerate(hosts, start=1)]
    on_hosts = replace(deployment, slots=slots, nodes=deployment.nodes and len(slots))
    placement = _RULES[deployment.family](on_hosts, ranks)
    return Placement(placement.hosts, notes + placement.notes)


def _round_the_slots(deployment: Deployment, ranks: int) -> Placement:
    """As smpirun and Hydra do: slot by slot, and then from the first again."""
    per_node = deployment.policy.per_node
    if per_node is None:
        return Placement(_wrapped((slot.host for slot in deployment.slots), ranks))
    nodes = nodes_of(deployment)[: deployment.nodes]
    notes = []
    if deployment.family is Family.SMPIRUN and ranks > len(nodes) * per_node:
        notes.append(
            f"{ranks} ranks do not fit on {counted(len(nodes), 'node')} with {per_node} on each, "
            "so they go round again as under MPICH; Open MPI would refuse"
        )
    return Placement([nodes[rank // per_node % len(nodes)] for rank in range(ranks)], notes)


def _as_either_mpirun(deployment: Deployment, ranks: int) -> Placement:
    placement = _round_the_slots(deployment, ranks)
    try:
        agree = _as_open_mpi(deployment, ranks) == placement
    except SmpiReproError:
        agree = False
    if agree:
        return placement
    note = (
        "the ranks go round the hostfile's slots as under MPICH, and Open MPI may place them "
        "otherwise; choose by writing mpirun.mpich or mpirun.openmpi"
    )
    return Placement(placement.hosts, [note])


def _as_open_mpi(deployment: Deployment, ranks: int) -> Placement:
    policy = deployment.policy
    slots = Counter(slot.host for slot in deployment.slots)
    # A host that a hostfile names once, with no count, has a slot for each of its cores.
    of_unknown_size = [
        slot.host for slot in deployment.slots if not slot.is_counted and slots[slot.host] == 1
    ]
    notes = []
    if policy.per_node:
        hosts = nodes_of(deployment)[: deployment.nodes]
        _require_room(ranks, len(hosts), policy.per_node)
        shares = _filled(dict.fromkeys(hosts, policy.per_node), ranks)
    elif policy.spread is Spread.EVEN:
        shares = _by_node(slots, ranks, of_unknown_size)
    else:
        shares = _filled(slots, ranks)
        if ranks > slots.total():
            extra = _even(list(slots), ranks - slots.total())
            shares = {host: slots[host] + extra[host] for host in slots}
        if of_unknown_size and len(slots) > 1:
            notes.append(
                f"the hostfile has no slots=N for {excerpt(of_unknown_size[0])}, so it gets one; "
                "Open MPI would count its cores"
            )
    for slot in deployment.slots:
        if slot.maximum is not None and shares.get(slot.host, 0) > slot.maximum:
            raise cannot_follow(f"going beyond the max_slots of {excerpt(slot.host)}")
    return Placement(_dealt(shares, policy.turn), notes)


def _by_node(slots: Counter[str], ranks: int, of_unknown_size: Sequence[str]) -> dict[str, int]:
    even = _even(list(slots), ranks)
    overfull = {host for host in slots if even[host] > slots[host]} - set(of_unknown_size)
    if not overfull or ranks > slots.total():
        return even
    if ranks == slots.total():
        return slots
    raise cannot_follow(f"mapping by node, with too few slots on {excerpt(min(overfull))},")


def _as_slurm(deployment: Deployment, ranks: int) -> Placement:
    policy = deployment.policy
    if policy.spread is Spread.AS_LISTED:
        if ranks > len(deployment.slots):
            raise SmpiReproError(
                f"the distribution `arbitrary` needs a host for each of {ranks} ranks, "
                f"and {len(deployment.slots)} are listed"
            )
        return Placement([slot.host for slot in deployment.slots[:ranks]])

    listed = nodes_of(deployment)
    nodes = min(deployment.nodes or len(listed), ranks)
    if nodes > len(listed):
        raise SmpiReproError(
            f"the command asks for {nodes} nodes and names {len(listed)}; name them all"
        )
    hosts, notes = listed[:nodes], []
    if nodes < min(len(listed), ranks):
        notes.append(f"of the {len(listed)} nodes that are named, the case takes the first {nodes}")
    shares = _even(hosts, ranks)
    if policy.per_node:
        _require_room(ranks, nodes, policy.per_node)
        if not deployment.nodes and nodes == math.ceil(ranks / policy.per_node):
            shares = _filled(dict.fromkeys(hosts, policy.per_node), ranks)
    if ranks % nodes:
        notes.append(
            f"{ranks} ranks do not divide among {nodes} nodes: the first nodes get more, "
            "where Slurm would go by their free CPUs"
        )
    return Placement(_dealt(shares, policy.turn), notes)


_RULES = {
    Family.SMPIRUN: _round_the_slots,
    Family.HYDRA: _round_the_slots,
    Family.MPIRUN: _as_either_mpirun,
    Family.OPEN_MPI: _as_open_mpi,
    Family.SLURM: _as_slurm,
}


def _require_room(ranks: int, nodes: int, per_node: int) -> None:
    if ranks > nodes * per_node:
        raise SmpiReproError(
            f"{ranks} ranks do not fit on {counted(nodes, 'node')} with {per_node} on each; "
            "ask for fewer ranks or more nodes"
        )


def _wrapped(hosts: Iterable[str], ranks: int) -> list[str]:
    return list(islice(cycle(hosts), ranks))


def _even(hosts: Sequence[str], ranks: int) -> dict[str, int]:
    """5 ranks on a and b give 3 and 2."""
    share, spare = divmod(ranks, len(hosts))
    return {host: share + 1 if index < spare else share for index, host in enumerate(hosts)}


def _filled(room: Mapping[str, int], ranks: int) -> dict[str, int]:
    """5 ranks on a and b, with room for 4 each, give 4 and 1."""
    shares = {}
    for host, count in room.items():
        shares[host] = min(count, ranks)
        ranks -= shares[host]
    return shares


def _dealt(shares: Mapping[str, int], turn: int | None) -> list[str]:
    """Shares of 3 and 2 give a, b, a, b, a in turns of 1, and a, a, a, b, b with no turns."""
    hosts: list[str] = []
    waiting = deque(shares.items())
    while waiting:
        host, share = waiting.popleft()
        taken = min(share, turn or share)
        hosts += [host] * taken
        if taken < share:
            waiting.append((host, share - taken))
    return hosts
