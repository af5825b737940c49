"""Collectives: all ranks make the same ones, in the same order, with sizes that fit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product, zip_longest
from typing import TYPE_CHECKING

from smpi_repro.base.errors import DeadlockProblem, Severity
from smpi_repro.case.reading import Problems
from smpi_repro.mpi.actions import Action, RankTrace
from smpi_repro.mpi.calls import Call, Calls
from smpi_repro.mpi.matching import collective_indices

if TYPE_CHECKING:
    from smpi_repro.case.model import Case

# One count stands for both what a rank sends and what it accepts.
_WITH_ONE_COUNT = ("bcast", "reduce", "allreduce", "scan", "exscan")


def check_collectives(case: Case, calls: Calls, problems: Problems, deadlock: Severity) -> None:
    """`deadlock` is the severity of what would leave a rank waiting for ever."""
    traces = [_only_collectives(trace) for trace in case.traces]
    checked = set()
    for turn, actions in enumerate(zip_longest(*(trace.actions for trace in traces))):
        if actions in checked:
            continue
        checked.add(actions)
        descriptions = [_described(action, calls) for action in actions]
        if len(set(descriptions)) > 1:
            _report_mismatch(traces, turn, descriptions, problems, deadlock)
            return  # all the later ones are out of step
        _check_sizes(traces, turn, calls, problems)


def _only_collectives(trace: RankTrace) -> RankTrace:
    indices = collective_indices(trace.actions)
    actions = [trace.actions[index] for index in indices]
    return RankTrace(trace.file, actions, [trace.lines[index] for index in indices])


def _described(action: Action | None, calls: Calls) -> str:
    if action is None:
        return "missing"
    root = calls[action].root
    return f"`{action.name}` with root {root}" if root else f"`{action.name}`"


def _report_mismatch(
    traces: Sequence[RankTrace],
    turn: int,
    descriptions: Sequence[str],
    problems: Problems,
    severity: Severity,
) -> None:
    present = [rank for rank, trace in enumerate(traces) if turn < len(trace.actions)]
    first = present[0]
    odd = next(rank for rank, text in enumerate(descriptions) if text != descriptions[first])
    # The problem is shown at a line, so at a rank that has one.
    if odd in present:
        blamed, other = odd, first
        other_place = f" ({traces[other].file}:{traces[other].lines[turn]})"
    else:
        blamed, other = first, odd
        other_place = ""
    message = (
        f"collective number {turn + 1} is {descriptions[blamed]} for rank {blamed} "
        f"but {descriptions[other]} for rank {other}{other_place}; "
        "every rank must make the same collectives in the same order"
    )
    place = traces[blamed].file, traces[blamed].lines[turn]
    problems.add("mismatched collective", *place, message, severity, DeadlockProblem)


def _check_sizes(traces: Sequence[RankTrace], turn: int, calls: Calls, problems: Problems) -> None:
    """Report the first transfer of a collective that is larger than its receiver accepts."""
    name = traces[0].actions[turn].name
    by_rank = [calls[trace.actions[turn]] for trace in traces]
    for source, destination in _tightest_transfers(name, by_rank):
        size = by_rank[source].sent_to(destination)
        if name in _WITH_ONE_COUNT:
            room = by_rank[destination].sent
        else:
            room = by_rank[destination].accepted_from(source)
        if source != destination and size > room:
            sender, receiver = traces[source], traces[destination]
            message = (
                f"this {name} takes {room:,} bytes from rank {source}, which sends {size:,} "
                f"({sender.file}:{sender.lines[turn]}); make the counts and datatypes agree"
            )
            problems.add("truncated collective", receiver.file, receiver.lines[turn], message)
            return


def _tightest_transfers(name: str, by_rank: Sequence[Call]) -> Iterable[tuple[int, int]]:
    """The senders and receivers whose sizes are the most likely not to fit."""
    ranks = range(len(by_rank))
    root = by_rank[0].root
    largest = max(ranks, key=lambda rank: by_rank[rank].sent)
    match name:
        case "bcast" | "scatter" | "scatterv":
            return product([root], ranks)
        case "gather" | "gatherv":
            return product(ranks, [root])
        case "reduce":
            return [(largest, root)]
        case "scan" | "exscan":  # their data only go up the ranks
            return product([largest], ranks[largest:])
        case "allreduce" | "allgather" | "alltoall":
            return product([largest], ranks)
        case "allgatherv" | "alltoallv":
            return product(ranks, ranks)
        case _:
            return []
