"""Search random cases for findings that a catalogue does not have yet."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import tee
from pathlib import Path
from typing import NamedTuple

from smpi_repro.base.files import safe_name, write_numbered_folder
from smpi_repro.base.records import record
from smpi_repro.bugs.causes import Cause, cured
from smpi_repro.case.case import Case
from smpi_repro.case.draft import Draft
from smpi_repro.invariants.completion import completes
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.judge.result import Result, require_valid
from smpi_repro.search.executor import OUT_OF_TIME, Pool, Task
from smpi_repro.search.hunt.finds import Example, Finds, Group
from smpi_repro.search.hunt.generation import plainest_case, random_case
from smpi_repro.search.reduce import Failure, Reduction
from smpi_repro.search.suite import open_case, run_suite

# Told a note, and the share of the work that is done.
OnProgress = Callable[[str, float], None]

_REQUEST = Request(probe=True, diagnose=Diagnose.WITH_PROBE)
_CASES_PER_CHECK_OF_RELATIONS = 10  # since they take ten more replays
_SHARE_FOR_SEARCH = 0.6  # of the time; the rest is for reducing


@record
class Discovery:
    cause: Cause
    folder: Path
    minimal: bool
    seen: int  # in so many cases
    needs: tuple[str, ...]  # what tells it from other failures of its kind


class _Attempt(NamedTuple):
    number: int  # of the case
    case: Case
    is_retry: bool = False  # round a bug that stopped an earlier attempt

    @property
    def request(self) -> Request:
        return replace(_REQUEST, relations=self.number % _CASES_PER_CHECK_OF_RELATIONS == 0)


@dataclass
class Hunt:
    out: Path
    seed: int
    simgrid: str | None
    pool: Pool
    verdicts: Counter[str] = field(default_factory=Counter)
    discoveries: list[Discovery] = field(default_factory=list)
    no_replayer: str | None = None  # why the solver went unchecked, if it did
    _catalogue: set[Group] = field(default_factory=set)
    _catalogued: dict[str, set[int]] = field(default_factory=dict)  # the cases, by cause
    _finds: Finds = field(default_factory=Finds)
    _retries: deque[_Attempt] = field(default_factory=deque)

    @property
    def set_aside(self) -> dict[str, int]:
        """In how many cases each cause that the catalogue has was seen."""
        return {cause: len(cases) for cause, cases in sorted(self._catalogued.items())}

    def run(
        self, catalogue: Sequence[Path], count: int, budget: float, on_progress: OnProgress
    ) -> None:
        """However it ends, each new kind is written, reduced as far as there was time."""
        started = time.monotonic()
        self._try_our_replayer(started + budget)
        self._learn(catalogue, started + budget)
        try:
            self._search(count, started + budget * _SHARE_FOR_SEARCH, on_progress)
            self._write_finds(started + budget, on_progress)
        finally:
            self._write_finds(started, on_progress)

    def _try_our_replayer(self, deadline: float) -> None:
        """Without it, SimGrid's tracer has to take every case."""
        [answer] = self.pool.perform([Task(plainest_case(), self.simgrid, _REQUEST)], deadline)
        self.no_replayer = answer.result.no_replayer

    def _learn(self, catalogue: Sequence[Path], deadline: float) -> None:
        request = replace(_REQUEST, tracer="simgrid") if self.no_replayer else _REQUEST
        answers = run_suite(catalogue, [self.simgrid], request, self.pool, deadline=deadline)
        for path, answer in zip(catalogue, answers, strict=True):
            require_valid(answer.result)
            for cause in answer.result.causes:
                self._catalogue.add(Group.of(cause, Draft.of(open_case(path).case)))

    def _search(self, count: int, deadline: float, on_progress: OnProgress) -> None:
        first = (_Attempt(index, self._case(index)) for index in range(count))
        while time.monotonic() < deadline:
            attempts, to_perform = tee(self._attempts(first, deadline))
            tasks = (Task(attempt.case, self.simgrid, attempt.request) for attempt in to_perform)
            for answer, attempt in zip(self.pool.perform(tasks, deadline), attempts, strict=True):
                if answer is OUT_OF_TIME:
                    continue
                self._note(attempt, answer.result)
                tried = self.verdicts.total()
                on_progress(f"case {tried}/{count}", tried / count)
            if not self._retries:  # the last answers may have called for some
                return

    def _case(self, index: int) -> Case:
        case = random_case(self.seed, index)
        if self.no_replayer:
            return replace(case, manifest=case.manifest.changed(tracer="simgrid"))
        return case

    def _attempts(self, first: Iterator[_Attempt], deadline: float) -> Iterator[_Attempt]:
        while time.monotonic() < deadline:
            if self._retries:
                yield self._retries.popleft()
            elif attempt := next(first, None):
                yield attempt
            else:
                return

    def _note(self, attempt: _Attempt, result: Result) -> None:
        index, case, is_retry = attempt
        if not is_retry:
            self.verdicts[result.verdict] += 1
        if avoiding := self._avoiding_the_failure(case, result):
            self._retries.append(_Attempt(index, avoiding, is_retry=True))
        for cause in result.causes:
            example = Example(index, case, cause, result)
            if any(known.covers(example.group) for known in self._catalogue):
                self._catalogued.setdefault(cause.id, set()).add(index)
            else:
                self._finds.add(example)

    def _avoiding_the_failure(self, case: Case, result: Result) -> Case | None:
        """A bug that stops the replay would hide whatever else the case has to show."""
        if result.outcome not in ("crash", "deadlock"):
            return None
        if result.outcome == "crash" and result.tracer == "simgrid" and not self.no_replayer:
            return replace(case, manifest=case.manifest.changed(tracer="solver"))
        stopping = [cause for cause in result.causes if completes.id in cause.invariants]
        avoiding = cured(case, stopping)
        return None if avoiding is case else avoiding

    def _write_finds(self, deadline: float, on_progress: OnProgress) -> None:
        while example := self._finds.best():
            invariant, kind = example.cause.signs[0]
            failure = Failure(invariant, kind, example.cause.id)
            reduction = Reduction(
                example.case, example.result, failure, self.simgrid, self.pool, deadline
            )
            try:
                reduction.run(partial(on_progress, f"reducing {failure.cause}", 1))
            finally:
                self._write(example, reduction)

    def _write(self, example: Example, reduction: Reduction) -> None:
        cause = example.cause
        # What an unreduced example needs is not known, so it stands for all that is left.
        group = Group.of(cause, reduction.best) if reduction.minimal else Group(cause.id)
        seen = len(self._finds.take(group))
        title = (
            f"Found on SimGrid {example.result.simgrid_label} by `hunt --seed {self.seed}`, "
            f"in case {example.index}"
        )
        folder = write_numbered_folder(self.out / safe_name(cause.id), reduction.files(title))
        needs = tuple(sorted(group.ingredients))
        self.discoveries.append(Discovery(cause, folder, reduction.minimal, seen, needs))
