"""What a hunt has seen, grouped by cause.

A known bug is confirmed in each case. Other failures have only a kind, and "segmentation fault" is
the kind of many. So those are told apart by the ingredients that a reduced example still needs: a
case that lacks one of them fails for another reason.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from smpi_repro.base.records import record
from smpi_repro.bugs.causes import Cause
from smpi_repro.case.case import Case
from smpi_repro.case.draft import Draft
from smpi_repro.invariants.registry import named, registered
from smpi_repro.judge.result import Result
from smpi_repro.mpi.actions import COLLECTIVES

_IN_A_PLATFORM = re.compile(
    r'\b(?:(?:topology|sharing_policy)="\w+"|\w+_file\b|limiter_link|loopback_bw|trace_connect)'
)


def ingredients(draft: Draft) -> frozenset[str]:
    """Options, collectives and features of the platform: a reduction tries to do without each."""
    options = (f"{name}:{value}" for name, value in draft.config.items())
    actions = {action.name for trace in draft.traces for action in trace}
    features = _IN_A_PLATFORM.findall(draft.platform.decode(errors="replace"))
    return frozenset([*options, *(actions & COLLECTIVES), *features])


class Group(NamedTuple):
    cause: str
    ingredients: frozenset[str] = frozenset()

    @staticmethod
    def of(cause: Cause, draft: Draft) -> Group:
        return Group(cause.id) if cause.known else Group(cause.id, ingredients(draft))

    def covers(self, other: Group) -> bool:
        return self.cause == other.cause and self.ingredients <= other.ingredients


@record
class Example:
    """A case that shows a cause."""

    index: int
    case: Case
    cause: Cause
    result: Result

    @cached_property
    def group(self) -> Group:
        return Group.of(self.cause, Draft.of(self.case))

    @cached_property
    def merit(self) -> tuple[int, int, int]:
        """Lower is better: the example that violates the earliest invariant, then the shortest."""
        position = registered().index(named(self.cause.invariants[0]))
        return position, Draft.of(self.case).actions, self.index


class Finds:
    """Of each group, the best example and the indices of all the cases."""

    def __init__(self) -> None:
        self._examples: dict[Group, Example] = {}
        self._indices: dict[Group, set[int]] = {}

    def add(self, example: Example) -> None:
        group = example.group
        best = self._examples.get(group, example)
        self._examples[group] = min(best, example, key=lambda example: example.merit)
        self._indices.setdefault(group, set()).add(example.index)

    def best(self) -> Example | None:
        return min(self._examples.values(), key=lambda example: example.merit, default=None)

    def take(self, group: Group) -> set[int]:
        """Forget the cases that this group covers, and return their indices."""
        taken: set[int] = set()
        for covered in list(filter(group.covers, self._examples)):
            del self._examples[covered]
            taken |= self._indices.pop(covered)
        return taken
