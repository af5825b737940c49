"""`reduce`, `hunt` and `bisect`."""

from __future__ import annotations

import sys
import time
from pathlib import Path

import click

from smpi_repro.base.files import require_unused_folder, write_new_folder
from smpi_repro.case.case import is_case_folder
from smpi_repro.cli import common
from smpi_repro.cli.output import INTERRUPTED, progress, show, warn
from smpi_repro.cli.simgrid import installed
from smpi_repro.invariants.registry import require_known
from smpi_repro.report import summaries
from smpi_repro.search import bisect as bisecting
from smpi_repro.search.executor import open_pool
from smpi_repro.search.hunt import Hunt
from smpi_repro.search.reduce import confirm
from smpi_repro.search.suite import collect, make_output_folder, open_case, require_outside
from smpi_repro.simgrid.build.installed import Build, find_build
from smpi_repro.simgrid.build.releases import Release

budget_option = click.option(
    "--budget", type=click.FloatRange(min=0), default=600, metavar="SECONDS", help="Then stop."
)


@click.command()
@common.case_argument
@click.option(
    "--invariant", required=True, metavar="ID", help="The invariant whose violation is to be kept."
)
@common.out_option("DIR", "A new folder for the smaller case.")
@budget_option
@common.simgrid_option
@common.jobs_option
@common.scheduler_option
@common.plugin_option
@common.json_option
def reduce(
    case: Path,
    invariant: str,
    out: Path,
    budget: float,
    simgrid: str | None,
    jobs: int | None,
    scheduler: str | None,
    json: bool,
) -> None:
    require_known([invariant])
    require_unused_folder(out)
    require_outside(out, [case])
    opened = open_case(case).case
    started, status = time.monotonic(), 0
    with (
        open_pool(jobs, scheduler, budget=budget, warn=warn) as pool,
        progress("reducing") as update,
    ):
        reduction = confirm(opened, invariant, simgrid, pool, budget)

        def show_progress() -> None:
            update(summaries.size_of(reduction.best), (time.monotonic() - started) / (budget or 1))

        try:
            warn(*summaries.before_a_reduction(reduction, invariant))
            reduction.run(show_progress)
        except KeyboardInterrupt:
            status = INTERRUPTED
        finally:
            title = f"Reduced from: {opened.manifest.title or case.resolve().name}"
            write_new_folder(out, reduction.files(title))
    common.conclude(summaries.of_a_reduction(reduction, out, time.monotonic() - started), json)
    sys.exit(status)


@click.command()
@common.out_option("DIR", "Each new kind of finding becomes a case in it.")
@click.option("--seed", default=0, metavar="N", help="The same seed finds the same things.")
@click.option("--count", type=common.COUNT, default=200, metavar="N", help="Cases to try.")
@budget_option
@click.option(
    "--catalogue",
    multiple=True,
    type=common.PATH,
    metavar="DIR",
    help="Set aside what these cases show. Repeatable.",
)
@common.simgrid_option
@common.jobs_option
@common.scheduler_option
@common.json_option
def hunt(
    out: Path,
    seed: int,
    count: int,
    budget: float,
    catalogue: tuple[Path, ...],
    simgrid: str | None,
    jobs: int | None,
    scheduler: str | None,
    json: bool,
) -> None:
    # An empty folder is an empty catalogue, but a missing one is a mistake.
    known = [path for path in collect(catalogue) if not path.is_dir() or is_case_folder(path)]
    make_output_folder(out, known)
    status = 0
    with (
        open_pool(jobs, scheduler, budget=budget, warn=warn) as pool,
        progress("hunting") as update,
    ):
        state = Hunt(out, seed, simgrid, pool)
        try:
            state.run(known, count, budget, update)
        except KeyboardInterrupt:
            status = INTERRUPTED
    if state.no_replayer:
        warn(f"warning: the solver went unchecked: {state.no_replayer}")
    common.conclude(summaries.of_a_hunt(state, count), json)
    sys.exit(status)


@click.command()
@common.case_argument
@click.option(
    "--invariant", metavar="ID", help="Default: the one that the case expects to be violated."
)
@click.option("--from", "first", metavar="VERSION", help="The oldest release to try.")
@click.option("--to", "last", metavar="VERSION", help="The newest release to try.")
@click.option("--no-build", is_flag=True, help="Use only what is installed.")
@common.plugin_option
@common.json_option
def bisect(
    case: Path,
    invariant: str | None,
    first: str | None,
    last: str | None,
    no_build: bool,
    json: bool,
) -> None:
    opened = open_case(case).case
    invariant = invariant or bisecting.only_expected_invariant(opened)
    say = warn if json else show
    found = bisecting.bisect(
        opened,
        invariant,
        first=first,
        last=last,
        build=None if no_build else _quick_build,
        on_status=lambda version, status: say(f"{version!s:8}{status}"),
    )
    common.conclude(summaries.of_a_bisection(invariant, found), json)
    sys.exit(0 if found.change and not found.between else 3)


def _quick_build(release: Release) -> Build:
    """Bisecting builds several releases, to replay one case once on each."""
    return find_build(str(installed(release, optimise=False)))
