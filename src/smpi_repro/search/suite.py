"""Run cases on one SimGrid or on several."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError
from smpi_repro.case.archive import is_archive, read_bundle
from smpi_repro.case.case import Case, find_cases, read_case
from smpi_repro.case.manifest import FILE_NAME
from smpi_repro.judge.recurrence import BundledResult
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result, refused
from smpi_repro.search.executor import Answer, Pool, Task


@dataclass(frozen=True)
class OpenedCase:
    case: Case
    bundled: BundledResult | None = None

    def completed(self, request: Request) -> Request:
        """With the checks that the bundle's author asked for."""
        return self.bundled.added_to(request) if self.bundled else request

    def concluded(self, result: Result) -> Result:
        return self.bundled.compared_with(result) if self.bundled else result


def holds_a_case(path: Path) -> bool:
    """As opposed to a Paje file, for the commands that take either."""
    return path.is_dir() or path.name == FILE_NAME or is_archive(path)


def open_case(path: Path) -> OpenedCase:
    """A case folder, or a bundle."""
    if not path.is_file():
        return OpenedCase(read_case(path))
    if path.name == FILE_NAME:
        return OpenedCase(read_case(path.parent))
    case, result = read_bundle(path)
    return OpenedCase(case, BundledResult.parse(result, path))


def collect(paths: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(found for path in paths for found in find_cases(path)))


def require_outside(out: Path, cases: Sequence[Path]) -> None:
    for case in cases:
        if out.resolve().is_relative_to(case.resolve()):
            raise SmpiReproError(
                f"{out} is inside the case {case}, which is never written to; choose another place"
            )


def run_suite(
    cases: Sequence[Path],
    simgrids: Sequence[str | None],
    request: Request,
    pool: Pool,
    *,
    keep_files: bool = False,
) -> Iterator[Answer]:
    """Case by case, and within a case in the order of `simgrids`."""
    bundled_results: deque[BundledResult | None] = deque()  # one for each answer to come

    def tasks() -> Iterator[Task | Answer]:
        for path in cases:
            try:
                opened = open_case(path)
            except InputError as error:
                for _ in simgrids:
                    bundled_results.append(None)
                    yield Answer(refused(str(path), error.problems))
                continue
            for simgrid in simgrids:
                bundled_results.append(opened.bundled)
                yield Task(opened.case, simgrid, opened.completed(request), keep_files)

    for answer in pool.perform(tasks()):
        bundled = bundled_results.popleft()
        yield replace(answer, result=bundled.compared_with(answer.result)) if bundled else answer
