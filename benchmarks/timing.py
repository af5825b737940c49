"""Time whole processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(command: Command, folder: Path) -> Cost:
    """Standard output goes to a file. Status 1 is a verdict; anything above it voids the figure."""
    with (folder / "output").open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if command[0] == "smpi-repro" else (0,)):
        sys.exit(f"{command} exited {process.returncode}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def compare(commands: Mapping[str, Command], folder: Path, rounds: int = 3) -> dict[str, Cost]:
    """The median time and the largest peak. The commands take turns, so that a slow minute slows them all."""
    runs = [{name: measure(command, folder) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: Cost(statistics.median(run[name].seconds for run in runs), max(run[name].megabytes for run in runs))
        for name in commands
    }


def show(costs: Mapping[str, Cost], peer: str) -> None:
    for name, cost in costs.items():
        ratio = cost.seconds / costs[peer].seconds
        relative = f"{ratio:.2f} x its time" if ratio > 0.5 else f"{1 / ratio:.1f} x faster"
        print(
            f"{name:42}{cost.seconds:7.2f} s {cost.megabytes:6.0f} MB  {'the peer' if name == peer else relative}",
            flush=True,
        )
