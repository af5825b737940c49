"""Who sends what to whom in a collective."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from smpi_repro.lint.rehearsal.rules import Rules
from smpi_repro.lint.rehearsal.steps import COLLECTIVE_TAGS, End, Round
from smpi_repro.mpi.calls import Call
from smpi_repro.mpi.channels import Channel
from smpi_repro.mpi.datatypes import BYTE

# By ranks, the bytes at which `alltoall` changes between its pairwise and its linear algorithm.
_PAIRWISE_CHANGES = {2: (0, 2, 4, 16, 64, 256, 4096, 32768, 2**20), 4: (2**19, 2**20)}
_PAIRWISE_REDUCTION_ABOVE = 2**19  # elements
_WITH_A_TREE_OR_A_STAR = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter")
_WITH_ONE_ALGORITHM = ("gatherv", "scatterv")  # a star, whatever the options


@dataclass(frozen=True)
class Algorithms:
    ranks: int
    datatype_sizes: Sequence[int]
    rules: Rules

    def rounds(self, rank: int, name: str, call: Call) -> Iterable[Round]:
        if self.rules.follows_every_message or name in _WITH_ONE_ALGORITHM:
            return self._default(rank, name, call)
        if self.rules.default_algorithms and name in _WITH_A_TREE_OR_A_STAR:
            return self._default(rank, name, call)
        # Another algorithm may skip a peer for which it has no data.
        if self.rules.default_algorithms or name == "barrier" or self._is_dense(name, call):
            return self._outline(rank, name, call.root)
        return ()

    @staticmethod
    def _is_dense(name: str, call: Call) -> bool:
        return not name.endswith("v") and bool(call.sent or call.accepted)

    def _outline(self, rank: int, name: str, root: int) -> Iterable[Round]:
        """Empty messages that hold a rank back until those whose data it needs have joined."""
        part = _Part(rank, self.ranks, name, Call(root=root))
        match name:
            case "bcast" | "scatter":
                return part.scatter()
            case "reduce" | "gather":
                return part.gather()
            case "scan" | "exscan":
                return part.chain()
            case _:
                return part.barrier()

    def _default(self, rank: int, name: str, call: Call) -> Iterable[Round]:
        """The messages of SimGrid's default algorithm."""
        part = _Part(rank, self.ranks, name, call)
        match name:
            case "barrier":
                return part.barrier()
            case "bcast":
                return part.bcast()
            case "reduce":
                return part.reduce()
            case "allreduce":
                return [*part.reduce(), *part.bcast()]
            case "scan" | "exscan":
                return part.scan()
            case "gather" | "gatherv":
                return part.gather()
            case "scatter" | "scatterv":
                return part.scatter()
            case "allgather" | "allgatherv":
                return part.with_everyone()
            case "alltoall" | "alltoallv":
                return part.alltoall()
            case _:
                return part.reducescatter(self.datatype_sizes[call.datatype])


@dataclass(frozen=True)
class _Part:
    """One rank's part in a collective. Each algorithm gives its rounds."""

    rank: int
    ranks: int
    name: str
    call: Call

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

    def chain(self) -> Iterator[Round]:
        if self.rank > 0:
            yield [self._from(self.rank - 1)]
        if self.rank + 1 < self.ranks:
            yield [self._to(self.rank + 1)]

    def with_everyone(self) -> list[Round]:
        return [[end for peer in self._others() for end in (self._to(peer), self._from(peer))]]

    def reduce(self) -> list[Round]:
        return self._with_one_count("reduce").gather()

    def scan(self) -> list[Round]:
        part = self._with_one_count("scan")
        ends = [part._from(peer) if peer < self.rank else part._to(peer) for peer in self._others()]
        return [ends]

    def bcast(self) -> Iterator[Round]:
        """Down a binomial tree, in which a rank's lowest bit tells how far off its parent is."""
        part = self._with_one_count("bcast")
        position = (self.rank - self.call.root) % self.ranks
        lowest_bit = position & -position
        if position:
            yield [part._from((self.rank - lowest_bit) % self.ranks)]
        for distance in reversed(_powers_of_two_below(lowest_bit or self.ranks)):
            if position + distance < self.ranks:
                yield [part._to((self.rank + distance) % self.ranks)]

    def alltoall(self) -> list[Round]:
        changes = _PAIRWISE_CHANGES.get(self.ranks, ()) if self.name == "alltoall" else ()
        if bisect(changes, self.call.sent) % 2:
            peers = (self.rank ^ turn for turn in range(1, self.ranks))
            return [[self._to(peer), self._from(peer)] for peer in peers]
        # A rank whose share for itself does not fit returns at once.
        if self.call.sent_to(self.rank) > self.call.accepted_from(self.rank):
            return []
        return self.with_everyone()

    def reducescatter(self, unit: int) -> Iterable[Round]:
        shares = self.call.accepted_by_rank
        own, datatype = shares[self.rank], self.call.datatype
        call = Call(accepted=own, sent_by_rank=shares, datatype=datatype, recv_datatype=datatype)
        part = replace(self, call=call)
        if len(set(shares)) == 1:
            whole = replace(self, call=Call(sent=sum(shares), datatype=datatype))
            return [*whole.reduce(), *replace(part, name="scatterv").scatter()]
        if sum(shares) > _PAIRWISE_REDUCTION_ABOVE * unit:
            return part._in_a_ring()
        return self._recursive_doubling(shares)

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
            part = replace(self, call=Call(sent=sent, accepted=accepted, datatype=BYTE))
            if peer < self.ranks:
                yield [part._to(peer), part._from(peer)]
            if peer_block + width > self.ranks:
                paired = self.ranks - own_block - width
                relay = replace(self, call=Call(sent=accepted, accepted=accepted))
                yield from relay._pass_on(width, paired)

    def _pass_on(self, width: int, paired: int) -> Iterator[Round]:
        """In a block of which only the first ranks had a peer, those serve the others."""
        for distance in reversed(_powers_of_two_below(width)):
            peer = self.rank ^ distance
            first_unpaired = self.rank - self.rank % (2 * distance) + paired
            if self.rank < first_unpaired <= peer:
                yield [self._to(peer)]
            elif peer < first_unpaired <= self.rank:
                yield [self._from(peer)]

    def _with_one_count(self, name: str) -> _Part:
        call = self.call._replace(accepted=self.call.sent, recv_datatype=self.call.datatype)
        return replace(self, name=name, call=call)

    def _others(self) -> Iterator[int]:
        return (peer for peer in range(self.ranks) if peer != self.rank)

    def _to(self, peer: int) -> End:
        channel = Channel(self.rank, peer, COLLECTIVE_TAGS[self.name])
        return End(channel, True, self.call.sent_to(peer), self.call.datatype)

    def _from(self, peer: int) -> End:
        channel = Channel(peer, self.rank, COLLECTIVE_TAGS[self.name])
        return End(channel, False, self.call.accepted_from(peer), self.call.recv_datatype)


def _powers_of_two_below(limit: int) -> list[int]:
    return [2**exponent for exponent in range((limit - 1).bit_length())]
