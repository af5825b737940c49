"""What a known bug is."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from smpi_repro.bugs.cures import Cure
from smpi_repro.bugs.predictions import Symptom
from smpi_repro.invariants.registry import Invariant

ANY_KIND = ()


@dataclass(frozen=True)
class RootCause:
    """Where the fault is, in the source of the last release that has it."""

    function: str
    file: str
    fault: str
    fix: str | None = None  # the name of ours; None if the newest release no longer has the fault


@dataclass(frozen=True, kw_only=True)
class KnownBug:
    """It is named only if its prediction fits and its cure works, whichever of them it has."""

    cases: tuple[str, ...]  # of the catalogue; the first gives the bug its id
    root: RootCause
    explanation: str
    violates: Mapping[Invariant, Collection[str]]  # with the kinds of violation
    predicts: Callable[[Symptom], bool] | None = None
    cure: Cure | None = None

    @property
    def id(self) -> str:
        return self.cases[0]

    def could_cause(self, symptom: Symptom) -> bool:
        kinds = self.violates.get(symptom.invariant)
        return kinds is not None and (kinds == ANY_KIND or symptom.kind in kinds)


TRACER = "src/instr/instr_platform.cpp"
REPLAYER = "src/smpi/internals/smpi_replay.cpp"
