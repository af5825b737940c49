"""What a replay cannot do as the program did it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple


class Loss(Enum):
    """native/rank.hpp writes these values."""

    AS_MESSAGES = "as-messages"
    OTHER_ALGORITHM = "other-algorithm"
    SYNCHRONOUS = "synchronous"
    FIXED_WAIT = "fixed-wait"
    WITH_ITSELF = "with-itself"
    ONE_SIDED = "one-sided"
    FILES = "files"
    NEVER_COMPLETED = "never-completed"
    FAILED = "failed"
    UNKNOWN = "unknown"


_EFFECTS = {
    Loss.AS_MESSAGES: "approximated by the messages of a default algorithm",
    Loss.OTHER_ALGORITHM: "approximated by a commutative reduction of a plain type",
    Loss.SYNCHRONOUS: "approximated by a standard send and a pause",
    Loss.FIXED_WAIT: "approximated by a pause, and waits for what it completed",
    Loss.WITH_ITSELF: "approximated, as a rank's message to itself is awaited in posting order",
    Loss.ONE_SIDED: "not recorded, as a replay has no one-sided calls; each became a pause",
    Loss.FILES: "not recorded, as a replay has no MPI-IO; each became a pause",
    Loss.NEVER_COMPLETED: "not recorded, as they never completed or had no counterpart",
    Loss.FAILED: "not recorded, as they returned an error; each became a pause",
    Loss.UNKNOWN: "preceded by time in a call that is not recorded, which became a pause",
}


class Approximation(NamedTuple):
    call: str
    loss: Loss
    calls: int
    since: float = 0  # no such call began earlier, on the simulated clock


def described(approximations: Iterable[Approximation]) -> Iterator[str]:
    """One line for each kind of loss, with the counts of all ranks."""
    counts: dict[Loss, Counter[str]] = defaultdict(Counter)
    for approximation in approximations:
        counts[approximation.loss][approximation.call] += approximation.calls
    for loss in Loss:
        if calls := ", ".join(f"{call} ({n:,})" for call, n in sorted(counts[loss].items())):
            yield f"{calls}: {_EFFECTS[loss]}"
