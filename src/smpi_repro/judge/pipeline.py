"""The one way to judge: `run` and `check` both take their evidence through STAGES."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from smpi_repro.base.errors import InputError, MachineFault
from smpi_repro.base.processes import thread_pool
from smpi_repro.bugs.causes import cured, find_causes, wholly_known
from smpi_repro.evidence.missing import Missing, NoReplayer, Unchecked
from smpi_repro.evidence.of_file import FileEvidence
from smpi_repro.evidence.of_replay import ReplayEvidence, replay_evidence
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate_all
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.matches_model import predicted_time
from smpi_repro.invariants.registry import Need
from smpi_repro.invariants.structure import well_formed
from smpi_repro.judge import admission, diagnosis
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.judge.result import Blame, Ending, Result, Subject, Verdict, refused
from smpi_repro.judge.selection import Selection, select_for_case, select_for_trace
from smpi_repro.judge.verdict import decide
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.build.installed import Build

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


@dataclass
class Trial:
    """What the stages have established so far. A case that is skipped goes no further."""

    name: str
    evidence: ReplayEvidence | FileEvidence
    request: Request
    subject: Subject
    pool: Executor | None = None
    selection: Selection = field(default_factory=Selection)
    ending: Ending = field(default_factory=Ending)
    findings: dict[str, Finding] = field(default_factory=dict)
    blame: Blame = field(default_factory=Blame)
    verdict: Verdict | None = None
    reasons: tuple[str, ...] = ()


def admit_the_case(trial: Trial) -> None:
    """Skip a case that is not for this build, and refuse one with faults in its files."""
    if not isinstance(trial.evidence, ReplayEvidence):
        return
    trial.evidence.start_early()
    workspace = trial.evidence.workspace
    if reason := admission.reason_to_skip(workspace):
        trial.verdict, trial.reasons = "skipped", (reason,)
    else:
        warnings = admission.problems(workspace.case, workspace.linted)
        trial.subject = replace(trial.subject, problems=warnings)


def select_invariants(trial: Trial) -> None:
    evidence = trial.evidence
    if isinstance(evidence, ReplayEvidence):
        trial.selection = select_for_case(evidence, trial.request)
    else:
        has_platform = evidence.platform_path is not None
        trial.selection = select_for_trace(trial.request, has_platform=has_platform)
    expected: dict[str, str] = {}
    for expectation in trial.selection.expectations:
        if any(invariant.id == expectation.invariant for invariant in trial.selection.chosen):
            expected.setdefault(expectation.invariant, expectation.reason)
    trial.subject = replace(trial.subject, expected=expected, left_out=trial.selection.left_out)


def read_the_file(trial: Trial) -> None:
    """Only the parts that the chosen invariants need: a long trace is mostly the others."""
    evidence, chosen = trial.evidence, trial.selection.chosen
    if not isinstance(evidence, FileEvidence):
        return
    evidence.read(
        {family for invariant in chosen for family in invariant.families},
        extras=Need.EXTRA_FIELDS in trial.selection.needs,
        accept_malformed=well_formed in chosen,
    )
    trial.subject = replace(trial.subject, simgrid=evidence.release)


def note_the_ending(trial: Trial) -> None:
    """For a case, this is where it is replayed."""
    evidence = trial.evidence
    if isinstance(evidence, ReplayEvidence):
        if reason := admission.lacking_solver(evidence):
            trial.verdict, trial.reasons = "skipped", (reason,)
            return
        admission.refuse_mistyped_option(evidence)
        trial.ending = Ending.of(evidence.execution, evidence.outages)
    if not isinstance(evidence.end_time, Missing):
        trial.ending = replace(trial.ending, simulated_time=evidence.end_time)


def check_invariants(trial: Trial) -> None:
    trial.findings = evaluate_all(trial.selection.chosen, trial.evidence, trial.pool)


def name_the_causes(trial: Trial) -> None:
    causes = find_causes(trial.findings, trial.evidence, trial.pool)
    trial.blame = replace(trial.blame, causes=causes)


def tell_tracer_from_solver(trial: Trial) -> None:
    evidence, effort = trial.evidence, trial.request.diagnose
    if not isinstance(evidence, ReplayEvidence) or evidence.interruption:
        return
    if effort is not Diagnose.WITH_PROBE and diagnosis.tracer_crashed(evidence):
        time = diagnosis.time_without_the_tracer(evidence)
        trial.ending = replace(trial.ending, simulated_time=time)
        trial.blame = replace(
            trial.blame, tracer_crashed=True, diagnosis=diagnosis.diagnose_crash(evidence)
        )
    elif effort is not Diagnose.WITH_PROBE and (other := diagnosis.other_ending(evidence)):
        trial.ending = replace(trial.ending, second_replay=other)
        return
    elif effort is Diagnose.ALWAYS or Need.SOLVER in trial.selection.needs:
        trial.blame = replace(trial.blame, diagnosis=diagnosis.diagnose(evidence))
    else:
        return
    if isinstance(solver := evidence.from_solver().paje, NoReplayer):
        trial.blame = replace(trial.blame, no_replayer=solver.reason)


def give_the_verdict(trial: Trial) -> None:
    excused = wholly_known(trial.blame.causes) if trial.request.allow_known else set()
    trial.verdict, trial.reasons = decide(
        trial.findings,
        trial.selection,
        trial.ending.outcome,
        excused,
        trial.blame.causes,
        trial.ending.simulated_time,
    )


def look_behind_an_allowed_failure(trial: Trial) -> None:
    """A known bug that stops the replay hides all else, so judge the replay that avoids it."""
    evidence, request = trial.evidence, trial.request
    is_allowed = request.allow_known and completes.id in wholly_known(trial.blame.causes)
    if not is_allowed or trial.verdict != "reproduced" or not isinstance(evidence, ReplayEvidence):
        return
    if trial.blame.tracer_crashed and not trial.blame.no_replayer:
        avoided = evidence.from_solver()
    else:
        # A cure may change the simulation, so of this one we ask only that it ends.
        case = cured(evidence.case, trial.blame.causes)
        manifest = case.manifest.changed(invariants=[], expect=[], simulated_time=None)
        avoided = evidence.of_case(replace(case, manifest=manifest))
        request = Request(allow_known=True)
    behind = _judge(Trial(trial.name, avoided, request, trial.subject))
    if not behind.ok:
        trial.verdict = behind.verdict
        trial.reasons = tuple(f"with the known bug avoided, {why}" for why in behind.reasons)


STAGES: tuple[Callable[[Trial], None], ...] = (
    admit_the_case,
    select_invariants,
    read_the_file,
    note_the_ending,
    check_invariants,
    name_the_causes,
    tell_tracer_from_solver,
    give_the_verdict,
    look_behind_an_allowed_failure,
)


def _judge(trial: Trial) -> Result:
    try:
        for stage in STAGES:
            if trial.verdict != "skipped":
                stage(trial)
    except InputError as error:
        return refused(trial.name, error.problems, trial.subject)
    except MachineFault as fault:
        return replace(
            refused(trial.name, trial.subject.problems, trial.subject), reasons=(str(fault),)
        )
    assert trial.verdict
    return Result(
        case=trial.name,
        verdict=trial.verdict,
        reasons=trial.reasons,
        invariants=trial.findings,
        **vars(trial.subject),
        **vars(trial.ending),
        **vars(trial.blame),
    )


def judge_file(evidence: FileEvidence, request: Request) -> Result:
    # A file is judged alone, and its time goes to array operations, which run in parallel.
    with thread_pool(2) as pool:
        return _judge(Trial(str(evidence.path), evidence, request, Subject(is_replay=False), pool))


def _with_time_from_model(case: Case, build: Build) -> Case:
    """With no time at all, if the model predicts none."""
    time = math.inf
    with replay_evidence(case, build) as evidence, suppress(Unchecked):
        time = predicted_time(evidence)
    stated = time if time < math.inf else None
    return replace(case, manifest=case.manifest.changed(simulated_time=stated))


@contextmanager
def judging(
    case: Case, build: Build, request: Request, on_progress: OnProgress | None = None
) -> Iterator[tuple[Result, ReplayEvidence]]:
    """The result, with its evidence, whose files last as long as the block."""
    subject = Subject(
        title=case.manifest.title,
        simgrid=build.name,
        build=build.id,
        fixes=build.bug_fixes,
        tracer=request.tracer or case.manifest.tracer,
        mends=case.mends,
    )
    refusal = None
    try:
        case = request.applied_to(case)
        if request.time_from_model:
            case = _with_time_from_model(case, build)
    except InputError as error:
        refusal = refused(case.name, error.problems, subject)
    with replay_evidence(
        case, build, tracer=request.tracer, repeat=request.repeat, on_progress=on_progress
    ) as evidence:
        yield refusal or _judge(Trial(case.name, evidence, request, subject)), evidence


def judge_case(case: Case, build: Build, request: Request | None = None) -> Result:
    with judging(case, build, request or Request()) as (result, _):
        return result
