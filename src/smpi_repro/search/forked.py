"""Forks of this process as an executor, since threads that judge cases wait for Python's lock."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.processes import everything_stopped


@contextmanager
def forked_workers(count: int) -> Iterator[Executor]:
    """They have our modules already, and their replays end with the block."""
    hearing, telling = os.pipe()
    fork = multiprocessing.get_context("fork")
    executor = ProcessPoolExecutor(count, fork, _start_worker, (hearing, telling))
    try:
        executor.submit(os.getpid).result()  # they fork now, before a progress bar has a thread
        yield executor
    except BrokenExecutor:
        raise SmpiReproError(
            "a process that judged cases has died; if memory ran out, pass fewer --jobs"
        ) from None
    finally:
        os.close(telling)
        os.close(hearing)
        executor.shutdown(cancel_futures=True)


def _start_worker(hearing: int, telling: int) -> None:
    os.close(telling)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # with it, the executor ends a broken pool
    # The terminal's signals are for the parent to act on. SimGrid would inherit SIG_IGN.
    for ending in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda *_: None)
    threading.Thread(target=_stop_when_told, args=[hearing], daemon=True).start()


def _stop_when_told(hearing: int) -> None:
    """The pipe ends when the parent leaves its block, or dies."""
    os.read(hearing, 1)
    parent = multiprocessing.parent_process()
    assert parent
    with everything_stopped():
        parent.join()
    os._exit(1)  # no one is left to dismiss this worker
