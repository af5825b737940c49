"""Dask's workers as an executor whose replays end when their client leaves."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from typing import Any, TypeVar

from distributed import Client, KilledWorker, Reschedule, Status, Worker, WorkerPlugin, get_worker

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.processes import Stopped, check_not_stopped, everything_stopped

Value = TypeVar("Value")

_LEAST_WIDTH = 8  # workers may still be in a batch queue, so keep some tasks waiting for them
_SECONDS_BETWEEN_COUNTS = 1


class Cluster(Executor):
    def __init__(self, client: Client, budget: float, warn: Callable[[str], None]) -> None:
        client.register_plugin(_StopOnCancel(), name="smpi-repro")
        self._client, self._executor = client, client.get_executor(pure=False)
        self._threads, self._counted_at = 0, -math.inf
        self._deadline, self._warn = time.monotonic() + budget, warn
        self._known_to_be_empty = False

    def submit(self, work: Callable[..., Value], /, *arguments: Any) -> Future[Value]:  # type: ignore[override]
        future: Future[Value] = self._executor.submit(_until_cancelled, work, *arguments)
        return future

    def width(self) -> int:
        """Two tasks for each thread that is there now, so that none waits for the network."""
        return max(2 * self._count_threads(), _LEAST_WIDTH)

    def check_workers(self) -> None:
        """Tasks wait for ever if the batch jobs have all ended, so say so and keep the budget."""
        is_empty = self._count_threads() == 0
        if is_empty and time.monotonic() > self._deadline:
            raise SmpiReproError(
                "the budget ran out while the Dask scheduler had no worker; "
                "what was found until then is kept"
            )
        if is_empty and not self._known_to_be_empty:
            self._warn("The Dask scheduler has no worker; waiting for one.")
        self._known_to_be_empty = is_empty

    def _count_threads(self) -> int:
        if time.monotonic() > self._counted_at + _SECONDS_BETWEEN_COUNTS:
            self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return self._threads


@contextmanager
def connected(address: str, budget: float, warn: Callable[[str], None]) -> Iterator[Cluster]:
    """The scheduler cancels a client's tasks when it leaves, even if by SIGKILL."""
    # It would log a traceback for a lost scheduler, which is told below in a line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SmpiReproError(
            f"no Dask scheduler answers at {address} ({error}); start `dask scheduler`"
        ) from None
    with client:
        try:
            yield Cluster(client, budget, warn)
        except KilledWorker:
            raise SmpiReproError(
                "every worker that tried one case died; give their jobs more time or memory"
            ) from None
        except CancelledError:
            raise SmpiReproError(f"the Dask scheduler at {address} has gone") from None


# The rest runs on the workers.

_running: dict[Hashable, threading.Event] = {}  # by task; set when it ends
_cancelled: set[Hashable] = set()
_admission = threading.Lock()  # no task starts while others are being stopped


class _StopOnCancel(WorkerPlugin):  # type: ignore[misc]
    """Dask only marks a running task as cancelled, and lets it go on."""

    def transition(self, key: Hashable, start: str, finish: str, **_: object) -> None:
        if (start, finish) == ("executing", "released"):
            _cancelled.add(key)
            threading.Thread(target=_stop, args=[key], daemon=True).start()
        elif start == "cancelled":
            _cancelled.discard(key)

    def teardown(self, worker: Worker) -> None:
        """A worker that closes, as on its job's SIGTERM, would wait for its tasks to end."""
        if worker.status is Status.closing:  # and not a new client's plugin taking this one's place
            for key in list(_running):
                _stop(key)


def _stop(key: Hashable) -> None:
    """A worker's tasks share their helper processes, so all are stopped with the one."""
    with _admission:
        if key in _running:
            with everything_stopped():
                for has_ended in list(_running.values()):
                    has_ended.wait()


def _until_cancelled(work: Callable[..., Value], *arguments: object) -> Value:
    """A task that is stopped and still wanted, such as another client's, starts afresh."""
    key = get_worker().get_current_task()
    with _admission:
        if key in _cancelled:
            raise Reschedule
        _running[key] = threading.Event()
    try:
        value = work(*arguments)
        check_not_stopped()  # or a user's invariant that was cut short would count as at fault
        return value
    except Stopped:
        raise Reschedule from None
    finally:
        _running.pop(key).set()
