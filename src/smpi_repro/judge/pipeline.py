"""The pipeline for one case on one SimGrid: lint, stage, smpirun, read, judge."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from smpi_repro import invariants
from smpi_repro.base.errors import InputError, Problem, has_errors, refusal, suggestion
from smpi_repro.base.files import scratch_folder, write_files
from smpi_repro.case.manifest import covers
from smpi_repro.case.model import Case
from smpi_repro.case.staging import stage
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.gather import gather
from smpi_repro.invariants.solver import diagnosis
from smpi_repro.judge.causes import causes
from smpi_repro.judge.verdict import Result, decide
from smpi_repro.lint import Linted, lint
from smpi_repro.simgrid import log
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.smpirun import Execution

_PROBED = invariants.applying("probe")


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the command line adds to a case's own manifest."""

    invariants: Sequence[str] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    probe: bool = False
    diagnose: bool = False  # use the probe, but leave its invariants out of the verdict
    repeat: int = 1
    timeout: float | None = None
    memory: float | None = None

    def applied_to(self, case: Case) -> Case:
        keys = {"invariants": list(self.invariants), "timeout": self.timeout, "memory": self.memory}
        manifest = case.manifest.changed(**{key: value for key, value in keys.items() if value})
        if self.invariants:
            manifest = manifest.changed(ignore=[])
        return replace(case, manifest=manifest).with_options(self.options)


@dataclass(frozen=True)
class Run:
    """A replay that took place. Its folder lasts as long as the `replaying` block."""

    case: Case
    inputs: Mapping[str, bytes]
    folder: Path
    execution: Execution
    evidence: Evidence


@dataclass(frozen=True)
class Replay:
    result: Result
    run: Run | None = None  # None for a case that was skipped or refused


def replay(case: Case, build: Build, request: Request | None = None) -> Result:
    with replaying(case, build, request) as replayed:
        return replayed.result


def refused(name: str, problems: Sequence[Problem], simgrid: str | None = None) -> Result:
    return Result(case=name, verdict="invalid", problems=tuple(problems), simgrid=simgrid)


def lint_case(case: Case, build: Build) -> Linted:
    """Lint, with the manifest's names for invariants checked too."""
    manifest = case.manifest
    names = [
        *(manifest.invariants or ()),
        *manifest.ignore,
        *(each.invariant for each in manifest.expect),
    ]
    faults = {name: invariants.unknown_invariant(name) for name in names}
    linted = lint(case, build)
    unknown = tuple(case.manifest_problem(name, fault) for name, fault in faults.items() if fault)
    if not manifest.verbatim:
        return replace(linted, problems=unknown + linted.problems)
    # Only what stops the files from being staged at all.
    incomplete = not (
        case.platform
        and case.trace_files
        and posixpath.normpath(manifest.hostfile) in case.originals
    )
    return replace(linted, problems=unknown + (case.problems if incomplete else ()))


@contextmanager
def replaying(case: Case, build: Build, request: Request | None = None) -> Iterator[Replay]:
    request = request or Request()
    blank = Result(case=case.name, title=case.manifest.title, simgrid=build.name, verdict="skipped")
    with scratch_folder() as folder:
        try:
            replayed = _replay(request.applied_to(case), build, request, folder, blank)
        except InputError as error:
            replayed = Replay(
                replace(blank, verdict="invalid", problems=error.problems, mends=case.mends)
            )
        yield replayed


def _replay(case: Case, build: Build, request: Request, folder: Path, blank: Result) -> Replay:
    manifest = case.manifest
    if not covers(manifest.simgrid, build.version):
        return Replay(replace(blank, reasons=(f"the case is for SimGrid {manifest.simgrid}",)))
    linted = lint_case(case, build)
    if has_errors(linted.problems):
        raise InputError(*linted.problems)
    if linted.lacking:
        return Replay(replace(blank, reasons=(linted.lacking,)))

    expectations = manifest.expectations(build.version)
    named = {"completes", *(manifest.invariants or ())}
    chosen = _chosen(
        case, request, named | {each.invariant for each in expectations if not each.if_checked}
    )
    inputs = stage(case)
    write_files(folder, inputs)
    evidence = gather(
        case, build, linted, folder, bool(chosen & _PROBED) or request.diagnose, request.repeat
    )
    execution = evidence.execution
    assert isinstance(execution, Execution)
    if not any(each.outcome == "crash" for each in expectations):
        _blame_options(case, build, execution)

    findings = invariants.evaluate(chosen, evidence)
    verdict, reasons = decide(findings, named, expectations, execution.outcome, manifest.tolerance)
    result = replace(
        blank,
        verdict=verdict,
        reasons=reasons,
        outcome=execution.outcome,
        simulated_time=evidence.simulated_time,
        invariants=findings,
        expected={
            each.invariant: each.reason
            for each in reversed(expectations)
            if each.invariant in findings
        },
        causes=causes(findings, evidence),
        diagnosis=diagnosis(evidence, invariants.evaluate(_PROBED - chosen, evidence) | findings),
        workarounds=execution.workarounds,
        mends=case.mends,
        problems=linted.problems,
        command=execution.command,
        signal=execution.signal,
        reached=None if execution.outcome == "completed" else execution.reached,
        waiting=execution.waiting,
        backtrace=execution.backtrace,
    )
    return Replay(result, Run(case, inputs, folder, execution, evidence))


def _chosen(case: Case, request: Request, required: set[str]) -> set[str]:
    manifest = case.manifest
    chosen = (
        invariants.applying("trace", "platform", "replay") if manifest.invariants is None else set()
    )
    if manifest.simulated_time is not None and manifest.invariants is None:
        chosen |= invariants.applying("stated time")
    if request.probe or (manifest.invariants is None and required & _PROBED):
        chosen |= _PROBED
    if request.repeat > 1:
        chosen |= invariants.applying("repeat")
    return (chosen - set(manifest.ignore)) | required


def _blame_options(case: Case, build: Build, execution: Execution) -> None:
    """A mistyped option aborts SimGrid, and that is no bug of SimGrid's."""
    assert case.platform
    stated = {**case.platform.config, **case.manifest.config}
    name = log.refused_option(execution.output, stated) if execution.outcome == "crash" else None
    if name is None:
        return
    remedy = suggestion(
        name, log.known_options(execution.output), "correct it, or state which releases have it"
    )
    message = f"SimGrid {build.name} refuses the option {name} ({log.fatal_message(execution.output)}); {remedy}"
    if name in case.manifest.config:
        raise InputError(case.manifest_problem(name, message))
    raise refusal(case.platform.file, case.platform.line_of_option(name), message)
