"""From the bytes that each rank sent and received in a collective, to the replayer's actions.

Score-P counts as if each rank sent straight to each that needs its data. That includes itself,
unless it gave MPI_IN_PLACE, and the archive does not say which it did. So an allreduce of 8 bytes
on 4 ranks has totals of 32, or of 24.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from smpi_repro.intake.events.losses import Loss
from smpi_repro.intake.events.writer import element_for
from smpi_repro.mpi.actions import Action, parameters

_USUAL_ELEMENT = 4  # the bytes of most datatypes are a multiple of it

Sizes = tuple[int, ...]  # bytes, by rank


class Worked(NamedTuple):
    actions: Sequence[Action]  # by rank
    loss: Loss | None = None


@lru_cache(maxsize=64)  # programs repeat themselves
def actions_for(operation: str, root: int, sent: Sizes, received: Sizes) -> Worked | None:
    """For two ranks or more. `operation` is OTF2's name, in lower case; None if it is unknown."""
    ranks, other = len(sent), int(root == 0)
    match operation:
        case "barrier":
            return Worked([Action("barrier")] * ranks)
        case "create_handle" | "create_handle_and_allocate":
            return Worked([Action("barrier")] * ranks, Loss.AS_BARRIER)
        case "bcast" | "scatter":
            return Worked([_alike(operation, received[other], root)] * ranks)
        case "reduce" | "gather":
            return Worked([_alike(operation, sent[other], root)] * ranks)
        case "scan" | "exscan":  # each rank hears from one more than the rank before
            return Worked([_alike(operation, max(0, received[1] - received[0]))] * ranks)
        case "allreduce" | "allgather" | "alltoall":
            shares, loss = _own_shares(received, sent)
            return Worked([_alike(operation, max(shares))] * ranks, loss)
        case "gatherv" | "scatterv":
            return Worked(_by_rank(operation, sent if operation == "gatherv" else received, root))
        case "allgatherv":
            shares, loss = _own_shares(sent, received)
            return Worked(_by_rank(operation, shares), loss)
        case "reduce_scatter" | "reduce_scatter_block":
            shares, loss = _own_shares(received, sent)
            return Worked(_by_rank("reducescatter", shares), loss)
        case "alltoallv" | "alltoallw":
            return Worked(_all_to_all(sent, received), Loss.SHARES if any(sent) else None)
    return None


def _own_shares(copies: Sizes, wholes: Sizes) -> tuple[Sizes, Loss | None]:
    """`copies` counts a rank's own share once for each rank, and `wholes` each rank's once."""
    ranks = len(copies)
    apart = tuple(total // ranks for total in copies)
    in_place = tuple(total // (ranks - 1) for total in copies)

    def fits(shares: Sizes, *, to_itself: bool) -> bool:
        whole, peers = sum(shares), ranks if to_itself else ranks - 1
        totals = [(peers * share, whole if to_itself else whole - share) for share in shares]
        return totals == list(zip(copies, wholes, strict=True))

    fits_apart, fits_in_place = fits(apart, to_itself=True), fits(in_place, to_itself=False)
    if not fits_apart:
        return (in_place, None) if fits_in_place else (apart, Loss.SHARES)
    if not fits_in_place or apart == in_place:
        return apart, None
    is_likelier = apart[0] % _USUAL_ELEMENT != 0 and in_place[0] % _USUAL_ELEMENT == 0
    return in_place if is_likelier else apart, Loss.IN_PLACE


def _alike(name: str, size: int, root: int = 0) -> Action:
    unit, datatype = element_for(size)
    count = str(size // unit)
    return _action(name, root, datatype, count=[count], recv_count=[count])


def _by_rank(name: str, shares: Sizes, root: int = 0) -> list[Action]:
    unit, datatype = element_for(sum(shares))
    counts = [str(share // unit) for share in shares]
    return [
        _action(
            name, root, datatype, count=[it], recv_count=[it], counts=counts, recv_counts=counts
        )
        for it in counts
    ]


def _all_to_all(sent: Sizes, received: Sizes) -> list[Action]:
    unit, datatype = element_for(max(*sent, *received))
    rows = list(_spread([size // unit for size in sent], [size // unit for size in received]))
    return [
        _action(
            "alltoallv",
            0,
            datatype,
            buffer=[str(sum(row))],
            counts=list(map(str, row)),
            recv_buffer=[str(sum(column))],
            recv_counts=list(map(str, column)),
        )
        for row, column in zip(rows, zip(*rows, strict=True), strict=True)
    ]


def _spread(sent: Sequence[int], received: Sequence[int]) -> Iterator[list[int]]:
    """Each sender's shares, in proportion to what the ranks receive. Both totals are kept."""
    room = list(received)
    for total in sent:
        all_room = sum(room)
        ends = [total * filled // (all_room or 1) for filled in accumulate(room, initial=0)]
        shares = [end - start for start, end in pairwise(ends)]
        room = [max(0, left - share) for left, share in zip(room, shares, strict=True)]
        yield shares


def _action(name: str, root: int, datatype: str, **counts: Sequence[str]) -> Action:
    """With those of the arguments that it takes."""
    given = dict(counts, root=[str(root)], flops=["0"], type=[datatype], recv_type=[datatype])
    words = (word for parameter in parameters(name).names for word in given.get(parameter, ()))
    return Action(name, tuple(words))
