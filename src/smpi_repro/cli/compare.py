"""`compare`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH
from smpi_repro.cli.output import progress, show

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Tracer


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="CASE|FOLDER|BUNDLE...")
@click.option(
    "--simgrid",
    multiple=True,
    metavar="VERSION|PATH",
    help="A release, a prefix or an smpirun. Repeatable; of two, give the older first.",
)
@click.option(
    "--platform",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="A platform in place of the case's. Repeatable.",
)
@click.option(
    "--vary", multiple=True, metavar="KEY:A,B", help="Values of an option of SimGrid. Repeatable."
)
@common.cfg_option
@common.invariants_option
@common.plugin_option()
@common.tracer_option
@click.option("--probe", is_flag=True, help="Also check the solver's load, and the timing.")
@common.timeout_option
@common.json_option
@common.csv_option
@common.jobs_option
def compare(
    paths: tuple[Path, ...],
    simgrid: tuple[str, ...],
    platform: tuple[Path, ...],
    vary: tuple[str, ...],
    cfg: tuple[str, ...],
    invariant: tuple[str, ...],
    tracer: Tracer | None,
    probe: bool,
    timeout: float | None,
    json: bool,
    csv: bool,
    jobs: int | None,
) -> None:
    """Set results side by side, across builds, platforms and options."""
    from smpi_repro.case import options
    from smpi_repro.invariants.registry import require_known
    from smpi_repro.judge.request import Request
    from smpi_repro.report import comparison as report
    from smpi_repro.search.compare import all_settings, exit_status, replay_all, varied_options
    from smpi_repro.search.executor import open_pool
    from smpi_repro.search.suite import collect
    from smpi_repro.simgrid.build.installed import find_build

    common.require_one_format(json, csv)
    fixed, varied = options.parse(cfg), varied_options(vary)
    if both := fixed.keys() & varied.keys():
        raise SmpiReproError(f"{min(both)} is given to both --cfg and --vary; keep one")
    settings = all_settings(simgrid, platform, varied)
    request = Request(
        invariants=require_known(invariant),
        options=fixed,
        tracer=tracer,
        probe=probe,
        timeout=timeout,
    )
    for wanted in simgrid:
        find_build(wanted)
    cases = collect(paths)

    rows, total = [], len(cases) * len(settings)
    with progress("replaying") as update, open_pool(jobs) as pool:
        for row in replay_all(cases, settings, request, pool):
            rows.append(row)
            update(f"{len(rows)}/{total}", len(rows) / total)
    if json:
        sys.stdout.write(report.to_json(rows))
    elif csv:
        sys.stdout.write(report.to_csv(rows))
    else:
        show(*report.to_text(rows))
    sys.exit(exit_status(rows))
