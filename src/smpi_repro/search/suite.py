"""Run cases on one SimGrid or on several."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError
from smpi_repro.base.files import safe_name, write_numbered_folder
from smpi_repro.case.model import Case, find_cases, read_case
from smpi_repro.judge.pipeline import Request, refused
from smpi_repro.judge.verdict import Result
from smpi_repro.search.archive import Recorded, read_bundle
from smpi_repro.search.executor import Done, Pool, Task


@dataclass(frozen=True)
class Opened:
    case: Case
    recorded: Recorded | None = None  # for a bundle

    def completed(self, request: Request) -> Request:
        return self.recorded.added_to(request) if self.recorded else request

    def concluded(self, result: Result) -> Result:
        return self.recorded.compared_with(result) if self.recorded else result


def open_case(path: Path) -> Opened:
    """A case folder, or a bundle."""
    if path.name == "case.toml" and path.is_file():
        path = path.parent
    return Opened(*read_bundle(path)) if path.is_file() else Opened(read_case(path))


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
    out: Path | None = None,
) -> Iterator[Result]:
    """Case by case, and within a case in the order of `simgrids`."""
    recordings: deque[Recorded | None] = deque()

    def tasks() -> Iterator[Task | Done]:
        for path in cases:
            try:
                opened = open_case(path)
            except InputError as error:
                recordings.extend([None] * len(simgrids))
                yield from [Done(refused(str(path), error.problems))] * len(simgrids)
                continue
            recordings.extend([opened.recorded] * len(simgrids))
            own = opened.completed(request)
            yield from (
                Task(opened.case, simgrid, own, keep_files=out is not None) for simgrid in simgrids
            )

    for done in pool.perform(tasks()):
        result, recorded = done.result, recordings.popleft()
        if recorded:
            result = recorded.compared_with(result)
        if out and done.files:
            name = safe_name(Path(result.case).resolve().name) + (
                f"-{result.simgrid}" if len(simgrids) > 1 else ""
            )
            result = replace(result, kept_in=str(write_numbered_folder(out / name, done.files)))
        yield result
