"""Random MPI workloads. Every phase ends with nothing pending, so none can deadlock.

A seed must go on giving the same case, so keep the order in which numbers are drawn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random

from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG, COLLECTIVES, PER_RANK, parameters

Phase = Iterator[tuple[int, str]]  # a rank and its next action


def random_traces(random: Random, ranks: int) -> list[list[str]]:
    """Each rank's actions: one to four phases, between `init` and `finalize`."""
    traces = [["init"] for _ in range(ranks)]
    count = random.randint(1, 4)
    for phase in random.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=count):
        for rank, action in phase(random, ranks):
            traces[rank].append(action)
    return [[*actions, "finalize"] for actions in traces]


def _bytes(random: Random) -> str:
    return random.choice(["8", "6000", "1e5", "1e7", "5e7", "1e8", "1e8", "2e8"])


def _on_every_rank(ranks: int, action: str) -> Phase:
    for rank in range(ranks):
        yield rank, action


def _computations(random: Random, ranks: int) -> Phase:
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
        yield from _computations(random, ranks)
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


def _collective(random: Random, ranks: int) -> Phase:
    name = random.choice(sorted(COLLECTIVES))
    count = random.choice([1, 1000, 100_000])
    flops = random.choice(["0", "1e8"])
    root = random.randrange(ranks)
    datatype = random.choice([0, 1, 6])
    values = {
        "flops": flops,
        "root": root,
        "buffer": count * ranks,
        "recv_buffer": count * ranks,
        "type": datatype,
        "recv_type": datatype,
    }
    words = [name]
    for parameter in parameters(name).names:
        if parameter == "displacements":
            continue
        value = values.get(parameter, count)  # every other parameter is a count
        repeats = ranks if parameter in PER_RANK else 1
        words += [str(value)] * repeats
    yield from _on_every_rank(ranks, " ".join(words))


def _bookkeeping(random: Random, ranks: int) -> Phase:
    """Actions that should change nothing."""
    action = random.choice([f"comm_size {ranks}", "comm_dup", "comm_split", "location main.c 12"])
    yield from _on_every_rank(ranks, action)


_WEIGHTS: dict[Callable[[Random, int], Phase], float] = {
    _computations: 5,
    _blocking_pairs: 4,
    _overlapping_messages: 5,
    _collective: 5,
    _ring: 1,
    _pauses: 1,
    _loose_receive: 0.7,
    _bookkeeping: 0.5,
}
