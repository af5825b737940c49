"""A case's true trace, for the commands that show it and judge nothing."""

from __future__ import annotations

from collections.abc import Iterator, Set
from contextlib import contextmanager

from smpi_repro.base.errors import ReplayFailed, SmpiReproError
from smpi_repro.base.files import scratch_folder
from smpi_repro.case.model import Case
from smpi_repro.evidence.of_replay import SolverEvidence, Workspace
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.judge import admission
from smpi_repro.judge.request import Request
from smpi_repro.paje.header import FAMILIES, Family
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.builds import Build


@contextmanager
def observing(
    case: Case,
    build: Build,
    request: Request,
    *,
    families: Set[Family] = FAMILIES,
    whole_platform: bool = False,
    on_progress: OnProgress | None = None,
) -> Iterator[SolverEvidence]:
    """One replay, with SimGrid's tracer off. Raises unless it completes."""
    with scratch_folder() as folder:
        workspace = Workspace(request.applied_to(case), build, folder, on_progress)
        evidence = SolverEvidence(workspace, whole_platform=whole_platform, families=families)
        evidence.start_early()
        if reason := admission.reason_to_skip(workspace, check_names=False):
            raise SmpiReproError(f"{case.name}: {reason}; choose another with --simgrid")
        admission.refuse_mistyped_option(evidence)
        finding = evaluate(completes, evidence)
        if finding.status != "holds":
            how = finding.reason or finding.violations[0].message
            raise ReplayFailed(f"{case.name}: the replay did not complete: {how}")
        yield evidence
