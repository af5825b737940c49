"""What recording costs, and how closely real programs replay."""

import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

from benchmarks.timing import compare, show
from smpi_repro import run_case
from smpi_repro.base.units import rounded
from smpi_repro.intake.recorder import pmpi
from smpi_repro.intake.recorder.job import Job
from smpi_repro.intake.recording import read_command, record
from smpi_repro.simgrid.build.installed import Build, find_build
from smpi_repro.simgrid.options import Options

PLATFORMS = Path(__file__).parent.parent / "tests/data/programs"
RANKS = 16
ROUNDS = int(os.getenv("SMPI_REPRO_ROUNDS", "5000"))
# It does next to nothing between its calls, so the recorder's share is as large as it gets.
RING = """#include <mpi.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  static double out[100], in[2][100];
  int rank, size;
  MPI_Request requests[4];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int round = atoi(argv[1]); round > 0; round--) {
    for (int side = 0; side < 2; side++) {
      int peer = (rank + (side ? 1 : size - 1)) % size;
      MPI_Irecv(in[side], 100, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[side]);
      MPI_Isend(out, 100, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[2 + side]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(out, in[0], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
"""
# Sources under SimGrid's examples/smpi, and arguments for 8 ranks.
REAL_PROGRAMS = {
    "IS": ("NAS/is.c NAS/nas_common.c", "8 S"),
    "EP": ("NAS/ep.c NAS/nas_common.c", "8 S"),
    "DT": ("NAS/dt.c NAS/DGraph.c NAS/nas_common.c", "8 S BH"),
    "gemm": ("gemm/gemm.c", "256 native"),
}
HOSTS = {"fat-tree": "n0 n0 n1 n1 n4 n4 n8 n8", "cluster": "n0 n1 n2 n3 n4 n5 n6 n7"}


def cost(folder: Path) -> None:
    """Under the default model, since SimGrid's recorder does not work under ptask_L07."""
    build = find_build("3.32")
    (folder / "ring.c").write_text(RING, encoding="utf-8")
    subprocess.run([build.tool("smpicc"), "-O2", "ring.c", "-o", "ring"], cwd=folder, check=True)
    shutil.copy(PLATFORMS / "cluster.xml", folder / "platform.xml")
    launch = f"-np {RANKS} -platform platform.xml --cfg=smpi/host-speed:1Gf"
    ours = _with_our_recorder(build, folder)
    for rounds in (ROUNDS // 10, ROUNDS):
        rest = f"{launch} ./ring {rounds}"
        simulations = {
            f"smpirun -trace-ti, {rounds:,} rounds": f"{build.smpirun} -trace-ti {rest}",
            "smpirun with our recorder": f"{ours} {rest}",
        }
        show(compare(_afresh(simulations), folder))
        command = f"case --simgrid 3.32 -- smpirun --cfg=host/model:default {rest}"
        whole = {
            "record --recorder simgrid": f"smpi-repro record --recorder simgrid {command}",
            "record": f"smpi-repro record {command}",
        }
        show(compare(_afresh(whole), folder))


def _afresh(commands: dict[str, str]) -> dict[str, list[str]]:
    clear = "rm -rf case ranks smpi_simgrid.txt*; mkdir ranks"
    return {name: ["sh", "-c", f"{clear}; {command}"] for name, command in commands.items()}


def _with_our_recorder(build: Build, folder: Path) -> str:
    (folder / "tmp").mkdir()
    options = Options({"smpi/host-speed": "1Gf"})
    job = Job(
        build, folder, folder / "ring", [], RANKS, options, Options({}), 0, subprocess.DEVNULL
    )
    variables = [f"{name}={value}" for name, value in pmpi.settings(job, folder / "ranks").items()]
    flags = [f"--cfg={name}:{value}" for name, value in pmpi.OPTIONS.items()]
    wrapper = f"-wrapper '{' '.join(pmpi.wrapper(job))}'"
    return " ".join([*variables, str(build.smpirun), wrapper, *flags])


def fidelity(folder: Path) -> None:
    """Rows for docs/contributing/validation.md."""
    source = os.getenv("SMPI_REPRO_EXAMPLES")
    if not source:
        print("set SMPI_REPRO_EXAMPLES to examples/smpi in SimGrid 4.1's source", file=sys.stderr)
        return
    builds = [find_build("3.32"), find_build("4.1")]
    for (name, (files, arguments)), build in product(REAL_PROGRAMS.items(), builds):
        program = folder / f"{name}-{build.name}"
        compiler = [build.tool("smpicc"), "-O2", "-w", *files.split(), "-o", program]
        subprocess.run(compiler, cwd=source, check=True)
        for platform in HOSTS:
            row = _replayed(build, program, arguments.split(), platform)
            print(f"| {name} `{arguments}` | {build.name} | {platform} | {row} |", flush=True)


def _replayed(build: Build, program: Path, arguments: list[str], platform: str) -> str:
    case, hostfile = Path(f"{program}-{platform}"), program.with_name("hosts")
    hostfile.write_text(HOSTS[platform].replace(" ", "\n") + "\n", encoding="utf-8")
    command = ["smpirun", "-hostfile", str(hostfile), str(program), *arguments]
    recording = record(
        case, read_command(command), build, platform_path=PLATFORMS / f"{platform}.xml", timeout=600
    )
    measured = recording.check
    if measured is None or measured.replayed is None:
        return f"not replayed: {measured.failure if measured else recording.warnings}"
    times = [rounded(time, "s", digits=7) for time in (measured.online, measured.replayed)]
    verdict = run_case(case, tracer="solver", simgrid=str(build.smpirun)).verdict
    return " | ".join([*times, f"{abs(measured.gap) / measured.online:.4%}", f"`{verdict}`"])
