"""Put one-sided transfers into the traces, each as a message with a tag of its own.

The target never asked for its end, which must be posted by the time that the origin's is. So it
goes before the last synchronisation that the origin had left, which on any platform the target has
entered by then. An end that its rank does not wait for is awaited after the next synchronisation,
where that takes no time.

A line of N.one-sided starts with the number of the rank's events before it, and goes on with:

    enter ID, leave ID                           around a synchronisation of that communicator
    post SERIAL ID SOURCE DESTINATION COUNT TYPE by the origin; no two transfers share a SERIAL
    finish SERIAL                                by the rank that waited for it
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.intake.events import tags

_TAGS = 500_000_000


@dataclass
class _Transfer:
    serial: int
    origin: int
    source: int
    destination: int
    data: str  # a count and a type
    communicator: int
    posted_after: int  # so many synchronisations of that communicator
    finisher: int | None = None
    finished_after: int | None = None

    @property
    def target(self) -> int:
        return self.source + self.destination - self.origin

    def posts(self, rank: int) -> Iterator[str]:
        if rank == self.source:
            yield f"isend {self.destination} {self._tag} {self.data}"
        if rank == self.destination:
            yield f"irecv {self.source} {self._tag} {self.data}"

    def waits(self) -> list[str]:
        ends = 2 if self.source == self.destination else 1
        return [f"wait {self.source} {self.destination} {self._tag}"] * ends

    @property
    def _tag(self) -> int:
        return tags.OF_ONE_SIDED + self.serial % _TAGS


def add_transfers(
    traces: Sequence[Path], dropped_lines: Mapping[int, Sequence[int]]
) -> dict[int, list[int]]:
    """Rewrites the files. Returns, by rank, the number of the old lines before each new one."""
    journals = {rank: trace.with_suffix(".one-sided") for rank, trace in enumerate(traces)}
    journals = {rank: path for rank, path in journals.items() if path.exists()}
    transfers = _transfers(journals)
    early: dict[tuple[int, int, int], list[str]] = defaultdict(list)
    late: dict[int, dict[tuple[int, int | None], list[str]]] = defaultdict(dict)
    for _, transfer in sorted(transfers.items()):
        communicator, target = transfer.communicator, transfer.target
        if target != transfer.origin:
            early[target, communicator, transfer.posted_after] += transfer.posts(target)
        for rank in {transfer.origin, target} - {transfer.finisher}:
            waits = late[rank].setdefault((communicator, transfer.finished_after), [])
            waits += transfer.waits()

    def new_lines(rank: int) -> Iterator[tuple[int, str]]:
        dropped = dropped_lines.get(rank, ())
        for line, event, subject, _, left in _events(journals[rank]):
            if event == "enter":
                actions = early[rank, subject, left[subject] + 1]
            elif event == "leave":
                actions = late[rank].pop((subject, left[subject]), [])
            elif event == "post":
                actions = list(transfers[subject].posts(rank))
            else:
                actions = transfers[subject].waits()
            yield from ((line - bisect_left(dropped, line), action) for action in actions)

    return {rank: _insert(traces[rank], rank, new_lines(rank), late[rank]) for rank in journals}


def _events(journal: Path) -> Iterator[tuple[int, str, int, list[str], Counter[int]]]:
    """Each with its line, and with how many synchronisations of each communicator came before.

    Its subject is a communicator, or a transfer's serial number.
    """
    left = Counter[int]()
    with journal.open(encoding="ascii") as file:
        for line, event, subject, *rest in map(str.split, file):
            yield int(line), event, int(subject), rest, left
            if event == "leave":
                left[int(subject)] += 1


def _transfers(journals: Mapping[int, Path]) -> dict[int, _Transfer]:
    transfers = {}
    for rank, journal in journals.items():
        for _, event, serial, rest, left in _events(journal):
            if event == "post":
                communicator, source, destination = map(int, rest[:3])
                data, posted_after = " ".join(rest[3:]), left[communicator]
                transfers[serial] = _Transfer(
                    serial, rank, source, destination, data, communicator, posted_after
                )
    for rank, journal in journals.items():
        for _, event, serial, _, left in _events(journal):
            if event == "finish":
                transfer = transfers[serial]
                transfer.finisher, transfer.finished_after = rank, left[transfer.communicator]
    return transfers


def _insert(
    trace: Path,
    rank: int,
    new_lines: Iterator[tuple[int, str]],
    unplaced: Mapping[tuple[int, int | None], list[str]],
) -> list[int]:
    """The waits that are still `unplaced` by then go before `finalize`."""
    *lines, finalize = trace.read_text(encoding="ascii").splitlines(keepends=True)
    added = list(new_lines)
    added += [(len(lines), wait) for waits in unplaced.values() for wait in waits]
    with trace.open("w", encoding="ascii") as file:
        written = 0
        for place, action in added:
            file.writelines([*lines[written:place], f"{rank} {action}\n"])
            written = place
        file.writelines([*lines[written:], finalize])
    return [place for place, _ in added]
