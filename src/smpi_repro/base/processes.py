"""Child processes that end with all their descendants, whichever thread started them."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_running: set[subprocess.Popen[bytes]] = set()
_stopping = threading.Event()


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

    Killing `smpirun` alone would leave the simulator running.
    """
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        _running.add(process)
        try:
            check_not_stopped()
            yield process
            check_not_stopped()
        finally:
            _running.discard(process)
            kill_group(process)


def available_cores() -> int:
    """Those that a batch system has left us, where it can be told."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def check_not_stopped() -> None:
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
        yield
    finally:
        _stopping.clear()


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
