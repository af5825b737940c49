"""`simgrid list`, `simgrid install` and `bisect`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH, progress, show, warn

if TYPE_CHECKING:
    from smpi_repro.simgrid.builds import Build
    from smpi_repro.simgrid.releases import Release


@click.group("simgrid")
def group() -> None:
    """List and build installations of SimGrid."""


@group.command("list")
@common.json_option
def list_(json: bool) -> None:
    """Show what is usable, and from where."""
    from smpi_repro.report.json_report import json_document
    from smpi_repro.report.terminal import table
    from smpi_repro.simgrid.builds import usable_builds
    from smpi_repro.simgrid.releases import releases

    found = usable_builds()
    headings, rows = (
        ["version", "origin", "smpirun"],
        [[each.name, each.origin, str(each.smpirun)] for each in found],
    )
    installed = {each.version for each in found if each.origin != "checkout"}
    buildable = [release.name for release in releases() if release.version not in installed]
    if json:
        listed = [dict(zip(headings, row, strict=True)) for row in rows]
        sys.stdout.write(json_document(installations=listed, buildable=buildable))
        return
    show(*(table(headings, rows, left=3) if rows else ["No SimGrid is installed."]))
    if buildable:
        show(f"`smpi-repro simgrid install VERSION` can build {', '.join(buildable)}.")


@group.command()
@click.argument("version", required=False)
@click.option(
    "--source", type=PATH, metavar="DIR", help="Build this checkout instead of a release."
)
@click.option("--optimise", "--optimize", is_flag=True, help="Build for longer, and replay faster.")
@common.jobs_option
def install(version: str | None, source: Path | None, optimise: bool, jobs: int | None) -> None:
    """Build SimGrid into your cache, without root, and print its prefix."""
    from smpi_repro.base.processes import available_cores
    from smpi_repro.simgrid.compiling import install_source
    from smpi_repro.simgrid.releases import find_release

    if version and not source:
        print(_build(find_release(version), optimise=optimise, jobs=jobs).smpirun.parent.parent)
    elif source and not version:
        with _build_progress(str(source)) as update:
            print(
                install_source(
                    source, optimise=optimise, jobs=jobs or available_cores(), on_progress=update
                )
            )
    else:
        raise SmpiReproError(
            "give either a VERSION or --source DIR; `smpi-repro simgrid list` shows the versions"
        )


def _build(release: Release, *, optimise: bool = False, jobs: int | None = None) -> Build:
    from smpi_repro.base.processes import available_cores
    from smpi_repro.simgrid.builds import find_build
    from smpi_repro.simgrid.compiling import install_release

    with _build_progress(f"SimGrid {release.name}") as update:
        prefix = install_release(
            release, optimise=optimise, jobs=jobs or available_cores(), on_progress=update
        )
    return find_build(str(prefix))


@contextmanager
def _build_progress(label: str) -> Iterator[Callable[[str, float], None]]:
    """A build is long, so a log gets a line for each tenth of it."""
    said = set()

    def log(step: str, share: float) -> None:
        if (step, int(share * 10)) not in said:
            said.add((step, int(share * 10)))
            warn(f"{label}: {step}" + (f" {share:.0%}" if share >= 0.1 else ""))

    with progress(f"{label}:") as update:
        yield update if sys.stderr.isatty() else log


@click.command()
@common.case_argument
@click.option(
    "--invariant", metavar="ID", help="Default: the one that the case expects to be violated."
)
@click.option("--from", "first", metavar="VERSION", help="The oldest release to try.")
@click.option("--to", "last", metavar="VERSION", help="The newest release to try.")
@click.option("--no-build", is_flag=True, help="Use only what is installed.")
@common.json_option
def bisect(
    case: Path,
    invariant: str | None,
    first: str | None,
    last: str | None,
    no_build: bool,
    json: bool,
) -> None:
    """Find the releases between which an invariant's status changes."""
    from smpi_repro.invariants import require_known
    from smpi_repro.report.json_report import json_document
    from smpi_repro.search.bisect import bisect, only_expected_invariant
    from smpi_repro.search.suite import open_case
    from smpi_repro.simgrid.releases import find_release

    opened = open_case(case).case
    [name] = require_known([invariant or only_expected_invariant(opened)])
    within = [
        f"{sign}{find_release(end).name}" for sign, end in ((">=", first), ("<=", last)) if end
    ]
    say = warn if json else show
    found = bisect(
        opened,
        name,
        within=within,
        build=None if no_build else _build,
        on_status=lambda version, status: say(f"{version!s:8}{status}"),
    )
    statuses = {str(version): status for version, status in found.statuses.items()}
    change, between = (
        [str(each) for each in found.change or ()],
        [str(each) for each in found.between],
    )
    if json:
        sys.stdout.write(
            json_document(invariant=name, statuses=statuses, change=change or None, between=between)
        )
    elif change:
        show(
            "{}: {} on {}, {} on {}.".format(
                name, *(word for each in change for word in (statuses[each], each))
            )
        )
        show(
            f"Between them, {', '.join(between)} could not be tried."
            if between
            else "They are neighbours."
        )
    else:
        show(f"{name} does not change over the releases tried.")
    sys.exit(0 if change and not between else 3)
