"""`simgrid list`, `install`, `fixes` and `patch`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.processes import available_cores
from smpi_repro.cli import common
from smpi_repro.cli.output import build_progress
from smpi_repro.report.builds import of_builds, of_fixes
from smpi_repro.simgrid.build.compiling import install_release, install_source
from smpi_repro.simgrid.build.fixes import ALL, BugFix, bug_fixes, chosen_fixes
from smpi_repro.simgrid.build.installed import find_build, usable_builds
from smpi_repro.simgrid.build.patches import patch, release_patch
from smpi_repro.simgrid.build.releases import Release, find_release, releases
from smpi_repro.simgrid.build.sources import require_checkout

group = click.Group("simgrid")

version_argument = click.argument("version", required=False)
source_option = click.option(
    "--source", type=common.PATH, metavar="DIR", help="This checkout instead of a release."
)
fix_option = click.option(
    "--fix",
    "names",
    multiple=True,
    metavar="NAME",
    help="This fix of ours and those that it needs, or `all`. Repeatable.",
)


def _release_or_checkout(version: str | None, source: Path | None) -> Release | Path:
    if bool(version) == bool(source):
        raise SmpiReproError(
            "give either a VERSION or --source DIR; `smpi-repro simgrid list` shows the versions"
        )
    return source or find_release(version or "")


@group.command("list")
@common.json_option
def list_(json: bool) -> None:
    """Show what is usable, and from where."""
    common.conclude(of_builds(usable_builds(), releases()), json)


@group.command()
@version_argument
@source_option
@fix_option
@click.option("--optimise", is_flag=True, help="Build for longer, and replay faster.")
@common.jobs_option
def install(
    version: str | None,
    source: Path | None,
    names: tuple[str, ...],
    optimise: bool,
    jobs: int | None,
) -> None:
    """Build SimGrid into your cache, and print its prefix. It needs no root."""
    fixes = chosen_fixes(names)
    print(installed(_release_or_checkout(version, source), fixes, optimise, jobs))


def installed(
    origin: Release | Path,
    fixes: Sequence[BugFix] = (),
    optimise: bool = False,
    jobs: int | None = None,
) -> Path:
    jobs = jobs or available_cores()
    if isinstance(origin, Path):
        with build_progress(str(origin)) as update:
            return install_source(
                origin, optimise=optimise, jobs=jobs, on_progress=update, bug_fixes=fixes
            )
    with build_progress(f"SimGrid {origin.name}") as update:
        prefix = install_release(
            origin, optimise=optimise, jobs=jobs, on_progress=update, bug_fixes=fixes
        )
    return find_build(str(prefix)).prefix


@group.command("fixes")
@common.json_option
def list_fixes(json: bool) -> None:
    """Show our fixes to SimGrid's bugs."""
    common.conclude(of_fixes([fix for _, fix in sorted(bug_fixes().items())]), json)


@group.command("patch")
@version_argument
@source_option
@fix_option
def print_patch(version: str | None, source: Path | None, names: tuple[str, ...]) -> None:
    """Print our fixes as a diff. By default all, for `git am`, `git apply` or `patch -p1`."""
    fixes, origin = chosen_fixes(names or [ALL]), _release_or_checkout(version, source)
    if isinstance(origin, Path):
        sys.stdout.buffer.write(patch(require_checkout(origin), fixes))
    else:
        sys.stdout.buffer.write(release_patch(origin, fixes))
