"""What a user asks for, on top of a case's own manifest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TYPE_CHECKING

from smpi_repro.base.errors import SmpiReproError

if TYPE_CHECKING:
    from smpi_repro.case.case import Case
    from smpi_repro.case.manifest import Tracer


class Diagnose(Enum):
    """When to spend further replays on telling the tracer's faults from the solver's."""

    WITH_PROBE = auto()  # only where the solver's load is judged anyway
    ON_CRASH = auto()  # also after a crash
    ALWAYS = auto()


@dataclass(frozen=True, kw_only=True)
class Request:
    invariants: Sequence[str] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    tracer: Tracer | None = None
    probe: bool = False
    relations: bool = False
    time_from_model: bool = (
        False  # the reference model states the simulated time, in place of the case
    )
    diagnose: Diagnose = Diagnose.ON_CRASH
    may_replay_again: bool = True  # for the invariants that are on by default
    allow_known: bool = False
    repeat: int = 1
    timeout: float | None = None
    memory: float | None = None

    def __post_init__(self) -> None:
        if self.tracer not in (None, "simgrid", "solver"):
            raise SmpiReproError(f'{self.tracer!r} is no tracer; use "simgrid" or "solver"')

    def applied_to(self, case: Case) -> Case:
        overrides = {"timeout": self.timeout, "memory": self.memory}
        manifest = case.manifest.changed(
            **{key: value for key, value in overrides.items() if value}
        )
        if self.invariants:
            ignored = [name for name in manifest.ignore if name not in self.invariants]
            manifest = manifest.changed(invariants=list(self.invariants), ignore=ignored)
        return replace(case, manifest=manifest).with_options(self.options)
