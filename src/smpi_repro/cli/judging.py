"""`run`, `check` and `lint`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import InputError, SmpiReproError, counted, has_errors
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH, POSITIVE
from smpi_repro.cli.output import progress, reading_progress, replay_progress, show, warn
from smpi_repro.report.commands import command_line

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Tracer
    from smpi_repro.judge.request import Request
    from smpi_repro.judge.result import Result
    from smpi_repro.search.executor import Answer

GIT_BISECT_SKIP = 125

junit_option = click.option("--junit", type=PATH, metavar="FILE", help="Also write a JUnit report.")
allow_known_option = click.option(
    "--allow-known", is_flag=True, help="Do not fail on a known bug of SimGrid, once confirmed."
)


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
@common.plugin_option(expose_value=True)
@common.tracer_option
@click.option(
    "--probe", is_flag=True, help="Also record the solver's own load, to tell whose bug it is."
)
@common.relations_option
@allow_known_option
@common.repeat_option
@common.timeout_option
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
    plugin: tuple[Path, ...],
    tracer: Tracer | None,
    probe: bool,
    relations: bool,
    allow_known: bool,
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
    from smpi_repro.base.files import require_writable
    from smpi_repro.case import options
    from smpi_repro.invariants.registry import require_known
    from smpi_repro.judge.request import Request
    from smpi_repro.judge.result import exit_status
    from smpi_repro.report.kept import keep
    from smpi_repro.search.suite import collect, require_outside

    if git_bisect and len(invariant) != 1:
        raise SmpiReproError("--git-bisect follows one invariant; name it with --invariant")
    request = Request(
        invariants=require_known(invariant),
        options=options.parse(cfg),
        tracer=tracer,
        probe=probe,
        relations=relations,
        allow_known=allow_known,
        repeat=repeat,
        timeout=timeout,
        memory=memory,
    )
    simgrids: list[str | None] = list(dict.fromkeys(simgrid)) or [None]
    if not scheduler:
        _require_builds(simgrids, git_bisect)
    cases = collect(paths or [Path()])
    if out:
        require_writable(out)
        require_outside(out, cases)
        out.mkdir(parents=True, exist_ok=True)
    _reserve_junit(junit)

    flags = {
        "cfg": cfg,
        "invariant": invariant,
        "plugin": plugin,
        "tracer": tracer,
        "probe": probe,
        "relations": relations,
        "allow-known": allow_known,
        "repeat": repeat if repeat > 1 else None,
        "timeout": timeout,
        "memory": memory,
    }
    display = _Display(len(cases), simgrids, flags, verbose)
    results: list[Result] = []
    for answer in _answers(cases, simgrids, request, jobs, scheduler, keep_files=bool(out)):
        result = keep(answer, out, name_the_release=len(simgrids) > 1) if out else answer.result
        if not json:
            display.one(result, simgrids[len(results) % len(simgrids)])
        results.append(result)
    if not json:
        display.summary(results)
    _write_reports(results, json, junit)
    sys.exit(_git_bisect_status(results, invariant[0]) if git_bisect else exit_status(results))


def _require_builds(simgrids: Sequence[str | None], git_bisect: bool) -> None:
    from smpi_repro.simgrid.build.installed import SimGridMissing, find_build

    try:
        for wanted in simgrids:
            find_build(wanted)
    except SimGridMissing as error:
        if not git_bisect:
            raise
        warn(f"smpi-repro: {error}")
        sys.exit(GIT_BISECT_SKIP)


def _answers(
    cases: Sequence[Path],
    simgrids: Sequence[str | None],
    request: Request,
    jobs: int | None,
    scheduler: str | None,
    keep_files: bool,
) -> Iterator[Answer]:
    """With the progress of the one replay, or else of the suite."""
    from smpi_repro.search.executor import open_pool
    from smpi_repro.search.suite import run_suite

    total = len(cases) * len(simgrids)
    if total == 1:
        with (
            replay_progress() as on_progress,
            open_pool(jobs, scheduler, on_progress, warn=warn) as pool,
        ):
            [answer] = run_suite(cases, simgrids, request, pool, keep_files=keep_files)
        yield answer
        return
    with progress("replaying") as update, open_pool(jobs, scheduler, warn=warn) as pool:
        answers = run_suite(cases, simgrids, request, pool, keep_files=keep_files)
        for done, answer in enumerate(answers, 1):
            update(f"{done}/{total}", done / total)
            yield answer


class _Display:
    """One case is shown in full. Of several, those that need no attention get a line each."""

    def __init__(
        self, cases: int, simgrids: Sequence[str | None], flags: Mapping[str, object], verbose: bool
    ) -> None:
        self._is_alone = cases * len(simgrids) == 1
        self._simgrids, self._flags, self._verbose = simgrids, flags, verbose

    def one(self, result: Result, simgrid: str | None) -> None:
        from smpi_repro.report import terminal

        rerun = command_line(["run", result.case], {"simgrid": simgrid, **self._flags})
        if self._is_alone:
            show(terminal.details(result, rerun))
        elif self._verbose or not result.ok or result.recurrence:
            show("", terminal.details(result, rerun, name_the_build=len(self._simgrids) > 1), "")
        elif len(self._simgrids) == 1:
            show(terminal.brief(result))

    def summary(self, results: Sequence[Result]) -> None:
        from smpi_repro.report import terminal

        if len(self._simgrids) > 1:
            show(terminal.matrix(results, [simgrid or "" for simgrid in self._simgrids]))
        if not self._is_alone:
            show(terminal.totals(results))


def _git_bisect_status(results: Sequence[Result], name: str) -> int:
    findings = [result.invariants.get(name) for result in results]
    statuses = {finding.status if finding else None for finding in findings}
    if "violated" in statuses:
        return 1
    return 0 if statuses == {"holds"} else GIT_BISECT_SKIP


def _reserve_junit(path: Path | None) -> None:
    if path:
        from smpi_repro.base.files import require_unused_or_ours
        from smpi_repro.report.junit import MARKER

        require_unused_or_ours(path, MARKER)


def _write_reports(results: Sequence[Result], json: bool, junit: Path | None) -> None:
    if junit:
        from smpi_repro.base.files import write_report
        from smpi_repro.report.junit import MARKER, to_junit

        write_report(junit, to_junit(results), MARKER)
    if json:
        from smpi_repro.report.json_report import to_json

        sys.stdout.write(to_json(results))


@click.command()
@common.trace_argument
@common.platform_option
@common.cfg_option_for("An option that the trace was made with.")
@common.invariants_option
@common.plugin_option(expose_value=True)
@allow_known_option
@common.simgrid_option
@common.json_option
@junit_option
def check(
    trace: str,
    platform: Path | None,
    cfg: tuple[str, ...],
    invariant: tuple[str, ...],
    plugin: tuple[Path, ...],
    allow_known: bool,
    simgrid: str | None,
    json: bool,
    junit: Path | None,
) -> None:
    """Judge a Paje file that already exists. It may be gzipped, or - for standard input."""
    common.prepare_for_a_long_trace()
    from smpi_repro.case import options
    from smpi_repro.evidence.file import FileEvidence
    from smpi_repro.invariants.registry import require_known
    from smpi_repro.judge.pipeline import judge_file
    from smpi_repro.judge.request import Request
    from smpi_repro.judge.result import exit_status

    request = Request(invariants=require_known(invariant), allow_known=allow_known)
    made_with = options.parse(cfg)
    _reserve_junit(junit)
    with reading_progress() as update:
        evidence = FileEvidence(
            trace, platform=platform, options=made_with, simgrid=simgrid, on_progress=update
        )
        result = judge_file(evidence, request)
    if not json:
        from smpi_repro.report.terminal import details

        flags = {
            "platform": platform,
            "cfg": cfg,
            "invariant": invariant,
            "plugin": plugin,
            "allow-known": allow_known,
            "simgrid": simgrid,
        }
        show(details(result, command_line(["check", trace], flags)))
    _write_reports([result], json, junit)
    sys.exit(exit_status([result]))


@click.command()
@common.case_argument
@common.simgrid_option
@common.plugin_option()
@common.json_option
def lint(case: Path, simgrid: str | None, json: bool) -> None:
    """List the faults in a case's files, without replaying it."""
    from dataclasses import asdict

    from smpi_repro.judge.admission import lint_case
    from smpi_repro.report.json_report import json_document
    from smpi_repro.search.suite import collect, open_case
    from smpi_repro.simgrid.build.installed import find_build

    build = find_build(simgrid)
    reports, status = [], 0
    for path in collect([case]):
        try:
            opened = open_case(path).case
            linted = lint_case(opened, build)
            problems, repairs, lacking = linted.problems, opened.repairs, linted.lacking
        except InputError as error:
            problems, repairs, lacking = error.problems, (), None
        if has_errors(problems):
            status = 2
        if json:
            listed = [asdict(problem) for problem in problems]
            reports.append(
                {"case": str(path), "problems": listed, "mends": repairs, "skipped": lacking}
            )
            continue
        show(*map(str, problems))
        if repairs:
            show(f"{path}: repaired: {'; '.join(repairs)}")
        if lacking:
            show(f"{path}: skipped: {lacking}")
        errors = sum(problem.severity == "error" for problem in problems)
        show(f"{path}: {counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}")
    if json:
        sys.stdout.write(json_document(results=reports))
    sys.exit(status)
