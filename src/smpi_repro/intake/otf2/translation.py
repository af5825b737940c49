"""A whole archive, to the events of a real run and to what it lacks."""

from __future__ import annotations

import heapq
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import _otf2

from smpi_repro.base.errors import SmpiReproError, counted, refusal
from smpi_repro.base.otf2 import damaged
from smpi_repro.base.units import rounded
from smpi_repro.case.manifest import Approximation
from smpi_repro.intake.events.writer import RankWriter
from smpi_repro.intake.machine import Machine
from smpi_repro.intake.otf2 import collectives
from smpi_repro.intake.otf2.archive import Archive, Event
from smpi_repro.intake.otf2.collectives import Collectives
from smpi_repro.intake.otf2.definitions import Definitions, Location
from smpi_repro.intake.otf2.rank import Rank
from smpi_repro.intake.otf2.timeline import Timeline
from smpi_repro.intake.real_case import RealRun

_OF_MPI = [kind for kind in Rank.HANDLERS if kind.startswith(("Mpi", "NonBlocking", "Rma"))]
_FINE_CLOCK = 1_000_000  # ticks a second
_NO_MPI = (
    "the archive has no MPI message or collective; build the program with `scorep --mpp=mpi`, "
    "and leave SCOREP_MPI_ENABLE_GROUPS unset"
)


class _Translated(NamedTuple):
    """What is kept of a rank."""

    timeline: Timeline
    has_communicated: bool
    is_whole: bool  # from MPI_Init to MPI_Finalize


def translate(anchor: Path, folder: Path) -> RealRun:
    """Writes the events in that folder."""
    try:
        with Archive(anchor) as archive, closing(sqlite3.connect(folder / "parts.db")) as database:
            _require_usable(archive)
            ranks = list(_translate_ranks(archive, database, folder))
    except _otf2.Error as error:
        raise damaged(anchor, f"the library cannot read it ({error.description})") from None
    except (LookupError, ValueError, OverflowError) as error:
        raise damaged(anchor, f"it refers to something that it does not define ({error})") from None
    except sqlite3.OperationalError as error:
        raise SmpiReproError(f"cannot write in {folder} ({error}); set TMPDIR elsewhere") from None
    if not any(rank.has_communicated for rank in ranks):
        raise refusal(anchor, None, _NO_MPI)

    hosts = archive.definitions.hosts or [f"node-{rank}" for rank in range(len(ranks))]
    source = f"an OTF2 archive of {archive.creator}" if archive.creator else "an OTF2 archive"
    return RealRun(
        f"Imported from {source}, on {counted(len(ranks), 'rank')}",
        folder,
        Machine(hosts, dict(Counter(hosts))),
        [Approximation(effect=effect) for effect in _lacking(archive.definitions, ranks)],
    )


def _require_usable(archive: Archive) -> None:
    if archive.definitions.is_from_eztrace:
        message = (
            "EZTrace wrote this archive, and its definitions and counts of events are not valid "
            "OTF2; run the program with `smpi-repro record my-case -- mpirun ...`, or trace it "
            "with Score-P"
        )
        raise refusal(archive.anchor, None, message)
    if not archive.definitions.threads:
        raise refusal(archive.anchor, None, _NO_MPI)
    if not archive.definitions.ticks_per_second:
        raise damaged(archive.anchor, "it does not give its clock's resolution")


def _translate_ranks(
    archive: Archive, database: sqlite3.Connection, folder: Path
) -> Iterator[_Translated]:
    definitions = archive.definitions
    matched = Collectives(definitions, database)
    callers = [_first_pass(archive, rank, matched) for rank in range(len(definitions.threads))]
    matched.match()
    for number, threads in enumerate(callers):
        rank = Rank(number, definitions, matched, RankWriter(folder, number, len(callers)))
        events = heapq.merge(*(archive.events(thread, Rank.HANDLERS) for thread in threads))
        rank.translate(events, has_other_callers=len(threads) > 1)
        if function := rank.unfinished_call:
            raise damaged(archive.anchor, f"the events of rank {number} end within {function}")
        is_whole = rank.has_initialized and rank.has_finalized
        yield _Translated(rank.timeline, rank.has_communicated, is_whole)


def _first_pass(archive: Archive, rank: int, matched: Collectives) -> list[Location]:
    """Adds its collectives. Returns its main thread, and any other that communicates."""
    main, *others = archive.definitions.threads[rank]
    callers: set[int] = set()

    def noted(thread: Location) -> Iterator[Event]:
        for event in archive.events(thread, _OF_MPI):
            if event.kind in _OF_MPI:
                callers.add(thread.id)
                yield event

    matched.add(rank, heapq.merge(archive.events(main, collectives.KINDS), *map(noted, others)))
    return [main, *(thread for thread in others if thread.id in callers)]


def _lacking(definitions: Definitions, ranks: Sequence[_Translated]) -> Iterator[str]:
    def time(ticks: int) -> str:
        return rounded(ticks / definitions.ticks_per_second, "s", 3)

    yield (
        "an OTF2 archive has elapsed time, with the cost of tracing, in place of processor time; "
        "it does not tell the hosts' cores, the network, or which receives took any source"
    )
    if ticks := max(rank.timeline.unmeasured for rank in ranks):
        yield (
            f"measurement was off for up to {time(ticks)} on a rank; that time, with its "
            "messages, is left out of both the case and the program's time"
        )
    elif any(not rank.timeline.is_measured for rank in ranks):
        yield "measurement was switched off for good, so the case ends there"
    if cut := sum(not rank.is_whole and rank.timeline.is_measured for rank in ranks):
        yield (
            f"the archive lacks MPI_Init or MPI_Finalize on {counted(cut, 'rank')}, so the case "
            "may be more or less than the time between those"
        )
    if ticks := max(rank.timeline.flushing for rank in ranks):
        yield (
            f"the tracer wrote out its buffer for up to {time(ticks)} on a rank, which is in the "
            "program's time and not in the case; a larger SCOREP_TOTAL_MEMORY avoids that"
        )
    if threads := sum(len(threads) - 1 for threads in definitions.threads):
        yield (
            f"the ranks had {counted(threads, 'more thread')}; a rank computes on one core, for "
            "as long as its main thread was outside MPI"
        )
    if others := definitions.other_locations:
        yield (
            f"the case leaves out {counted(others, 'location')} of no rank, such as a GPU's "
            "streams; a rank's wait for those counts as computation"
        )
    if definitions.hosts is None:
        yield "the archive does not say where the ranks ran, so each has a host of its own"
    if definitions.ticks_per_second < _FINE_CLOCK:
        yield f"the archive's clock ticks only every {time(1)}"
