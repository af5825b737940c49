"""Turn into messages the collectives that the replayer lacks, where nobody saw the real ones.

A blocking one gets SimGrid's default algorithm, as it would on the world. A non-blocking one has
a single round, from each sender to each receiver: a replay cannot start a second round while the
rank does something else.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from smpi_repro.base.records import record
from smpi_repro.intake.events import tags
from smpi_repro.intake.events.losses import Loss, Occurrences
from smpi_repro.intake.events.writer import data_of
from smpi_repro.lint.dry_run.algorithms import Round, default_rounds
from smpi_repro.mpi.actions import Action
from smpi_repro.mpi.datatypes import SIZES_IN_EVERY_RELEASE
from smpi_repro.mpi.messages import Channel, End
from smpi_repro.mpi.rules import ReplayRules
from smpi_repro.mpi.steps import UP_THE_RANKS, Call, read_step

_RULES = ReplayRules(datatype_sizes=SIZES_IN_EVERY_RELEASE)


@record
class _Lines:
    """Those of one round."""

    posts: Sequence[str]
    waits: Sequence[str]


class Collectives:
    """Those of one run."""

    def __init__(self, folder: Path) -> None:
        self._members = {
            words[0]: [int(rank) for rank in words[1:]]
            for path in folder.glob("*.communicators")
            for words in map(str.split, path.read_text(encoding="ascii").splitlines())
        }
        self._tags: dict[tuple[str, int], int] = {}
        self._calls = Counter[tuple[str, Loss]]()

    @property
    def losses(self) -> list[Occurrences]:
        return [Occurrences(name, loss, calls) for (name, loss), calls in self._calls.items()]

    def put_into(self, trace: bytes, rank: int) -> bytes:
        if b"collective" not in trace:
            return trace
        return "".join(self._lines(trace.decode().splitlines(keepends=True), rank)).encode()

    def _lines(self, events: Iterable[str], rank: int) -> Iterator[str]:
        pending: dict[str, Sequence[str]] = {}  # the waits of each, by its serial number
        started = Counter[str]()  # by communicator

        @lru_cache(maxsize=1024)  # programs repeat themselves
        def blocking(communicator: str, *action: str) -> str:
            rounds = self._rounds(rank, communicator, action, nth=0)
            return "".join(line for it in rounds for line in (*it.posts, *it.waits))

        for line in events:
            _, event, *words = line.split()
            if event == "collective":
                yield (messages := blocking(*words))
                if messages:
                    self._calls[words[1], Loss.ALGORITHM] += 1
            elif event == "icollective":
                serial, communicator, *action = words
                started[communicator] += 1
                [only] = self._rounds(rank, communicator, action, started[communicator])
                pending[serial] = only.waits
                yield from only.posts
                if only.posts:
                    self._calls[f"i{action[0]}", Loss.ONE_ROUND] += 1
            elif event == "icollective-wait":
                yield from pending.pop(words[0])
            else:
                if event == "finalize":
                    yield from (wait for waits in pending.values() for wait in waits)
                yield line

    def _rounds(self, rank: int, communicator: str, words: Sequence[str], nth: int) -> list[_Lines]:
        """`nth` counts the non-blocking ones from 1. They may end in any order, hence its tag."""
        members = self._members[communicator]
        me, size = members.index(rank), len(members)
        call = read_step(me, Action(words[0], tuple(words[1:])), size, rules=_RULES).call
        assert call
        if nth:
            rounds: Iterable[Round] = [list(_in_one_round(me, size, call))]
        else:
            rounds = default_rounds(me, size, call, _RULES.size_of(call.datatype))
        tag = self._tags.setdefault((communicator, nth), tags.OF_COLLECTIVES + len(self._tags))
        # Both ends know which shares are empty, and libraries send nothing for those.
        skips_empty = call.name.endswith("v")
        return [
            _written(rank, members, [end for end in ends if end.size or not skips_empty], tag)
            for ends in rounds
        ]


def _in_one_round(me: int, size: int, call: Call) -> Iterator[End]:
    if call.name == "reducescatter":
        call = replace(call, accepted=call.accepted_from(me), accepted_by_rank=())
    senders, receivers = call.senders_and_receivers(size)
    only_upwards = call.name in UP_THE_RANKS
    for peer in range(size):
        if peer in senders and me in receivers and (peer < me if only_upwards else peer != me):
            yield End(Channel(peer, me, 0), False, call.accepted_from(peer), call.recv_datatype)
        if me in senders and peer in receivers and (peer > me if only_upwards else peer != me):
            yield End(Channel(me, peer, 0), True, call.sent_to(peer), call.datatype)


def _written(rank: int, members: Sequence[int], ends: Round, tag: int) -> _Lines:
    posts, waits = [], []
    for end in ends:
        peer = members[end.peer]
        if end.is_send:
            posts.append(f"{rank} isend {peer} {tag} {data_of(end.size)}\n")
            waits.append(f"{rank} wait {rank} {peer} {tag}\n")
        else:
            # Old replayers take a receive of nothing for one that polls.
            posts.append(f"{rank} irecv {peer} {tag} {data_of(end.size or 1)}\n")
            waits.append(f"{rank} wait {peer} {rank} {tag}\n")
    return _Lines(posts, waits)
