"""What one dry run found."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from smpi_repro.mpi.actions import Place
from smpi_repro.mpi.messages import End


@dataclass(eq=False, slots=True)
class Request:
    """An end of a message that a rank has started."""

    end: End
    rank: int
    index: int  # of its action
    serial: int  # how many the rank had started before it
    started_late: bool  # after time 0
    follows: int  # a bit for each watched request that is sure to have started no later
    other_end: Request | None = None

    @property
    def place(self) -> Place:
        return Place(self.rank, self.index)


class Misfit(NamedTuple):
    """A message that is too large for its receive, or of another datatype."""

    send: Request
    receive: Request
    is_truncated: bool
    is_fatal: bool


class StrayWait(NamedTuple):
    """A `wait` that does not find its request."""

    wait: Place
    test: Place | None  # the successful one on its channel, which is to blame


class Receiver(Enum):
    """Where the receiver of a message that it never takes is, when that is sent."""

    RUNNING = auto()
    ENDED = auto()
    EITHER = auto()


@dataclass
class Outcome:
    # These end a replay.
    blocked: dict[Place, list[Request]] = field(default_factory=dict)  # with what each waits for
    aborted_waits: list[StrayWait] = field(default_factory=list)  # nothing at all was pending
    # These may.
    misfits: list[Misfit] = field(default_factory=list)
    unreceived: dict[Request, Receiver] = field(default_factory=dict)
    abandoned: list[Request] = field(default_factory=list)  # SimGrid never waits for them
    # These do not.
    skipped_waits: list[Place] = field(default_factory=list)
    swallowed_waits: list[StrayWait] = field(default_factory=list)  # they found a test's null

    @property
    def has_fatal_misfit(self) -> bool:
        return any(misfit.is_fatal for misfit in self.misfits)

    @property
    def fails(self) -> bool:
        if self.blocked or self.has_fatal_misfit or self.aborted_waits:
            return True
        if Receiver.ENDED in self.unreceived.values():
            return True
        # SimGrid frees the buffer of a collective's message twice if nobody has received it.
        return any(send.end.is_collective and send.end.size for send in self.unreceived)

    @property
    def may_fail(self) -> bool:
        if self.fails or self.abandoned or Receiver.EITHER in self.unreceived.values():
            return True
        # An empty one has a buffer only once some rank has needed one.
        return any(send.end.is_collective for send in self.unreceived)
