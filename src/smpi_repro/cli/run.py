"""`run` and `lint`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from itertools import cycle
from pathlib import Path

import click

from smpi_repro.base.errors import SmpiReproError, has_errors
from smpi_repro.base.files import require_unused_or_ours
from smpi_repro.cli import common
from smpi_repro.cli.check import write_for_programs
from smpi_repro.cli.output import counted_off, replay_progress, show, warn
from smpi_repro.judge.commands import command_line
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result, exit_status
from smpi_repro.report.json_report import json_document
from smpi_repro.report.junit import JUNIT_MARKER
from smpi_repro.report.summaries import of_lint
from smpi_repro.simgrid import forks
from smpi_repro.simgrid.build.installed import SimGridMissing, find_build

GIT_BISECT_SKIP = 125


@click.command()
@click.argument("paths", nargs=-1, type=common.PATH, metavar="[CASE|FOLDER|BUNDLE]...")
@common.simgrids_option
@common.request_options(*common.REQUEST_OPTIONS)
@click.option("--out", type=common.PATH, metavar="DIR", help="Keep traces, logs and scripts here.")
@common.json_option
@common.junit_option
@common.jobs_option
@common.scheduler_option
@click.option("--verbose", "-v", is_flag=True, help="Show every case in full.")
@click.option(
    "--git-bisect",
    is_flag=True,
    help="Exit 0 if --invariant holds, 1 if it is violated, and else 125.",
)
def run(
    paths: tuple[Path, ...],
    simgrids: Sequence[str | None],
    request: Request,
    out: Path | None,
    json: bool,
    junit: Path | None,
    jobs: int | None,
    scheduler: str | None,
    verbose: bool,
    git_bisect: bool,
) -> None:
    if git_bisect and len(request.invariants) != 1:
        raise SmpiReproError("--git-bisect follows one invariant; name it with --invariant")
    if not scheduler:
        _require_builds(simgrids, git_bisect)
    # These are imported while SimGrid's library loads on another core.
    from smpi_repro.report.kept import keep
    from smpi_repro.search.executor import open_pool
    from smpi_repro.search.suite import collect, make_output_folder, run_suite

    cases = collect(paths or [Path()])
    if out:
        make_output_folder(out, cases)
    if junit:
        require_unused_or_ours(junit, JUNIT_MARKER)

    if not json:
        from smpi_repro.report import terminal  # loads Rich, which --json does without

    results, total = [], len(cases) * len(simgrids)
    with (
        replay_progress() if total == 1 else nullcontext() as on_progress,
        open_pool(jobs, scheduler, on_progress, suite_size=total, warn=warn) as pool,
    ):
        answers = run_suite(cases, simgrids, request, pool, keep_files=bool(out))
        for answer, simgrid in zip(counted_off(answers, total), cycle(simgrids)):
            result = keep(answer, out, name_the_release=len(simgrids) > 1) if out else answer.result
            results.append(result)
            rerun = command_line("run", result.case, request, simgrid=simgrid)
            if total > 1 and not json:
                show(*terminal.in_a_suite(result, rerun, len(simgrids), verbose))
    if total > 1 and not json:
        show(*terminal.end_of_a_suite(results, simgrids))
    elif not json:
        show(terminal.details(result, rerun))
    write_for_programs(results, json, junit)
    sys.exit(
        _git_bisect_status(results, *request.invariants) if git_bisect else exit_status(results)
    )


def _require_builds(simgrids: Sequence[str | None], git_bisect: bool) -> None:
    try:
        for wanted in simgrids:
            forks.start_ahead(find_build(wanted))
    except SimGridMissing as error:
        if not git_bisect:
            raise
        warn(f"smpi-repro: {error}")
        sys.exit(GIT_BISECT_SKIP)


def _git_bisect_status(results: Sequence[Result], name: str) -> int:
    findings = [result.invariants.get(name) for result in results]
    statuses = {finding.status if finding else None for finding in findings}
    if "violated" in statuses:
        return 1
    return 0 if statuses == {"holds"} else GIT_BISECT_SKIP


@click.command()
@common.case_argument
@common.simgrid_option
@common.plugin_option
@common.json_option
def lint(case: Path, simgrid: str | None, json: bool) -> None:
    from smpi_repro.search.suite import collect, lint_one

    build, results = find_build(simgrid), []
    for path in collect([case]):
        results.append(lint_one(path, build))
        if not json:
            show(*of_lint(results[-1]))
    if json:
        sys.stdout.write(json_document(results=list(map(asdict, results))))
    sys.exit(2 if any(has_errors(result.problems) for result in results) else 0)
