"""Child processes that end with all their descendants, whichever thread started them."""

from __future__ import annotations

import fcntl
import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")

_running: set[subprocess.Popen[bytes]] = set()
os.register_at_fork(after_in_child=_running.clear)
_stopping = threading.Event()
_FIRST_FREE_DESCRIPTOR = 10  # shell scripts, smpirun among them, take those below for their own use


class Stopped(Exception):
    """The work was called off, so what the process did is no evidence."""


@contextmanager
def process_group(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int = subprocess.DEVNULL,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command with both outputs on one pipe, and kill its whole group on the way out.

    Killing `smpirun` alone would leave the simulator running. The group also dies if we do.
    """
    with (
        _lifeline() as lifeline,
        subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            pass_fds=[lifeline],
        ) as process,
    ):
        _running.add(process)
        try:
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -process.pid)
            check_not_stopped()
            yield process
            check_not_stopped()
        finally:
            _running.discard(process)
            kill_group(process)
            if process.stdin:
                with suppress(BrokenPipeError):  # closing sends what is left in the buffer
                    process.stdin.close()


@contextmanager
def _lifeline() -> Iterator[int]:
    """A pipe's reading end. When we die, even by SIGKILL, the kernel kills the group that owns it.

    Our death closes the writing end, and a pipe in asynchronous mode signals that to its owner.
    PR_SET_PDEATHSIG would reach only the child, and would fire when the starting thread ends.
    """
    reading, writing = os.pipe()
    lifeline = fcntl.fcntl(reading, fcntl.F_DUPFD_CLOEXEC, _FIRST_FREE_DESCRIPTOR)
    os.close(reading)
    try:
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        yield lifeline
    finally:
        os.close(lifeline)
        os.close(writing)


def available_cores() -> int:
    """Those that a batch system has left us, where it can be told."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def check_not_stopped() -> None:
    """Only the main thread hears a signal, so long work that may run in another calls this."""
    if _stopping.is_set():
        raise Stopped


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def everything_stopped() -> Iterator[None]:
    """Kill every thread's processes, and let none start until the block ends."""
    _stopping.set()
    try:
        for process in _running.copy():
            kill_group(process)
            process.wait()  # or a server that is dying could be taken for an idle one
        yield
    finally:
        _stopping.clear()


@contextmanager
def thread_pool(width: int) -> Iterator[ThreadPoolExecutor]:
    """On Ctrl-C, its work is called off and not waited out."""
    with ThreadPoolExecutor(width) as pool:
        try:
            yield pool
        except KeyboardInterrupt:
            with everything_stopped():
                pool.shutdown(cancel_futures=True)
            raise


def computed_ahead(tasks: Iterable[Callable[[], Value]], threads: int) -> Iterator[Value]:
    """The results in order. A few tasks run ahead, where `Executor.map` would start them all."""
    tasks = iter(tasks)
    firsts = list(islice(tasks, 2))
    if len(firsts) < 2:  # which is not worth a thread
        yield from (task() for task in firsts)
        return
    running: deque[Future[Value]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for task in chain(firsts, tasks):
            running.append(pool.submit(task))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def capture(
    command: Sequence[str | Path],
    *,
    timeout: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> tuple[int, str]:
    """The exit status and the output of a command. On a time-out the status is that of a kill."""
    with process_group(command, cwd=cwd, env=env) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            kill_group(process)
            output, _ = process.communicate()
    return process.returncode, output.decode(errors="replace")
