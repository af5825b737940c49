"""Shrink a failing case while it keeps the same failure."""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from smpi_repro.base.errors import ForeseenFailure, InputError, Problem, SmpiReproError
from smpi_repro.case.case import Case, case_from_files
from smpi_repro.case.draft import Draft
from smpi_repro.case.manifest import Expectation, Manifest
from smpi_repro.case.platform_reading import is_code
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.registry import Need, named
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.judge.result import Result, require_valid
from smpi_repro.search.executor import OUT_OF_TIME, Pool, Task
from smpi_repro.search.reduce import passes, pruning, stated_time
from smpi_repro.search.reduce.failure import Failure, expectations

__all__ = ["Failure", "Reduction", "confirm"]

PASSES: Sequence[passes.Pass] = (
    passes.cut_suffix,
    passes.drop_ranks,
    passes.drop_actions,
    passes.drop_options,
    pruning.drop_elements,
    pruning.narrow_clusters,
    pruning.simplify_attributes,
    passes.round_numbers,
)
_REPEATS_FOR_DETERMINISM = 3


def confirm(
    case: Case, invariant: str, simgrid: str | None, pool: Pool, budget: float
) -> Reduction:
    """Replay the case, and return a reduction of its worst violation of the invariant.

    With a budget of 0 there is only that replay, which the case's own timeout bounds.
    """
    deadline = time.monotonic() + budget
    platform = case.originals.get(case.manifest.platform)
    if case.platform is None and (platform is None or is_code(platform)):
        remedy = "a reduction edits the platform's XML, so a compiled one will not do"
        raise InputError(*case.problems, Problem(case.name, None, remedy))
    # Candidates are written from the repaired files, so the failure must show in those.
    repaired = replace(case, manifest=case.manifest.changed(verbatim=False))

    def judge(request: Request) -> Result:
        [done] = pool.perform([Task(repaired, simgrid, request)], deadline if budget else math.inf)
        if done is OUT_OF_TIME:
            raise SmpiReproError(
                f"the budget of {budget:g} s ran out before {case.name} had shown its failure; "
                "raise --budget"
            )
        require_valid(done.result)
        return done.result

    result = judge(replace(_request(invariant), time_from_model=False))
    finding = result.invariants.get(invariant)
    if finding is None or finding.status != "violated":
        raise _nothing_to_reduce(case, invariant, result)
    if invariant == simulated_time.id:
        invariant, result = stated_time.way_to_follow(
            result, case.manifest.tolerance_on_time, lambda other: judge(_request(other))
        )
    return Reduction(case, result, Failure.worst(result, invariant), simgrid, pool, deadline)


def _request(invariant: str) -> Request:
    repeat = _REPEATS_FOR_DETERMINISM if Need.REPEATS in named(invariant).needs else 1
    request = Request(invariants=[invariant], repeat=repeat, diagnose=Diagnose.WITH_PROBE)
    if invariant == simulated_time.id:
        return replace(request, invariants=[invariant, matches_model.id], time_from_model=True)
    return request


def _nothing_to_reduce(case: Case, invariant: str, result: Result) -> SmpiReproError:
    if invariant in result.left_out:
        state = "is left out"
        why: str | None = "on the solver's trace it would test only our own writer"
    elif finding := result.invariants.get(invariant):
        state = "holds" if finding.status == "holds" else f"is {finding.status}"
        why = finding.reason
    else:
        state = "is skipped"
        why = "; ".join(result.reasons)
    message = (
        f"nothing to reduce: {invariant} {state} in {case.name} on SimGrid {result.simgrid_label}"
    )
    if case.manifest.verbatim:
        message += ", once its files are repaired"
    if why:
        message += f" ({why})"
    return SmpiReproError(message)


def _foreseen(result: Result) -> set[type[Problem]]:
    return {type(problem) for problem in result.problems if isinstance(problem, ForeseenFailure)}


def _candidates_manifest(given: Manifest, failure: Failure, result: Result) -> Manifest:
    # Lint lets through a failure that it foresees only in a case that expects it.
    expect = []
    if result.outcome in ("deadlock", "crash") and _foreseen(result):
        expect.append(Expectation(invariant=completes.id, outcome=result.outcome))
    manifest = Manifest(
        timeout=given.timeout,
        memory=given.memory,
        workarounds=given.workarounds,
        tracer=given.tracer,
        old_recorder=given.old_recorder,
        invariants=[failure.invariant],
        expect=expect,
    )
    if failure.invariant == simulated_time.id:
        return manifest.changed(time_tolerance=given.tolerance_on_time)
    return manifest


class _FailingDraft(NamedTuple):
    draft: Draft
    result: Result


class Reduction:
    """`best` always shows the failure, so it can be written out whenever the work is cut short."""

    def __init__(
        self,
        case: Case,
        result: Result,
        failure: Failure,
        simgrid: str | None,
        pool: Pool,
        deadline: float,
    ) -> None:
        self.original = Draft.of(case)
        self.failure = failure
        self.replays = 1
        self.minimal = False  # whether no pass shrinks `best` any further
        self._simgrid = simgrid
        self._pool = pool
        self._deadline = deadline
        self._manifest = _candidates_manifest(case.manifest, failure, result)
        self._foreseen = _foreseen(result)
        # One value, so that Ctrl-C cannot part a draft from its result.
        self._best = _FailingDraft(self.original, result)
        # By the digest of a draft's files; None where the failure is lost.
        self._tried: dict[bytes, Result | None] = {}

    @property
    def best(self) -> Draft:
        return self._best.draft

    def run(self, on_progress: Callable[[], None] = lambda: None) -> None:
        """Apply the passes in turn, until none helps or time runs out."""
        while not self.minimal:
            before = self.best
            for pass_ in PASSES:
                in_time = self._apply(pass_, on_progress)
                if not in_time:
                    return
            self.minimal = self.best is before

    def files(self, title: str) -> dict[str, bytes]:
        """The best case so far, expecting what it showed."""
        draft, result = self._best
        expect = expectations(self.failure, result, self._manifest.timeout)
        manifest = self._manifest.changed(title=title, expect=expect)
        if self.failure.invariant == simulated_time.id:
            manifest = manifest.changed(simulated_time=stated_time.due_time(result))
        return draft.files(manifest) | result.variant_files

    def _apply(self, pass_: passes.Pass, on_progress: Callable[[], None]) -> bool:
        """Try every candidate of a pass, a batch at a time. False if time ran out."""
        candidates: Iterator[tuple[int, Callable[[], Draft]]] = enumerate(pass_(self.best))
        while self._seconds_left() > 0:
            batch = {index: build() for index, build in islice(candidates, self._pool.width)}
            if not batch:
                return True
            taken = self._take_first_failing(batch)
            on_progress()
            if taken is not None:
                # Go on from the same place in the smaller case.
                candidates = islice(enumerate(pass_(self.best)), taken, None)
        return False

    def _seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if self.failure.kind == "timeout":
            return left - self._manifest.timeout  # to show one, a replay needs all of its time
        return left

    def _take_first_failing(self, batch: Mapping[int, Draft]) -> int | None:
        """Make the first draft that still fails the best, and return its index.

        First in the batch, not first to end, so that the number of jobs changes nothing.
        """
        digests = {}
        untried = {}
        for index, draft in batch.items():
            if draft.size < self.best.size:
                files = draft.files(self._manifest)
                digest = digests[index] = hashlib.sha256(repr(files).encode()).digest()
                if digest not in self._tried:
                    untried[digest] = files
        self._replay(untried)
        for index, digest in digests.items():
            if result := self._tried[digest]:
                self._best = _FailingDraft(batch[index], result)
                return index
        return None

    def _replay(self, files_by_digest: Mapping[bytes, Mapping[str, bytes]]) -> None:
        request = _request(self.failure.invariant)
        # Named ".", so that a message which the output keeps gives paths from its own folder.
        tasks = (
            Task(case_from_files(".", files), self._simgrid, request)
            for files in files_by_digest.values()
        )
        for digest, done in zip(
            files_by_digest, self._pool.perform(tasks, self._deadline), strict=True
        ):
            result = done.result
            if result.outcome is not None:  # what lint turns down is never replayed
                self.replays += 1
            # A new kind of fault would trade the case's own deadlock for a trivial one.
            is_kept = self.failure.shown_by(result) and _foreseen(result) <= self._foreseen
            self._tried[digest] = result if is_kept else None
