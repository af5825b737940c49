"""Where Slurm puts the ranks of a step, from the manuals and sources of 22.05 and 26.05.

Given the nodes and the room on each, the rule is fixed. What a command leaves open, the site's
configuration or Slurm's release decides. So each placement that they allow is worked out, and the
command is refused unless there is only one. The nodes are taken to be free of other work.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from smpi_repro.base.errors import SmpiReproError, counted
from smpi_repro.base.records import record
from smpi_repro.intake.launchers.allocation import Allocation
from smpi_repro.intake.launchers.placement import dealt, filled

Room = Mapping[str, int]  # for how many ranks, by node
_MOST_THREADS = 8  # of a core
_MOST_CPUS = 1024  # of a socket
_EACH_RANK = "name each rank's node, as in `-m arbitrary -w a,a,a,b`"


@record
class Step:
    ranks: int
    nodes: int
    per_node: int | None
    turn: int | None  # how many ranks a node takes before the next; None for all its own
    is_plane: bool
    may_be_packed: bool  # at a site that has CR_Pack_Nodes
    overcommits: bool


def laid_out(step: Step, room: Room) -> list[str]:
    """Each rank's node. Every node gets a rank, and those beyond the room go round them all."""
    size = step.turn if step.is_plane and step.turn else 1
    surplus = max(step.ranks - sum(room.values()), 0)
    if step.is_plane and size == 1:
        room = dict.fromkeys(room, step.ranks)  # Slurm overlooks it then
    elif step.turn == 1:
        room = {node: free + math.ceil(surplus / len(room)) for node, free in room.items()}
    shares = Counter(_packed({node: min(free, size) for node, free in room.items()}, step.ranks))
    for rest in ({node: room[node] - shares[node] for node in room}, dict.fromkeys(room, surplus)):
        shares.update(islice(dealt(rest, size), step.ranks - shares.total()))
    return list(dealt(shares, step.turn))


def _packed(room: Room, ranks: int) -> dict[str, int]:
    """One rank on each node, and then each is filled before the next."""
    more = filled({node: free - 1 for node, free in room.items()}, ranks - len(room))
    return {node: 1 + more[node] for node in room}


def on_any_site(
    step: Step, nodes: Sequence[str], *, most_per_node: int, is_exclusive: bool
) -> list[str]:
    """For an srun that makes its own allocation.

    select/linear gives whole nodes, and select/cons_tres fills the first nodes first. What else a
    site may give lies between the two.
    """
    sizes = [math.ceil(step.ranks / step.nodes), step.ranks, *([1, 2] if step.overcommits else [])]
    rooms = [dict.fromkeys(nodes, size) for size in sizes]
    if step.may_be_packed or not (is_exclusive or step.overcommits):
        rooms.append(_packed(dict.fromkeys(nodes, most_per_node), step.ranks))
    first, *others = (laid_out(step, room) for room in rooms)
    if all(other == first for other in others):
        return first
    if step.is_plane:
        remedy = _EACH_RANK
    elif step.ranks % step.nodes:
        whole = "--exclusive" if step.turn else "--exclusive -m block,NoPack"
        remedy = f"add `{whole}` for shares that are nearly even, or {_EACH_RANK}"
    else:
        remedy = f"add `--ntasks-per-node={step.ranks // step.nodes}`, or {_EACH_RANK}"
    raise _undecided(step, "the site's configuration", remedy)


@record
class Offer:
    """What a step may have of an allocation."""

    allocation: Allocation
    nodes: Sequence[str]  # among which it chooses
    widths: Sequence[int]  # the CPUs that a rank may ask for, by Slurm's release
    takes_whole_cores: bool  # by the step's own options
    has_stated_nodes: bool  # or else their number is the allocation's

    @property
    def cpus(self) -> dict[str, int]:
        return {node: self.allocation.cpus[node] for node in self.nodes}

    def holds(self, step: Step, width: int, threads: int = 1) -> bool:
        largest = sorted(self.cpus.values(), reverse=True)[: step.nodes]
        return step.overcommits or step.ranks * width <= sum(largest) * threads


def in_allocation(step: Step, offer: Offer) -> list[str]:
    """Empty if the step does not fit."""
    widths = [width for width in offer.widths if offer.holds(step, width)]
    if not widths:
        narrowest = offer.widths[0]
        fits_the_job = step.ranks * narrowest <= sum(offer.allocation.cpus.values())
        if offer.allocation.packs and step.may_be_packed and fits_the_job:
            raise _left_to_packing(step)  # which takes more nodes than -N gives
        if not (offer.allocation.hides_threads and offer.holds(step, narrowest, _MOST_THREADS)):
            return []
        if 1 < step.nodes < step.ranks:
            raise _undecided(step, "the threads of the site's cores", _EACH_RANK)
        widths = [narrowest]
    by_width = [_only(step, offer, width) for width in widths]
    if len({_shape(hosts) for hosts in by_width}) > 1:
        remedy = f"add `-c {max(widths)}`, which only some releases take from the job"
        raise _undecided(step, "Slurm's release", remedy)
    return by_width[0]


def _only(step: Step, offer: Offer, width: int) -> list[str]:
    choices = list(_choices_of_nodes(step, offer, width))
    rooms = [room for cpus in choices for room in _rooms(step, offer, cpus, width)]
    first = laid_out(step, rooms[0])
    if any(_shape(laid_out(step, room)) != _shape(first) for room in rooms[1:]):
        raise _undecided(step, "the site's cores, or Slurm's release,", _EACH_RANK)
    if not (offer.allocation.packs and step.may_be_packed):
        return first
    # Such a site drops the job's number of nodes, and with it a count for each. Of nodes that are
    # alike, it then takes no more than it needs.
    loose = step if offer.has_stated_nodes else replace(step, per_node=None)
    are_alike = len(set(offer.allocation.cpus.values())) == 1
    fill = filled if are_alike and not offer.has_stated_nodes else _packed
    rooms += [room for cpus in choices for room in _rooms(loose, offer, cpus, width)]
    roomy = (room for room in rooms if sum(room.values()) > step.ranks)
    if any(_shape(dealt(fill(room, step.ranks), None)) != _shape(first) for room in roomy):
        raise _left_to_packing(step)
    return first


def _choices_of_nodes(step: Step, offer: Offer, width: int) -> Iterator[dict[str, int]]:
    """Those that have an even share of the CPUs, and then the largest.

    22.05 looks from the first node on, and later releases from where the last step ended.
    """
    nodes, cpus = list(offer.nodes), offer.cpus
    share = 1 if step.overcommits else math.ceil(step.ranks * width / step.nodes)
    # The choices that differ most start at the first or the last node of a size.
    sizes = list(cpus.values())
    last_of_size = {size: index for index, size in enumerate(sizes)}
    starts = {*last_of_size.values(), *map(sizes.index, last_of_size)}
    seen = set()
    for start in sorted(starts):
        by_merit = sorted(nodes[start:] + nodes[:start], key=lambda node: -min(cpus[node], share))
        chosen = set(by_merit[: step.nodes])
        choice = {node: cpus[node] for node in nodes if node in chosen}
        if (counts := tuple(choice.values())) not in seen:
            seen.add(counts)
            yield choice
    if len(nodes) < len(offer.allocation.cpus):
        yield dict(islice(cpus.items(), step.nodes))  # as 22.05 does once a node is excluded


def _threads(offer: Offer) -> list[int]:
    """The CPUs that a core or a socket may have, if a rank takes it whole. No variable tells."""
    if not (offer.takes_whole_cores or offer.allocation.takes_whole_cores):
        return [1]
    common = math.gcd(*offer.allocation.cpus.values())
    return [count for count in range(1, min(common, _MOST_CPUS) + 1) if common % count == 0]


def _rooms(step: Step, offer: Offer, cpus: Room, width: int) -> Iterator[Room]:
    weights = {weight for count in _threads(offer) for weight in (max(width, count), width * count)}
    # 22.05 counts one CPU for a rank unless the job's nodes each hold one, and together hold all.
    holding = [count // width for count in offer.allocation.cpus.values()]
    if step.overcommits or min(holding) == 0 or sum(holding) < step.ranks:
        weights.add(1)
    ceilings = {step.ranks}
    if step.per_node and not step.is_plane:
        # Whether 22.05 heeds --ntasks-per-node, and whether later releases do.
        heeded = (
            step.ranks // step.nodes == step.per_node,
            step.ranks <= step.nodes * step.per_node,
        )
        ceilings = {step.per_node * width if heeds else step.ranks for heeds in heeded}
    for weight, ceiling in product(sorted(weights), sorted(ceilings)):
        yield {node: min(max(count // weight, 1), ceiling) for node, count in cpus.items()}


def _shape(hosts: Iterable[str]) -> tuple[int, ...]:
    """Which ranks share a node, whatever its name."""
    numbers: dict[str, int] = {}
    return tuple(numbers.setdefault(host, len(numbers)) for host in hosts)


def _left_to_packing(step: Step) -> SmpiReproError:
    return _undecided(step, "the site's CR_Pack_Nodes", f"add `-m block,NoPack`, or {_EACH_RANK}")


def _undecided(step: Step, decider: str, remedy: str) -> SmpiReproError:
    return SmpiReproError(
        f"{decider} would decide how srun shares {counted(step.ranks, 'rank')} among "
        f"{counted(step.nodes, 'node')}; {remedy}"
    )
