"""Which collectives a case calls, and by which algorithms."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from smpi_repro.evidence.replay import Replay
from smpi_repro.mpi.actions import COLLECTIVES, integer

# The selectors and algorithms that call Comm::init_smp. `automatic` tries every algorithm.
_KNOWS_ABOUT_HOSTS = re.compile(
    r"mpich|impi|automatic|mvapich2.*|.*smp.*|loosely_lr|ompi_split_bintree", re.IGNORECASE
)
# These hand over to other algorithms.
_CHOOSERS = ("ompi", "mpich", "mvapich2", "impi", "automatic", "ompi_split_bintree")
_ENDS_IN_A_BCAST = {
    "allgather": ("GB",),
    "allgatherv": ("GB", "ompi"),
    "allreduce": ("redbcast", "ompi"),
}


def called(replay: Replay) -> set[str]:
    """By the names of their options."""
    names = {action.name for action in replay.case.traces[0].distinct} & COLLECTIVES
    return {name.replace("reducescatter", "reduce_scatter") for name in names}


def values(replay: Replay, collective: str, argument: str) -> set[int]:
    """Those that rank 0 gives it."""
    actions = replay.case.traces[0].distinct
    return {integer(action.fields(), argument) for action in actions if action.name == collective}


def runs(replay: Replay, collective: str, algorithms: Sequence[str]) -> bool:
    return collective in called(replay) and may_run(replay, collective, algorithms)


def may_run(replay: Replay, collective: str, algorithms: Sequence[str]) -> bool:
    """One of them is named. Or the choice is SimGrid's, and naming one fails in the same way.

    Collectives call each other, so only a cure can tell that this one runs at all.
    """
    chosen = replay.options.algorithm(collective)
    if chosen in algorithms:
        return True
    named = (replay.variant({f"smpi/{collective}": name}) for name in algorithms)
    return chosen in _CHOOSERS and any(fails_alike(replay, variant) for variant in named)


def fails_alike(replay: Replay, variant: Replay) -> bool:
    first, second = replay.execution, variant.execution
    if first.outcome == "deadlock":  # whenever, and of whichever ranks
        return second.outcome == "deadlock"
    return first.ends_like(second)


def broadcasts(replay: Replay) -> bool:
    """By itself, or as a step of another collective."""
    return any(
        name == "bcast" or replay.options.algorithm(name) in _ENDS_IN_A_BCAST.get(name, ())
        for name in called(replay)
    )


def groups_by_host(replay: Replay) -> bool:
    algorithms = [replay.options.algorithm(name) for name in called(replay)]
    if broadcasts(replay):
        bcast = replay.options.algorithm("bcast")
        if bcast == "ompi":
            return True  # it may pick ompi_split_bintree, which hands small messages to SMP_linear
        algorithms.append(bcast)
    return any(map(_KNOWS_ABOUT_HOSTS.fullmatch, algorithms))


def serves_ranks_as_they_arrive(replay: Replay) -> bool:
    return bool(called(replay) & replay.options.collectives_that_poll)


def reduces_fewer_than_ranks(replay: Replay) -> bool:
    return any(0 < count < replay.case.ranks for count in values(replay, "reduce", "count"))


def has_no_power_of_two_a_host(replay: Replay) -> bool:
    """On several hosts, which have the same number of ranks."""
    share, *other_shares = Counter(replay.case.hosts).values()
    return set(other_shares) == {share} and share.bit_count() != 1
