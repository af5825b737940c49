"""Random MPI workloads. Every phase ends with nothing pending, so none can deadlock."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from random import Random

from smpi_repro.mpi.actions import (
    ANY_SOURCE,
    ANY_TAG,
    BYTE,
    COLLECTIVES,
    DOUBLE,
    PER_RANK,
    parameters,
)
from smpi_repro.search.hunt.resources import weighted

Phase = Iterator[tuple[int, str]]  # a rank and its next action

_INT = 1  # as a trace numbers that datatype
_LONG_FLOWS = ("5e7", "1e8", "2e8", "4e8")  # bytes


def traces_of(ranks: int, phases: Iterable[Phase]) -> list[list[str]]:
    """Each rank's actions."""
    traces = [["init"] for _ in range(ranks)]
    for rank, action in chain(*phases):
        traces[rank].append(action)
    return [[*actions, "finalize"] for actions in traces]


def random_phases(random: Random, ranks: int, count: int) -> list[Phase]:
    return [weighted(random, _WEIGHTS)(random, ranks) for _ in range(count)]


def _bytes(random: Random) -> str:
    """On both sides of SMPI's thresholds."""
    return weighted(
        random,
        {"0": 1, "8": 3, "6000": 3, "65536": 1, "1e5": 3, "1e7": 4, "5e7": 4, "1e8": 8, "2e8": 4},
    )


def _on_every_rank(ranks: int, action: str) -> Phase:
    return ((rank, action) for rank in range(ranks))


def computations(random: Random, ranks: int) -> Phase:
    for rank in range(ranks):
        flops = random.choice(["1e6", "5e8", "1e9", "2e9", "3e9"])
        yield rank, f"compute {flops}"


def _pauses(random: Random, ranks: int) -> Phase:
    sleepers = random.randint(1, ranks)
    for rank in random.sample(range(ranks), sleepers):
        seconds = random.choice(["0.001", "0.5", "1"])
        yield rank, f"sleep {seconds}"


def _blocking_pairs(random: Random, ranks: int) -> Phase:
    shuffled = random.sample(range(ranks), ranks)
    tag = random.choice([0, 0, 7])
    for source, destination in zip(shuffled[::2], shuffled[1::2], strict=False):
        size = _bytes(random)
        yield source, f"send {destination} {tag} {size}"
        yield destination, f"recv {source} {tag} {size}"


def _loose_receive(random: Random, ranks: int) -> Phase:
    """One message, whose receiver leaves its source, its tag or its size open."""
    source, destination = random.sample(range(ranks), 2)
    size = _bytes(random)
    receives = [
        f"recv {ANY_SOURCE} 3 {size}",
        f"recv {source} {ANY_TAG} {size}",
        f"recv {source} 3 -1",
    ]
    yield source, f"send {destination} 3 {size}"
    yield destination, random.choice(receives)
    # This keeps later messages from matching a wildcard.
    yield from _on_every_rank(ranks, "barrier")


def _overlapping_messages(random: Random, ranks: int) -> Phase:
    ending = random.choice(["waitall", "waitall", "wait", "wait", "test"])
    tag = random.choice([0, 0, 0, 5])
    drawn = [tuple(random.sample(range(ranks), 2)) for _ in range(random.randint(2, 5))]
    pairs = list(dict.fromkeys(drawn))
    for source, destination in pairs:
        size = _bytes(random)
        yield source, f"isend {destination} {tag} {size}"
        yield destination, f"irecv {source} {tag} {size}"
    if random.random() < 0.3:
        yield from computations(random, ranks)
    if ending == "waitall":
        yield from _on_every_rank(ranks, "waitall")
        return
    # A test may fail, so a wait follows it.
    for name in ("test", "wait") if ending == "test" else ("wait",):
        for source, destination in pairs:
            yield source, f"{name} {source} {destination} {tag}"
            yield destination, f"{name} {source} {destination} {tag}"


def _ring(random: Random, ranks: int) -> Phase:
    size = _bytes(random)
    for rank in range(ranks):
        following = (rank + 1) % ranks
        previous = (rank - 1) % ranks
        yield rank, f"sendRecv {size} {following} {size} {previous} 6 6"


def flows_from_one_rank(random: Random, ranks: int) -> Phase:
    """All at once and for long, so that they share what their routes have in common."""
    for destination in range(1, ranks):
        size = random.choice(_LONG_FLOWS)
        yield 0, f"isend {destination} 0 {size}"
        yield destination, f"recv 0 0 {size}"
    yield 0, "waitall"


def flows_between_any_ranks(random: Random, ranks: int) -> Phase:
    """Likewise, each with a tag of its own."""
    for tag in range(random.randint(3, 8)):
        source, destination = random.sample(range(ranks), 2)
        size = random.choice(_LONG_FLOWS)
        yield source, f"isend {destination} {tag} {size}"
        yield destination, f"irecv {source} {tag} {size}"
    yield from _on_every_rank(ranks, "waitall")


def collective(random: Random, ranks: int, name: str, *, is_regular: bool = False) -> Phase:
    """Its sizes lie on both sides of the selectors' thresholds. A regular one has equal counts."""
    count = weighted(random, {0: 0.3, 1: 2, 7: 2, 100: 2, 1000: 2, 10_000: 2, 100_000: 2})
    may_be_uneven = not (is_regular or PER_RANK.isdisjoint(parameters(name).names))
    is_uneven = may_be_uneven and random.random() < 0.6
    shares = [count * random.randint(1, 3) if is_uneven else count for _ in range(ranks)]
    datatype = random.choice([DOUBLE, _INT] if is_regular else [DOUBLE, _INT, BYTE])
    common: dict[str, Sequence[object]] = {
        "flops": [random.choice(["0", "1e8"])],
        "root": [random.randrange(ranks)],
        "type": [datatype],
        "recv_type": [datatype],
        "displacements": [],
    }
    for rank, own in enumerate(shares):
        # In an alltoallv, each rank is sent its own share by every other.
        received = [own] * ranks if name == "alltoallv" else shares
        values: dict[str, Sequence[object]] = {
            **common,
            "count": [own],
            "recv_count": [own],
            "counts": shares,
            "recv_counts": received,
            "buffer": [sum(shares)],
            "recv_buffer": [sum(received)],
        }
        words = (value for parameter in parameters(name).names for value in values[parameter])
        yield rank, " ".join([name, *map(str, words)])


def _any_collective(random: Random, ranks: int) -> Phase:
    return collective(random, ranks, random.choice(sorted(COLLECTIVES)))


def _bookkeeping(random: Random, ranks: int) -> Phase:
    """Actions that should change nothing."""
    action = random.choice([f"comm_size {ranks}", "comm_dup", "comm_split", "location main.c 12"])
    yield from _on_every_rank(ranks, action)


_WEIGHTS: dict[Callable[[Random, int], Phase], float] = {
    computations: 5,
    _blocking_pairs: 4,
    _overlapping_messages: 5,
    flows_from_one_rank: 1,
    _any_collective: 1,
    _ring: 1,
    _pauses: 1,
    _loose_receive: 0.7,
    _bookkeeping: 0.5,
}
