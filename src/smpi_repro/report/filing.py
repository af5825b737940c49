"""The HTML report, and the bundle for a bug tracker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.errors import AbortOnLoading, InputError, SmpiReproError, Unchecked, has_errors
from smpi_repro.base.files import write_files
from smpi_repro.base.lazy import lack_of
from smpi_repro.case.archive import CASE_FOLDER, RESULT_FILE, pack
from smpi_repro.case.case import Case, case_from_files
from smpi_repro.case.staging import stage
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.registry import Need, named
from smpi_repro.judge import admission
from smpi_repro.judge.commands import command_line
from smpi_repro.judge.diagnosis import probe_findings
from smpi_repro.judge.pipeline import judge_file, judging
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.judge.result import Result, require_valid
from smpi_repro.lint import lint
from smpi_repro.report.dossier import PATCH_FILE, Dossier, on_the_newest_release, with_the_patch
from smpi_repro.report.environment import describe_environment
from smpi_repro.report.json_report import json_document, to_json
from smpi_repro.report.markdown import to_markdown
from smpi_repro.report.offending import offending_lines
from smpi_repro.report.page.charts import ROOM_IN_A_BUNDLE
from smpi_repro.report.page.html import Page, make_page
from smpi_repro.report.private import path_hider, paths_of, throughout, without_names
from smpi_repro.report.tesh import tesh_files
from smpi_repro.search.executor import case_and_script
from smpi_repro.search.source import Source
from smpi_repro.simgrid.build import nix
from smpi_repro.simgrid.build.installed import Build, find_build
from smpi_repro.simgrid.log import without_addresses
from smpi_repro.simgrid.smpirun import execute_script

_LARGEST_BUNDLED_TRACE = 5_000_000  # bytes; a rerun writes it again
_SCRIPT = "reproduce.sh"
_RERUN = "smpi-repro run BUNDLE    # or, unpacked and with only SimGrid: sh reproduce.sh"


def _require_findings(result: Result) -> None:
    """A user's invariant that raised makes the verdict `invalid` too, but leaves much to show."""
    if not result.invariants:
        require_valid(result)
    if result.verdict == "skipped":
        raise SmpiReproError(
            f"nothing to report: {result.reasons[0]}; choose another with --simgrid"
        )


def _true_trace(result: Result, evidence: Replay, request: Request) -> Evidence | Unchecked:
    """Under --no-probe, only if the verdict has paid for that replay already."""
    is_at_hand = evidence.tracer == "solver" or any(
        Need.SOLVER in named(id).needs for id in result.invariants
    )
    if request.diagnose is Diagnose.WITH_PROBE and not (request.probe or is_at_hand):
        return Unchecked("--no-probe saved the second replay")
    return lack_of(lambda: evidence.solver.paje) or evidence.solver


def report(source: Source, globs: Sequence[str] = ()) -> tuple[Result, Page]:
    request = source.request
    if source.is_case:
        case, build = source.as_case(), find_build(source.simgrid)
        with judging(case, build, request, source.on_progress) as (result, replay):
            _require_findings(result)
            solver = _true_trace(result, replay, request)
            rerun, environment = _rerun("run", source, request), describe_environment(result)
            return result, make_page(result, replay, solver, rerun, environment, globs)
    if request.tracer:
        raise SmpiReproError("a Paje file is traced already; --tracer is for a case")
    if request.relations:
        raise SmpiReproError("a Paje file has no variants; --relations is for a case")
    rerun = _rerun("check", source, replace(request, probe=False, timeout=None))
    file = source.as_file()
    file.read(extras=True, accept_malformed=True)
    result = judge_file(file, request)
    _require_findings(result)
    solver = (file.writer.is_foreign and lack_of(lambda: file.replay)) or file
    return result, make_page(result, file, solver, rerun, describe_environment(result), globs)


def _rerun(command: str, source: Source, request: Request) -> str:
    """A page holds no absolute path."""

    def short(path: str | Path) -> Path:
        return Path(Path(path).name if Path(path).is_absolute() else path)

    platform, simgrid = request.platform and short(request.platform), source.simgrid
    if Path(simgrid or "").is_absolute():
        simgrid = find_build(simgrid).name  # its last part, such as "usr", would tell nothing
    request = replace(request, platform=platform, plugins=list(map(short, request.plugins)))
    return command_line(command, short(source.path), request, simgrid=simgrid)


def bundle(source: Source, *, as_zip: bool, with_patch: bool) -> tuple[Result, Dossier, bytes]:
    case, build, request = source.as_case(), find_build(source.simgrid), source.request
    own_copy = _own_copy(request.applied_to(case), build, source)
    with judging(own_copy, build, request, source.on_progress) as (result, evidence):
        _require_findings(result)
        # A maintainer runs the script, not us, so a report must not promise what it does not show.
        script = evidence.workspace.folder / "bundle" / _SCRIPT
        write_files(script.parent, case_and_script(evidence, _SCRIPT, CASE_FOLDER))
        execution = execute_script(build, script, evidence.workspace.launch)
        if not evidence.execution.ends_like(execution):
            result = replace(result, script_ended=execution.ending)
        tesh = tesh_files(result, evidence, script, execution)
        has_only_a_diagnosis = bool(result.diagnosis) and not result.causes
        dossier = replace(
            with_the_patch(result, may_download=with_patch),
            has_tesh=bool(tesh),
            needs_probe=has_only_a_diagnosis
            and any(found.status == "violated" for found in probe_findings(evidence).values()),
            trace_lines=offending_lines(result, evidence),
            on_newest=on_the_newest_release(result, own_copy, build, request),
        )
        files = _bundled_files(result, dossier, evidence, request) | tesh
    return replace(result, case=case.name), dossier, pack(files, as_zip=as_zip)


def _own_copy(case: Case, build: Build, source: Source) -> Case:
    """The bundle's copy is replayed, so the result names its files and none of the user's."""
    problems = admission.problems(case, lint(case, build))
    aborts = [problem for problem in problems if isinstance(problem, AbortOnLoading)]
    if has_errors(problem for problem in problems if problem not in aborts):
        raise InputError(*problems)
    hide_paths = path_hider([Path(case.name).absolute(), *case.originals])
    # A recording's title is its command line.
    manifest = case.manifest.changed(title=hide_paths(case.manifest.title))
    copy = case_from_files(CASE_FOLDER, stage(replace(case, manifest=manifest)))
    for abort in aborts:
        source.warn(
            f"{replace(abort, severity='warning')}; file this only if the platform is sound"
        )
        copy = replace(copy, manifest=copy.manifest.changed(verbatim=True))  # lint then lets it by
    return replace(copy, repairs=tuple(map(hide_paths, case.repairs)))


def _bundled_files(
    result: Result, dossier: Dossier, evidence: Replay, request: Request
) -> dict[str, bytes]:
    inputs, build = evidence.workspace.inputs, evidence.build
    solver = _true_trace(result, evidence, request)
    hide_paths = path_hider(paths_of(evidence))

    def hide(output: str) -> str:
        return without_names(hide_paths(output), inputs.values())

    result = throughout(result, hide_paths)
    result = replace(result, backtrace=result.backtrace and hide(result.backtrace))
    # What its author expected is nothing to a maintainer.
    shown = replace(result, causes=result.causes_in_order, expected={})
    environment = describe_environment(result)
    page = make_page(shown, evidence, solver, _RERUN, environment, room=ROOM_IN_A_BUNDLE)
    files = {
        **case_and_script(evidence, _SCRIPT, CASE_FOLDER),
        **result.variant_files,
        RESULT_FILE: to_json([result]).encode(),
        "environment.json": json_document(environment=environment).encode(),
        "report.md": to_markdown(shown, dossier, inputs, environment),
        "report.html": page.html,
        "shell.nix": nix.shell_for(build.version),
        "logs/smpirun.log": without_addresses(hide(evidence.log)).encode(),
    }
    if dossier.patch:
        files[PATCH_FILE] = dossier.patch
    trace = evidence.trace_path
    is_whole = evidence.execution.completed and trace.exists()
    if is_whole and trace.stat().st_size <= _LARGEST_BUNDLED_TRACE:
        lines = trace.read_bytes().splitlines(keepends=True)
        if evidence.writer.is_foreign:
            # SimGrid's first comments name the replayer's path and temporary files. The report
            # quotes lines by their numbers, so none is taken out.
            lines = [b"#\n" if line.startswith(b"#[") else line for line in lines]
        files[f"logs/{trace.name}"] = b"".join(lines)
    return files
