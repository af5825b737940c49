"""The HTML report, and the bundle for a bug tracker."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError, has_errors
from smpi_repro.case.model import Case, case_from_files
from smpi_repro.case.staging import stage
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.judge.pipeline import Request, Run, lint_case, replaying
from smpi_repro.judge.verdict import Result
from smpi_repro.report.environment import describe_environment
from smpi_repro.report.html import to_html
from smpi_repro.report.json_report import json_document, to_json
from smpi_repro.report.markdown import to_markdown
from smpi_repro.search.archive import CASE_FOLDER, RESULT_FILE, pack
from smpi_repro.simgrid import nix
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.log import without_addresses
from smpi_repro.simgrid.script import rerun_files
from smpi_repro.simgrid.smpirun import TRACE_FILE

_LARGEST_BUNDLED_TRACE = 5_000_000  # bytes; reproduce.sh writes it again


@contextmanager
def _replayed(case: Case, build: Build, request: Request) -> Iterator[tuple[Result, Run]]:
    with replaying(case, build, request) as replayed:
        if replayed.result.verdict == "invalid":
            raise InputError(*replayed.result.problems)
        if replayed.run is None:
            raise SmpiReproError(
                f"nothing to report: {replayed.result.reasons[0]}; choose another with --simgrid"
            )
        yield replayed.result, replayed.run


def page(result: Result, evidence: Evidence, rerun: str) -> bytes:
    return to_html(result, evidence, rerun, describe_environment(result.simgrid, result.command))


def report_case(case: Case, build: Build, request: Request, rerun: str) -> tuple[Result, bytes]:
    with _replayed(case, build, request) as (result, run):
        return result, page(result, run.evidence, rerun)


def bundle(case: Case, build: Build, request: Request, out: Path) -> tuple[Result, bytes]:
    # What is replayed is the bundle's own copy, so the result names its files and none of the user's paths.
    case = request.applied_to(case)
    if has_errors(problems := lint_case(case, build).problems):
        raise InputError(*problems)
    own = replace(case_from_files(CASE_FOLDER, stage(case)), mends=case.mends)
    with _replayed(own, build, request) as (result, run):
        environment = describe_environment(result.simgrid, result.command)
        script = rerun_files(
            run.execution,
            build.name,
            name="reproduce.sh",
            folder=CASE_FOLDER,
            workarounds=own.manifest.workarounds,
        )
        rerun = "smpi-repro run BUNDLE    # or, unpacked and with only SimGrid: sh reproduce.sh"
        files = {
            **{f"{CASE_FOLDER}/{name}": content for name, content in run.inputs.items()},
            **script,
            RESULT_FILE: to_json([result]).encode(),
            "environment.json": json_document(environment=environment).encode(),
            "report.md": to_markdown(result, run.inputs, environment),
            "report.html": to_html(result, run.evidence, rerun, environment),
            "shell.nix": nix.shell_for(build.version),
            "logs/smpirun.log": without_addresses(run.execution.output).encode(),
        }
        trace = run.folder / TRACE_FILE
        if (
            result.outcome == "completed"
            and trace.exists()
            and trace.stat().st_size <= _LARGEST_BUNDLED_TRACE
        ):
            # Its first comments name the replayer's path and temporary files.
            lines = trace.read_bytes().splitlines(keepends=True)
            files[f"logs/{TRACE_FILE}"] = b"".join(
                line for line in lines if not line.startswith(b"#[")
            )
    return replace(result, case=case.name), pack(files, as_zip=out.suffix == ".zip")
