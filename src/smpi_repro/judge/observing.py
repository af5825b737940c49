"""A case's true figures, for the commands that show them and give no verdict."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from smpi_repro.base.errors import ReplayFailed, SmpiReproError, WrongFigures
from smpi_repro.base.files import scratch_folder
from smpi_repro.case.model import Case
from smpi_repro.case.options import is_l07
from smpi_repro.case.wiring import EVERY_CONNECTION, FILE_PERIODICITY
from smpi_repro.evidence.missing import Missing, need
from smpi_repro.evidence.of_replay import SolverEvidence, Workspace
from smpi_repro.evidence.usage import TimingCheck, Usage
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.model import matches_model
from smpi_repro.judge import admission, cures, platform_cures, trust
from smpi_repro.judge.request import Request
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.bug_fixes import WRITTEN_FOR
from smpi_repro.simgrid.builds import Build, choose_build, fixed_build
from smpi_repro.simgrid.replayer import Wanted

# Each makes SimGrid do by another way what the case already asks for.
_OF_THE_PLATFORM = {
    EVERY_CONNECTION: platform_cures.A_TRACE_EACH,
    FILE_PERIODICITY: platform_cures.INLINE_TRACES,
}
_L07_SOLVERS = ("bmf", "fairbottleneck")
_TRANSFERS_OF_A_SMALL_RUN = 1000  # the BMF solver can be thirty times as slow on a larger one


@dataclass(frozen=True)
class Observation:
    asked: SolverEvidence  # the replay of the case as it is
    evidence: SolverEvidence  # the one whose figures are given
    timing: TimingCheck
    remark: str | None = None

    @property
    def usage(self) -> Usage:
        return replace(self.evidence.usage, timing=self.timing, remark=self.remark)


class _Remedy(NamedTuple):
    case: Case
    build: Build
    how: str


@contextmanager
def observing(
    case: Case,
    simgrid: str | None,
    request: Request,
    wanted: Wanted,
    *,
    command: str,
    on_progress: OnProgress | None = None,
) -> Iterator[Observation]:
    """Replay with SimGrid's tracer off, and check it. Raises unless the figures can be given.

    `command` asks for the same again, without `--simgrid`.
    """
    build, is_chosen = choose_build(simgrid)
    case = request.applied_to(case)
    with ExitStack() as folders:

        def replay(case: Case, build: Build) -> SolverEvidence:
            workspace = Workspace(case, build, folders.enter_context(scratch_folder()), on_progress)
            evidence = _replayed(workspace, replace(wanted, patience=trust.MOST_TASKS))
            # Wrong rates may yet move no end.
            is_too_hasty = (
                evidence.is_cut_short and not evaluate(matches_model, evidence).violations
            )
            return _replayed(workspace, wanted) if is_too_hasty else evidence

        asked = replay(case, build)
        flaw = trust.first_flaw(asked)
        if flaw is None:
            yield _as_it_is(asked)
            return
        other_build = None if is_chosen else fixed_build()
        for remedy in _remedies(asked, other_build):
            cured = None
            with suppress(SmpiReproError):  # a remedy may meet another bug, or be for other builds
                cured = replay(remedy.case, remedy.build)
            if cured and _is_right(cured):
                remark = (
                    f"SimGrid {build.label} gets this run wrong, so it was replayed {remedy.how}; "
                    "the timing of that replay is checked."
                )
                yield Observation(asked, cured, "cured", remark)
                return
        if trust.is_negligible(asked):
            remark = f"SimGrid's timing is off, and that moves no figure by 0.1%: {flaw.what}."
            yield Observation(asked, asked, "negligible", remark)
            return
        lines = [
            f"{case.name}: SimGrid {build.label} gets this run wrong, so no figure is given.",
            f"The first fault: {flaw.what}.",
            trust.known_cause(flaw, asked),
            _way_out(asked, command, has_tried_the_fixes=other_build is not None),
        ]
        raise WrongFigures("\n  ".join(filter(None, lines)))


def _replayed(workspace: Workspace, wanted: Wanted) -> SolverEvidence:
    evidence, name = SolverEvidence(workspace, wanted=wanted), workspace.case.name
    evidence.start_early()
    if reason := admission.reason_to_skip(workspace, check_names=False):
        raise SmpiReproError(f"{name}: {reason}; choose another with --simgrid")
    admission.refuse_mistyped_option(evidence)
    finding = evaluate(completes, evidence)
    if finding.status != "holds" and not evidence.is_cut_short:
        how = finding.reason or finding.violations[0].message
        raise ReplayFailed(f"{name}: the replay did not complete: {how}")
    if isinstance(evidence.activity, Missing):
        raise WrongFigures(f"{name}: no figure is given: {evidence.activity.reason}")
    return evidence


def _as_it_is(evidence: SolverEvidence) -> Observation:
    timing = evaluate(matches_model, evidence)
    if timing.status == "holds":
        return Observation(evidence, evidence, "holds")
    remark = f"The timing is SimGrid's, and is not checked: {timing.reason}."
    return Observation(evidence, evidence, "unchecked", remark)


def _is_right(evidence: SolverEvidence) -> bool:
    return evaluate(matches_model, evidence).status == "holds" and not trust.first_flaw(evidence)


def _remedies(asked: SolverEvidence, fixed: Build | None) -> list[_Remedy]:
    """Those that keep the user's SimGrid come first, unless they would take far longer."""
    case, build, changes = asked.case, asked.workspace.build, []
    for fix in trust.misread_profiles(asked):
        case = _OF_THE_PLATFORM[fix].apply(case) or case
        changes.append(_OF_THE_PLATFORM[fix].change)
    by_the_platform = [_Remedy(case, build, f"with {' and '.join(changes)}")] if changes else []
    by_options = []
    for options in _other_ways_to_solve(asked):
        flags = " ".join(f"--cfg {name}:{value}" for name, value in options.items())
        how = f"with {' and '.join([*changes, flags])}"
        by_options.append(_Remedy(case.with_options(options), build, how))
    is_another = fixed and fixed.id != build.id
    by_the_fixes = [_Remedy(asked.case, fixed, f"on {fixed.label}")] if fixed and is_another else []
    if len(need(asked.activity).transfers) > _TRANSFERS_OF_A_SMALL_RUN:
        return by_the_platform + by_the_fixes + by_options
    return by_the_platform + by_options + by_the_fixes


def _other_ways_to_solve(asked: SolverEvidence) -> Iterator[dict[str, str]]:
    if is_l07(asked.options):
        present = asked.options.get("host/solver", "fairbottleneck")
        ways = [{"host/solver": solver} for solver in _L07_SOLVERS if solver != present]
    else:
        ways = [{**cures.FULL_UPDATE_OPTIONS, "cpu/optim": "Lazy"}]
        ways += [{"network/optim": "Lazy", "network/maxmin-selective-update": "yes"}]
    usual = {"cpu/optim": "Lazy", "network/optim": "Lazy", "network/maxmin-selective-update": "yes"}
    for way in ways:
        if new := {key: it for key, it in way.items() if {**usual, **asked.options}.get(key) != it}:
            yield new


def _way_out(asked: SolverEvidence, command: str, *, has_tried_the_fixes: bool) -> str:
    fixed = fixed_build()
    if has_tried_the_fixes or (fixed and fixed.id == asked.workspace.build.id):
        return (
            "Our fixes to SimGrid do not cure it either. To file it, see "
            "`smpi-repro run --tracer solver` and `smpi-repro bundle`."
        )
    install = "" if fixed else f"smpi-repro simgrid install {WRITTEN_FOR} --fix all --optimise && "
    return f"For the right figures: {install}{command} --simgrid {WRITTEN_FOR}+fixed"
