"""The one way that replays run in parallel: threads here, or Dask's workers elsewhere."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.processes import available_cores, everything_stopped
from smpi_repro.case.model import Case
from smpi_repro.evidence.of_replay import ReplayEvidence
from smpi_repro.judge.pipeline import judging
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.builds import Build, find_build
from smpi_repro.simgrid.replayer import SOLVER_FILE
from smpi_repro.simgrid.script import rerun_files
from smpi_repro.simgrid.smpirun import TRACE_FILE


@dataclass(frozen=True)
class Task:
    """Carries the case's content, so that a worker needs no shared file system."""

    case: Case
    simgrid: str | None  # as the user gave it; the worker looks for it on its own machine
    request: Request = field(default_factory=Request)
    keep_files: bool = False
    build: Build | None = None  # where the pool has already found it


@dataclass(frozen=True)
class Answer:
    result: Result
    files: Mapping[str, bytes] = field(default_factory=dict)  # if the task was to keep them


def perform(task: Task, on_progress: OnProgress | None = None) -> Answer:
    build = task.build or find_build(task.simgrid)
    with judging(task.case, build, task.request, on_progress) as (result, evidence):
        if not task.keep_files or result.outcome is None:
            return Answer(result)
        return Answer(result, _files_of(evidence))


def _files_of(evidence: ReplayEvidence) -> dict[str, bytes]:
    workspace, execution = evidence.workspace, evidence.execution
    script = rerun_files(
        execution,
        workspace.build.name,
        name="rerun.sh",
        folder=".",
        workarounds=evidence.case.manifest.workarounds,
    )
    traces = (workspace.folder / name for name in (TRACE_FILE, SOLVER_FILE))
    return {
        **workspace.inputs,
        **script,
        **{trace.name: trace.read_bytes() for trace in traces if trace.exists()},
        "smpirun.log": execution.output.encode(),
    }


@dataclass(frozen=True)
class Pool:
    executor: Executor
    width: int
    on_progress: OnProgress | None = None  # of a replay; threads alone can report it
    find_build: Callable[[str | None], Build] | None = None  # for workers on this machine

    def perform(self, tasks: Iterable[Task | Answer]) -> Iterator[Answer]:
        """In the order of the tasks, which are drawn only as workers come free."""
        ordered: deque[Future[Answer]] = deque()
        running: set[Future[Answer]] = set()
        for task in tasks:
            ordered.append(self._submit(task))
            if isinstance(task, Task):
                running.add(ordered[-1])
            if len(running) > self.width:
                running = wait(running, return_when=FIRST_COMPLETED).not_done
            while ordered and ordered[0].done():
                yield ordered.popleft().result()
        for future in ordered:
            yield future.result()

    def _submit(self, task: Task | Answer) -> Future[Answer]:
        if isinstance(task, Task):
            if self.find_build:
                task = replace(task, build=self.find_build(task.simgrid))
            return self.executor.submit(perform, task, self.on_progress)
        answered: Future[Answer] = Future()
        answered.set_result(task)
        return answered


@contextmanager
def open_pool(
    jobs: int | None = None, scheduler: str | None = None, on_progress: OnProgress | None = None
) -> Iterator[Pool]:
    """Leaving the block, on Ctrl-C too, ends what is still running."""
    if scheduler:
        with _dask_pool(scheduler, jobs) as pool:
            yield pool
        return
    width = jobs or available_cores()
    executor = ThreadPoolExecutor(width)
    try:
        yield Pool(executor, width, on_progress, cache(find_build))
    finally:
        with everything_stopped():
            executor.shutdown(cancel_futures=True)


@contextmanager
def _dask_pool(address: str, jobs: int | None) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SmpiReproError(
            '--scheduler needs Dask; in the checkout, run `pip install ".[cluster]"`'
        ) from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SmpiReproError(
            f"no Dask scheduler answers at {address} ({error}); start `dask scheduler`"
        ) from None
    with client:
        # Workers in a batch queue may not have started yet, so keep some tasks waiting for them.
        width = jobs or max(2 * sum(client.nthreads().values()), 8)
        try:
            yield Pool(client.get_executor(pure=False), width)
        except KilledWorker:
            raise SmpiReproError(
                "one case killed every worker that tried it; try a lower --memory"
            ) from None
