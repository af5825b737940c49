"""Find where each rank of a deadlocked replay is. SimGrid's own report names only addresses."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from smpi_repro.mpi.actions import RankTrace
from smpi_repro.mpi.waiting import describe_wait
from smpi_repro.simgrid import log
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.smpirun import Launch, execute

_NEVER_LOGGED = ("init", "finalize")


def who_waits(build: Build, folder: Path, launch: Launch, traces: Sequence[RankTrace]) -> list[str]:
    """Replay again, logging each action as it ends. A rank is blocked in the first not logged."""
    verbose = launch.untraced("--log=smpi_replay.thres:verbose", "--log=replay.thres:verbose")
    output = execute(build, folder, verbose).output
    progress, deadlock, report = output.partition("Deadlock")
    built_without_verbose_log = "/VERBOSE]" not in progress and len(traces) > 1
    if not deadlock or built_without_verbose_log:
        return []
    logged = log.finished_actions(progress)
    waits = []
    for rank, trace in enumerate(traces):
        finished = _finished_actions(trace, logged[rank])
        has_exited = finished == len(trace.actions) and f"({rank}@" not in report
        if not has_exited and (wait := describe_wait(rank, trace, finished)):
            waits.append(wait)
    return waits


def _finished_actions(trace: RankTrace, logged: int) -> int:
    """How many actions a rank has finished, if it has logged this many."""
    loggable = [
        index for index, action in enumerate(trace.actions) if action.name not in _NEVER_LOGGED
    ]
    return loggable[logged] if logged < len(loggable) else len(trace.actions)
