"""What a launcher's command line says reaches the case, and the recorded program."""

import shutil
import subprocess

from support import INPUTS, cli

from smpi_repro.case.model import read_case
from smpi_repro.intake.importing import import_command

SAYS_WHERE = b"""#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  int rank, length; char host[MPI_MAX_PROCESSOR_NAME];
  MPI_Init(&argc, &argv); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Get_processor_name(host, &length);
  printf("%d on %s: %s, %s\\n", rank, host, getenv("A"), getenv("B"));
  return MPI_Finalize();
}"""


def test_a_program_runs_where_it_is_placed_and_with_its_variables(tmp_path, simgrid):
    (tmp_path / "where.c").write_bytes(SAYS_WHERE)
    subprocess.run([simgrid.tool("smpicc"), "where.c", "-o", "where"], cwd=tmp_path, check=True)
    command = "A='one; two' mpirun -H x:2,y --map-by node -x B=3 ./where"
    said = cli("record", "case", "--", command, cwd=tmp_path).stdout
    for rank, host in enumerate("xyx"):
        assert f"{rank} on {host}: one; two, 3" in said
    assert read_case(tmp_path / "case").hosts == ["x", "y", "x"]


def test_import_reads_a_hostfile_in_the_platforms_encoding(tmp_path, monkeypatch):
    source = shutil.copytree(INPUTS / "latin1-platform", tmp_path / "source")
    (source / "hostfile").write_bytes("néud\nb\n".encode("latin-1"))
    monkeypatch.chdir(source)
    monkeypatch.setenv("SLURM_NTASKS", "9")  # which smpirun ignores
    command = "smpirun -replay trace_files.txt -platform platform.xml -hostfile hostfile"
    import_command(tmp_path / "case", [command])
    assert read_case(tmp_path / "case").hosts == ["néud", "b"]
