"""Puts what a rehearsal found at its file and line, with the severity that it deserves."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from smpi_repro.base.errors import CrashProblem, Problem, Severity, TimingProblem
from smpi_repro.case.reading import Problems
from smpi_repro.lint.rehearsal.outcome import Place, Request
from smpi_repro.lint.rehearsal.rules import Rules
from smpi_repro.mpi.actions import Action, RankTrace
from smpi_repro.mpi.datatypes import DefaultDatatypes


@dataclass
class Findings:
    traces: Sequence[RankTrace]
    rules: Rules
    problems: Problems
    expected: Set[str | None]  # the outcomes that the case is there to show
    always_fails: bool
    collectives_disagree: bool = False
    _reported: set[tuple[str, Action]] = field(default_factory=set)

    @cached_property
    def default_datatypes(self) -> DefaultDatatypes:
        return DefaultDatatypes(self.traces)

    def action(self, place: Place) -> Action:
        actions = self.traces[place.rank].actions
        return actions[place.action] if place.action < len(actions) else Action("finalize")

    def where(self, place: Place) -> str:
        return "{}:{}".format(*self._file_and_line(place))

    def is_explained(self, request: Request) -> bool:
        """Collectives that disagree say more than the messages that they are made of."""
        return self.collectives_disagree and request.end.is_collective

    def crash(self, kind: str, place: Place, message: str) -> None:
        self._failure("crash", kind, place, message, CrashProblem)

    def deadlock(self, kind: str, place: Place, message: str, category: type[Problem]) -> None:
        self._failure("deadlock", kind, place, message, category)

    def refuse(
        self, outcome: str, kind: str, place: Place, message: str, category: type[Problem]
    ) -> None:
        """Whatever the rehearsals found."""
        self._add(
            kind, place, message, "warning" if outcome in self.expected else "error", category
        )

    def risk(self, kind: str, place: Place, message: str) -> None:
        self._add(kind, place, message, "warning", TimingProblem)

    def warning(self, kind: str, place: Place, message: str) -> None:
        self._add(kind, place, message, "warning", Problem)

    def _failure(
        self, outcome: str, kind: str, place: Place, message: str, category: type[Problem]
    ) -> None:
        if self.always_fails:
            self.refuse(outcome, kind, place, message, category)
        else:
            self.risk(kind, place, f"depending on timing, {message}")

    def _add(
        self, kind: str, place: Place, message: str, severity: Severity, category: type[Problem]
    ) -> None:
        """A line that is repeated is reported only once."""
        if (key := (kind, self.action(place))) not in self._reported:
            self._reported.add(key)
            self.problems.add(kind, *self._file_and_line(place), message, severity, category)

    def _file_and_line(self, place: Place) -> tuple[str, int]:
        trace = self.traces[place.rank]
        if not trace.lines:
            return trace.file, 1
        return trace.file, trace.lines[min(place.action, len(trace.lines) - 1)]
