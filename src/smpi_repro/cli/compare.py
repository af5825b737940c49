"""`compare`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from smpi_repro.cli import common
from smpi_repro.cli.output import counted_off, show, warn
from smpi_repro.judge.request import Request
from smpi_repro.report.comparison import to_csv, to_json, to_text
from smpi_repro.report.wording import on_the_recordings
from smpi_repro.search.compare import all_settings, exit_status, replay_all
from smpi_repro.search.executor import open_pool
from smpi_repro.search.suite import collect
from smpi_repro.simgrid.build.installed import find_build


@click.command()
@click.argument("paths", nargs=-1, required=True, type=common.PATH, metavar="CASE|FOLDER|BUNDLE...")
@common.simgrids_option
@click.option(
    "--platform",
    "platforms",
    multiple=True,
    type=common.PATH,
    metavar="FILE",
    help="Replaces a case's platform. Repeat it to compare platforms.",
)
@click.option(
    "--vary", multiple=True, metavar="KEY:A,B", help="Values of an option of SimGrid. Repeatable."
)
@common.request_options("config", "invariants", "plugins", "tracer", "probe", "timeout")
@common.json_option
@common.csv_option
@common.jobs_option
def compare(
    paths: tuple[Path, ...],
    simgrids: Sequence[str | None],
    platforms: tuple[Path, ...],
    vary: tuple[str, ...],
    request: Request,
    json: bool,
    csv: bool,
    jobs: int | None,
) -> None:
    settings = all_settings(simgrids, platforms, vary, request)
    for wanted in simgrids:
        find_build(wanted)
    cases = collect(paths)
    with open_pool(jobs) as pool:
        coming = replay_all(cases, settings, request, pool)
        rows = list(counted_off(coming, len(cases) * len(settings)))
    if csv:  # they have no column
        warn(*on_the_recordings(row.result for row in rows))
    if json or csv:
        sys.stdout.write(to_json(rows) if json else to_csv(rows))
    else:
        show(*to_text(rows))
    sys.exit(exit_status(rows))
