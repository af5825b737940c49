"""Open cases and bundles, and run them on one SimGrid or on several."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from smpi_repro.base.errors import InputError, Problem, SmpiReproError, refusal
from smpi_repro.base.files import require_writable
from smpi_repro.base.otf2 import refuse_otf2
from smpi_repro.base.records import record
from smpi_repro.case.archive import read_bundle
from smpi_repro.case.case import (
    Case,
    Outline,
    find_cases,
    is_case_folder,
    load_outline,
    read_outline,
)
from smpi_repro.case.compiled import load_outline_on
from smpi_repro.case.manifest import FILE_NAME
from smpi_repro.case.platform_reading import read_compiled_platform, read_platform
from smpi_repro.case.reading import Reader, from_disk
from smpi_repro.case.staging import platform_files
from smpi_repro.judge.admission import lint_case
from smpi_repro.judge.recurrence import BundledResult
from smpi_repro.judge.request import Request, without_stated_time
from smpi_repro.judge.result import Result, refused
from smpi_repro.search.executor import Answer, Pool, Task, perform
from smpi_repro.simgrid.build.installed import Build, find_build


class OpenedCase(NamedTuple):
    case: Case
    bundled: BundledResult | None = None


def open_case(path: Path, platform: Path | None = None) -> OpenedCase:
    """A case folder or a bundle, on its own platform or on that one."""
    outline, bundled = open_outline(path, platform)
    return OpenedCase(outline.whole(), bundled)


def open_outline(path: Path, platform: Path | None) -> tuple[Outline, BundledResult | None]:
    if not is_case_folder(path):
        refuse_otf2(path)
    bundled = None
    if path.is_file() and path.name != FILE_NAME:
        outline, result = read_bundle(path)
        bundled = BundledResult.parse(result, path)
    else:
        outline = read_outline(path.parent if path.is_file() else path)
    # On another platform it is loaded anew, by its manifest as that was written.
    return _on_platform(outline.so_far, platform) if platform else outline, bundled


def _on_platform(case: Case, platform: Path) -> Outline:
    """The same ranks and hostfile, without the time and the violations that it states for its own.

    Only the platform and its profiles come from the disk, since the case may be a stranger's.
    """
    if compiled := read_compiled_platform(platform):
        moved = load_outline_on(compiled, case.name, case.originals.get, case.manifest)
        is_its_own = False
    else:
        name = str(platform.absolute())
        reader = Reader(case.name, lambda file: case.originals.get(file) or from_disk(file))
        if not (found := reader.find([name])):
            cause = "this is a folder" if platform.is_dir() else "no such file"
            raise refusal(platform, None, f"{cause}; give the path of a platform")
        other = read_platform(found, reader, verbatim=case.manifest.verbatim)
        files = {**case.originals, **reader.originals}
        moved = load_outline(case.name, files.get, case.manifest.changed(platform=name))
        is_its_own = bool(case.platform and platform_files(case.platform) == platform_files(other))

    def with_what_still_holds(loaded: Case) -> Case:
        manifest = loaded.manifest
        if not is_its_own:
            manifest = without_stated_time(manifest).changed(expect=[])
        return replace(loaded, manifest=manifest, manifest_text=case.manifest_text)

    return moved.changed(with_what_still_holds)


def collect(paths: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(found for path in paths for found in find_cases(path)))


def require_outside(out: Path, cases: Sequence[Path]) -> None:
    for case in cases:
        if out.resolve().is_relative_to(case.resolve()):
            raise SmpiReproError(
                f"{out} is inside the case {case}, which is never written to; choose another place"
            )


def make_output_folder(out: Path, cases: Sequence[Path]) -> None:
    require_writable(out)
    require_outside(out, cases)
    out.mkdir(parents=True, exist_ok=True)


def tasks_for(
    path: str | Path,
    simgrids: Sequence[str | None],
    request: Request,
    *,
    keep_files: bool = False,
    with_figures: bool = False,
) -> list[Task] | list[Answer]:
    """One for each SimGrid. A case that cannot be opened has its answers already."""
    try:
        case, bundled = open_case(Path(path), request.platform)
    except InputError as error:
        return [Answer(refused(str(path), error.problems))] * len(simgrids)
    request = bundled.added_to(request) if bundled else request
    task = Task(case, None, request, bundled, keep_files=keep_files, with_figures=with_figures)
    return [replace(task, simgrid=simgrid) for simgrid in simgrids]


def run_suite(
    cases: Sequence[Path],
    simgrids: Sequence[str | None],
    request: Request,
    pool: Pool,
    *,
    keep_files: bool = False,
    deadline: float = math.inf,
) -> Iterator[Answer]:
    """Case by case, and within a case in the order of `simgrids`."""
    tasks = (
        task for path in cases for task in tasks_for(path, simgrids, request, keep_files=keep_files)
    )
    return pool.perform(tasks, deadline)


def run_one(path: str | Path, simgrid: str | None, request: Request) -> Result:
    """In the caller's own thread."""
    build = find_build(simgrid)
    [task] = tasks_for(path, [simgrid], request)
    return (perform(replace(task, build=build)) if isinstance(task, Task) else task).result


@record
class LintedCase:
    case: str
    problems: Sequence[Problem]
    mends: Sequence[str] = ()
    skipped: str | None = None  # what the build lacks
    approximations: Sequence[str] = ()


def lint_one(path: Path, build: Build) -> LintedCase:
    try:
        case = open_case(path).case
        linted = lint_case(case, build)
    except InputError as error:
        return LintedCase(str(path), error.problems)
    approximations = case.manifest.approximations
    return LintedCase(str(path), linted.problems, case.repairs, linted.lacking, approximations)
