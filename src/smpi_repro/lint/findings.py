"""Puts what the dry runs found at its file and line, with the severity that it deserves."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, field

from smpi_repro.base.errors import CrashProblem, Problem, Severity, TimingProblem
from smpi_repro.case.reading import Problems
from smpi_repro.lint.dry_run.outcome import Request
from smpi_repro.mpi.actions import Action, Place
from smpi_repro.mpi.graph import Graph


@dataclass
class Findings:
    graph: Graph
    problems: Problems
    expected: Set[str | None]  # the outcomes that the case is there to show
    always_fails: bool
    collectives_disagree: bool = False
    _reported: set[tuple[str, Action]] = field(default_factory=set)

    def action(self, place: Place) -> Action:
        actions = self.graph.programs[place.rank].trace.actions
        return actions[place.action] if place.action < len(actions) else Action("finalize")

    def where(self, place: Place) -> str:
        return "{}:{}".format(*self._file_and_line(place))

    def is_explained(self, request: Request) -> bool:
        """Collectives that disagree say more than the messages that they are made of."""
        return self.collectives_disagree and request.end.is_collective

    def failure(self, kind: str, place: Place, message: str, category: type[Problem]) -> None:
        """A crash or a deadlock, in one of the orders that were tried."""
        if self.always_fails:
            self.sure_failure(kind, place, message, category)
        else:
            self.add(kind, place, f"depending on timing, {message}", TimingProblem)

    def sure_failure(self, kind: str, place: Place, message: str, category: type[Problem]) -> None:
        is_expected = ("crash" if category is CrashProblem else "deadlock") in self.expected
        self.add(kind, place, message, category, "warning" if is_expected else "error")

    def add(
        self,
        kind: str,
        place: Place,
        message: str,
        category: type[Problem] = Problem,
        severity: Severity = "warning",
    ) -> None:
        """A line that is repeated is reported only once."""
        if (key := (kind, self.action(place))) not in self._reported:
            self._reported.add(key)
            self.problems.add(kind, *self._file_and_line(place), message, severity, category)

    def _file_and_line(self, place: Place) -> tuple[str, int]:
        trace = self.graph.programs[place.rank].trace
        line = trace.lines[min(place.action, len(trace.lines) - 1)] if trace.lines else 1
        return trace.file, line
