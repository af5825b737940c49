"""Build and record programs under real MPI libraries, and count their messages."""

import os
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from programs import CLUSTER, PROGRAMS

from smpi_repro.intake.events import tags
from smpi_repro.intake.recording import read_command, record
from smpi_repro.simgrid.build.installed import find_build

SHARED_SCENARIOS, REAL_SCENARIOS = PROGRAMS / "scenarios.c", PROGRAMS / "real/scenarios.c"
MONITORING_PARAMETERS = {
    "pml_monitoring_enable": "2",
    "pml_monitoring_enable_output": "3",
    "pml_monitoring_filename": "monitored",
    # It would count the messages of these two collectives' linear algorithms as the program's.
    "coll_tuned_use_dynamic_rules": "1",
    "coll_tuned_alltoall_algorithm": "pairwise",
    "coll_tuned_alltoallv_algorithm": "pairwise",
}
MONITORING = [word for pair in MONITORING_PARAMETERS.items() for word in ("--mca", *pair)]

outside_ci = pytest.mark.skipif(
    not os.getenv("SMPI_REPRO_REAL_MPI"), reason="is slow, or needs root; run `nox -s real-mpi`"
)


@dataclass(frozen=True)
class Mpi:
    name: str  # as Debian's programs end
    options: tuple[str, ...]

    def __str__(self):
        return self.name

    def launcher(self, ranks=4):
        return [self.tool("mpiexec"), *self.options, "-n", str(ranks)]

    def tool(self, name):
        if not shutil.which(tool := f"{name}.{self.name}"):
            pytest.skip(f"there is no {tool}; run `nox -s test-tools`")
        return tool


OPEN_MPI = Mpi("openmpi", ("--allow-run-as-root", "--oversubscribe"))
# MPICH 4.0.2's own choice of algorithm crashes on MPI_IN_PLACE at a root other than 0.
MPICH = Mpi("mpich", ("-genv", "MPIR_CVAR_DEVICE_COLLECTIVES", "none"))


@cache
def built(mpi, source, folder):
    program = folder / f"{source.parent.name}-{source.stem}-{mpi}"
    subprocess.run([mpi.tool("mpicc"), "-w", source, "-o", program], check=True)
    return str(program)


def record_here(*words, case="case", platform=CLUSTER.file, timeout=120):
    """In the working directory. A platform spares the ping-pong."""
    line = read_command(words)
    return record(Path(case), line, find_build(), platform_path=platform, timeout=timeout)


def sends_in(case):
    """Each one's source, destination, tag and bytes."""
    for path in case.glob("traces/*"):
        for rank, action, *rest in map(str.split, path.read_text().splitlines()):
            if action in ("send", "isend"):
                peer, tag, count, datatype = map(int, rest)
                yield int(rank), peer, tag, count * (1 if datatype == 6 else 8)


def own_traffic(case):
    """Messages and bytes for each pair of ranks, without those that stand for other calls."""
    messages, sizes = Counter(), Counter()
    for source, destination, tag, size in sends_in(case):
        if not tags.OF_COLLECTIVES <= tag < 2_000_000_000:
            messages[source, destination] += 1
            sizes[source, destination] += size
    return {pair: (messages[pair], sizes[pair]) for pair in messages}


def monitored_traffic(folder):
    """As Open MPI counted the program's own, which it calls external."""
    reports = [path.read_text() for path in folder.glob("monitored.*.prof")]
    assert reports
    found = re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", "".join(reports), re.M)
    return {(int(a), int(b)): (int(messages), int(size)) for a, b, size, messages in found}
