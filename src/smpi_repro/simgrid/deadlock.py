"""Find where each rank of a deadlocked replay is. SimGrid's own report names only addresses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from smpi_repro.mpi.actions import RankTrace
from smpi_repro.mpi.waiting import describe_wait
from smpi_repro.simgrid import log
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.smpirun import Execution, Launch, execute

_NEVER_LOGGED = ("init", "finalize")


def with_waiting_ranks(
    first: Execution, build: Build, folder: Path, launch: Launch, traces: Sequence[RankTrace]
) -> Execution:
    """Which ranks are blocked is in the replay's own log. Where, takes a second replay.

    That one logs each action as it ends, and counts only if it is the same deadlock.
    """
    blocked = [rank for rank in log.blocked_ranks(first.output) if rank < len(traces)]
    verbose = launch.untraced("--log=smpi_replay.thres:verbose", "--log=replay.thres:verbose")
    second = execute(build, folder, verbose)
    is_the_same = first.ends_like(second)
    # SimGrid can be built without its verbose log.
    has_positions = is_the_same and ("/VERBOSE]" in second.output or len(traces) == 1)
    logged = log.finished_actions(second.output.partition("Deadlock")[0])

    def wait_of(rank: int) -> str:
        finished = _finished_actions(traces[rank], logged[rank])
        wait = describe_wait(rank, traces[rank], finished) if has_positions else None
        return wait or f"rank {rank} is blocked"

    differing = None if is_the_same else second
    return replace(first, waiting=tuple(map(wait_of, blocked)), differing_replay=differing)


def _finished_actions(trace: RankTrace, logged: int) -> int:
    """How many actions a rank has finished, if it has logged this many."""
    loggable = [
        index for index, action in enumerate(trace.actions) if action.name not in _NEVER_LOGGED
    ]
    return loggable[logged] if logged < len(loggable) else len(trace.actions)
