"""Wait for a simulation, and stop it, with what can be learnt, when it takes too long or too much."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from smpi_repro.base.processes import capture, kill_group

if TYPE_CHECKING:
    import psutil

MEGABYTE = 10**6
_GLANCE = 0.1  # seconds between looks at the memory


@dataclass(frozen=True)
class Limits:
    seconds: float
    megabytes: float | None = None

    @property
    def bytes(self) -> float:
        """By default, enough below the machine's memory that we, not the kernel, end a runaway."""
        physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return self.megabytes * MEGABYTE if self.megabytes else 0.8 * physical


@dataclass(frozen=True)
class Watched:
    output: str
    exceeded: Literal["time", "memory"] | None = None
    backtrace: str | None = None


def watch(process: subprocess.Popen[bytes], limits: Limits) -> Watched:
    deadline = time.monotonic() + limits.seconds
    while (output := _output_within(process, min(_GLANCE, limits.seconds))) is None:
        if _resident_bytes(process) > limits.bytes:
            return Watched(_last_output(process), "memory")
        if time.monotonic() > deadline:
            backtrace = _question(process)
            return Watched(_output_within(process, 1) or _last_output(process), "time", backtrace)
    return Watched(output)


def _output_within(process: subprocess.Popen[bytes], seconds: float) -> str | None:
    try:
        return process.communicate(timeout=seconds)[0].decode(errors="replace")
    except subprocess.TimeoutExpired:
        return None


def _last_output(process: subprocess.Popen[bytes]) -> str:
    kill_group(process)
    return _output_within(process, 30) or ""


def _family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    import psutil

    try:
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


def _resident_bytes(process: subprocess.Popen[bytes]) -> int:
    # Not an address-space limit: SimGrid reserves 8 MiB of stack for each rank, and touches little of it.
    import psutil

    total = 0
    for member in _family(process):
        with suppress(psutil.Error):
            total += member.memory_info().rss
    return total


def _question(process: subprocess.Popen[bytes]) -> str | None:
    """Take a backtrace, then send the Ctrl-C on which SimGrid logs its clock and its actors."""
    import psutil

    backtrace = None
    for member in _family(process):
        with suppress(psutil.Error):
            if member.name() == "smpimain":
                backtrace = _backtrace(member.pid)
                member.send_signal(signal.SIGINT)
    return backtrace


def _backtrace(pid: int) -> str | None:
    if not shutil.which("gdb"):
        return None
    # No init files or scripts from the case's folder, and no symbols from the network.
    settings = [
        "-iex",
        "set auto-load off",
        "-iex",
        "set debuginfod enabled off",
        "-ex",
        "set width 0",
    ]
    output = capture(
        ["gdb", "-nx", "-batch", *settings, "-ex", "bt 40", "-p", str(pid)], timeout=30
    )[1]
    return "\n".join(re.findall(r"^#\d+ .*", output, re.MULTILINE)) or None
