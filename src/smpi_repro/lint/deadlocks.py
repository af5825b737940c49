"""Why ranks would wait for ever: for a counterpart that no trace holds, or for each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from smpi_repro.base.errors import CycleProblem, DeadlockProblem, listed
from smpi_repro.lint.dry_run.outcome import Request
from smpi_repro.lint.findings import Findings
from smpi_repro.mpi.actions import ANY_SOURCE, Place
from smpi_repro.mpi.graph import Graph
from smpi_repro.mpi.messages import End

_Blocked = Mapping[Place, Sequence[Request]]

_RANKS_SHOWN = 4


def report_deadlock(blocked: _Blocked, findings: Findings) -> None:
    """Only the causes: most blocked ranks merely wait for those at fault."""
    graph = findings.graph
    to_come = {end for rank, index in blocked for end in graph.programs[rank].ends(index + 1)}
    receives = {end.channel for end in to_come if not end.is_send}
    served = {pattern for end in to_come if end.is_send for pattern in end.channel.patterns()}

    def is_hopeless(end: End) -> bool:
        if end.is_send:
            return receives.isdisjoint(end.channel.patterns())
        return end.channel not in served

    requests = [request for of_rank in blocked.values() for request in of_rank]
    hopeless = [it for it in requests if not it.end.is_collective and is_hopeless(it.end)]
    for request in hopeless:
        kind = "unmatched send" if request.end.is_send else "unmatched receive"
        findings.failure(kind, request.place, _unmatched(request.end, graph), DeadlockProblem)
    if blocked and not hopeless and not any(map(findings.is_explained, requests)):
        _report_circle(blocked, findings)


def _unmatched(end: End, graph: Graph) -> str:
    source, destination, tag = end.channel
    effect = "poll for ever" if end.probes else "deadlock"
    if end.is_send:
        return (
            f"rank {destination} never receives this message (tag {tag}), "
            "so the replay would deadlock; add the receive"
        )
    if end.channel in graph.racing:
        return (
            f"the receives from any source leave no message from rank {source} (tag {tag}) for "
            f"this one, so the replay would {effect}; name their sources"
        )
    if end.channel.is_null:
        return (
            "to learn its size, SimGrid would poll for ever for a message from MPI_PROC_NULL; "
            "give this receive a count above 0"
        )
    nobody_sends = "no rank sends" if source == ANY_SOURCE else f"rank {source} never sends"
    return (
        f"{nobody_sends} the message (tag {tag}) that rank {destination} "
        f"receives here, so the replay would {effect}; add the send or remove this receive"
    )


def _circle(blocked: _Blocked) -> list[Place]:
    """Ranks of which each waits for the next, and the last for the first or for one that ended."""
    places = {place.rank: place for place in blocked}
    positions: dict[int, int] = {}  # of the ranks on the way
    rank = min(places)
    while rank in places and rank not in positions:
        positions[rank] = len(positions)
        rank = blocked[places[rank]][0].end.peer
    circle = list(positions)[positions.get(rank, -1) :]
    # A receive from any source waits for all that are left.
    if rank == ANY_SOURCE:
        circle += [other for other in places if other != circle[0]]
    return [places[rank] for rank in circle]


def _report_circle(blocked: _Blocked, findings: Findings) -> None:
    first, *others = _circle(blocked)
    message = f"rank {first.rank} waits here for {_awaited(blocked[first][0].end)}"
    if others:
        waiting = [
            f"rank {it.rank} waits for {_awaited(blocked[it][0].end)} ({findings.where(it)})"
            for it in others
        ]
        message += f", while {listed(waiting, _RANKS_SHOWN - 1)}"
    message += ", so the replay would deadlock; reorder these actions, or use isend and irecv"
    findings.failure("circular wait", first, message, CycleProblem)


def _awaited(end: End) -> str:
    peer = "any rank" if end.peer == ANY_SOURCE else f"rank {end.peer}"
    if end.is_collective:
        return f"{peer} to join a collective"
    return f"{peer} to receive {end.size:,} bytes" if end.is_send else f"a message from {peer}"
