"""The one way that replays run in parallel: threads or forks here, or Dask's workers elsewhere."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import field, replace
from functools import cache, partial
from pathlib import Path

from smpi_repro.analysis.figures import Figures, figures_of
from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.processes import (
    Stopped,
    available_cores,
    check_not_stopped,
    everything_stopped,
)
from smpi_repro.base.records import record
from smpi_repro.case.case import Case
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.registry import is_users_code_loaded
from smpi_repro.judge.pipeline import judging
from smpi_repro.judge.recurrence import BundledResult
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.build.installed import Build, find_build
from smpi_repro.simgrid.replayer import SOLVER_FILE
from smpi_repro.simgrid.script import rerun_files
from smpi_repro.simgrid.smpirun import TRACE_FILE

_SECONDS_BETWEEN_LOOKS = 1  # for new workers, while no task ends


@record
class Task:
    """Carries the case's content, so that a worker needs no shared file system."""

    case: Case
    simgrid: str | None  # as the user gave it; the worker looks for it on its own machine
    request: Request = field(default_factory=Request)
    bundled: BundledResult | None = None  # what the result is to be compared with
    build: Build | None = None  # where the pool has already found it
    keep_files: bool = False
    with_figures: bool = False


@record
class Answer:
    result: Result
    files: Mapping[str, bytes] = field(default_factory=dict)  # if the task was to keep them
    figures: Figures = field(default_factory=Figures)  # likewise


OUT_OF_TIME = Answer(Result(case="", verdict="inconclusive", reasons=("the budget ran out",)))


def perform(task: Task, on_progress: OnProgress | None = None) -> Answer:
    build = task.build or find_build(task.simgrid)
    with judging(task.case, build, task.request, on_progress) as (result, evidence):
        check_not_stopped()  # or a user's invariant that was cut short would count as at fault
        result = task.bundled.compared_with(result) if task.bundled else result
        if result.outcome is None:
            return Answer(result)
        files = _files_of(evidence) if task.keep_files else {}
        return Answer(result, files, figures_of(evidence) if task.with_figures else Figures())


def _perform_on_a_worker(task: Task) -> Answer:
    """A batch job that ends signals the simulator too, and the worker may outlive it a moment."""
    answer = perform(task)
    may_be_the_machine = answer.result.verdict == "invalid" and answer.result.reasons
    return perform(task) if may_be_the_machine else answer


def case_and_script(replay: Replay, script: str, folder: str = ".") -> dict[str, bytes]:
    """The case as SimGrid got it, in that folder, and a script that needs only SimGrid."""
    inputs = {str(Path(folder, name)): content for name, content in replay.workspace.inputs.items()}
    workarounds = replay.case.manifest.workarounds
    return inputs | rerun_files(
        replay.execution, replay.build.name, name=script, folder=folder, workarounds=workarounds
    )


def _files_of(replay: Replay) -> dict[str, bytes]:
    traces = (replay.workspace.folder / name for name in (TRACE_FILE, SOLVER_FILE))
    return {
        **case_and_script(replay, "rerun.sh"),
        **{trace.name: trace.read_bytes() for trace in traces if trace.exists()},
        "smpirun.log": replay.execution.output.encode(),
    }


@record
class Pool:
    executor: Executor
    current_width: Callable[[], int]  # a cluster's follows its workers
    work: Callable[[Task], Answer]
    find_build: Callable[[str | None], Build] | None = None  # for workers on this machine
    check_workers: Callable[[], None] = lambda: None  # called while no task ends

    @property
    def width(self) -> int:
        return self.current_width()

    def perform(
        self, tasks: Iterable[Task | Answer], deadline: float = math.inf
    ) -> Iterator[Answer]:
        """In the order of the tasks, which are drawn only as workers come free.

        At the deadline, on the monotonic clock, those that are not done are called off.
        """
        ordered: deque[Future[Answer]] = deque()
        running: set[Future[Answer]] = set()
        for task in tasks:
            is_too_late = isinstance(task, Task) and time.monotonic() >= deadline
            ordered.append(self._submit(OUT_OF_TIME if is_too_late else task))
            if isinstance(task, Task):
                running.add(ordered[-1])
            while len(running) > self.width:
                running = self._still_running(running, deadline)
            while ordered and ordered[0].done():
                yield _answer_of(ordered.popleft())
        for future in ordered:
            while future in running and not future.done():
                running = self._still_running(running, deadline)
            yield _answer_of(future)

    def _still_running(self, futures: set[Future[Answer]], deadline: float) -> set[Future[Answer]]:
        left = deadline - time.monotonic()
        if left <= 0:
            with everything_stopped():
                wait([future for future in futures if not future.cancel()])
            return set()
        done, running = wait(futures, min(left, _SECONDS_BETWEEN_LOOKS), FIRST_COMPLETED)
        if not done:
            self.check_workers()
        return running

    def _submit(self, task: Task | Answer) -> Future[Answer]:
        if isinstance(task, Task):
            if self.find_build:
                task = replace(task, build=self.find_build(task.simgrid))
            return self.executor.submit(self.work, task)
        answered: Future[Answer] = Future()
        answered.set_result(task)
        return answered


def _answer_of(future: Future[Answer]) -> Answer:
    is_called_off = future.cancelled() or isinstance(future.exception(), Stopped)
    return OUT_OF_TIME if is_called_off else future.result()


@contextmanager
def open_pool(
    jobs: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
    *,
    suite_size: int = 0,
    budget: float = math.inf,
    warn: Callable[[str], None] = lambda _: None,
) -> Iterator[Pool]:
    """Leaving the block, on Ctrl-C too, ends what is still running.

    Given a `suite_size`, the pool may be of forks, which keep no deadline.
    A cluster that has no worker is warned of, and waited for until `budget` seconds are over.
    """
    if scheduler:
        with _dask_pool(scheduler, jobs, budget, warn) as pool:
            yield pool
        return
    width = jobs or available_cores()
    # A user's code may have started threads, as Polars does, which a fork would wait for in vain.
    if width > 1 and suite_size > 1 and not is_users_code_loaded():
        from smpi_repro.search.forked import forked_workers

        with forked_workers(min(width, suite_size)) as workers:
            yield Pool(workers, lambda: width, perform, cache(find_build))
        return
    executor = ThreadPoolExecutor(width)
    work = partial(perform, on_progress=on_progress)  # threads alone can report a replay's
    try:
        yield Pool(executor, lambda: width, work, cache(find_build))
    finally:
        with everything_stopped():
            executor.shutdown(cancel_futures=True)


@contextmanager
def _dask_pool(
    address: str, jobs: int | None, budget: float, warn: Callable[[str], None]
) -> Iterator[Pool]:
    try:
        from smpi_repro.search.cluster import connected
    except ImportError:
        raise SmpiReproError(
            '--scheduler needs Dask; in the checkout, run `pip install ".[cluster]"`'
        ) from None
    with connected(address, budget, warn) as cluster:
        yield Pool(
            cluster,
            lambda: jobs or cluster.width(),
            _perform_on_a_worker,
            check_workers=cluster.check_workers,
        )
