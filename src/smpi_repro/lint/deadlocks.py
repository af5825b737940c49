"""Why ranks would wait for ever: for a counterpart that no trace holds, or for each other."""

from __future__ import annotations

from collections.abc import Sequence

from smpi_repro.base.errors import CycleProblem, DeadlockProblem, listed
from smpi_repro.lint.findings import Findings
from smpi_repro.lint.rehearsal.outcome import Blocked, Request
from smpi_repro.lint.rehearsal.script import Script
from smpi_repro.mpi.actions import ANY_SOURCE
from smpi_repro.mpi.channels import Channel

_RANKS_SHOWN = 4


def report_deadlock(script: Script, blocked: Sequence[Blocked], findings: Findings) -> None:
    """Only the causes: most blocked ranks merely wait for those at fault."""
    requests = [request for rank in blocked for request in rank.requests]
    to_come = _ToCome(script, blocked)
    hopeless = [request for request in requests if to_come.has_nothing_for(request)]
    for request in hopeless:
        _report_unmatched(request, script, findings)
    if blocked and not hopeless and not any(map(findings.is_explained, requests)):
        _report_circle(_circle(blocked), findings)


class _ToCome:
    """The sends and receives that the blocked ranks have yet to reach."""

    def __init__(self, script: Script, blocked: Sequence[Blocked]) -> None:
        ends = {end for (rank, index), _ in blocked for end in script.ends(rank, index + 1)}
        self._receives = {end.channel for end in ends if not end.is_send}
        self._patterns_served: set[Channel] = set().union(
            *(end.channel.patterns() for end in ends if end.is_send)
        )

    def has_nothing_for(self, request: Request) -> bool:
        end = request.end
        if end.is_collective:
            return False
        if end.is_send:
            return self._receives.isdisjoint(end.channel.patterns())
        return end.channel not in self._patterns_served


def _report_unmatched(request: Request, script: Script, findings: Findings) -> None:
    source, destination, tag = channel = request.end.channel
    if request.end.is_send:
        message = (
            f"rank {destination} never receives this message (tag {tag}), "
            "so the replay would deadlock; add the receive"
        )
        findings.deadlock("unmatched send", request.place, message, DeadlockProblem)
        return
    nobody_sends = "no rank sends" if source == ANY_SOURCE else f"rank {source} never sends"
    effect = "poll for ever" if request.end.probes else "deadlock"
    message = (
        f"{nobody_sends} the message (tag {tag}) that rank {destination} "
        f"receives here, so the replay would {effect}; add the send or remove this receive"
    )
    if channel in script.racing:
        message = (
            f"the receives from any source leave no message from rank {source} (tag {tag}) for "
            f"this one, so the replay would {effect}; name their sources"
        )
    elif channel.is_null:
        message = (
            "to learn its size, SimGrid would poll for ever for a message from MPI_PROC_NULL; "
            "give this receive a count above 0"
        )
    findings.deadlock("unmatched receive", request.place, message, DeadlockProblem)


def _circle(blocked: Sequence[Blocked]) -> list[Blocked]:
    """Ranks of which each waits for the next, and the last for the first or for one that ended."""
    by_rank = {each.place.rank: each for each in blocked}
    visited: list[int] = []
    positions: dict[int, int] = {}
    rank = blocked[0].place.rank
    while rank in by_rank and rank not in positions:
        positions[rank] = len(visited)
        visited.append(rank)
        rank = _peer(by_rank[rank].requests[0])
    # A receive from any source waits for all that are left.
    circle = visited[positions.get(rank, -1) :]
    if rank == ANY_SOURCE:
        circle += [other for other in by_rank if other != circle[0]]
    return [by_rank[rank] for rank in circle]


def _peer(request: Request) -> int:
    source, destination, _ = request.end.channel
    return destination if request.end.is_send else source


def _report_circle(circle: Sequence[Blocked], findings: Findings) -> None:
    first, *others = circle
    message = f"rank {first.place.rank} waits here for {_awaited(first.requests[0])}"
    if others:
        waiting = [
            f"rank {place.rank} waits for {_awaited(requests[0])} ({findings.where(place)})"
            for place, requests in others
        ]
        message += f", while {listed(waiting, _RANKS_SHOWN - 1)}"
    message += ", so the replay would deadlock; reorder these actions, or use isend and irecv"
    findings.deadlock("circular wait", first.place, message, CycleProblem)


def _awaited(request: Request) -> str:
    peer = "any rank" if _peer(request) == ANY_SOURCE else f"rank {_peer(request)}"
    if request.end.is_collective:
        return f"{peer} to join a collective"
    if request.end.is_send:
        return f"{peer} to receive {request.end.size:,} bytes"
    return f"a message from {peer}"
