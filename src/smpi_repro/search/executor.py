"""The one way that replays run in parallel: threads here, or Dask's workers elsewhere."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.processes import available_cores, everything_stopped
from smpi_repro.case.model import Case
from smpi_repro.judge.pipeline import Request, replaying
from smpi_repro.judge.verdict import Result
from smpi_repro.report.kept import kept_files
from smpi_repro.simgrid.builds import find_build


@dataclass(frozen=True)
class Task:
    """Carries the case's content, so that a worker needs no shared file system."""

    case: Case
    simgrid: str | None  # as the user gave it; the worker looks for it on its own machine
    request: Request = field(default_factory=Request)
    keep_files: bool = False


@dataclass(frozen=True)
class Done:
    result: Result
    files: Mapping[str, bytes] = field(default_factory=dict)


def perform(task: Task) -> Done:
    with replaying(task.case, find_build(task.simgrid), task.request) as replayed:
        return Done(replayed.result, kept_files(replayed) if task.keep_files else {})


@dataclass(frozen=True)
class Pool:
    executor: Executor
    width: int

    def perform(self, tasks: Iterable[Task | Done]) -> Iterator[Done]:
        """In the order of the tasks, which are drawn only as workers come free."""
        ordered: deque[Future[Done] | Done] = deque()
        running: set[Future[Done]] = set()
        for task in tasks:
            if isinstance(task, Task):
                future = self.executor.submit(perform, task)
                running.add(future)
            ordered.append(future if isinstance(task, Task) else task)
            if len(running) > self.width:
                running = wait(running, return_when=FIRST_COMPLETED).not_done
            while ordered and (isinstance(ordered[0], Done) or ordered[0].done()):
                yield _finished(ordered.popleft())
        yield from map(_finished, ordered)


def _finished(entry: Future[Done] | Done) -> Done:
    return entry if isinstance(entry, Done) else entry.result()


@contextmanager
def open_pool(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    """Leaving the block, on Ctrl-C too, ends what is still running."""
    if scheduler:
        with _dask_pool(scheduler, jobs) as pool:
            yield pool
        return
    width = jobs or available_cores()
    executor = ThreadPoolExecutor(width)
    try:
        yield Pool(executor, width)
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
