"""`simgrid list`, `install`, `fixes` and `patch`, and `bisect`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH
from smpi_repro.cli.output import progress, show, warn

if TYPE_CHECKING:
    from smpi_repro.search.bisect import Bisection
    from smpi_repro.simgrid.build.fixes import BugFix
    from smpi_repro.simgrid.build.installed import Build
    from smpi_repro.simgrid.build.releases import Release


@click.group("simgrid")
def group() -> None:
    """List, build and fix installations of SimGrid."""


@group.command("list")
@common.json_option
def list_(json: bool) -> None:
    """Show what is usable, and from where."""
    from smpi_repro.report.json_report import json_document
    from smpi_repro.report.terminal import table
    from smpi_repro.simgrid.build.installed import usable_builds
    from smpi_repro.simgrid.build.releases import releases

    builds = usable_builds()
    headings = ["version", "id", "origin", "smpirun"]
    rows = [[build.label, build.id, build.origin, str(build.smpirun)] for build in builds]
    installed = {build.version for build in builds if build.is_stock}
    buildable = [release.name for release in releases() if release.version not in installed]
    if json:
        listed = [
            dict(zip(headings, row, strict=True))
            | {"version": build.name, "fixes": build.bug_fixes}
            for build, row in zip(builds, rows, strict=True)
        ]
        sys.stdout.write(json_document(installations=listed, buildable=buildable))
        return
    if rows:
        show(*table(headings, rows, left=len(headings)))
    else:
        show("No SimGrid is installed.")
    if buildable:
        show(f"`smpi-repro simgrid install VERSION` can build {', '.join(buildable)}.")


_NEITHER_OR_BOTH = (
    "give either a VERSION or --source DIR; `smpi-repro simgrid list` shows the versions"
)


@group.command()
@click.argument("version", required=False)
@click.option(
    "--source", type=PATH, metavar="DIR", help="Build this checkout instead of a release."
)
@click.option(
    "--fix",
    "names",
    multiple=True,
    metavar="NAME",
    help="Build with this fix of ours and those that it needs, or with `all`. Repeatable.",
)
@click.option("--optimise", "--optimize", is_flag=True, help="Build for longer, and replay faster.")
@common.jobs_option
def install(
    version: str | None,
    source: Path | None,
    names: tuple[str, ...],
    optimise: bool,
    jobs: int | None,
) -> None:
    """Build SimGrid into your cache, without root, and print its prefix."""
    from smpi_repro.base.processes import available_cores
    from smpi_repro.simgrid.build.compiling import install_source
    from smpi_repro.simgrid.build.fixes import chosen_fixes
    from smpi_repro.simgrid.build.releases import find_release

    jobs, fixes = jobs or available_cores(), chosen_fixes(names)
    if version and not source:
        prefix = _build(find_release(version), optimise=optimise, jobs=jobs, fixes=fixes).prefix
    elif source and not version:
        with _build_progress(str(source)) as update:
            prefix = install_source(
                source, optimise=optimise, jobs=jobs, on_progress=update, bug_fixes=fixes
            )
    else:
        raise SmpiReproError(_NEITHER_OR_BOTH)
    print(prefix)


@group.command("fixes")
@common.json_option
def list_fixes(json: bool) -> None:
    """Show our fixes to SimGrid's bugs."""
    from smpi_repro.bugs import cases_cured_by
    from smpi_repro.report.json_report import json_document
    from smpi_repro.report.terminal import table
    from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, bug_fixes

    fixes = [fix for _, fix in sorted(bug_fixes().items())]
    if json:
        listed = [
            {
                "name": fix.name,
                "subject": fix.subject,
                "needs": fix.needs,
                "files": fix.files,
                "cases": cases_cured_by(fix.name),
            }
            for fix in fixes
        ]
        sys.stdout.write(json_document(simgrid=WRITTEN_FOR, fixes=listed))
        return
    show(*table(["fix", "what it does"], [[fix.name, fix.subject] for fix in fixes], left=2))
    show(f"They are for SimGrid {WRITTEN_FOR}, and its maintainers have not reviewed them.")


@group.command("patch")
@click.argument("version", required=False)
@click.option("--source", type=PATH, metavar="DIR", help="For this checkout instead of a release.")
@click.option(
    "--fix",
    "names",
    multiple=True,
    metavar="NAME",
    help="Only this fix, and those that it needs. Repeatable. Default: all.",
)
def print_patch(version: str | None, source: Path | None, names: tuple[str, ...]) -> None:
    """Print our fixes as a diff, for `git am`, `git apply` or `patch -p1`."""
    from smpi_repro.simgrid.build.fixes import ALL, chosen_fixes
    from smpi_repro.simgrid.build.patches import patch, release_patch
    from smpi_repro.simgrid.build.releases import find_release
    from smpi_repro.simgrid.build.sources import require_checkout

    fixes = chosen_fixes(names or [ALL])
    if version and not source:
        sys.stdout.buffer.write(release_patch(find_release(version), fixes))
    elif source and not version:
        sys.stdout.buffer.write(patch(require_checkout(source), fixes))
    else:
        raise SmpiReproError(_NEITHER_OR_BOTH)


def _build(
    release: Release,
    *,
    optimise: bool = False,
    jobs: int | None = None,
    fixes: Sequence[BugFix] = (),
) -> Build:
    from smpi_repro.base.processes import available_cores
    from smpi_repro.simgrid.build.compiling import install_release
    from smpi_repro.simgrid.build.installed import find_build

    with _build_progress(f"SimGrid {release.name}") as update:
        prefix = install_release(
            release,
            optimise=optimise,
            jobs=jobs or available_cores(),
            on_progress=update,
            bug_fixes=fixes,
        )
    return find_build(str(prefix))


@contextmanager
def _build_progress(label: str) -> Iterator[Callable[[str, float], None]]:
    """A build is long, so a log gets a line for each tenth of it."""
    logged = set()

    def log(step: str, share: float) -> None:
        tenth = int(share * 10)
        if (step, tenth) not in logged:
            logged.add((step, tenth))
            warn(f"{label}: {step} {share:.0%}" if tenth else f"{label}: {step}")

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
@common.plugin_option()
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
    from smpi_repro.invariants.registry import require_known
    from smpi_repro.report.json_report import json_document
    from smpi_repro.search.bisect import bisect, only_expected_invariant
    from smpi_repro.search.suite import open_case
    from smpi_repro.simgrid.build.releases import find_release

    opened = open_case(case).case
    [name] = require_known([invariant or only_expected_invariant(opened)])
    within = []
    if first:
        within.append(f">={find_release(first).name}")
    if last:
        within.append(f"<={find_release(last).name}")
    say = warn if json else show
    found = bisect(
        opened,
        name,
        within=within,
        build=None if no_build else _build,
        on_status=lambda version, status: say(f"{version!s:8}{status}"),
    )
    if json:
        document = json_document(
            invariant=name,
            statuses={str(version): status for version, status in found.statuses.items()},
            change=list(map(str, found.change)) if found.change else None,
            between=list(map(str, found.between)),
        )
        sys.stdout.write(document)
    else:
        _show_bisection(name, found)
    sys.exit(0 if found.change and not found.between else 3)


def _show_bisection(invariant: str, found: Bisection) -> None:
    if not found.change:
        show(f"{invariant} does not change over the releases tried.")
        return
    old, new = found.change
    show(f"{invariant}: {found.statuses[old]} on {old}, {found.statuses[new]} on {new}.")
    if found.between:
        show(f"Between them, {', '.join(map(str, found.between))} could not be tried.")
    else:
        show("They are neighbours.")
