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


Runs = list[Cost]  # one for each round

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


def compare(commands: Mapping[str, Command], folder: Path, rounds: int = 3) -> dict[str, Runs]:
    """They take turns, so that a slow minute slows them all."""
    runs: dict[str, Runs] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(measure(command, folder))
    return runs


def spread(figures: Sequence[float]) -> str:
    """The median and the range, such as `14.1 (12.9 to 14.8)`."""
    median = statistics.median(figures)
    decimals = 1 if median >= 10 else 2
    if len(figures) == 1:
        return f"{median:.{decimals}f} (once)"
    return f"{median:.{decimals}f} ({min(figures):.{decimals}f} to {max(figures):.{decimals}f})"


def show(runs: Mapping[str, Runs]) -> None:
    """Rows for docs/performance.md. The first is the peer; a ratio is taken within each round."""
    peer = next(iter(runs.values()))
    for name, own in runs.items():
        seconds = spread([cost.seconds for cost in own])
        megabytes = max(cost.megabytes for cost in own)
        relative = "" if own is peer else _against(peer, own)
        print(f"| {name} | {seconds} | {megabytes:,.0f} MB | {relative} |", flush=True)


def _against(peer: Runs, own: Runs) -> str:
    ratios = [ours.seconds / theirs.seconds for ours, theirs in zip(own, peer, strict=True)]
    if statistics.median(ratios) >= 1:
        return f"{spread(ratios)} times as long"
    return f"{spread([1 / ratio for ratio in ratios])} times as fast"
