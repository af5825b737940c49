"""What recording costs under a real library, and how closely its runs replay.

Both need a quiet machine, with a core for each of two ranks.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median

from benchmarks.real_programs import PROGRAMS, lammps
from benchmarks.timing import spread
from smpi_repro.intake.program import program_of
from smpi_repro.intake.real_mpi.launch import Launch
from smpi_repro.intake.real_mpi.library import Library
from smpi_repro.intake.recording import read_command, record
from smpi_repro.simgrid.build.installed import find_build

RANKS = 2
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "-n", str(RANKS)],
    "mpich": ["mpiexec.mpich", "-bind-to", "core", "-n", str(RANKS)],
}
# Writes the microseconds of a rank for each of its calls.
PING_PONG = """#include <mpi.h>
#include <stdio.h>
int main(int argc, char** argv) {
  enum { TRIPS = 500000 };
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  for (int call = 0; call < 2 * TRIPS; call++)
    if (call % 2 == rank)
      MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
    else
      MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0)
    fprintf(fopen("figure", "w"), "%g", (MPI_Wtime() - start) * 1e6 / (2 * TRIPS));
  return MPI_Finalize();
}
"""


def cost(folder: Path) -> None:
    """By the programs' own timers, beside the same command with no recorder."""
    print(f"load average before: {os.getloadavg()[0]:.2f}")
    with chdir(folder):
        command = [*LAUNCHERS["openmpi"], *lammps(folder, RANKS, 0.2)]
        pairs = _without_and_with(command, _loop_time, rounds=251)
        percents = [100 * (ours / plain - 1) for plain, ours in pairs]
        _show("LAMMPS, seconds", pairs, percents, "%")
        print(
            "with 95% confidence, that median is from {:.2f} to {:.2f}%".format(*_around(percents))
        )

        Path("ping-pong.c").write_text(PING_PONG, encoding="ascii")
        for library, launcher in LAUNCHERS.items():
            subprocess.run([f"mpicc.{library}", "-O2", "ping-pong.c"], check=True)
            pairs = _without_and_with(
                [*launcher, "./a.out"], lambda: float(Path("figure").read_text("ascii")), rounds=7
            )
            extra = [ours - plain for plain, ours in pairs]
            _show(f"empty ping-pong, {library}, µs a call", pairs, extra, " µs")


def _around(figures: list[float]) -> tuple[float, float]:
    """A confidence interval of their median, by the sign test. One run is too noisy to tell."""
    outside = int((len(figures) - 1.96 * len(figures) ** 0.5) / 2)
    return sorted(figures)[outside - 1], sorted(figures)[-outside]


def _loop_time() -> float:
    return float(re.findall(r"Loop time of (\S+)", Path("log.lammps").read_text("utf-8"))[0])


def _without_and_with(
    command: list[str], figure: Callable[[], float], rounds: int
) -> list[tuple[float, float]]:
    line = read_command(command)
    library = program_of(line)
    assert isinstance(library, Library)
    pairs = []
    for _ in range(rounds):
        subprocess.run(command, check=True)
        plain = figure()
        with tempfile.TemporaryDirectory(dir=Path.cwd()) as events:
            status = Launch(line, library, Path(events), None).program(replayer_has_scans=True)
            assert status == 0 and len(list(Path(events).glob("*.summary"))) == RANKS
        pairs.append((plain, figure()))
    return pairs


def _show(name: str, pairs: list[tuple[float, float]], extra: list[float], unit: str) -> None:
    plain, ours = (f"{median(figures):.3f}" for figures in zip(*pairs, strict=True))
    print(f"| {name} | {plain} | {ours} | {spread(extra)}{unit} |", flush=True)


def fidelity(folder: Path) -> None:
    """Rows for docs/recording.md: real and replayed seconds, and their difference."""
    print(f"load average before: {os.getloadavg()[0]:.2f}")
    rows = []
    for name, prepare in PROGRAMS.items():
        times = []
        with chdir(folder):
            line = read_command([*LAUNCHERS["openmpi"], *prepare(folder, RANKS, 1)])
            for nth in range(3):
                case = folder / f"{name}-{nth}"
                recording = record(case, line, find_build(), platform_path=None, timeout=300)
                print(*recording.summary[1::2], flush=True)
                assert recording.check and recording.check.replayed
                times.append((recording.check.online, recording.check.replayed))
        real, replayed = (f"{median(figures):.2f}" for figures in zip(*times, strict=True))
        differences = spread([100 * (ours / theirs - 1) for theirs, ours in times])
        rows.append(f"| {name} | {real} | {replayed} | {differences}% |")
    print(*rows, sep="\n")
