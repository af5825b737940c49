"""How far a replay has got, told by how much of its traces the simulator has read.

It needs nothing of the replayer, so it serves SimGrid's own as well as ours.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from smpi_repro.simgrid.watchdog import family

PULSE_FILE = "tmp/pulse"  # native/pulse.hpp counts in it

_SECONDS_BETWEEN_LOOKS = 0.5
_READ_AHEAD = 8192  # bytes that C++'s streams have read before they are used
_MOST_SHARE_OF_TIME = 0.02  # a look takes longer with more ranks


def start_pulse(folder: Path) -> None:
    (folder / PULSE_FILE).write_bytes(bytes(8))


def milestone(folder: Path, pid: int) -> object:
    """It changes as a replay advances: the places in its inputs, and our replayer's pulse."""
    import psutil

    places = set()
    for member in family(pid):
        with suppress(psutil.Error):
            inputs = (file for file in member.open_files() if getattr(file, "mode", "") == "r")
            places |= {(file.path, getattr(file, "position", 0)) for file in inputs}
    pulse = folder / PULSE_FILE
    return places, pulse.exists() and pulse.read_bytes()


class ReplayProgress:
    """Call it with smpirun's process id as often as you like. It reports a share now and then."""

    def __init__(self, traces: Iterable[Path], report: Callable[[float], None]) -> None:
        self._sizes = {str(path.resolve()): path.stat().st_size for path in traces}
        self._report = report
        self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS

    def __call__(self, pid: int) -> None:
        started = time.monotonic()
        if started < self._next_look:
            return
        unread = self._unread_bytes(pid)
        if unread:
            self._report(1 - sum(unread) / (sum(self._sizes.values()) or 1))
        cost = time.monotonic() - started
        self._next_look = started + max(_SECONDS_BETWEEN_LOOKS, cost / _MOST_SHARE_OF_TIME)

    def _unread_bytes(self, pid: int) -> list[int]:
        """Of each trace that is open. Ranks open theirs together, and close it when they end."""
        import psutil

        unread = []
        for member in family(pid):
            with suppress(psutil.Error):
                for file in member.open_files():
                    if file.path in self._sizes:
                        replayed = max(0, getattr(file, "position", 0) - _READ_AHEAD)
                        unread.append(self._sizes[file.path] - replayed)
        return unread
