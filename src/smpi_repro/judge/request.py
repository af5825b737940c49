"""What a user asks for, on top of a case's own manifest."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.records import record
from smpi_repro.case.options import as_text
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.invariants.registry import require_known
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.paje.source import OnProgress

if TYPE_CHECKING:
    from smpi_repro.case.case import Case
    from smpi_repro.case.manifest import Manifest, Tracer

# These options say how a run is solved, traced or debugged. Any other may change its right time.
_KEEPS_THE_TIME = re.compile(
    r"(tracing|debug|contexts|precision|bmf)/.*|.*/(solver|optim|precision|maxmin-selective-update)"
)


class Diagnose(Enum):
    """When to spend further replays on telling the tracer's faults from the solver's."""

    WITH_PROBE = auto()  # only where the solver's load is judged anyway
    ON_CRASH = auto()  # also after a crash
    ALWAYS = auto()


@record
class Request:
    _: KW_ONLY
    platform: Path | None = None  # replaces a case's as it is opened, since a worker lacks the file
    invariants: Sequence[str] = ()
    plugins: Sequence[str | Path] = ()  # the files that were run for their invariants
    options: Mapping[str, str] = field(default_factory=dict)
    tracer: Tracer | None = None
    probe: bool = False
    relations: bool = False
    time_from_model: bool = False  # the reference model states the time, in place of the case
    diagnose: Diagnose = Diagnose.ON_CRASH
    may_replay_again: bool = True  # for the invariants that are on by default
    allow_known: bool = False
    repeat: int = 1
    timeout: float | None = None
    memory: float | None = None

    def __post_init__(self) -> None:
        if self.tracer not in (None, "simgrid", "solver"):
            raise SmpiReproError(f'{self.tracer!r} is no tracer; use "simgrid" or "solver"')

    @staticmethod
    def of(
        *,
        platform: str | Path | None = None,
        config: Mapping[str, object] | None = None,
        invariants: Sequence[str] = (),
        **others: Any,
    ) -> Request:
        """From a user's flags or arguments. A value in `config` is text, a number or a boolean."""
        return Request(
            platform=None if platform is None else Path(platform),
            options=as_text(config or {}),
            invariants=require_known(invariants),
            **others,
        )

    def applied_to(self, case: Case) -> Case:
        overrides = {"timeout": self.timeout, "memory": self.memory}
        manifest = case.manifest.changed(
            **{key: value for key, value in overrides.items() if value}
        )
        changed = dict(self.options.items() - case.options_in_force.items())
        if not all(map(_KEEPS_THE_TIME.fullmatch, changed)):
            manifest = without_stated_time(manifest)
        if self.invariants:
            ignored = [name for name in manifest.ignore if name not in self.invariants]
            manifest = manifest.changed(invariants=list(self.invariants), ignore=ignored)
        return replace(case, manifest=manifest).with_options(self.options)

    def applied_to_file(
        self, path: str | Path, simgrid: str | None = None, on_progress: OnProgress | None = None
    ) -> FileEvidence:
        """The platform and the options are then those that the trace was made with."""
        return FileEvidence(
            path,
            platform=self.platform,
            options=self.options,
            simgrid=simgrid,
            on_progress=on_progress,
        )


def without_stated_time(manifest: Manifest) -> Manifest:
    """For another run than the one that the time was stated for."""
    invariants = manifest.invariants
    if invariants and simulated_time.id in invariants:
        invariants = [name for name in invariants if name != simulated_time.id] or None
    expect = [entry for entry in manifest.expect if entry.invariant != simulated_time.id]
    return manifest.changed(simulated_time=None, invariants=invariants, expect=expect)
