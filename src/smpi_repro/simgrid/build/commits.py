"""Fixes as SimGrid takes them: each with its test, what else it outdates, and the ChangeLog."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from smpi_repro.base.files import scratch_folder
from smpi_repro.base.records import record
from smpi_repro.simgrid.build.download import unpack
from smpi_repro.simgrid.build.edits import Draft, Edit
from smpi_repro.simgrid.build.fixes import REGRESSIONS, BugFix, Series, bug_file
from smpi_repro.simgrid.build.releases import Release
from smpi_repro.simgrid.build.sources import require_checkout

SHARED_BY_TESTS = Path(__file__).with_name("regressions")

_CHANGELOG = "ChangeLog"
_RULE = "-" * 76  # between two releases
_HEADINGS = {
    Series.CRASHES: "Fixed crashes and deadlocks:",
    Series.TRACER: "Fixed in the tracer:",
    Series.RESULTS: "Fixes that change simulated results:",
}
_MANIFEST = "MANIFEST.in"  # `make distcheck` wants it as CMake would write it
_TEST_LIST = f"{REGRESSIONS}/CMakeLists.txt"
_OUR_FOLDER = Edit(
    file="tools/cmake/DefinePackages.cmake",
    at="teshsuite/s4u/CMakeLists.txt",
    before=f"  {_TEST_LIST}\n",
)
_OUR_LIST = Edit(
    file=_MANIFEST, at="teshsuite/s4u/CMakeLists.txt", before=f"include {_TEST_LIST}\n"
)
# By how a test names them.
_SHARED_FILES = {
    "${bindir}/scenario": ("scenario.hpp", "scenario.cpp"),
    "${bindir}/collective": ("collective.c",),
    "${srcdir}/mpirun.sh": ("mpirun.sh", "cluster.xml"),
    "${srcdir}/replay.sh": ("replay.sh", "mpirun.sh", "cluster.xml"),
    "${srcdir}/cluster.xml": ("cluster.xml",),
    "${srcdir}/paje.awk": ("paje.awk",),
}
_CMAKE_CONDITIONS = {
    "${srcdir}/mpirun.sh": "enable_smpi",
    "${srcdir}/replay.sh": "enable_smpi",
    "solver:bmf": "SIMGRID_HAVE_EIGEN3",
}


@record
class FileChange:
    name: str
    old: bytes | None  # None for a new file
    new: bytes


@record
class Commit:
    fix: BugFix
    files: Sequence[FileChange]


def commits_for(origin: Release | Path, fixes: Sequence[BugFix]) -> list[Commit]:
    """For a release or a checkout. A fix that is there already has none."""
    if isinstance(origin, Path):
        return list(_commits(require_checkout(origin), fixes))
    with scratch_folder() as scratch:
        return list(_commits(unpack(origin, scratch, only=files_to_edit(fixes)), fixes))


def already_there(source: Path, fixes: Sequence[BugFix]) -> Iterator[str]:
    """Which are, in words."""
    draft = Draft(source)
    for fix in fixes:
        if fix.upstream and fix.is_upstream_in(draft):
            reason = f"{fix.name}, as SimGrid's commit {fix.upstream.commit} is in this source"
            yield ". ".join(filter(None, [reason, fix.upstream.shortfall]))
        elif fix.is_in(draft):
            yield f"{fix.name}, which is in this source already"


def files_to_edit(fixes: Sequence[BugFix]) -> set[str]:
    edited = {edit.file for fix in fixes for edit in (*fix.edits, *fix.updates)}
    return edited | {_CHANGELOG, _MANIFEST, _OUR_FOLDER.file}


def _commits(source: Path, fixes: Sequence[BugFix]) -> Iterator[Commit]:
    pristine, draft = Draft(source), Draft(source)
    for fix in fixes:
        if fix.is_in(pristine):
            continue
        earlier = Draft(source)
        earlier.edited = dict(draft.edited)
        fix.place([*fix.edits, *fix.updates], draft)
        _add_its_test(fix, draft)
        draft.write(_CHANGELOG, _with_its_entry(fix, draft.text(_CHANGELOG)))
        changes = (
            FileChange(name, earlier.read(name) if earlier.has(name) else None, content)
            for name, content in sorted(draft.edited.items())
        )
        yield Commit(fix, [change for change in changes if change.old != change.new])


def _add_its_test(fix: BugFix, draft: Draft) -> None:
    """What tests share comes with the first that uses it."""
    if not draft.has(_TEST_LIST):
        fix.place([_OUR_FOLDER, _OUR_LIST], draft)
        draft.edited[_TEST_LIST] = (SHARED_BY_TESTS / "CMakeLists.txt").read_bytes()
    folder = bug_file(fix.name).parent
    test = (folder / "test.tesh").read_text(encoding="utf-8")
    shared = [name for use, names in _SHARED_FILES.items() if use in test for name in names]
    files = {name: SHARED_BY_TESTS / name for name in shared}
    files |= {f"{fix.name}.c": program for program in folder.glob("test.c")}
    listed = draft.text(_TEST_LIST)
    for name, path in files.items():
        if not draft.has(f"{REGRESSIONS}/{name}"):
            _add_file(f"{REGRESSIONS}/{name}", path.read_text(encoding="utf-8"), draft)
            listed += f"add_regression_file({name})\n"
    conditions = [condition for use, condition in _CMAKE_CONDITIONS.items() if use in test]
    _add_file(fix.test_file, test, draft)
    draft.write(_TEST_LIST, f"{listed}add_regression({' '.join([fix.name, *conditions])})\n")


def _add_file(name: str, text: str, draft: Draft) -> None:
    """The manifest begins with the files of tests, in alphabetical order."""
    draft.write(name, text)
    lines, entry = draft.text(_MANIFEST).splitlines(keepends=True), f"include {name}\n"
    later = (
        place for place, line in enumerate(lines) if line.startswith("include ") and line > entry
    )
    lines.insert(next(later, len(lines)), entry)
    draft.write(_MANIFEST, "".join(lines))


def _with_its_entry(fix: BugFix, changelog: str) -> str:
    """Under the heading of its series, in the part for the next release."""
    if "not released" not in changelog.lstrip().partition("\n")[0]:
        changelog = f"SimGrid (next) not released yet\n\n{_RULE}\n\n{changelog}"
    rule = re.search(r"^-{20,}$", changelog, re.MULTILINE)
    end = rule.start() if rule else len(changelog)
    coming, released, heading = changelog[:end], changelog[end:], _HEADINGS[fix.series]
    if heading not in coming:
        coming += f"{heading}\n\n"
    told = (
        f"{fix.subject}. What changes: {fix.changes}"
        if fix.series is Series.RESULTS
        else f"{fix.subject}."
    )
    entry = textwrap.fill(told, 120, initial_indent=" - ", subsequent_indent="   ")
    last_line_ends = f"{coming}\n\n".index("\n\n", coming.index(heading))
    return f"{coming[:last_line_ends]}\n{entry}{coming[last_line_ends:]}{released}"
