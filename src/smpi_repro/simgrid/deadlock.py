"""Which rank waits for what. SimGrid's own report names only addresses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from smpi_repro.mpi.actions import ANY_SOURCE, COLLECTIVES, Action, RankTrace
from smpi_repro.simgrid import log
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.smpirun import Launch, execute


def who_waits(build: Build, folder: Path, launch: Launch, traces: Sequence[RankTrace]) -> list[str]:
    """Replay again with each finished action logged: a rank is blocked in the first one that is not."""
    verbose = launch.untraced("--log=smpi_replay.thres:verbose", "--log=replay.thres:verbose")
    before, deadlock, after = execute(build, folder, verbose).output.partition("Deadlock")
    if not deadlock or (
        "/VERBOSE]" not in before and len(traces) > 1
    ):  # built without its verbose messages
        return []
    finished = log.finished_actions(before)
    blocked = []
    for rank, trace in enumerate(traces):
        logged = [
            index
            for index, action in enumerate(trace.actions)
            if action.name not in ("init", "finalize")
        ]
        position = logged[finished[rank]] if finished[rank] < len(logged) else len(trace.actions)
        pending = _pending(rank, trace.actions[:position])
        if position < len(trace.actions):
            action = trace.actions[position]
            awaited = pending if action.name == "waitall" else _awaited(rank, action)
            blocked.append(
                f"rank {rank} waits for {awaited} ({trace.file}:{trace.lines[position]}: {action})"
            )
        elif pending and f"({rank}@" in after:
            blocked.append(f"rank {rank} waits for {pending} (at the end of {trace.file})")
    return blocked


def _request(rank: int, action: Action) -> tuple[str, ...]:
    """A message's source, destination and tag."""
    if action.name in ("send", "isend"):
        return str(rank), *action.args[:2]
    if action.name in ("recv", "irecv"):
        return action.args[0], str(rank), action.args[1]
    return action.args[:3]


def _described(rank: int, request: tuple[str, ...]) -> str:
    source, destination, tag = request
    if destination != str(rank):
        return f"rank {destination} to receive its message with tag {tag}"
    return f"a message from {'any rank' if source == str(ANY_SOURCE) else f'rank {source}'} with tag {tag}"


def _awaited(rank: int, action: Action) -> str:
    if action.name in COLLECTIVES:
        return f"the other ranks to join its {action.name}"
    if action.name in ("send", "recv", "irecv", "wait") and len(action.args) >= 3:
        return _described(rank, _request(rank, action))
    return f"its {action.name} to end"


def _pending(rank: int, done: Sequence[Action]) -> str:
    requests: Counter[tuple[str, ...]] = Counter()
    for action in done:
        if action.name == "waitall":
            requests.clear()
        elif action.name in ("isend", "irecv", "wait") and len(action.args) >= 3:
            requests[_request(rank, action)] += -1 if action.name == "wait" else 1
    return " or ".join(_described(rank, request) for request in list(+requests)[:4])
