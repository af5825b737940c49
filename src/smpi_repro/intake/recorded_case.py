"""What `record` tells of the case that it made."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from smpi_repro.base.errors import Problem, counted
from smpi_repro.base.records import record
from smpi_repro.case.manifest import Approximation, Manifest
from smpi_repro.intake.replay_check import ReplayCheck


@record
class Recording:
    ranks: int
    warnings: Sequence[str]
    manifest: Manifest
    is_refused: bool  # by lint
    check: ReplayCheck | None  # None if it is refused, or the run told no time
    summary: Sequence[str]  # how the replay compares with the run
    output: str = ""  # the program's own, if it has not been shown
    status: int = 0  # that of a real launcher


def tie(seconds_tied: float, run_time: float | None, tolerance: float) -> Iterator[Approximation]:
    share = seconds_tied / run_time if run_time else 0
    if share > tolerance:
        effect = f"a rank spends {share:.0%} of the run in pauses that no other platform changes"
        yield Approximation(effect=effect, ties_the_case=True)


def title(program: Sequence[str], ranks: int) -> str:
    command = " ".join([Path(program[0]).name, *program[1:]])
    return f"Recorded from {command} on {counted(ranks, 'rank')}"


def late_failure(status: int) -> Iterator[str]:
    if status:
        yield (
            f"the program finished MPI and then exited with status {status}; its recording is kept"
        )


def as_warnings(problems: Iterable[Problem]) -> list[str]:
    return [f"{problem.file}:{problem.line}: {problem.message}" for problem in problems]
