"""`check`. It has a module of its own, since it does without cases and so without pydantic."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from smpi_repro.base.files import require_unused_or_ours, write_report
from smpi_repro.cli import common
from smpi_repro.cli.output import reading_progress, show
from smpi_repro.judge.commands import command_line
from smpi_repro.judge.pipeline import judge_file
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result, exit_status
from smpi_repro.report.json_report import to_json
from smpi_repro.report.junit import JUNIT_MARKER, to_junit


@click.command()
@click.argument("trace")
@common.request_options("platform", "config", "invariants", "plugins", "allow_known")
@common.simgrid_option
@common.json_option
@common.junit_option
def check(
    trace: str, request: Request, simgrid: str | None, json: bool, junit: Path | None
) -> None:
    """It may be gzipped, or - for standard input."""
    if junit:
        require_unused_or_ours(junit, JUNIT_MARKER)
    with reading_progress() as update:
        result = judge_file(request.applied_to_file(trace, simgrid, update), request)
    if not json:
        from smpi_repro.report.terminal import details  # loads Rich, which --json does without

        show(details(result, command_line("check", trace, request, simgrid=simgrid)))
    write_for_programs([result], json, junit)
    sys.exit(exit_status([result]))


def write_for_programs(results: Sequence[Result], json: bool, junit: Path | None) -> None:
    if junit:
        write_report(junit, to_junit(results), JUNIT_MARKER)
    if json:
        sys.stdout.write(to_json(results))
