"""Open a case's replay, by either tracer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from smpi_repro.base.files import scratch_folder
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.tracer_replay import TracerReplay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.build.installed import Build

if TYPE_CHECKING:
    from smpi_repro.case.case import Case
    from smpi_repro.case.manifest import Tracer

TRACED_BY: dict[Tracer, type[TracerReplay | SolverReplay]] = {
    "simgrid": TracerReplay,
    "solver": SolverReplay,
}


@contextmanager
def replaying(
    case: Case,
    build: Build,
    *,
    tracer: Tracer | None = None,
    repeat: int = 1,
    on_progress: OnProgress | None = None,
) -> Iterator[Replay]:
    """By the case's own tracer, unless another is given. Its files last as long as the block."""
    with scratch_folder() as folder:
        workspace = Workspace(case, build, folder, on_progress)
        yield TRACED_BY[tracer or case.manifest.tracer](workspace, repeat)
