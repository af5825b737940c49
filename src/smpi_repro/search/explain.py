"""Explain a case: one replay to take apart, and one on each of the other machines."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from smpi_repro.analysis.explain.anatomy import anatomy_of
from smpi_repro.analysis.explain.explanation import Explanation
from smpi_repro.analysis.explain.what_if import WHAT_IFS, WhatIf
from smpi_repro.base.errors import (
    InputError,
    ReplayFailed,
    SmpiReproError,
    Unchecked,
    WrongFigures,
    refusal,
)
from smpi_repro.base.lazy import if_known
from smpi_repro.base.otf2 import refuse_otf2
from smpi_repro.base.processes import available_cores, thread_pool
from smpi_repro.case.case import Outline
from smpi_repro.evidence.rescaling import rescaled
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.work import flops_of_computations
from smpi_repro.judge.observing import Observation, Observer
from smpi_repro.judge.remedies import with_the_fixes
from smpi_repro.judge.request import without_stated_time
from smpi_repro.judge.trust import Shown
from smpi_repro.paje.source import OnProgress
from smpi_repro.search.source import Source
from smpi_repro.simgrid.build.installed import Build, choose_build


class Explained(NamedTuple):
    explanation: Explanation
    seen: Observation  # whose files last as long as the block


class _NeedsTheFixes(Exception):
    """Releases choose their own algorithms for collectives, so times from two do not compare."""

    def __init__(self, build: Build, wrong: str) -> None:
        self.build, self.wrong = build, wrong


@dataclass
class _Progress:
    """Of all the replays together. None is the case as it is."""

    report: OnProgress | None
    shares: dict[WhatIf | None, float] = field(
        default_factory=lambda: dict.fromkeys((None, *WHAT_IFS), 0)
    )

    def advance(self, replay: WhatIf | None, share: float) -> None:
        self.shares[replay] = share
        if self.report:
            self.report(sum(self.shares.values()) / len(self.shares))


def explain_all(
    paths: Iterable[Path],
    opened: Callable[[Path], AbstractContextManager[Source]],
    on_failure: Callable[[Path, SmpiReproError], None],
) -> Iterator[Explained]:
    """Each lasts until the next. A case comes again, with the fixes, if a later one needs them."""
    fixed, without_them = None, list[Path]()
    waiting = deque(paths)
    while waiting:
        path = waiting.popleft()
        try:
            with opened(path) as source, explaining(source, fixed) as explained:
                yield explained
        except SmpiReproError as error:
            on_failure(path, error)
            continue
        if explained.seen.evidence.build == explained.seen.asked.build:
            without_them.append(path)
        else:
            fixed = explained.seen.evidence.build
            waiting += without_them
            without_them.clear()


@contextmanager
def explaining(source: Source, fixed: Build | None = None) -> Iterator[Explained]:
    """`fixed` is the build that the cases beside this one have needed."""
    if not source.is_case and Path(source.path).exists():
        refuse_otf2(Path(source.path))
        advice = "give a case or a bundle; `profile` takes a Paje trace"
        raise refusal(source.name, None, f"this is no case, so it cannot be replayed; {advice}")
    progress = _Progress(source.on_progress)
    source = replace(source, on_progress=partial(progress.advance, None))
    observer = Observer(*choose_build(source.simgrid), source.command, source.on_progress)
    with source.observed(Shown.CAUSES) as seen:
        try:
            if fixed and seen.evidence.build != fixed:
                raise _NeedsTheFixes(fixed, "another of these runs")
            explanation = _explain(seen, observer, progress)
        except _NeedsTheFixes as need:
            remedy, wrong = with_the_fixes(seen.asked, need.build), need.wrong
        else:
            yield Explained(explanation, seen)
            return
        observer = replace(observer, build=remedy.build)
        with observer.observing(Outline(remedy.case), Shown.CAUSES) as again:
            remark = (
                f"SimGrid {seen.asked.build.label} gets {wrong} wrong, "
                f"so all were replayed {remedy.how}."
            )
            timing = "cured" if again.timing == "holds" else again.timing
            seen = Observation(seen.asked, again.evidence, timing, remark)
            yield Explained(_explain(seen, observer, progress), seen)


def _explain(seen: Observation, observer: Observer, progress: _Progress) -> Explanation:
    replay = seen.evidence
    progress.advance(None, 1)
    observer = replace(observer, build=replay.build, same_program=replay.workspace.linted)
    # Each what-if finds its own cure, if it needs one.
    original = seen.asked if seen.asked.build == replay.build else replay
    times, withheld = {}, {}
    with thread_pool(min(available_cores(), len(WHAT_IFS))) as pool:
        futures = {it: pool.submit(_time_if, it, original, observer, progress) for it in WHAT_IFS}
        try:
            anatomy = anatomy_of(replay)
        except Unchecked as lack:
            raise WrongFigures(f"{replay.case.name}: no figure is given: {lack}") from None
        for what_if, future in futures.items():
            try:
                times[what_if] = future.result()
            except (Unchecked, InputError, ReplayFailed, WrongFigures) as error:
                withheld[what_if] = str(error)
    return Explanation(
        case=seen.asked.case.name,
        simgrid=replay.build.label,
        model=replay.options.model_name,
        simulated_time=replay.simulated_time,
        flops=if_known(lambda: float(flops_of_computations(replay).sum())),
        anatomy=anatomy,
        times=times,
        withheld=withheld,
        timing=seen.trust,
        remark=seen.remark,
        approximations=seen.asked.case.manifest.approximations,
    )


def _time_if(
    what_if: WhatIf, replay: SolverReplay, observer: Observer, progress: _Progress
) -> float:
    observer = replace(observer, on_progress=partial(progress.advance, what_if))
    case = rescaled(replay, what_if.scaling)
    case = replace(case, manifest=without_stated_time(case.manifest))
    with observer.observing(Outline(case), Shown.TABLE) as seen:
        if seen.evidence.build != replay.build:
            raise _NeedsTheFixes(seen.evidence.build, "a what-if of this run")
        progress.advance(what_if, 1)
        time = seen.evidence.simulated_time
    return time if time > replay.options.timing_precision else 0
