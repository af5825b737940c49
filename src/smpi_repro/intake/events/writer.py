"""Write a rank's events from Python, for a run that our recorder did not see."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from smpi_repro.intake.events import tags
from smpi_repro.intake.events.losses import Loss, Occurrences
from smpi_repro.intake.events.summary import Summary
from smpi_repro.mpi.actions import BYTE, DOUBLE, Action

WORLD = 0
FLOPS_PER_SECOND = 1e9  # what a second of a real processor's time stands for
_LARGEST_COUNT = 2**31 - 1


class Communicator(NamedTuple):
    id: int  # not negative, and alike on all its members
    members: Sequence[int]  # world ranks


class Message(NamedTuple):
    """One end of it."""

    communicator: Communicator
    peer: int  # a rank of that communicator
    tag: int
    size: int  # bytes

    @property
    def world_peer(self) -> int:
        return self.communicator.members[self.peer]

    @property
    def tag_word(self) -> str:
        is_plain = self.communicator.id == WORLD and 0 <= self.tag < tags.OF_COMMUNICATORS
        return str(self.tag) if is_plain else f"{self.tag}@{self.communicator.id}"

    def __str__(self) -> str:
        return f"{self.world_peer} {self.tag_word} {data_of(self.size)}"


def element_for(size: int) -> tuple[int, str]:
    """The bytes and the type of what so many bytes are counted in, as a count must fit an int."""
    return (1, str(BYTE)) if size <= _LARGEST_COUNT else (8, str(DOUBLE))


def data_of(size: int) -> str:
    """A count and a type for so many bytes."""
    unit, datatype = element_for(size)
    return f"{size // unit} {datatype}"


class RankWriter:
    """A call that starts something returns a number, by which the call that ends it names it.

    It holds no file open, since there may be more ranks than descriptors.
    """

    _BUFFERED_LINES = 1000

    def __init__(self, folder: Path, rank: int, ranks: int) -> None:
        self._folder, self._rank, self._world = folder, rank, list(range(ranks))
        self._buffer: list[str] = []
        self._lines = 0
        self._one_sided: list[str] = []
        self._transfers = 0
        self._is_like_the_world: dict[int, bool] = {}  # by communicator
        self._losses = Counter[tuple[str, Loss]]()
        self._write("init")

    def compute(self, seconds: float) -> None:
        if (flops := round(seconds * FLOPS_PER_SECOND)) > 0:
            self._write(f"compute {flops}")

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            self._write(f"sleep {seconds:.9g}")

    def send(self, message: Message) -> None:
        self._write(f"send {message}")

    def recv(self, message: Message) -> None:
        self._write(f"recv {message}")

    def isend(self, message: Message) -> int:
        return self._write(f"isend {message}")

    def wait_for_send(self, request: int, message: Message) -> None:
        self._write(f"wait {self._rank} {message.world_peer} {message.tag_word} # {request}")

    def irecv(self) -> int:
        """Its completion tells what it received. One that never completes is left out."""
        return self._write("irecv ? ? ? ?")

    def wait_for_receive(self, request: int, message: Message) -> None:
        channel = f"{message.world_peer} {self._rank} {message.tag_word}"
        self._write(f"wait {channel} {data_of(message.size)} # {request}")

    def cancel(self, request: int) -> None:
        self._write(f"cancelled # {request}")

    def collective(self, communicator: Communicator, action: Action) -> None:
        """The replayer's action, as if the communicator were the world."""
        self._describe(communicator)
        is_plain = self._is_like_the_world[communicator.id]
        self._write(str(action) if is_plain else f"collective {communicator.id} {action}")

    def icollective(self, communicator: Communicator, action: Action) -> int:
        self._describe(communicator)
        return self._write(f"icollective {self._lines} {communicator.id} {action}")

    def wait_for_collective(self, request: int) -> None:
        self._write(f"icollective-wait {request}")

    def synchronise(self, communicator: Communicator) -> None:
        """A barrier. A one-sided transfer needs one before it, on its window's communicator."""
        self._note_one_sided(f"enter {communicator.id}")
        self.collective(communicator, Action("barrier"))
        self._note_one_sided(f"leave {communicator.id}")

    def transfer(self, communicator: Communicator, target: int, size: int, *, is_put: bool) -> int:
        """A put or a get, whose target is a rank of that communicator."""
        serial = self._transfers * len(self._world) + self._rank
        self._transfers += 1
        peer = communicator.members[target]
        ends = f"{self._rank} {peer}" if is_put else f"{peer} {self._rank}"
        self._note_one_sided(f"post {serial} {communicator.id} {ends} {data_of(size)}")
        return serial

    def wait_for_transfer(self, request: int) -> None:
        self._note_one_sided(f"finish {request}")

    def approximate(self, call: str, loss: Loss, times: int = 1) -> None:
        """Count a call, named in one word, that the events do not tell as it was."""
        self._losses[call, loss] += times

    def finish(self, seconds: float, seconds_tied: float = 0) -> None:
        """With the rank's real time, from the end of MPI_Init to the start of MPI_Finalize."""
        self._write("finalize")
        self._flush()
        losses = [Occurrences(call, loss, calls) for (call, loss), calls in self._losses.items()]
        self._append("summary", str(Summary(seconds, seconds_tied=seconds_tied, losses=losses)))

    def _describe(self, communicator: Communicator) -> None:
        number, members = communicator
        if number not in self._is_like_the_world:
            self._is_like_the_world[number] = list(members) == self._world
            if members[0] == self._rank:
                self._append("communicators", " ".join(map(str, [number, *members])) + "\n")

    def _write(self, event: str) -> int:
        self._buffer.append(f"{self._rank} {event}\n")
        if len(self._buffer) >= self._BUFFERED_LINES:
            self._flush()
        self._lines += 1
        return self._lines - 1

    def _note_one_sided(self, event: str) -> None:
        self._one_sided.append(f"{self._lines} {event}\n")
        if len(self._one_sided) >= self._BUFFERED_LINES:
            self._flush()

    def _flush(self) -> None:
        for kind, lines in (("events", self._buffer), ("one-sided", self._one_sided)):
            if lines:
                self._append(kind, "".join(lines))
                lines.clear()

    def _append(self, kind: str, text: str) -> None:
        with (self._folder / f"{self._rank}.{kind}").open("a", encoding="ascii") as file:
            file.write(text)
