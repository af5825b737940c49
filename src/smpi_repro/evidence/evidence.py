"""Everything that invariants may look at."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from smpi_repro.mpi.demand import Demand
from smpi_repro.mpi.actions import number
from smpi_repro.paje import timelines
from smpi_repro.paje.reader import MalformedEvent, PajeFile
from smpi_repro.simgrid.inventory import Inventory
from smpi_repro.simgrid.model import DEFAULT_DECIMALS
from smpi_repro.simgrid.smpirun import Execution

if TYPE_CHECKING:
    from smpi_repro.case.model import Case

Value = TypeVar("Value")


class Unchecked(Exception):
    """The evidence is missing, for this reason."""


@dataclass(frozen=True)
class Missing:
    reason: str


@dataclass(frozen=True)
class Malformed(Missing):
    """A trace that cannot be read past this line."""

    line: int | None

    @staticmethod
    def by(error: MalformedEvent) -> Malformed:
        [problem] = error.problems
        return Malformed(
            f"the trace is malformed at line {problem.line}: {problem.message}", problem.line
        )


def need(value: Value | Missing) -> Value:
    if isinstance(value, Missing):
        raise Unchecked(value.reason)
    return value


@dataclass(frozen=True)
class Repetition:
    outcome: str
    difference: str | None  # from the first replay


NO_REPLAY = Missing("it needs a replay; use `run` on the case")


@dataclass(frozen=True)
class Evidence:
    trace: PajeFile | Missing
    options: Mapping[str, str]  # those that the trace is known to have been made with
    inventory: Inventory | Missing
    case: Case | Missing = NO_REPLAY
    execution: Execution | Missing = NO_REPLAY
    demand: Demand | Missing = NO_REPLAY
    solver: PajeFile | Missing = NO_REPLAY
    repetitions: Sequence[Repetition] | Missing = NO_REPLAY

    @cached_property
    def tick(self) -> float:
        """The last digit that the trace prints, in times and in values."""
        decimals = number(self.options.get("tracing/precision", ""))
        if not decimals >= 0:
            # A round figure such as 2.0 is taken as exact, not as rounded to a tenth.
            seen = self.trace.decimals if isinstance(self.trace, PajeFile) else None
            decimals = max(seen or 0, DEFAULT_DECIMALS)
        return float(10.0**-decimals)

    @cached_property
    def links(self) -> timelines.Links | None:
        return timelines.links(need(self.trace))

    @property
    def is_from_simgrid(self) -> bool:
        comments = self.trace.comments if isinstance(self.trace, PajeFile) else []
        return isinstance(self.execution, Execution) or any(
            "using SimGrid" in each for each in comments
        )

    @property
    def output(self) -> str:
        return self.execution.output if isinstance(self.execution, Execution) else ""

    @property
    def simulated_time(self) -> float | None:
        """The log gives six decimals. The trace gives more, if it agrees."""
        traced = self.trace.end if isinstance(self.trace, PajeFile) else None
        if isinstance(self.execution, Missing):
            return traced
        logged = self.execution.reached if self.execution.outcome == "completed" else None
        finer = (
            traced is not None
            and logged is not None
            and abs(traced - logged) < 1e-6
            and self.tick < 1e-6
        )
        return traced if finer else logged
