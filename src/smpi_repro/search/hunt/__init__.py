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
from typing import NamedTuple

from smpi_repro.base.files import safe_name, write_numbered_folder
from smpi_repro.case.draft import Draft
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.model import Case, case_from_files
from smpi_repro.case.staging import case_files, trace_text
from smpi_repro.invariants.registry import named, registered
from smpi_repro.judge.causes import Cause
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.judge.result import Result, require_valid
from smpi_repro.search.executor import Pool, Task
from smpi_repro.search.hunt.platforms import random_platform
from smpi_repro.search.hunt.workloads import random_traces
from smpi_repro.search.reduce import Failure, Reduction
from smpi_repro.search.suite import run_suite

# Told a note, and the share of the work that is done.
OnProgress = Callable[[str, float], None]

_MODELS: list[dict[str, str]] = [
    *[{}] * 7,
    *[{"host/model": "default"}] * 2,
    {"host/model": "default", "cpu/optim": "Full", "network/optim": "Full"},
]
_TRACING = ("computing", "sleeping", "group", "internals", "display-sizes")
_REQUEST = Request(probe=True, diagnose=Diagnose.WITH_PROBE)
_SHARE_FOR_SEARCH = 0.6  # of the time; the rest is for reducing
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
    model = random.choice(_MODELS)
    tracing = {f"tracing/smpi/{name}": "yes" for name in _TRACING if random.random() < 0.04}
    workload = random_traces(random, ranks)
    traces = [trace_text(rank, actions) for rank, actions in enumerate(workload)]
    manifest = Manifest(timeout=_TIMEOUT, config=model | tracing)
    files = case_files(manifest, platform, random.choices(hosts, k=ranks), traces)
    return case_from_files(f"seed {seed}, case {index}", files)


class _Merit(NamedTuple):
    """Lower is better: the example that violates the earliest invariant, then the shortest."""

    position_of_invariant: int
    actions: int


@dataclass(frozen=True)
class _Example:
    """A case that shows a cause."""

    merit: _Merit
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
    no_replayer: str | None = None  # why the solver went unchecked, if it did
    _examples: dict[str, _Example] = field(default_factory=dict)

    @property
    def set_aside(self) -> dict[str, int]:
        """The sightings of the causes that the catalogue has."""
        return {cause: seen for cause, seen in self.sightings.items() if cause in self.catalogued}

    def run(
        self, catalogue: Sequence[Path], count: int, budget: float, on_progress: OnProgress
    ) -> None:
        """However it ends, each new kind is written, reduced as far as there was time."""
        started = time.monotonic()
        self._learn(catalogue)
        reductions: list[Reduction] = []
        try:
            self._search(count, started + budget * _SHARE_FOR_SEARCH, on_progress)
            reductions = self._reductions(deadline=started + budget)
            for done, reduction in enumerate(reductions):
                note = f"reducing {reduction.failure.cause}"
                reduction.run(partial(on_progress, note, done / len(reductions)))
        finally:
            for reduction in reductions or self._reductions(deadline=started):
                self._write(reduction)

    def _learn(self, catalogue: Sequence[Path]) -> None:
        for answer in run_suite(catalogue, [self.simgrid], _REQUEST, self.pool):
            require_valid(answer.result)
            self.catalogued |= {cause.id for cause in answer.result.causes}

    def _search(self, count: int, deadline: float, on_progress: OnProgress) -> None:
        indices = takewhile(lambda _: time.monotonic() < deadline, range(count))
        tasks = (Task(random_case(self.seed, index), self.simgrid, _REQUEST) for index in indices)
        for index, answer in enumerate(self.pool.perform(tasks)):
            result = answer.result
            on_progress(f"case {index + 1}/{count}", index / count)
            self.verdicts[result.verdict] += 1
            self.no_replayer = self.no_replayer or result.no_replayer
            for cause in result.causes:
                self.sightings[cause.id] += 1
                if cause.id not in self.catalogued:
                    self._consider(index, cause, result)

    def _consider(self, index: int, cause: Cause, result: Result) -> None:
        merit = _Merit(
            registered().index(named(cause.invariants[0])),
            Draft.of(random_case(self.seed, index)).actions,
        )
        best = self._examples.get(cause.id)
        if best is None or merit < best.merit:
            self._examples[cause.id] = _Example(merit, index, cause, result)

    def _reductions(self, deadline: float) -> list[Reduction]:
        reductions = []
        for example in sorted(self._examples.values(), key=lambda example: example.merit):
            invariant, kind = example.cause.signs[0]
            failure = Failure(invariant, kind, example.cause.id)
            case = random_case(self.seed, example.index)
            reductions.append(
                Reduction(case, example.result, failure, self.simgrid, self.pool, deadline)
            )
        return reductions

    def _write(self, reduction: Reduction) -> None:
        example = self._examples[reduction.failure.cause]
        title = (
            f"Found on SimGrid {example.result.simgrid} by `hunt --seed {self.seed}`, "
            f"in case {example.index}"
        )
        folder = self.out / safe_name(example.cause.id)
        written = write_numbered_folder(folder, reduction.files(title))
        self.discoveries.append(Discovery(example.cause, written, reduction.minimal))
