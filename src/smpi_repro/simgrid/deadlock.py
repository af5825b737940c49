"""Find where each rank of a deadlocked replay is. SimGrid's own report names only addresses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from smpi_repro.mpi.actions import ANY_SOURCE, RankTrace
from smpi_repro.mpi.graph import Graph, Program
from smpi_repro.mpi.messages import Channel
from smpi_repro.mpi.steps import Kind
from smpi_repro.simgrid import behaviour, log
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.smpirun import Execution, Launch, execute

_NEVER_LOGGED = ("init", "finalize")
_CHANNELS_SHOWN = 4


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
    # Not lint's, which has none for a verbatim case with a line that it refuses.
    graph = Graph.of(traces, behaviour.replay_rules(build, launch.options))

    def wait_of(rank: int) -> str:
        finished = _finished_actions(traces[rank], logged[rank])
        wait = describe_wait(graph.programs[rank], finished) if has_positions else None
        return wait or f"rank {rank} is blocked"

    differing = None if is_the_same else second
    return replace(first, waiting=tuple(map(wait_of, blocked)), differing_replay=differing)


def _finished_actions(trace: RankTrace, logged: int) -> int:
    """How many actions a rank has finished, if it has logged this many."""
    loggable = [
        index for index, action in enumerate(trace.actions) if action.name not in _NEVER_LOGGED
    ]
    return loggable[logged] if logged < len(loggable) else len(trace.actions)


def describe_wait(program: Program, finished: int) -> str | None:
    """For a rank that has finished this many actions. None if it has nothing left to wait for.

    For example: "rank 0 waits for a message from rank 1 with tag 7 (rank-0.txt:3: recv 1 7 8)".
    """
    rank, trace = program.rank, program.trace
    if finished < len(program):
        place = f"{trace.file}:{trace.lines[finished]}: {trace.actions[finished]}"
        return f"rank {rank} waits for {_awaited(program, finished)} ({place})"
    # After the last action, the replayer waits for the requests that are still pending.
    pending = _messages(rank, program.left_pending())
    return f"rank {rank} waits for {pending} (at the end of {trace.file})" if pending else None


def _awaited(program: Program, index: int) -> str:
    step, name = program[index], program.trace.actions[index].name
    if step.call:
        return f"the other ranks to join its {name}"
    channels = []
    if step.kind is Kind.WAITALL:
        channels = program.left_pending(index)
    elif step.kind is Kind.WAIT and step.request:
        channels = [step.request]
    elif name in ("send", "recv", "irecv"):  # an irecv blocks while it probes for its size
        channels = [end.channel for end in step.ends]
    return _messages(program.rank, channels) or f"its {name} to end"


def _messages(rank: int, channels: Sequence[Channel]) -> str:
    def awaited(source: int, destination: int, tag: int) -> str:
        if destination != rank:
            return f"rank {destination} to receive its message with tag {tag}"
        sender = "any rank" if source == ANY_SOURCE else f"rank {source}"
        return f"a message from {sender} with tag {tag}"

    return " or ".join(awaited(*each) for each in list(dict.fromkeys(channels))[:_CHANNELS_SHOWN])
