"""Collectives: all ranks make the same ones, in the same order, with sizes that fit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from smpi_repro.base.errors import CrashProblem, DeadlockProblem, TimingProblem
from smpi_repro.base.processes import check_not_stopped
from smpi_repro.lint.dry_run.algorithms import follows_every_message
from smpi_repro.lint.dry_run.outcome import Outcome
from smpi_repro.lint.findings import Findings
from smpi_repro.mpi.actions import Place
from smpi_repro.mpi.steps import UP_THE_RANKS, Call

_OUT_OF_STEP, _TRUNCATED = "mismatched collective", "truncated collective"
# In the others, if the largest sender's data fit, so do all.
_CHECKED_FOR_EACH_SENDER = ("gather", "gatherv", "allgatherv", "alltoallv")


class _Disagreement(NamedTuple):
    kind: str
    place: Place
    message: str


def check_collectives(outcome: Outcome, findings: Findings) -> None:
    """SimGrid gets through some that disagree, as small messages do not block."""
    was_followed = follows_every_message(findings.graph)
    for kind, place, message in _disagreements(findings):
        findings.collectives_disagree = True
        if not was_followed and kind == _OUT_OF_STEP:
            findings.sure_failure(kind, place, message, DeadlockProblem)
        elif not was_followed and findings.graph.rules.misfits_are_fatal:
            findings.sure_failure(kind, place, message, CrashProblem)
        elif not (was_followed and outcome.may_fail):
            findings.add(kind, place, message)
        elif findings.always_fails:
            blocks = outcome.blocked and not outcome.has_fatal_misfit
            findings.sure_failure(kind, place, message, DeadlockProblem if blocks else CrashProblem)
        else:
            findings.add(kind, place, f"{message}, or the replay may fail", TimingProblem)


def _disagreements(findings: Findings) -> Iterator[_Disagreement]:
    checked = set()
    for turn, (indices, calls, is_in_step) in enumerate(findings.graph.collectives()):
        check_not_stopped()
        if calls in checked:
            continue
        checked.add(calls)
        places = {rank: Place(rank, index) for rank, index in indices.items()}
        if not is_in_step:
            yield _out_of_step(turn, places, calls, findings)
            return  # so are all the later ones
        find_misfit = _other_shares if calls[0].name == "reducescatter" else _too_large
        if misfit := next(find_misfit(places, calls, findings), None):
            yield misfit


def _out_of_step(
    turn: int, places: Mapping[int, Place], calls: Sequence[Call], findings: Findings
) -> _Disagreement:
    descriptions = ["missing"] * len(findings.graph.programs)
    for rank, call in zip(places, calls, strict=True):
        descriptions[rank] = f"`{call.name}`" + (f" with root {call.root}" if call.root else "")
    first = min(places)
    odd = next(rank for rank, text in enumerate(descriptions) if text != descriptions[first])
    # The problem is shown at a line, so at a rank that has one.
    blamed, other = (odd, first) if odd in places else (first, odd)
    other_place = f" ({findings.where(places[other])})" if other in places else ""
    message = (
        f"collective number {turn + 1} is {descriptions[blamed]} for rank {blamed} "
        f"but {descriptions[other]} for rank {other}{other_place}; "
        "every rank must make the same collectives in the same order"
    )
    return _Disagreement(_OUT_OF_STEP, places[blamed], message)


def _too_large(
    places: Mapping[int, Place], calls: Sequence[Call], findings: Findings
) -> Iterator[_Disagreement]:
    """The transfers that are larger than their receivers accept."""
    name = calls[0].name
    for source, destination in _tightest_transfers(calls):
        size, room = calls[source].sent_to(destination), calls[destination].accepted_from(source)
        # These two return at once at a rank whose share for itself does not fit.
        if size > room and (source != destination or name.startswith("alltoall")):
            message = (
                f"this {name} takes {room:,} bytes from rank {source}, which sends {size:,} "
                f"({findings.where(places[source])}); make the counts and datatypes agree"
            )
            yield _Disagreement(_TRUNCATED, places[destination], message)


def _other_shares(
    places: Mapping[int, Place], calls: Sequence[Call], findings: Findings
) -> Iterator[_Disagreement]:
    for rank, call in enumerate(calls):
        if call.accepted_by_rank != calls[0].accepted_by_rank:
            message = (
                f"this reducescatter has other sizes than rank 0's ({findings.where(places[0])}); "
                "give every rank the same counts and datatype"
            )
            yield _Disagreement(_TRUNCATED, places[rank], message)


def _tightest_transfers(calls: Sequence[Call]) -> Iterable[tuple[int, int]]:
    """The senders and receivers whose sizes are the most likely not to fit."""
    name = calls[0].name
    senders, receivers = calls[0].senders_and_receivers(len(calls))
    if name in _CHECKED_FOR_EACH_SENDER:
        return product(senders, receivers)
    largest = max(senders, key=lambda rank: calls[rank].sent)
    return product([largest], receivers[largest:] if name in UP_THE_RANKS else receivers)
