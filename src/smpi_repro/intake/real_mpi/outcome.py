"""Whether the ranks' files tell of a whole run, and on which hosts. native/real/ writes them."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, listed
from smpi_repro.base.files import safe_name
from smpi_repro.base.numbers import number
from smpi_repro.base.records import record
from smpi_repro.intake.events.summary import read_summaries
from smpi_repro.intake.machine import Machine

WRONG_LAUNCHER = "use the launcher of the program's own MPI library, or give srun its --mpi"


class Unrecorded(SmpiReproError):
    """A run that gives no case."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status  # the launcher's


@record
class _Start:
    """What a rank writes once it is through MPI_Init."""

    ranks: int
    host: str
    processors: frozenset[str]


def machine_of_a_whole_run(folder: Path, status: int) -> Machine:
    """Raises for any other. A program may still fail once all its ranks have finalized."""
    starts = _starts(folder)
    if fault := _stop(folder) or _abort(folder) or _loss_of_ranks(folder, starts, status):
        raise Unrecorded(fault, status)
    hosts = [start.host for _, start in sorted(starts.items())]
    users: dict[str, Counter[str]] = {host: Counter() for host in hosts}  # of each processor
    for start in starts.values():
        users[start.host].update(start.processors)
    shares = {
        rank: sum(1 / users[start.host][processor] for processor in start.processors)
        for rank, start in starts.items()
    }
    return Machine(hosts, {host: len(own) or 1 for host, own in users.items()}, shares=shares)


def time_without_a_core(folder: Path) -> float:
    """The longest that a rank was ready to run, and did not."""
    return max(number(path.read_text("ascii").strip()) for path in folder.glob("*.crowding"))


def _starts(folder: Path) -> dict[int, _Start]:
    starts = {}
    for path in folder.glob("*.host"):
        if words := path.read_text(encoding="ascii", errors="replace").split():
            ranks, host, *processors = words
            starts[int(path.stem)] = _Start(int(ranks), safe_name(host), frozenset(processors))
    return starts


def _stop(folder: Path) -> str | None:
    if not (path := min(folder.glob("*.stopped-*"), default=None)):
        return None
    rank, cause = path.stem, path.suffix.removeprefix(".stopped-")
    if cause.startswith("errno-"):
        reason = os.strerror(int(cause.removeprefix("errno-")))
        return (
            f"rank {rank} could not write its events ({reason}); "
            "make room, put the case elsewhere, or record a shorter run"
        )
    if cause == "twice":
        return (
            f"two processes were rank {rank}; record one MPI program at a time, "
            f"and {WRONG_LAUNCHER}"
        )
    if cause == "threads":
        return (
            f"two threads of rank {rank} were in MPI at once (MPI_THREAD_MULTIPLE), and a "
            "trace has one call at a time; run it with one thread for MPI"
        )
    return f"rank {rank} called {cause}, which cannot be recorded"


def _abort(folder: Path) -> str | None:
    if not (path := min(folder.glob("*.aborted"), default=None)):
        return None
    return f"rank {path.stem} called MPI_Abort with code {path.read_text('ascii').strip()}"


def _loss_of_ranks(folder: Path, starts: dict[int, _Start], status: int) -> str | None:
    launcher = f"the launcher ended with status {status}"
    if not starts:
        return f"no rank was seen to get through MPI_Init, and {launcher}"
    everyone = range(max(start.ranks for start in starts.values()))
    summaries = read_summaries(folder, len(everyone))
    if status and (left := [rank for rank, it in summaries.items() if not it.has_finalized]):
        return f"{_named(left)} exited before MPI_Finalize, and {launcher}"
    if dead := [rank for rank in everyone if rank not in summaries]:
        if not status and (unseen := [rank for rank in dead if rank not in starts]):
            return f"{_named(unseen)} left no file; put the case in a folder that all nodes share"
        return f"a crash or a kill ended {_named(dead)} before MPI_Finalize, and {launcher}"
    return None


def _named(ranks: list[int]) -> str:
    return f"rank{'s' if len(ranks) > 1 else ''} {listed(list(map(str, ranks)), 4)}"
