"""Our reducer beside picire, with the same oracle and the same time."""

import time
from contextlib import suppress
from pathlib import Path

import picire

from benchmarks.small import CASES
from benchmarks.workload import halo_case
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.model import Case, case_from_files, read_case
from smpi_repro.case.staging import case_files, platform_files
from smpi_repro.judge.pipeline import judge_case
from smpi_repro.judge.request import Request
from smpi_repro.search.executor import open_pool
from smpi_repro.search.reduce import Failure, confirm
from smpi_repro.simgrid.builds import find_build

INVARIANT = "host-capacity"


class OutOfTime(Exception):
    pass


def main(_: Path) -> None:
    subjects = [
        (read_case(CASES / "usage-exceeds-capacity"), 30),
        (case_from_files("halo", halo_case(100, {})), 120),
    ]
    for case, budget in subjects:
        lines = [
            f"{rank} {action}\n"
            for rank, trace in enumerate(case.traces)
            for action in trace.actions
        ]
        print(
            f"{Path(case.name).name}: {case.ranks} ranks, {len(lines):,} lines, {budget} s at most"
        )
        for jobs in (2, 1):
            started = time.monotonic()
            with open_pool(jobs) as pool:
                ours = confirm(case, INVARIANT, "3.32", pool, budget)
                ours.run()
            row(
                f"reduce --jobs {jobs}",
                started,
                ours.replays,
                len(ours.best.hosts),
                ours.best.actions,
            )
        with_picire(case, lines, ours.failure, budget)


def row(name: str, started: float, replays: int, ranks: int, lines: int) -> None:
    seconds = time.monotonic() - started
    size = f"{ranks:3} ranks {lines:6} lines"
    print(f"  {name:20}{seconds:6.1f} s {replays:5} replays {size}", flush=True)


def with_picire(case: Case, lines: list[str], failure: Failure, budget: float) -> None:
    """It edits one shared trace by lines. What lint refuses costs it no replay either."""
    build, started = find_build("3.32"), time.monotonic()
    best, replays = lines, 0

    def oracle(indices: list[int], _: object) -> picire.Outcome:
        nonlocal best, replays
        if time.monotonic() > started + budget:
            raise OutOfTime
        kept = [lines[index] for index in indices]
        files = case_files(Manifest(), platform_files(case), case.hosts, ["".join(kept).encode()])
        result = judge_case(
            case_from_files("candidate", files), build, Request(invariants=[INVARIANT])
        )
        replays += result.outcome is not None
        if not failure.shown_by(result):
            return picire.Outcome.PASS
        best = min(best, kept, key=len)
        return picire.Outcome.FAIL

    with suppress(OutOfTime):
        picire.DD(oracle)(list(range(len(lines))))
    row(
        "picire, one job",
        started,
        replays,
        1 + max(int(line.split()[0]) for line in best),
        len(best),
    )
