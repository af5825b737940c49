"""Search random cases for findings that a catalogue does not have yet."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from random import Random

from smpi_repro.base.errors import InputError
from smpi_repro.base.files import safe_name, write_numbered_folder
from smpi_repro.case.editing import Draft
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.model import Case, case_from_files
from smpi_repro.case.staging import case_files, trace_text
from smpi_repro.invariants import INVARIANTS
from smpi_repro.judge.causes import Cause
from smpi_repro.judge.pipeline import Request
from smpi_repro.judge.verdict import Result
from smpi_repro.search.executor import Pool, Task
from smpi_repro.search.hunt.platforms import random_platform
from smpi_repro.search.hunt.workloads import random_traces
from smpi_repro.search.reduce import Failure, Reduction
from smpi_repro.search.suite import run_suite

_MODELS: list[dict[str, str]] = [
    *[{}] * 7,
    *[{"host/model": "default"}] * 2,
    {"host/model": "default", "cpu/optim": "Full", "network/optim": "Full"},
]
_TRACING = ("computing", "sleeping", "group", "internals", "display-sizes")
_REQUEST = Request(probe=True)
_SHARE_FOR_SEARCH = 0.6  # of the time; the rest is for reducing
OnProgress = Callable[[str, float], None]
_TIMEOUT = 10  # seconds, for cases that take a twentieth of one


@dataclass(frozen=True)
class Discovery:
    cause: Cause
    folder: Path
    minimal: bool


def random_case(seed: int, index: int) -> Case:
    random = Random(f"{seed}/{index}")
    hosts, platform = random_platform(random)
    ranks = random.randint(2, 6)
    config = random.choice(_MODELS) | {
        f"tracing/smpi/{name}": "yes" for name in _TRACING if random.random() < 0.04
    }
    traces = [
        trace_text(rank, actions) for rank, actions in enumerate(random_traces(random, ranks))
    ]
    files = case_files(
        Manifest(timeout=_TIMEOUT, config=config), platform, random.choices(hosts, k=ranks), traces
    )
    return case_from_files(f"seed {seed}, case {index}", files)


@dataclass(frozen=True)
class _Example:
    """A case that shows a cause. The best violates the earliest invariant, and is the shortest."""

    merit: tuple[int, int]
    index: int
    cause: Cause
    result: Result


@dataclass
class Hunt:
    out: Path
    seed: int
    simgrid: str | None
    pool: Pool
    verdicts: Counter[str] = field(default_factory=Counter)
    sightings: Counter[str] = field(default_factory=Counter)  # by cause
    catalogued: set[str] = field(default_factory=set)
    discoveries: list[Discovery] = field(default_factory=list)
    unprobed: str | None = None  # why the solver went unchecked, if it did
    _examples: dict[str, _Example] = field(default_factory=dict)

    def run(
        self, catalogue: Sequence[Path], count: int, budget: float, on_progress: OnProgress
    ) -> None:
        """However it ends, each new kind that was seen is written, reduced as far as there was time."""
        started = time.monotonic()
        for result in run_suite(catalogue, [self.simgrid], _REQUEST, self.pool):
            if result.verdict == "invalid":
                raise InputError(*result.problems)
            self.catalogued |= {cause.id for cause in result.causes}
        reductions: list[Reduction] = []
        try:
            self._search(count, started + budget * _SHARE_FOR_SEARCH, on_progress)
            reductions = self._reductions(started + budget)
            for done, reduction in enumerate(reductions):
                reduction.run(
                    partial(
                        on_progress, f"reducing {reduction.failure.cause}", done / len(reductions)
                    )
                )
        finally:
            for reduction in reductions or self._reductions(started):
                example = self._examples[reduction.failure.cause]
                title = f"Found on SimGrid {example.result.simgrid} by `hunt --seed {self.seed}`, in case {example.index}"
                folder = write_numbered_folder(
                    self.out / safe_name(example.cause.id), reduction.files(title)
                )
                self.discoveries.append(Discovery(example.cause, folder, reduction.minimal))

    def _search(self, count: int, deadline: float, on_progress: OnProgress) -> None:
        indices = takewhile(lambda _: time.monotonic() < deadline, range(count))
        tasks = (Task(random_case(self.seed, index), self.simgrid, _REQUEST) for index in indices)
        for index, done in enumerate(self.pool.perform(tasks)):
            result = done.result
            self.verdicts[result.verdict] += 1
            on_progress(f"case {index + 1}/{count}", index / count)
            solver = result.invariants.get("solver-capacity")
            if solver and "compiler" in (solver.reason or ""):
                self.unprobed = solver.reason
            for cause in result.causes:
                self.sightings[cause.id] += 1
                if cause.id not in self.catalogued:
                    actions = Draft.of(random_case(self.seed, index)).actions
                    example = _Example(
                        (list(INVARIANTS).index(cause.invariants[0]), actions), index, cause, result
                    )
                    rivals = self._examples.get(cause.id, example), example
                    self._examples[cause.id] = min(rivals, key=lambda each: each.merit)

    def _reductions(self, deadline: float) -> list[Reduction]:
        reductions = []
        for each in sorted(self._examples.values(), key=lambda each: each.merit):
            case, failure = (
                random_case(self.seed, each.index),
                Failure(*each.cause.signs[0], each.cause.id),
            )
            reductions.append(
                Reduction(case, each.result, failure, self.simgrid, self.pool, deadline)
            )
        return reductions
