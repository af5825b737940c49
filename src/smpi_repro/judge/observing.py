"""A case's true figures, for the commands that show them and give no verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from smpi_repro.analysis.measuring import true_usage
from smpi_repro.analysis.usage import TimingCheck, Usage
from smpi_repro.base.errors import ReplayFailed, SmpiReproError, WrongFigures
from smpi_repro.base.files import scratch_folder
from smpi_repro.base.lazy import lack_of
from smpi_repro.base.records import record
from smpi_repro.case.case import Case, Outline
from smpi_repro.evidence.head_start import may_be_replayed_unparsed, parsed_meanwhile, start_early
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.judge import admission, trust
from smpi_repro.judge.commands import as_flags
from smpi_repro.judge.remedies import loadable, remedies
from smpi_repro.judge.request import Request
from smpi_repro.judge.trust import Shown
from smpi_repro.lint import Linted
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR
from smpi_repro.simgrid.build.installed import Build, choose_build, fixed_build
from smpi_repro.simgrid.replayer import Wanted

_NO_CURE = (
    "Our fixes to SimGrid do not cure it either. To file it, see "
    "`smpi-repro run --tracer solver` and `smpi-repro bundle`."
)


@record
class Observation:
    asked: SolverReplay  # the replay of the case as it is
    evidence: SolverReplay  # the one whose figures are given
    timing: TimingCheck
    remark: str | None = None

    @property
    def trust(self) -> TimingCheck:
        """A right replay of a rough recording is still rough."""
        return "approximate" if self.asked.case.manifest.is_approximate else self.timing

    @property
    def usage(self) -> Usage:
        return replace(
            true_usage(self.evidence),
            timing=self.trust,
            remark=self.remark,
            approximations=self.asked.case.manifest.approximations,
        )


def observing(
    case: Outline,
    simgrid: str | None,
    request: Request,
    shown: Shown,
    *,
    command: str,
    on_progress: OnProgress | None = None,
) -> AbstractContextManager[Observation]:
    """Replay with SimGrid's tracer off, and check it. Raises unless the figures can be given."""
    observer = Observer(*choose_build(simgrid), command, on_progress)
    return observer.observing(case.changed(request.applied_to).changed(loadable), shown)


@record
class Observer:
    build: Build
    is_chosen: bool  # by the user, so that no other build may stand in for it
    command: str  # asks for the same again, without `--simgrid`
    on_progress: OnProgress | None = None
    same_program: Linted | None = None  # on this build, and another platform

    @contextmanager
    def observing(self, case: Outline, shown: Shown) -> Iterator[Observation]:
        _require_a_recording_that_holds(case.so_far)
        has_trace = shown in (Shown.TIMES, Shown.DURATIONS)
        wanted = Wanted(trace=has_trace, whole_platform=shown is Shown.TIMES)
        with ExitStack() as folders:

            def replay(case: Outline, build: Build) -> SolverReplay:
                folder = folders.enter_context(scratch_folder())
                impatient = replace(wanted, patience=trust.MOST_TASKS)
                evidence = _replayed(self._evidence(case, build, folder, impatient))
                if evidence.is_cut_short and not evaluate(matches_model, evidence).violations:
                    # Its wrong rates have moved no end so far.
                    return _replayed(SolverReplay(evidence.workspace, wanted=wanted))
                return evidence

            yield self._right(replay(case, self.build), shown, replay)

    def _evidence(self, case: Outline, build: Build, folder: Path, wanted: Wanted) -> SolverReplay:
        if case.parse and may_be_replayed_unparsed(case.so_far, build):
            early = Workspace(case.so_far, build, folder, self.on_progress, as_written=True)
            return parsed_meanwhile(early, case.parse, wanted)
        linted = self.same_program if build == self.build else None
        workspace = Workspace(case.whole(), build, folder, self.on_progress, linted)
        evidence = SolverReplay(workspace, wanted=wanted)
        start_early(evidence)
        return evidence

    def _right(
        self, asked: SolverReplay, shown: Shown, replay: Callable[[Outline, Build], SolverReplay]
    ) -> Observation:
        flaw = trust.first_flaw(asked)
        if flaw is None:
            return _as_it_is(asked)
        fixed = fixed_build()
        outlives_the_fixes = self.build == fixed
        for remedy in remedies(asked, None if self.is_chosen else fixed):
            cured = None
            with suppress(SmpiReproError):  # a remedy may meet another bug, or be for other builds
                cured = replay(Outline(remedy.case), remedy.build)
            if cured and trust.first_flaw(cured):
                outlives_the_fixes |= remedy.build is fixed
            elif cured and evaluate(matches_model, cured).status == "holds":
                remark = (
                    f"SimGrid {self.build.label} gets this run wrong, so it was replayed "
                    f"{remedy.how}; the timing of that replay is checked."
                )
                return Observation(asked, cured, "cured", remark)
        if trust.is_negligible(asked, shown):
            remark = (
                "SimGrid's timing is off, which moves no time shown by 0.1%, "
                f"and no share by 0.1 points: {flaw.what}."
            )
            return Observation(asked, asked, "negligible", remark)
        way_out = _NO_CURE if outlives_the_fixes else _way_to_the_fixes(asked, self.command, fixed)
        raise _refusal(asked, flaw, way_out)


def _require_a_recording_that_holds(case: Case) -> None:
    ties = [it for it in case.manifest.approximation if it.ties_the_case]
    if ties and case.manifest.simulated_time is None:
        raise WrongFigures(
            f"{case.name}: no figure is given for another platform or model: {ties[0]}. "
            "Record the program there, or remove `ties_the_case` from case.toml for a rough one."
        )


def _replayed(evidence: SolverReplay) -> SolverReplay:
    workspace, name = evidence.workspace, evidence.case.name
    if reason := admission.reason_to_skip(workspace, check_names=False):
        raise SmpiReproError(f"{name}: {reason}; choose another with --simgrid")
    admission.refuse_mistyped_option(evidence)
    finding = evaluate(completes, evidence)
    if finding.status != "holds" and not evidence.is_cut_short:
        if evidence.slowness and not evidence.interruption:
            raise WrongFigures(f"{name}: no figure is given: {finding.reason}")
        how = finding.reason or finding.violations[0].message
        raise ReplayFailed(f"{name}: the replay did not complete: {how}")
    if lack := lack_of(lambda: evidence.activity):
        raise WrongFigures(f"{name}: no figure is given: {lack}")
    return evidence


def _as_it_is(evidence: SolverReplay) -> Observation:
    timing = evaluate(matches_model, evidence)
    if timing.status == "holds":
        return Observation(evidence, evidence, "holds")
    remark = f"The timing is SimGrid's, and is not checked: {timing.reason}."
    return Observation(evidence, evidence, "unchecked", remark)


def _refusal(asked: SolverReplay, flaw: trust.Flaw, way_out: str) -> WrongFigures:
    simgrid, causes = asked.build.label, trust.known_causes(flaw, asked)
    lines = [
        f"{asked.case.name}: SimGrid {simgrid} gets this run wrong, so no figure is given.",
        f"The first fault: {flaw.what}.",
        *(f"This is the known bug {cause.id}: {cause.explanation}" for cause in causes),
        way_out,
    ]
    return WrongFigures("\n  ".join(lines))


def _way_to_the_fixes(asked: SolverReplay, command: str, fixed: Build | None) -> str:
    version, manifest = Version(WRITTEN_FOR), asked.case.manifest
    factors = asked.options.same_factors(asked.build.version, on=version)
    steps = [f"{command} {as_flags({'cfg': factors, 'simgrid': f'{WRITTEN_FOR}+fixed'})}"]
    if not fixed:
        steps.insert(0, f"smpi-repro simgrid install {WRITTEN_FOR} --fix all")
    first = "" if manifest.is_for(version) else f", let `simgrid` in case.toml allow {version}, and"
    return f"For the right figures{first}: {' && '.join(steps)}"
