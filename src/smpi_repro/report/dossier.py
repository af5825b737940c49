"""What a maintainer needs beside the result: the patch, the lines, and the newest release."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.records import record
from smpi_repro.case.case import Case
from smpi_repro.judge.pipeline import judge_case
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.judge.result import Result
from smpi_repro.simgrid.build.commits import commits_for
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, BugFix, chosen_fixes
from smpi_repro.simgrid.build.installed import Build, installed_releases
from smpi_repro.simgrid.build.patches import mailbox
from smpi_repro.simgrid.build.releases import find_release

PATCH_FILE = "fix.patch"


@record
class Dossier:
    fixes: Sequence[BugFix] = ()
    patch: bytes | None = None
    no_patch: str | None = None  # why there is none, though there are fixes
    has_tesh: bool = False
    needs_probe: bool = False  # only the diagnosis tells of a fault, so there is no test or cause
    trace_lines: Sequence[str] = ()
    on_newest: Result | None = None  # None if the result itself is of the newest release


def with_the_patch(result: Result, *, may_download: bool) -> Dossier:
    fixes = chosen_fixes(
        {cause.root.fix for cause in result.causes if cause.root and cause.root.fix}
    )
    if not fixes:
        return Dossier()
    if not may_download:
        return Dossier(fixes, no_patch="--no-patch was given")
    try:
        # A bundle is passed around, so it does not name its user.
        return Dossier(fixes, mailbox(commits_for(find_release(WRITTEN_FOR), fixes), author=None))
    except SmpiReproError as error:  # the rest of the report is worth having
        return Dossier(fixes, no_patch=str(error))


def on_the_newest_release(
    result: Result, case: Case, build: Build, request: Request
) -> Result | None:
    """The same invariants, with nothing expected: a case may state other releases."""
    releases = installed_releases()
    if not releases or (max(releases) <= build.version and build.is_stock):
        return None
    manifest = case.manifest.changed(simgrid="", expect=[], invariants=list(result.invariants))
    request = replace(request, diagnose=Diagnose.WITH_PROBE)
    return judge_case(replace(case, manifest=manifest), releases[max(releases)], request)
