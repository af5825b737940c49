"""Collectives: all ranks make the same ones, in the same order, with sizes that fit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product, zip_longest
from typing import NamedTuple

from smpi_repro.base.errors import CrashProblem, DeadlockProblem
from smpi_repro.lint.findings import Findings
from smpi_repro.lint.rehearsal.outcome import Outcome, Place
from smpi_repro.mpi.actions import Action
from smpi_repro.mpi.calls import Call, Calls
from smpi_repro.mpi.matching import collective_indices

# One count stands for both what a rank sends and what it accepts.
_WITH_ONE_COUNT = ("bcast", "reduce", "allreduce", "scan", "exscan")


class _Disagreement(NamedTuple):
    kind: str
    place: Place
    message: str
    is_out_of_step: bool = False


def check_collectives(calls: Calls, outcome: Outcome, findings: Findings) -> None:
    """SimGrid gets through some that disagree, as small messages do not block."""
    rules = findings.rules
    for kind, place, message, is_out_of_step in _disagreements(calls, findings):
        findings.collectives_disagree = True
        if rules.follows_every_message:
            _report_as_rehearsed(kind, place, message, outcome, findings)
        elif is_out_of_step:
            findings.refuse("deadlock", kind, place, message, DeadlockProblem)
        elif rules.misfits_are_fatal:
            findings.refuse("crash", kind, place, message, CrashProblem)
        else:
            findings.warning(kind, place, message)


def _report_as_rehearsed(
    kind: str, place: Place, message: str, outcome: Outcome, findings: Findings
) -> None:
    if not outcome.may_fail:
        findings.warning(kind, place, message)
    elif not findings.always_fails:
        findings.risk(kind, place, f"{message}, or the replay may fail")
    elif outcome.blocked and not outcome.has_fatal_misfit:
        findings.deadlock(kind, place, message, DeadlockProblem)
    else:
        findings.crash(kind, place, message)


def _disagreements(calls: Calls, findings: Findings) -> Iterator[_Disagreement]:
    traces = findings.traces
    checked = set()
    by_turn = zip_longest(*(collective_indices(trace.actions) for trace in traces))
    for turn, indices in enumerate(by_turn):
        actions = tuple(
            None if index is None else trace.actions[index]
            for trace, index in zip(traces, indices, strict=True)
        )
        if actions in checked:
            continue
        checked.add(actions)
        places = {rank: Place(rank, index) for rank, index in enumerate(indices) if actions[rank]}
        descriptions = [_described(action, calls) for action in actions]
        if len(set(descriptions)) > 1:
            yield _out_of_step(turn, places, descriptions, findings)
            return  # so are all the later ones
        by_rank = [calls[action] for action in actions if action]
        if misfit := _first_misfit(places, by_rank, findings):
            yield misfit


def _described(action: Action | None, calls: Calls) -> str:
    if action is None:
        return "missing"
    root = calls[action].root
    return f"`{action.name}` with root {root}" if root else f"`{action.name}`"


def _out_of_step(
    turn: int, places: dict[int, Place], descriptions: Sequence[str], findings: Findings
) -> _Disagreement:
    first = min(places)
    odd = next(rank for rank, text in enumerate(descriptions) if text != descriptions[first])
    # The problem is shown at a line, so at a rank that has one.
    if odd in places:
        blamed, other = odd, first
        other_place = f" ({findings.where(places[other])})"
    else:
        blamed, other = first, odd
        other_place = ""
    message = (
        f"collective number {turn + 1} is {descriptions[blamed]} for rank {blamed} "
        f"but {descriptions[other]} for rank {other}{other_place}; "
        "every rank must make the same collectives in the same order"
    )
    return _Disagreement("mismatched collective", places[blamed], message, is_out_of_step=True)


def _first_misfit(
    places: dict[int, Place], by_rank: Sequence[Call], findings: Findings
) -> _Disagreement | None:
    """A transfer that is larger than its receiver accepts."""
    name = findings.action(places[0]).name
    if name == "reducescatter":
        return _other_shares(places, by_rank, findings)
    for source, destination in _tightest_transfers(name, by_rank):
        size = by_rank[source].sent_to(destination)
        if name in _WITH_ONE_COUNT:
            room = by_rank[destination].sent
        else:
            room = by_rank[destination].accepted_from(source)
        # These two return at once at a rank whose share for itself does not fit.
        if size > room and (source != destination or name.startswith("alltoall")):
            message = (
                f"this {name} takes {room:,} bytes from rank {source}, which sends {size:,} "
                f"({findings.where(places[source])}); make the counts and datatypes agree"
            )
            return _Disagreement("truncated collective", places[destination], message)
    return None


def _other_shares(
    places: dict[int, Place], by_rank: Sequence[Call], findings: Findings
) -> _Disagreement | None:
    for rank, call in enumerate(by_rank):
        if call.accepted_by_rank != by_rank[0].accepted_by_rank:
            message = (
                f"this reducescatter has other sizes than rank 0's ({findings.where(places[0])}); "
                "give every rank the same counts and datatype"
            )
            return _Disagreement("truncated collective", places[rank], message)
    return None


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
