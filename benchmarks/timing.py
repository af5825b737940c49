"""Time whole processes."""

import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def followed_by(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))


# A child's peak memory starts at its parent's, so the parent is this small process.
_STOPWATCH = """
import os, sys, time
output = (os.POSIX_SPAWN_OPEN, 1, "output", os.O_WRONLY | os.O_CREAT, 0o644)
errors = (os.POSIX_SPAWN_DUP2, 1, 2)
started = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[output, errors])
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss)
"""


def measure(command: Command, folder: Path) -> Cost:
    """Output goes to a file. Our status 1 is a verdict; any other failure voids the figure."""
    (folder / "output").unlink(missing_ok=True)
    os.sync()  # or writing out the last command's output would be charged to this one
    reading = subprocess.check_output(
        [sys.executable, "-I", "-S", "-c", _STOPWATCH, *command], cwd=folder
    )
    status, seconds, kibibytes = map(float, reading.split())
    if status not in ((0, 1) if command[0] == "smpi-repro" else (0,)):
        said = (folder / "output").read_text(encoding="utf-8", errors="replace")[-2000:]
        sys.exit(f"{command} exited {status:.0f}:\n{said}")
    return Cost(seconds, kibibytes * 1024 / 1e6)


def compare(commands: Mapping[str, Command], folder: Path, rounds: int = 3) -> dict[str, Cost]:
    """The median time and the largest peak. They take turns, so a slow minute slows them all."""
    runs = [
        {name: measure(command, folder) for name, command in commands.items()}
        for _ in range(rounds)
    ]
    return {
        name: Cost(
            statistics.median(run[name].seconds for run in runs),
            max(run[name].megabytes for run in runs),
        )
        for name in commands
    }


def show(costs: Mapping[str, Cost], peer: str) -> None:
    for name, cost in costs.items():
        ratio = cost.seconds / costs[peer].seconds
        relative = f"{ratio:.2f} x its time" if ratio > 0.5 else f"{1 / ratio:.1f} x faster"
        verdict = "the peer" if name == peer else relative
        print(f"{name:42}{cost.seconds:7.2f} s {cost.megabytes:6.0f} MB  {verdict}", flush=True)
