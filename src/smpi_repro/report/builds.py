"""The builds of SimGrid and our fixes, as text and as JSON."""

from __future__ import annotations

from collections.abc import Sequence

from smpi_repro.bugs import cases_cured_by
from smpi_repro.report.summaries import Summary
from smpi_repro.report.terminal import table_lines
from smpi_repro.report.wording import Table
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, BugFix
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.build.releases import Release


def of_builds(builds: Sequence[Build], releases: Sequence[Release]) -> Summary:
    headings = ["version", "id", "origin", "smpirun"]
    rows = [[build.label, build.id, build.origin, str(build.smpirun)] for build in builds]
    listed = [
        dict(zip(headings, row, strict=True)) | {"version": build.name, "fixes": build.bug_fixes}
        for build, row in zip(builds, rows, strict=True)
    ]
    installed = {build.version for build in builds if build.is_stock}
    buildable = [release.name for release in releases if release.version not in installed]
    table = table_lines(Table(headings, rows, left=len(headings)))
    hint = f"`smpi-repro simgrid install VERSION` can build {', '.join(buildable)}."
    lines = [*(table if rows else ["No SimGrid is installed."]), *([hint] if buildable else [])]
    return Summary({"installations": listed, "buildable": buildable}, lines)


def of_fixes(fixes: Sequence[BugFix]) -> Summary:
    listed = [
        {
            "name": fix.name,
            "subject": fix.subject,
            "series": fix.series.value,
            "changes": fix.changes,
            "question": fix.question or None,
            "needs": fix.needs,
            "files": fix.files,
            "cases": cases_cured_by(fix.name),
        }
        for fix in fixes
    ]
    note = f"They are for SimGrid {WRITTEN_FOR}, and its maintainers have not reviewed them."
    rows = [
        [fix.name, "a question" if fix.question else fix.series.value, fix.subject] for fix in fixes
    ]
    notes = [note, "A question is not among `all`."]
    table = Table(["fix", "series", "what it does"], rows, notes, 3)
    return Summary({"simgrid": WRITTEN_FOR, "fixes": listed}, list(table_lines(table)))
