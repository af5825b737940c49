"""Collectives: all ranks make the same ones, in the same order, with sizes that fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Severity
from smpi_repro.case.reading import Problems
from smpi_repro.lint.arguments import Call, Calls
from smpi_repro.mpi.actions import COLLECTIVES, Action

if TYPE_CHECKING:
    from smpi_repro.case.model import Case


def check_collectives(case: Case, calls: Calls, problems: Problems, deadlock: Severity) -> None:
    positions = [
        [index for index, action in enumerate(trace.actions) if action.name in COLLECTIVES]
        for trace in case.traces
    ]
    sequences = [
        [trace.actions[index] for index in each]
        for trace, each in zip(case.traces, positions, strict=True)
    ]

    def place(rank: int, turn: int) -> tuple[str, int]:
        return case.traces[rank].file, case.traces[rank].lines[positions[rank][turn]]

    checked = set()
    for turn, actions in enumerate(zip_longest(*sequences)):
        if actions in checked:
            continue
        checked.add(actions)
        first = next(rank for rank, action in enumerate(actions) if action)
        described = [_described(action, calls) for action in actions]
        odd = next((rank for rank, each in enumerate(described) if each != described[first]), None)
        if odd is not None:
            here, other = (odd, first) if actions[odd] else (first, odd)
            there = " ({}:{})".format(*place(other, turn)) if actions[other] else ""
            message = (
                f"collective number {turn + 1} is {described[here]} for rank {here} but {described[other]} for "
                f"rank {other}{there}; every rank must make the same collectives in the same order"
            )
            problems.add("mismatched collective", *place(here, turn), message, deadlock)
            return  # all later ones are out of step
        for source, destination, size, room in _transfers(
            actions[0].name, [calls[each] for each in actions]
        ):
            if size > room:
                message = (
                    "this {} takes {:,} bytes from rank {}, which sends {:,} ({}:{}); make the counts and "
                    "datatypes agree".format(
                        actions[0].name, room, source, size, *place(source, turn)
                    )
                )
                problems.add("truncated collective", *place(destination, turn), message)
                break


def _described(action: Action | None, calls: Calls) -> str:
    if action is None:
        return "missing"
    root = calls[action]["root"]
    return f"`{action.name}`" + (f" with root {root}" if root else "")


def _transfers(name: str, calls: Sequence[Call]) -> Iterator[tuple[int, int, int, int]]:
    """Sender, receiver, bytes sent and bytes accepted, for the pairs most likely not to fit."""
    ranks, root = range(len(calls)), calls[0]["root"]
    pairs: Iterator[tuple[int, int]]
    if name in ("barrier", "reducescatter"):
        return
    if name in ("bcast", "reduce", "allreduce", "scan", "exscan"):
        sizes = [call.sent() for call in calls]
        # A scan's data only go up the ranks, so its last receiver stands for the rest.
        source = root if name == "bcast" else sizes.index(max(sizes))
        targets = [root] if name == "reduce" else ranks[source:] if "scan" in name else ranks
        yield from ((source, rank, sizes[source], sizes[rank]) for rank in targets)
        return
    if name.startswith("gather"):
        pairs = ((rank, root) for rank in ranks)
    elif name.startswith("scatter"):
        pairs = ((root, rank) for rank in ranks)
    elif name.endswith("v"):
        pairs = ((source, destination) for source in ranks for destination in ranks)
    else:
        largest = max(ranks, key=lambda rank: calls[rank].sent())
        pairs = ((largest, rank) for rank in ranks)
    for source, destination in pairs:
        if source != destination:
            yield (
                source,
                destination,
                calls[source].sent(destination),
                calls[destination].accepted(source),
            )
