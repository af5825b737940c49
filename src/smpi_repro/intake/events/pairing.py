"""Pair the ends of messages, where our recorder could not as it wrote the traces.

The replayer's `wait` takes the oldest request of a channel. So a message whose request is passed
over, for a newer one or for good, gets a tag of its own at both of its ends. A channel's nth send
meets its nth receive, which is how the ends are found.
"""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from smpi_repro.intake.events import tags
from smpi_repro.intake.events.losses import Loss, Occurrences

_SENDS, _RECEIVES = ("send", "isend"), ("recv", "irecv")


class _Channel(NamedTuple):
    source: str
    destination: str
    tag: str


class _Message(NamedTuple):
    channel: _Channel
    nth: int


class _Step(NamedTuple):
    words: list[str]  # the rank, the action and its arguments; none if there is to be no line
    message: _Message | None = None  # that it posts or waits for


@dataclass
class Pairing:
    losses: list[Occurrences] = field(default_factory=list)
    dropped_lines: dict[int, list[int]] = field(default_factory=dict)  # by rank, counted from 0


class _Queue:
    """A rank's pending requests on one channel, by the line that posted them."""

    def __init__(self) -> None:
        self.passed_over: OrderedDict[int, _Message] = OrderedDict()
        self.others: OrderedDict[int, _Message] = OrderedDict()

    def take(self, posted: int | None) -> tuple[_Message, list[_Message]]:
        """That request's message or else the oldest, and those that it newly passes over."""
        if posted is None:
            posted = next(iter(self.passed_over or self.others))
        if posted in self.passed_over:
            return self.passed_over.pop(posted), []
        older: list[_Message] = []
        while True:
            line, message = self.others.popitem(last=False)
            if line == posted:
                return message, older
            self.passed_over[line] = message
            older.append(message)


class _Reading:
    """One pass over a rank's trace."""

    def __init__(self, path: Path) -> None:
        self.sent, self.received = Counter[_Channel](), Counter[_Channel]()
        self.passed_over: list[_Message] = []
        self.reordered_with_itself = 0
        self._path = path
        self._queues: dict[_Channel, _Queue] = defaultdict(_Queue)
        self._cancelled: set[int] = set()
        self._told_later: dict[int, list[str]] = {}  # the channel, and any size, of receives
        for words in self._lines():
            if words[1] == "cancelled":
                self._cancelled.add(int(words[-1]))
            elif words[-2] == "#":
                self._told_later[int(words[-1])] = words[2:-2]

    def steps(self) -> Iterator[_Step]:
        """One for each line, and before `finalize` a wait for each request that is left."""
        for line, words in enumerate(self._lines()):
            action = words[1]
            if action == "cancelled" or line in self._cancelled:
                yield _Step([])
            elif action in _SENDS or action in _RECEIVES:
                yield self._post(line, words)
            elif action == "wait":
                yield self._wait(words)
            else:
                if action == "finalize":
                    yield from self._last_waits(words[0])
                yield _Step(words)

    def _lines(self) -> Iterator[list[str]]:
        with self._path.open(encoding="ascii") as file:
            yield from map(str.split, file)

    def _post(self, line: int, words: list[str]) -> _Step:
        rank, action, peer, tag, *data = words
        if peer == "?":
            if line not in self._told_later:
                return _Step([])
            peer, _, tag, *received = self._told_later[line]
            data = received or data
        if action in _SENDS:
            channel, counts = _Channel(rank, peer, tag), self.sent
        else:
            channel, counts = _Channel(peer, rank, tag), self.received
        message = _Message(channel, counts[channel])
        counts[channel] += 1
        if action in ("isend", "irecv"):
            self._queues[channel].others[line] = message
        return _Step([rank, action, peer, tag, *data], message)

    def _wait(self, words: list[str]) -> _Step:
        posted = int(words[-1]) if words[-2] == "#" else None
        message, older = self._queues[_Channel(*words[2:5])].take(posted)
        self.passed_over += older
        self.reordered_with_itself += message in older
        return _Step(words[:5], message)

    def _last_waits(self, rank: str) -> Iterator[_Step]:
        for channel, queue in self._queues.items():
            for message in [*queue.passed_over.values(), *queue.others.values()]:
                yield _Step([rank, "wait", *channel], message)


def pair_messages(traces: Sequence[Path]) -> Pairing:
    """Rewrites the files. An end with no counterpart is dropped, as it would deadlock."""
    sent, received = Counter[_Channel](), Counter[_Channel]()
    own_tags: dict[_Message, str] = {}
    pairing = Pairing()
    for path in traces:
        reading = _Reading(path)
        for _ in reading.steps():
            pass
        sent.update(reading.sent)
        received.update(reading.received)
        for message in reading.passed_over:
            own_tags.setdefault(message, str(tags.OF_PASSED_OVER - len(own_tags)))
        if count := reading.reordered_with_itself:
            pairing.losses.append(Occurrences("waits", Loss.WITH_ITSELF, count))

    for name, lone in (("sends", sent - received), ("receives", received - sent)):
        if lone:
            pairing.losses.append(Occurrences(name, Loss.NEVER_COMPLETED, lone.total()))
    whole = sent & received
    for rank, path in enumerate(traces):
        pairing.dropped_lines[rank] = _rewrite(path, whole, own_tags)
    return pairing


def _rewrite(path: Path, whole: Counter[_Channel], own_tags: dict[_Message, str]) -> list[int]:
    """`whole` counts the messages that have both ends. Returns the lines that were dropped."""
    dropped = []
    draft = path.with_suffix(".paired")
    with draft.open("w", encoding="ascii") as file:
        for line, (words, message) in enumerate(_Reading(path).steps()):
            if not words or (message and message.nth >= whole[message.channel]):
                dropped.append(line)
                continue
            if message and message in own_tags:
                words[4 if words[1] == "wait" else 3] = own_tags[message]
            file.write(" ".join(words) + "\n")
    draft.replace(path)
    return dropped
