"""`run`, `check` and `lint`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import InputError, SmpiReproError, counted, has_errors
from smpi_repro.cli import common
from smpi_repro.cli.common import (
    PATH,
    POSITIVE,
    command_line,
    progress,
    reading_progress,
    show,
    warn,
)

if TYPE_CHECKING:
    from smpi_repro.judge.verdict import Result

GIT_BISECT_SKIP = 125

junit_option = click.option("--junit", type=PATH, metavar="FILE", help="Also write a JUnit report.")


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="[CASE|FOLDER|BUNDLE]...")
@click.option(
    "--simgrid",
    multiple=True,
    metavar="VERSION|PATH",
    help="A release, a prefix or an smpirun. Repeat it for a table.",
)
@common.cfg_option
@common.invariants_option
@click.option(
    "--probe", is_flag=True, help="Also record the solver's own load, to tell whose bug it is."
)
@common.repeat_option
@click.option("--timeout", type=POSITIVE, metavar="SECONDS", help="For each replay.")
@click.option("--memory", type=POSITIVE, metavar="MB", help="Cap each replay's memory.")
@click.option("--out", type=PATH, metavar="DIR", help="Keep traces, logs and scripts here.")
@common.json_option
@junit_option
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
    simgrid: tuple[str, ...],
    cfg: tuple[str, ...],
    invariant: tuple[str, ...],
    probe: bool,
    repeat: int,
    timeout: float | None,
    memory: float | None,
    out: Path | None,
    json: bool,
    junit: Path | None,
    jobs: int | None,
    scheduler: str | None,
    verbose: bool,
    git_bisect: bool,
) -> None:
    """Replay cases and judge them."""
    from smpi_repro.case import options
    from smpi_repro.invariants import require_known
    from smpi_repro.judge.pipeline import Request
    from smpi_repro.judge.verdict import exit_status
    from smpi_repro.report import terminal
    from smpi_repro.search.executor import open_pool
    from smpi_repro.search.suite import collect, require_outside, run_suite
    from smpi_repro.simgrid.builds import SimGridMissing, find_build

    named = require_known(invariant)
    if git_bisect and len(named) != 1:
        raise SmpiReproError("--git-bisect follows one invariant; name it with --invariant")
    request = Request(
        invariants=named,
        options=options.parse(cfg),
        probe=probe,
        repeat=repeat,
        timeout=timeout,
        memory=memory,
    )
    simgrids: list[str | None] = [*dict.fromkeys(simgrid)] or [None]
    try:
        for wanted in () if scheduler else simgrids:
            find_build(wanted)
    except SimGridMissing as error:
        if not git_bisect:
            raise
        warn(f"smpi-repro: {error}")
        sys.exit(GIT_BISECT_SKIP)
    cases = collect(paths or [Path()])
    if out:
        require_outside(out, cases)
        out.mkdir(parents=True, exist_ok=True)
    _reserve_junit(junit)

    flags: dict[str, object] = {
        "cfg": cfg,
        "invariant": invariant,
        "probe": probe,
        "repeat": repeat > 1 and repeat,
    }
    flags |= {"timeout": timeout and f"{timeout:g}", "memory": memory and f"{memory:g}"}
    results: list[Result] = []
    total = len(cases) * len(simgrids)
    with open_pool(jobs, scheduler) as pool, progress("replaying") as update:
        for result in run_suite(cases, simgrids, request, pool, out):
            wanted = simgrids[len(results) % len(simgrids)]
            results.append(result)
            update(f"{len(results)}/{total}", len(results) / total)
            if json:
                continue
            if total == 1 or verbose or not result.ok or result.recurrence:
                rerun = command_line(["run", result.case], {"simgrid": wanted, **flags})
                show(*[""] * (total > 1), terminal.details(result, rerun), *[""] * (total > 1))
            elif len(simgrids) == 1:
                show(terminal.brief(result))
    if len(simgrids) > 1 and not json:
        show(terminal.matrix(results, [each or "" for each in simgrids]))
        show(
            *(
                f"{each.case} on {each.simgrid}: {each.reasons[0]}"
                for each in results
                if each.verdict == "skipped"
            )
        )
    if total > 1 and not json:
        show(terminal.totals(results))
    _write_reports(results, json, junit)
    sys.exit(_git_bisect_status(results, named[0]) if git_bisect else exit_status(results))


def _git_bisect_status(results: Sequence[Result], name: str) -> int:
    statuses = {
        result.invariants[name].status if name in result.invariants else None for result in results
    }
    return 1 if "violated" in statuses else 0 if statuses == {"holds"} else GIT_BISECT_SKIP


def _reserve_junit(path: Path | None) -> None:
    if path:
        from smpi_repro.base.files import require_unused_or_ours
        from smpi_repro.report.junit import MARKER

        require_unused_or_ours(path, MARKER)


def _write_reports(results: Sequence[Result], json: bool, junit: Path | None) -> None:
    if json:
        from smpi_repro.report.json_report import to_json

        sys.stdout.write(to_json(results))
    if junit:
        from smpi_repro.base.files import write_report
        from smpi_repro.report.junit import MARKER, to_junit

        write_report(junit, to_junit(results), MARKER)


@click.command()
@common.trace_argument
@common.platform_option
@click.option(
    "--cfg",
    multiple=True,
    metavar="KEY:VALUE",
    help="An option that the trace was made with. Repeatable.",
)
@common.invariants_option
@common.simgrid_option
@common.json_option
@junit_option
def check(
    trace: str,
    platform: Path | None,
    cfg: tuple[str, ...],
    invariant: tuple[str, ...],
    simgrid: str | None,
    json: bool,
    junit: Path | None,
) -> None:
    """Judge a Paje file that already exists. It may be gzipped, or - for standard input."""
    # NumPy's BLAS threads spin for a while once started, on the cores that reading needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from smpi_repro.case import options
    from smpi_repro.invariants import require_known
    from smpi_repro.judge.check import check
    from smpi_repro.judge.verdict import exit_status

    named, made_with = require_known(invariant), options.parse(cfg)
    _reserve_junit(junit)
    with reading_progress() as update:
        result, _ = check(
            trace,
            platform=platform,
            options=made_with,
            named=named,
            simgrid=simgrid,
            on_progress=update,
        )
    if not json:
        from smpi_repro.report.terminal import details

        flags = {"platform": platform, "cfg": cfg, "invariant": invariant, "simgrid": simgrid}
        show(details(result, command_line(["check", trace], flags)))
    _write_reports([result], json, junit)
    sys.exit(exit_status([result]))


@click.command()
@common.case_argument
@common.simgrid_option
@common.json_option
def lint(case: Path, simgrid: str | None, json: bool) -> None:
    """List the faults in a case's files, without replaying it."""
    from dataclasses import asdict

    from smpi_repro.judge.pipeline import lint_case
    from smpi_repro.report.json_report import json_document
    from smpi_repro.search.suite import collect, open_case
    from smpi_repro.simgrid.builds import find_build

    build, reports, status = find_build(simgrid), [], 0
    for path in collect([case]):
        try:
            opened = open_case(path).case
            linted = lint_case(opened, build)
            problems, mends, lacking = linted.problems, opened.mends, linted.lacking
        except InputError as error:
            problems, mends, lacking = error.problems, (), None
        status = 2 if has_errors(problems) else status
        reports.append(
            {
                "case": str(path),
                "problems": [*map(asdict, problems)],
                "mends": mends,
                "skipped": lacking,
            }
        )
        if not json:
            errors = sum(problem.severity == "error" for problem in problems)
            show(*map(str, problems), *([f"{path}: mended: {'; '.join(mends)}"] if mends else []))
            show(*([f"{path}: skipped: {lacking}"] if lacking else []))
            show(
                f"{path}: {counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}"
            )
    if json:
        sys.stdout.write(json_document(results=reports))
    sys.exit(status)
