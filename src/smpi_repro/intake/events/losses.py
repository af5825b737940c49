"""What a replay cannot do as the program did it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from smpi_repro.case.manifest import Approximation


class Loss(Enum):
    """The recorder writes these values."""

    SYNCHRONOUS = "synchronous"
    FIXED_WAIT = "fixed-wait"
    EARLY = "early"
    LOCKED = "locked"
    WITH_ITSELF = "with-itself"
    THREADS = "threads"
    SIDE_BY_SIDE = "side-by-side"
    FILES = "files"
    NEVER_COMPLETED = "never-completed"
    FAILED = "failed"
    UNKNOWN = "unknown"
    ORDER = "order"
    POLLS = "polls"
    FIRST_POLL = "first-poll"
    ALGORITHM = "algorithm"
    ONE_ROUND = "one-round"
    # What an OTF2 archive does not tell.
    SHARES = "shares"
    IN_PLACE = "in-place"
    UNMATCHED = "unmatched"
    AS_BARRIER = "as-barrier"
    AS_MESSAGE = "as-message"
    AS_STANDARD = "as-standard"
    LOCAL = "local"
    PROBE = "probe"
    NEVER_STARTED = "never-started"
    NEVER_AWAITED = "never-awaited"
    OTHER_THREAD = "other-thread"
    AS_COMPUTATION = "as-computation"


_EFFECTS = {
    Loss.SYNCHRONOUS: "a replay does not wait for a small message to arrive, so that is a pause",
    Loss.FIXED_WAIT: "the rank went on between a probe and its receive, so that wait is inexact",
    Loss.EARLY: "a get below smpi/async-small-thresh leaves its target too early",
    Loss.LOCKED: "a wait that no message stands for, as for a lock, is a pause",
    Loss.WITH_ITSELF: "a rank's messages to itself are awaited in posting order",
    Loss.THREADS: "threads worked before them, and a replay does all that work on one core",
    Loss.SIDE_BY_SIDE: "threads worked before or during them; a rank's one core is busy for as "
    "long as it waited for its threads, so the hosts' use leaves out what they did side by side",
    Loss.FILES: "a replay has no MPI-IO, so each is a pause",
    Loss.NEVER_COMPLETED: "they are left out, as they never completed or had no counterpart",
    Loss.FAILED: "they returned an error, so each is a pause",
    Loss.UNKNOWN: "time went by in a call that is not recorded, which is a pause",
    Loss.ALGORITHM: "they became the messages of SimGrid's default algorithm, not the library's",
    Loss.ONE_ROUND: "they became one message from each sender to each receiver",
    Loss.SHARES: "the archive has only each rank's totals, so its share for each peer is estimated",
    Loss.IN_PLACE: "the archive does not say if they used MPI_IN_PLACE, so on N ranks their size "
    "may be off by one part in N",
    Loss.UNMATCHED: "they are on an intercommunicator, or the archive lacks a rank's part in them, "
    "so each is a pause",
    Loss.AS_BARRIER: "the archive lacks their messages, so each became a barrier",
    Loss.AS_MESSAGE: "each became a message, for which its target is ready from the last fence or "
    "barrier on",
    Loss.AS_STANDARD: "they became standard sends, which await their receive only if large",
    Loss.LOCAL: "the archive shows no message in them, so each is a pause",
    Loss.PROBE: "their wait is left to the receive that follows",
    Loss.NEVER_STARTED: "the archive lacks the start of these receives, so they are posted late",
    Loss.NEVER_AWAITED: "the archive lacks the end of these sends, so the rank does not await them",
    Loss.OTHER_THREAD: "other threads made them, and a replay has one, which makes all of a rank's "
    "calls in the order of this run",
    Loss.AS_COMPUTATION: "they lie outside any MPI call, so their time counts as computation",
    Loss.ORDER: "the trace keeps the order that timing gave them in this run",
    Loss.POLLS: "the trace keeps this run's rounds of polling, with the work between them",
    Loss.FIRST_POLL: "they succeeded at once, and the trace waits where the program might not",
}
_RIGHT_WHERE_RECORDED = (Loss.ORDER, Loss.POLLS, Loss.FIRST_POLL)


class Occurrences(NamedTuple):
    call: str
    loss: Loss
    calls: int


def approximations(all_ranks: Iterable[Occurrences]) -> Iterator[Approximation]:
    """One for each kind of loss."""
    counts: dict[Loss, Counter[str]] = defaultdict(Counter)
    for occurrences in all_ranks:
        counts[occurrences.loss][occurrences.call] += occurrences.calls
    for loss in Loss:
        if calls := ", ".join(f"{call} ({n:,})" for call, n in sorted(counts[loss].items())):
            only_elsewhere = loss in _RIGHT_WHERE_RECORDED
            yield Approximation(calls=calls, effect=_EFFECTS[loss], only_elsewhere=only_elsewhere)
