"""Wait for a simulation. If it takes too long or too much, learn what we can and stop it."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from smpi_repro.base.processes import capture, kill_group
from smpi_repro.base.records import record

if TYPE_CHECKING:
    import psutil

Limit = Literal["time", "memory"]

MEGABYTE = 10**6
_GLANCE = 0.1  # seconds between looks at the memory
_MOST_SHARE_OF_TIME = 0.005  # for listing a family, which goes through all the machine's processes
_LEAST_FOR_GDB, _MOST_FOR_GDB = 5, 30  # seconds; it takes one or two to read SimGrid's symbols


@record
class Limits:
    seconds: float
    megabytes: float | None = None

    @property
    def bytes(self) -> float:
        """By default, enough below the machine's memory that we, not the kernel, end a runaway."""
        physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return self.megabytes * MEGABYTE if self.megabytes else 0.8 * physical


@record
class Watched:
    status: int
    output: str
    exceeded: Limit | None = None
    backtrace: str | None = None
    is_advancing: bool = False  # in the second half of a time that it has exceeded


def watch(
    process: subprocess.Popen[bytes],
    limits: Limits,
    on_glance: Callable[[int], None] | None = None,
    milestone: Callable[[int], object] | None = None,
) -> Watched:
    """Both functions are given the process id. `milestone` changes as the simulation advances."""
    deadline = time.monotonic() + limits.seconds
    at_half_time: list[object] = []
    resident_bytes = _ResidentBytes(process.pid)
    while (output := _output_within(process, min(_GLANCE, limits.seconds))) is None:
        if resident_bytes() > limits.bytes:
            output = _last_output(process)
            return Watched(process.wait(), output, "memory")
        if milestone and not at_half_time and time.monotonic() > deadline - limits.seconds / 2:
            at_half_time.append(milestone(process.pid))
        if time.monotonic() > deadline:
            is_advancing = milestone is not None and milestone(process.pid) not in at_half_time
            backtrace = _question(process, None if is_advancing else limits)
            output = _output_within(process, 1) or _last_output(process)
            return Watched(process.wait(), output, "time", backtrace, is_advancing)
        if on_glance:
            on_glance(process.pid)
    return Watched(process.wait(), output)


def _output_within(process: subprocess.Popen[bytes], seconds: float) -> str | None:
    try:
        return process.communicate(timeout=seconds)[0].decode(errors="replace")
    except subprocess.TimeoutExpired:
        return None


def _last_output(process: subprocess.Popen[bytes]) -> str:
    kill_group(process)
    return _output_within(process, 5) or ""


def family(pid: int) -> list[psutil.Process]:
    import psutil

    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


class _ResidentBytes:
    """Not an address-space limit: SimGrid reserves 8 MiB of stack a rank, and touches little."""

    def __init__(self, pid: int) -> None:
        self._pid, self._started = pid, time.monotonic()
        self._members: list[psutil.Process] = []
        self._next_listing = self._started

    def __call__(self) -> int:
        import psutil

        if (now := time.monotonic()) >= self._next_listing:
            self._members = family(self._pid)
            # The simulator starts early, so listings are frequent at first.
            affordable = (time.monotonic() - now) / _MOST_SHARE_OF_TIME
            self._next_listing = now + min(affordable, (now - self._started) / 2)
        total = 0
        for member in self._members:
            with suppress(psutil.Error):
                total += member.memory_info().rss
        return total


def _question(process: subprocess.Popen[bytes], for_gdb: Limits | None) -> str | None:
    """Take any backtrace, then send the Ctrl-C on which SimGrid logs its clock and its actors."""
    import psutil

    backtrace = None
    for member in family(process.pid):
        with suppress(psutil.Error):
            if member.name() == "smpimain":
                backtrace = _backtrace(member.pid, for_gdb) if for_gdb else None
                member.send_signal(signal.SIGINT)
    return backtrace


def _backtrace(pid: int, limits: Limits) -> str | None:
    if not shutil.which("gdb"):
        return None
    # No init files or scripts from the case's folder, and no symbols from the network.
    settings = ["-nx", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off"]
    commands = ["-batch", "-ex", "set width 0", "-ex", "bt 40"]
    seconds = min(max(limits.seconds, _LEAST_FOR_GDB), _MOST_FOR_GDB)
    _, output = capture(["gdb", *settings, *commands, "-p", str(pid)], timeout=seconds)
    return "\n".join(re.findall(r"^#\d+ .*", output, re.MULTILINE)) or None
