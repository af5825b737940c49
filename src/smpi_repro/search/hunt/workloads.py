"""Random MPI workloads. Every phase ends with nothing pending, so none can deadlock."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random

from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG, COLLECTIVES, PER_RANK, parameters

Phase = Iterator[tuple[int, str]]  # a rank and its next action


def random_traces(random: Random, ranks: int) -> list[list[str]]:
    traces = [["init"] for _ in range(ranks)]
    for phase in random.choices(list(_PHASES), list(_PHASES.values()), k=random.randint(1, 4)):
        for rank, action in phase(random, ranks):
            traces[rank].append(action)
    return [[*actions, "finalize"] for actions in traces]


def _bytes(random: Random) -> str:
    return random.choice(["8", "6000", "1e5", "1e7", "5e7", "1e8", "1e8", "2e8"])


def _flops(random: Random) -> str:
    return random.choice(["1e6", "5e8", "1e9", "2e9", "3e9"])


def _computations(random: Random, ranks: int) -> Phase:
    for rank in range(ranks):
        yield rank, f"compute {_flops(random)}"


def _pauses(random: Random, ranks: int) -> Phase:
    for rank in random.sample(range(ranks), random.randint(1, ranks)):
        yield rank, f"sleep {random.choice(['0.001', '0.5', '1'])}"


def _blocking_pairs(random: Random, ranks: int) -> Phase:
    order, tag = random.sample(range(ranks), ranks), random.choice([0, 0, 7])
    for source, destination in zip(order[::2], order[1::2], strict=False):
        size = _bytes(random)
        yield source, f"send {destination} {tag} {size}"
        yield destination, f"recv {source} {tag} {size}"


def _loose_receive(random: Random, ranks: int) -> Phase:
    """The barrier keeps later messages from matching a wildcard."""
    (source, destination), size = random.sample(range(ranks), 2), _bytes(random)
    yield source, f"send {destination} 3 {size}"
    yield (
        destination,
        "recv "
        + random.choice([f"{ANY_SOURCE} 3 {size}", f"{source} {ANY_TAG} {size}", f"{source} 3 -1"]),
    )
    yield from ((rank, "barrier") for rank in range(ranks))


def _overlapping_messages(random: Random, ranks: int) -> Phase:
    ending = random.choice(["waitall", "waitall", "wait", "wait", "test"])
    tag = random.choice([0, 0, 0, 5])
    pairs = dict.fromkeys(
        tuple(random.sample(range(ranks), 2)) for _ in range(random.randint(2, 5))
    )
    for source, destination in pairs:
        size = _bytes(random)
        yield source, f"isend {destination} {tag} {size}"
        yield destination, f"irecv {source} {tag} {size}"
    if random.random() < 0.3:
        yield from _computations(random, ranks)
    if ending == "waitall":
        yield from ((rank, "waitall") for rank in range(ranks))
        return
    for name in dict.fromkeys([ending, "wait"]):
        yield from ((rank, f"{name} {pair[0]} {pair[1]} {tag}") for pair in pairs for rank in pair)


def _ring(random: Random, ranks: int) -> Phase:
    size = _bytes(random)
    for rank in range(ranks):
        yield rank, f"sendRecv {size} {(rank + 1) % ranks} {size} {(rank - 1) % ranks} 6 6"


def _collective(random: Random, ranks: int) -> Phase:
    name, count = random.choice(sorted(COLLECTIVES)), random.choice([1, 1000, 100_000])
    values = {"flops": random.choice(["0", "1e8"]), "root": random.randrange(ranks)}
    values |= dict.fromkeys(("buffer", "recv_buffer"), count * ranks)
    values |= dict.fromkeys(("type", "recv_type"), random.choice([0, 1, 6]))
    words = [name]
    for parameter in parameters(name)[0]:
        if parameter != "displacements":
            words += [str(values.get(parameter, count))] * (ranks if parameter in PER_RANK else 1)
    yield from ((rank, " ".join(words)) for rank in range(ranks))


def _bookkeeping(random: Random, ranks: int) -> Phase:
    action = random.choice([f"comm_size {ranks}", "comm_dup", "comm_split", "location main.c 12"])
    yield from ((rank, action) for rank in range(ranks))


_PHASES: dict[Callable[[Random, int], Phase], float] = {
    _computations: 5,
    _blocking_pairs: 4,
    _overlapping_messages: 5,
    _collective: 5,
    _ring: 1,
    _pauses: 1,
    _loose_receive: 0.7,
    _bookkeeping: 0.5,
}
