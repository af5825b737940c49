"""`simgrid list`, `install`, `fixes` and `patch`."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from smpi_repro.base.errors import SmpiReproError, counted
from smpi_repro.base.files import require_unused_folder, write_new_folder
from smpi_repro.base.processes import available_cores
from smpi_repro.cli import common
from smpi_repro.cli.output import build_progress
from smpi_repro.report.builds import of_builds, of_fixes
from smpi_repro.simgrid.build.commits import already_there, commits_for
from smpi_repro.simgrid.build.compiling import install_release, install_source
from smpi_repro.simgrid.build.fixes import (
    ALL,
    FIXED,
    WRITTEN_FOR,
    BugFix,
    bug_fixes,
    chosen_fixes,
    require_places,
)
from smpi_repro.simgrid.build.installed import find_build, usable_builds
from smpi_repro.simgrid.build.patches import git_identity, mailbox, series_files
from smpi_repro.simgrid.build.releases import Release, find_release, releases
from smpi_repro.simgrid.build.sources import require_checkout, with_fixes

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
without_option = click.option(
    "--without",
    multiple=True,
    metavar="NAME",
    help="Leave this fix out of `all`, with those that need it. Repeatable.",
)


def _chosen(names: Sequence[str], without: Sequence[str]) -> tuple[BugFix, ...]:
    fixes = chosen_fixes(names, without)
    left_out = {fix.name for fix in chosen_fixes(names)} - {fix.name for fix in fixes}
    if dependents := sorted(left_out - set(without)):
        print(
            f"Also left out, since they need what you leave out: {', '.join(dependents)}.",
            file=sys.stderr,
        )
    return fixes


def _name_the_skipped(checkout: Path, fixes: Sequence[BugFix]) -> None:
    for reason in already_there(require_checkout(checkout), fixes):
        print(f"Skipped: {reason}.", file=sys.stderr)


def _release_or_checkout(version: str | None, source: Path | None) -> Release | Path:
    if bool(version) == bool(source):
        raise SmpiReproError(
            "give either a VERSION or --source DIR; `smpi-repro simgrid list` shows the versions"
        )
    if version and "+" in version:
        raise SmpiReproError(
            f"name fixes with --fix: {WRITTEN_FOR}+{FIXED} is `{WRITTEN_FOR} --fix {ALL}`"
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
@without_option
@click.option(
    "--optimise/--no-optimise",
    default=True,
    help="Without, it builds sooner and replays ten times slower, which suits small cases.",
)
@common.jobs_option
def install(
    version: str | None,
    source: Path | None,
    names: tuple[str, ...],
    without: tuple[str, ...],
    optimise: bool,
    jobs: int | None,
) -> None:
    """Build SimGrid into your cache, and print its prefix. It needs no root."""
    origin = _release_or_checkout(version, source)
    fixes = _chosen([ALL] if without and not names else names, without)
    if source:
        _name_the_skipped(source, fixes)
        require_places(fixes, partial(with_fixes, source))
    print(installed(origin, fixes, optimise=optimise, jobs=jobs))


def installed(
    origin: Release | Path,
    fixes: Sequence[BugFix] = (),
    *,
    optimise: bool,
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
@without_option
@click.option(
    "--out", type=common.PATH, metavar="DIR", help="Write three numbered series to this new folder."
)
def print_patch(
    version: str | None,
    source: Path | None,
    names: tuple[str, ...],
    without: tuple[str, ...],
    out: Path | None,
) -> None:
    """Print our fixes as commits. By default all, for `git am`, `git apply` or `patch -p1`."""
    origin, fixes = _release_or_checkout(version, source), _chosen(names or [ALL], without)
    if out:
        require_unused_folder(out)
    if source:
        _name_the_skipped(source, fixes)
        require_places(fixes, partial(commits_for, source))
    commits, author = commits_for(origin, fixes), git_identity(source)
    if not commits:
        print("There is nothing to patch.", file=sys.stderr)
        return
    if not author:
        print(
            "The commits name no real author. To be theirs, set git's user.name and user.email.",
            file=sys.stderr,
        )
    if not out:
        sys.stdout.buffer.write(mailbox(commits, author))
        return
    write_new_folder(out, series_files(commits, author))
    print(f"Wrote {counted(len(commits), 'commit')} to {out}. In SimGrid's source, apply them with")
    print(f"  git am --empty=drop {shlex.quote(str(out.absolute()))}/*/*.patch")
