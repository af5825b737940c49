"""Who sends what to whom in a collective."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from smpi_repro.base.records import record
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.mpi.graph import Graph
from smpi_repro.mpi.messages import Channel, End
from smpi_repro.mpi.steps import FROM_THE_ROOT, TO_THE_ROOT, UP_THE_RANKS, Call

# Ends that start together. The rank goes on once all are done.
Round = Sequence[End]
# The rounds of one rank in a collective.
Algorithms = Callable[[int, Call], Sequence[Round]]

# Each has a tag of its own, which no trace can give, and which MPI_ANY_TAG does not take.
_TAGS = {name: -(2**32) - position for position, name in enumerate(sorted(COLLECTIVES))}
# From here on, a message between every two ranks would cost more than reading the traces does.
_MANY_RANKS = 16
# By ranks, the bytes at which `alltoall` changes between its pairwise and its linear algorithm.
_PAIRWISE_CHANGES = {2: (0, 2, 4, 16, 64, 256, 4096, 32768, 2**20), 4: (2**19, 2**20)}
_PAIRWISE_REDUCTION_ABOVE = 2**19  # elements
_WITH_A_TREE_OR_A_STAR = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter")
_WITH_ONE_ALGORITHM = ("gatherv", "scatterv")  # a star, whatever the options


def follows_every_message(graph: Graph) -> bool:
    """Of the collectives. If not, some are followed only in outline."""
    return graph.rules.default_algorithms and len(graph.programs) < _MANY_RANKS


def default_rounds(rank: int, ranks: int, call: Call, unit: int) -> Iterable[Round]:
    """Under SimGrid's default algorithm. `unit` is the bytes of an element."""
    return _DEFAULTS[call.name](_Part(rank, ranks, call, unit))


def algorithms_for(graph: Graph) -> Algorithms:
    is_default = graph.rules.default_algorithms
    in_full = {*_WITH_ONE_ALGORITHM, *(_WITH_A_TREE_OR_A_STAR if is_default else ())}

    @cache
    def rounds(rank: int, call: Call) -> Sequence[Round]:
        part = _Part(rank, len(graph.programs), call, graph.rules.size_of(call.datatype))
        if follows_every_message(graph) or call.name in in_full:
            return tuple(_DEFAULTS[call.name](part))
        # Another algorithm may skip a peer for which it has no data.
        is_dense = not call.name.endswith("v") and (call.sent or call.accepted)
        return tuple(part.outline()) if is_default or is_dense or call.name == "barrier" else ()

    return rounds


@record
class _Part:
    """One rank's part in a collective. Each algorithm gives its rounds."""

    rank: int
    ranks: int
    call: Call
    unit: int  # the bytes of an element

    def outline(self) -> Iterable[Round]:
        """Empty messages that hold a rank back until those whose data it needs have joined."""
        name = "scan" if self.call.name in UP_THE_RANKS else self.call.name
        part = replace(self, call=Call(name, self.call.root))
        if name in FROM_THE_ROOT:
            return part.scatter()
        if name in TO_THE_ROOT:
            return part.gather()
        return part._chain() if name == "scan" else part.barrier()

    def barrier(self) -> list[Round]:
        return [*self.gather(), *self.scatter()]

    def gather(self) -> list[Round]:
        if self.rank != self.call.root:
            return [[self._to(self.call.root)]]
        return [[self._from(peer) for peer in self._others()]]

    def scatter(self) -> list[Round]:
        if self.rank != self.call.root:
            return [[self._from(self.call.root)]]
        return [[self._to(peer) for peer in self._others()]]

    def with_everyone(self) -> list[Round]:
        return [[end for peer in self._others() for end in (self._to(peer), self._from(peer))]]

    def allreduce(self) -> list[Round]:
        return [*self._with(name="reduce").gather(), *self._with(name="bcast").bcast()]

    def scan(self) -> list[Round]:
        part = self._with(name="scan")  # `exscan` has the same tag
        return [[part._from(it) if it < self.rank else part._to(it) for it in self._others()]]

    def bcast(self) -> Iterator[Round]:
        """Down a binomial tree, in which a rank's lowest bit tells how far off its parent is."""
        position = (self.rank - self.call.root) % self.ranks
        lowest_bit = position & -position
        if position:
            yield [self._from((self.rank - lowest_bit) % self.ranks)]
        for distance in reversed(_powers_of_two_below(lowest_bit or self.ranks)):
            if position + distance < self.ranks:
                yield [self._to((self.rank + distance) % self.ranks)]

    def alltoall(self) -> list[Round]:
        changes = _PAIRWISE_CHANGES.get(self.ranks, ()) if self.call.name == "alltoall" else ()
        if bisect(changes, self.call.sent) % 2:
            peers = (self.rank ^ turn for turn in range(1, self.ranks))
            return [[self._to(peer), self._from(peer)] for peer in peers]
        # A rank whose share for itself does not fit returns at once.
        if self.call.sent_to(self.rank) > self.call.accepted_from(self.rank):
            return []
        return self.with_everyone()

    def reducescatter(self) -> Iterable[Round]:
        shares = self.call.sent_by_rank
        total, part = sum(shares), self._with(accepted=shares[self.rank], accepted_by_rank=())
        if len(set(shares)) == 1:
            whole = part._with(name="reduce", sent=total, accepted=total, sent_by_rank=())
            return [*whole.gather(), *part._with(name="scatterv").scatter()]
        if total > _PAIRWISE_REDUCTION_ABOVE * self.unit:
            return part._in_a_ring()
        return self._recursive_doubling(shares)

    def _chain(self) -> Iterator[Round]:
        if self.rank > 0:
            yield [self._from(self.rank - 1)]
        if self.rank + 1 < self.ranks:
            yield [self._to(self.rank + 1)]

    def _in_a_ring(self) -> Iterator[Round]:
        for turn in range(1, self.ranks):
            ahead, behind = (self.rank + turn) % self.ranks, (self.rank - turn) % self.ranks
            yield [self._to(ahead), self._from(behind)]

    def _recursive_doubling(self, shares: Sequence[int]) -> Iterator[Round]:
        """Blocks of ranks pair up, and each rank sends the shares of all but its own block."""
        for width in _powers_of_two_below(self.ranks):
            peer = self.rank ^ width
            own_block, peer_block = self.rank - self.rank % width, peer - peer % width
            sent = sum(shares) - sum(shares[own_block : own_block + width])
            accepted = sum(shares) - sum(shares[peer_block : peer_block + width])
            # The data travel as a derived datatype, which matches any other, as bytes do.
            part = replace(self, call=Call(self.call.name, sent=sent, accepted=accepted))
            if peer < self.ranks:
                yield [part._to(peer), part._from(peer)]
            if peer_block + width > self.ranks:
                paired = self.ranks - own_block - width
                yield from part._with(sent=accepted)._pass_on(width, paired)

    def _pass_on(self, width: int, paired: int) -> Iterator[Round]:
        """In a block of which only the first ranks had a peer, those serve the others."""
        for distance in reversed(_powers_of_two_below(width)):
            peer = self.rank ^ distance
            first_unpaired = self.rank - self.rank % (2 * distance) + paired
            if self.rank < first_unpaired <= peer:
                yield [self._to(peer)]
            elif peer < first_unpaired <= self.rank:
                yield [self._from(peer)]

    def _with(self, **changes: Any) -> _Part:
        return replace(self, call=replace(self.call, **changes))

    def _others(self) -> Iterator[int]:
        return (peer for peer in range(self.ranks) if peer != self.rank)

    def _to(self, peer: int) -> End:
        call, channel = self.call, Channel(self.rank, peer, _TAGS[self.call.name])
        return End(channel, True, call.sent_to(peer), call.datatype, is_collective=True)

    def _from(self, peer: int) -> End:
        call, channel = self.call, Channel(peer, self.rank, _TAGS[self.call.name])
        return End(channel, False, call.accepted_from(peer), call.recv_datatype, is_collective=True)


# The messages of SimGrid's default algorithms.
_DEFAULTS: dict[str, Callable[[_Part], Iterable[Round]]] = {
    "barrier": _Part.barrier,
    "bcast": _Part.bcast,
    "allreduce": _Part.allreduce,
    "reducescatter": _Part.reducescatter,
    **dict.fromkeys(TO_THE_ROOT, _Part.gather),
    **dict.fromkeys(UP_THE_RANKS, _Part.scan),
    **dict.fromkeys(("scatter", "scatterv"), _Part.scatter),
    **dict.fromkeys(("allgather", "allgatherv"), _Part.with_everyone),
    **dict.fromkeys(("alltoall", "alltoallv"), _Part.alltoall),
}


def _powers_of_two_below(limit: int) -> list[int]:
    return [2**exponent for exponent in range((limit - 1).bit_length())]
