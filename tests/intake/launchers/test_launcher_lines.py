"""What a launcher's command line says reaches the case, and the recorded program."""

import shutil

import pytest
from programs import build
from support import INPUTS, cli

from smpi_repro.case.case import read_case
from smpi_repro.intake.importing import import_command
from smpi_repro.intake.recording import read_command, record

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


@pytest.fixture(scope="module")
def where(tmp_path_factory, simgrid):
    folder = tmp_path_factory.mktemp("program")
    (folder / "where.c").write_bytes(SAYS_WHERE)
    return build(simgrid, folder / "where.c", folder / "where")


def test_a_program_runs_where_it_is_placed_and_with_its_variables(tmp_path, where):
    command = f"A='one; two' mpirun -H x:2,y --map-by node -x B=3 {where}"
    said = cli("record", "case", "--", command, cwd=tmp_path).stdout
    for rank, host in enumerate("xyx"):
        assert f"{rank} on {host}: one; two, 3" in said
    assert read_case(tmp_path / "case").hosts == ["x", "y", "x"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_a_hostfile_may_be_in_the_platforms_encoding(
    tmp_path, monkeypatch, where, simgrid, encoding
):
    source = shutil.copytree(INPUTS / "latin1-platform", tmp_path / "source")
    (source / "hostfile").write_bytes("néud\nb\n".encode(encoding))
    monkeypatch.chdir(source)
    monkeypatch.setenv("SLURM_NTASKS", "9")  # which smpirun ignores
    command = "smpirun -platform platform.xml -hostfile hostfile"
    import_command(tmp_path / "imported", [f"{command} -replay trace_files.txt"])
    line = read_command([f"{command} {where}"])
    recording = record(tmp_path / "recorded", line, simgrid, platform_path=None, timeout=60)
    assert "0 on néud" in recording.output
    for case in ("imported", "recorded"):
        assert read_case(tmp_path / case).hosts == ["néud", "b"]
