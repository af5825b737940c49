"""Shrink a failing case while it keeps the same failure."""

from __future__ import annotations

import hashlib
import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from smpi_repro.base.errors import InputError, SmpiReproError
from smpi_repro.case.editing import Draft
from smpi_repro.case.manifest import Expectation, Manifest
from smpi_repro.case.model import Case, case_from_files
from smpi_repro.judge.pipeline import Request
from smpi_repro.judge.verdict import Result
from smpi_repro.search.executor import Pool, Task
from smpi_repro.search.reduce import passes, pruning

PASSES = (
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


@dataclass(frozen=True)
class Failure:
    """For a crash, the kind is its signal and its message, less the numbers in it."""

    invariant: str
    kind: str
    cause: str

    def shown_by(self, result: Result) -> bool:
        signs = next((cause.signs for cause in result.causes if cause.id == self.cause), ())
        return (self.invariant, self.kind) in signs and result.invariants[
            self.invariant
        ].status == "violated"


def confirm(
    case: Case, invariant: str, simgrid: str | None, pool: Pool, budget: float
) -> Reduction:
    """Replay the case once, and return a reduction of its worst violation of the invariant."""
    if invariant == "simulated-time":
        raise SmpiReproError(
            "the stated time is that of the whole case, so a smaller one cannot keep the failure"
        )
    started = time.monotonic()
    manifest = case.manifest.changed(verbatim=False)
    [done] = pool.perform([Task(replace(case, manifest=manifest), simgrid, _request(invariant))])
    result = done.result
    if result.verdict == "invalid":
        raise InputError(*result.problems)
    finding = result.invariants.get(invariant)
    if finding is None or finding.status != "violated":
        status = finding.status if finding else "skipped"
        state = status if status == "holds" else f"is {status}"
        why = finding.reason if finding else "; ".join(result.reasons)
        mended = ", once its files are mended" if case.manifest.verbatim else ""
        raise SmpiReproError(
            f"nothing to reduce: {invariant} {state} in {case.name} on SimGrid {result.simgrid}{mended}"
            + (f" ({why})" if why else "")
        )
    sign = invariant, finding.violations[0].kind
    failure = Failure(*sign, next(cause.id for cause in result.causes if sign in cause.signs))
    return Reduction(case, result, failure, simgrid, pool, started + budget)


def _request(invariant: str) -> Request:
    return Request(
        invariants=[invariant],
        repeat=_REPEATS_FOR_DETERMINISM if invariant == "deterministic" else 1,
    )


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
        self._best = self.original, result
        self.failure, self.replays, self.minimal = failure, 1, False
        self._simgrid, self._pool, self._deadline = simgrid, pool, deadline
        self._tried: dict[bytes, Result | None] = {}  # None where the failure is lost
        given = case.manifest
        # Lint lets unmatched messages through only where the case had them to begin with.
        unmatched = result.outcome == "deadlock" and any(
            "deadlock" in each.message or "collective" in each.message for each in result.problems
        )
        self._manifest = Manifest(
            timeout=given.timeout,
            memory=given.memory,
            workarounds=given.workarounds,
            invariants=[failure.invariant],
            expect=[Expectation(invariant="completes", outcome="deadlock")] if unmatched else [],
        )

    @property
    def best(self) -> Draft:
        return self._best[0]

    def run(self, on_progress: Callable[[], None] = lambda: None) -> None:
        while not self.minimal:
            before = self.best
            for pass_ in PASSES:
                if not self._apply(pass_, on_progress):
                    return
            self.minimal = self.best is before

    def _apply(
        self, pass_: Callable[[Draft], passes.Candidates], on_progress: Callable[[], None]
    ) -> bool:
        """False if time ran out. After a success the pass goes on from the same place in the smaller case."""
        candidates: Iterator[tuple[int, Callable[[], Draft]]] = enumerate(pass_(self.best))
        while self._seconds_left() > 0:
            batch = list(islice(candidates, self._pool.width))
            if not batch:
                return True
            shown = self._first_failing([(index, build()) for index, build in batch])
            on_progress()
            if shown is not None:
                candidates = islice(enumerate(pass_(self.best)), shown, None)
        return False

    def _seconds_left(self) -> float:
        # To show a time-out, a replay needs the whole of its time.
        return (
            self._deadline
            - time.monotonic()
            - (self._manifest.timeout if self.failure.kind == "timeout" else 0)
        )

    def _first_failing(self, batch: list[tuple[int, Draft]]) -> int | None:
        """Replay a batch, and take its first draft that fails. Which one ends first does not matter."""
        smaller = [
            (index, draft, draft.files(self._manifest))
            for index, draft in batch
            if draft.size < self.best.size
        ]
        keys = [hashlib.sha256(repr(files).encode()).digest() for _, _, files in smaller]
        fresh = {
            key: files
            for key, (_, _, files) in zip(keys, smaller, strict=True)
            if key not in self._tried
        }
        request = _request(self.failure.invariant)
        if self.failure.kind != "timeout":
            request = replace(
                request, timeout=min(self._manifest.timeout, max(self._seconds_left(), 0.5))
            )
        tasks = (
            Task(case_from_files("candidate", files), self._simgrid, request)
            for files in fresh.values()
        )
        for key, done in zip(fresh, self._pool.perform(tasks), strict=True):
            self.replays += done.result.outcome is not None
            self._tried[key] = done.result if self.failure.shown_by(done.result) else None
        for key, (index, draft, _) in zip(keys, smaller, strict=True):
            if result := self._tried[key]:
                self._best = draft, result
                return index
        return None

    def files(self, title: str) -> dict[str, bytes]:
        """The best case so far, expecting what it showed."""
        (draft, result), failure = self._best, self.failure
        expected = [_expectation(result, failure.invariant, failure.kind)]
        if (
            failure.invariant != "completes" and result.outcome != "completed"
        ):  # the probe outlives the tracer
            expected.append(
                _expectation(result, "completes", result.invariants["completes"].violations[0].kind)
            )
        return draft.files(self._manifest.changed(title=title, expect=expected))


def _expectation(result: Result, invariant: str, kind: str) -> Expectation:
    violations = result.invariants[invariant].violations
    worst = next(each for each in violations if each.kind == kind)
    explanation = next(
        cause.explanation for cause in result.causes if (invariant, kind) in cause.signs
    )
    keys: dict[str, object] = {
        "invariant": invariant,
        "reason": explanation or worst.message.partition("; ")[0],
    }
    if invariant == "completes":
        keys["outcome"] = result.outcome
        if result.outcome == "crash":
            keys["matches"] = re.sub(r"(\\\.){3}", ".*", re.escape(worst.message)).replace(
                "\\ ", " "
            )
    elif worst.end is not None:
        keys["resource"] = worst.resource
        peak = next(each.ratio for each in violations if each.resource == worst.resource)
        if peak is not None and math.isfinite(peak):
            keys["peak_ratio"] = float(f"{peak:.7g}")
    return Expectation.model_validate(keys)
