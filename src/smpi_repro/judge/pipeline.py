"""The one way to judge: `run` and `check` each take their evidence through a list of stages."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic

from smpi_repro.base.errors import InputError, MachineFault, Unchecked
from smpi_repro.base.lazy import if_known
from smpi_repro.base.processes import thread_pool
from smpi_repro.bugs.causes import cured, find_causes, wholly_known
from smpi_repro.evidence.evidence import SomeEvidence
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.evidence.head_start import start_early
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.replaying import replaying
from smpi_repro.evidence.tracer_replay import TracerReplay
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate_all
from smpi_repro.invariants.matches_model import predicted_time
from smpi_repro.invariants.registry import Need
from smpi_repro.invariants.structure import well_formed
from smpi_repro.judge import admission, diagnosis
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.judge.result import Result
from smpi_repro.judge.selection import Selection, select_for_case, select_for_trace
from smpi_repro.judge.verdict import decide
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.build.installed import Build

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


@dataclass
class Trial(Generic[SomeEvidence]):
    """`result` holds what the stages have established. A case that is skipped goes no further."""

    evidence: SomeEvidence
    request: Request
    result: Result
    pool: Executor | None = None
    selection: Selection = field(default_factory=Selection)


def admit_the_case(trial: Trial[Replay]) -> None:
    """Skip a case that is not for this build, and refuse one with faults in its files."""
    start_early(trial.evidence)
    workspace = trial.evidence.workspace
    if reason := admission.reason_to_skip(workspace):
        trial.result = replace(trial.result, verdict="skipped", reasons=(reason,))
    else:
        warnings = admission.problems(workspace.case, workspace.linted)
        trial.result = replace(trial.result, problems=warnings)


def select_invariants(trial: Trial[Replay]) -> None:
    trial.selection = selection = select_for_case(trial.evidence, trial.request)
    expected: dict[str, str] = {}
    for expectation in selection.expectations:
        if any(invariant.id == expectation.invariant for invariant in selection.chosen):
            expected.setdefault(expectation.invariant, expectation.reason)
    trial.result = replace(trial.result, expected=expected, left_out=selection.left_out)


def replay_the_case(trial: Trial[Replay]) -> None:
    replay = trial.evidence
    if reason := admission.lacking_solver(replay):
        trial.result = replace(trial.result, verdict="skipped", reasons=(reason,))
        return
    admission.refuse_mistyped_option(replay)
    execution, second = replay.execution, replay.execution.differing_replay
    trial.result = replace(
        trial.result,
        command=execution.command,
        workarounds=execution.workarounds,
        outcome=execution.outcome,
        failure=None if execution.completed else execution.message,
        signal=execution.signal,
        reached=None if execution.completed else execution.reached,
        waiting=execution.waiting,
        backtrace=None if replay.slowness else execution.backtrace,
        outages=tuple(if_known(lambda: replay.outages) or ()),
        second_replay=f"with more logging: {second.ending}" if second else None,
    )


def read_the_file(trial: Trial[FileEvidence]) -> None:
    """Only the parts that the chosen invariants need: a long trace is mostly the others."""
    file = trial.evidence
    trial.selection = select_for_trace(trial.request, has_platform=file.platform_path is not None)
    file.read(
        {family for invariant in trial.selection.chosen for family in invariant.families},
        extras=Need.EXTRA_FIELDS in trial.selection.needs,
        accept_malformed=well_formed in trial.selection.chosen,
    )
    trial.result = replace(trial.result, simgrid=file.release, model=file.options.model_name)


def check_invariants(trial: Trial[Any]) -> None:
    time = if_known(lambda: trial.evidence.simulated_time)
    findings = evaluate_all(trial.selection.chosen, trial.evidence, trial.pool)
    trial.result = replace(trial.result, simulated_time=time, invariants=findings)


def name_the_causes(trial: Trial[Any]) -> None:
    causes = find_causes(trial.result.invariants, trial.evidence)
    trial.result = replace(trial.result, causes=causes)


def retry_a_crash_untraced(trial: Trial[Replay]) -> None:
    replay = trial.evidence
    if not isinstance(replay, TracerReplay) or replay.execution.outcome != "crash":
        return
    if replay.interruption or trial.request.diagnose is Diagnose.WITH_PROBE:
        return
    if diagnosis.tracer_crashed(replay):
        trial.result = replace(
            trial.result,
            simulated_time=diagnosis.time_without_the_tracer(replay),
            tracer_crashed=True,
            diagnosis=diagnosis.diagnose_crash(replay),
            no_replayer=diagnosis.lack_of_a_replayer(replay),
        )
    elif not replay.execution.ends_like(untraced := replay.workspace.untraced):
        trial.result = replace(trial.result, second_replay=f"with tracing off: {untraced.ending}")


def tell_tracer_from_solver(trial: Trial[Replay]) -> None:
    replay, result = trial.evidence, trial.result
    is_asked = trial.request.diagnose is Diagnose.ALWAYS or Need.SOLVER in trial.selection.needs
    crash_is_settled = result.tracer_crashed or (result.outcome == "crash" and result.second_replay)
    if is_asked and not (replay.interruption or crash_is_settled):
        trial.result = replace(
            result,
            diagnosis=diagnosis.diagnose(replay, result.causes_in_order),
            no_replayer=diagnosis.lack_of_a_replayer(replay),
        )


def give_the_verdict(trial: Trial[Any]) -> None:
    result = trial.result
    excused = wholly_known(result.causes) if trial.request.allow_known else set()
    verdict, reasons = decide(
        result.invariants,
        trial.selection,
        result.outcome,
        excused,
        result.causes,
        result.simulated_time,
    )
    trial.result = replace(result, verdict=verdict, reasons=reasons)


def look_behind_an_allowed_failure(trial: Trial[Replay]) -> None:
    """A known bug that stops the replay hides all else, so judge the replay that avoids it."""
    replay, request, result = trial.evidence, trial.request, trial.result
    is_allowed = request.allow_known and completes.id in wholly_known(result.causes)
    if not is_allowed or result.verdict != "reproduced":
        return
    if result.tracer_crashed and not result.no_replayer:
        avoided: Replay = replay.solver
    else:
        # A cure may change the simulation, so of this one we ask only that it ends.
        case = cured(replay.case, result.causes)
        manifest = case.manifest.changed(invariants=[], expect=[], simulated_time=None)
        avoided = replay.of_case(replace(case, manifest=manifest))
        request = Request(allow_known=True)
    behind = _judge(Trial(avoided, request, _undecided(result.case)), STAGES_OF_A_CASE)
    if not behind.ok:
        reasons = tuple(f"with the known bug avoided, {why}" for why in behind.reasons)
        trial.result = replace(result, verdict=behind.verdict, reasons=reasons)


STAGES_OF_A_CASE: Sequence[Callable[[Trial[Replay]], None]] = (
    admit_the_case,
    select_invariants,
    replay_the_case,
    check_invariants,
    name_the_causes,
    retry_a_crash_untraced,
    tell_tracer_from_solver,
    give_the_verdict,
    look_behind_an_allowed_failure,
)
STAGES_OF_A_FILE = (read_the_file, check_invariants, name_the_causes, give_the_verdict)


def _undecided(name: str) -> Result:
    return Result(case=name, verdict="invalid")


def _judge(
    trial: Trial[SomeEvidence], stages: Sequence[Callable[[Trial[SomeEvidence]], None]]
) -> Result:
    undecided = trial.result
    try:
        for stage in stages:
            if trial.result.verdict != "skipped":
                stage(trial)
    except InputError as error:
        return replace(undecided, problems=error.problems)
    except MachineFault as fault:
        return replace(undecided, problems=trial.result.problems, reasons=(str(fault),))
    return trial.result


def judge_file(file: FileEvidence, request: Request) -> Result:
    undecided = replace(_undecided(str(file.path)), is_replay=False)
    # A file is judged alone, and its time goes to array operations, which run in parallel.
    with thread_pool(2) as pool:
        return _judge(Trial(file, request, undecided, pool), STAGES_OF_A_FILE)


def _with_time_from_model(case: Case, build: Build) -> Case:
    """With no time at all, if the model predicts none."""
    time = math.inf
    with replaying(case, build) as replay, suppress(Unchecked):
        time = predicted_time(replay)
    stated = time if time < math.inf else None
    return replace(case, manifest=case.manifest.changed(simulated_time=stated))


@contextmanager
def judging(
    case: Case, build: Build, request: Request, on_progress: OnProgress | None = None
) -> Iterator[tuple[Result, Replay]]:
    """The result, with its evidence, whose files last as long as the block."""
    undecided = replace(
        _undecided(case.name),
        title=case.manifest.title,
        simgrid=build.name,
        build=build.id,
        fixes=build.bug_fixes,
        tracer=request.tracer or case.manifest.tracer,
        mends=case.repairs,
    )
    refusal = None
    try:
        case = request.applied_to(case)
        undecided = replace(undecided, mends=case.repairs)
        if request.time_from_model:
            case = _with_time_from_model(case, build)
    except InputError as error:
        refusal = replace(undecided, problems=error.problems)
    with replaying(
        case, build, tracer=request.tracer, repeat=request.repeat, on_progress=on_progress
    ) as replay:
        undecided = replace(
            undecided, model=replay.options.model_name, approximations=case.manifest.approximations
        )
        yield refusal or _judge(Trial(replay, request, undecided), STAGES_OF_A_CASE), replay


def judge_case(case: Case, build: Build, request: Request | None = None) -> Result:
    with judging(case, build, request or Request()) as (result, _):
        return result
