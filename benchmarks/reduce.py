"""Our reducer beside picire, with the same oracle and the same time."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import picire

from benchmarks.small import CASES
from benchmarks.timing import spread
from benchmarks.workload import halo_case
from smpi_repro.case.case import Case, case_from_files, read_case
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.staging import case_files, platform_files
from smpi_repro.judge.pipeline import judge_case
from smpi_repro.judge.request import Request
from smpi_repro.search.executor import open_pool
from smpi_repro.search.reduce import Failure, confirm
from smpi_repro.simgrid.build.installed import find_build

INVARIANT = "host-capacity"
BUDGET = 15  # seconds


class OutOfTime(Exception):
    pass


class Reduced(NamedTuple):
    seconds: float
    replays: int
    ranks: int
    lines: int


def main(_: Path) -> None:
    subjects = [
        read_case(CASES / "usage-exceeds-capacity"),
        case_from_files("halo", halo_case(100, {})),
    ]
    for case in subjects:
        lines = [
            f"{rank} {action}\n"
            for rank, trace in enumerate(case.traces)
            for action in trace.actions
        ]
        size = f"{case.ranks} ranks, {len(lines):,} lines"
        print(f"{Path(case.name).name}: {size}, {BUDGET} s at most")
        with open_pool(1) as pool:
            failure = confirm(case, INVARIANT, "3.32", pool, BUDGET).failure
        reducers = {
            "reduce, two jobs": partial(with_ours, case, jobs=2),
            "reduce, one job": partial(with_ours, case, jobs=1),
            "picire, one job": partial(with_picire, case, lines, failure),
        }
        rounds = [{name: reducer() for name, reducer in reducers.items()} for _ in range(3)]
        for name in reducers:
            runs = [results[name] for results in rounds]
            best = min(runs, key=lambda run: run.lines)
            seconds = spread([run.seconds for run in runs])
            print(f"| {name} | {seconds} | {best.replays} | {best.ranks} | {best.lines:,} |")


def with_ours(case: Case, jobs: int) -> Reduced:
    started = time.monotonic()
    with open_pool(jobs) as pool:
        reduction = confirm(case, INVARIANT, "3.32", pool, BUDGET)
        reduction.run()
    best = reduction.best
    return Reduced(time.monotonic() - started, reduction.replays, len(best.hosts), best.actions)


def with_picire(case: Case, lines: list[str], failure: Failure) -> Reduced:
    """It edits one shared trace by lines. What lint refuses costs it no replay either."""
    build, started = find_build("3.32"), time.monotonic()
    best, replays = lines, 0

    def oracle(indices: list[int], _: object) -> picire.Outcome:
        nonlocal best, replays
        if time.monotonic() > started + BUDGET:
            raise OutOfTime
        kept = [lines[index] for index in indices]
        files = case_files(
            Manifest(), platform_files(case.platform), case.hosts, ["".join(kept).encode()]
        )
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
    ranks = 1 + max(int(line.split()[0]) for line in best)
    return Reduced(time.monotonic() - started, replays, ranks, len(best))
