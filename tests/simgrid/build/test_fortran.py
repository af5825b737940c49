"""The smpif90 of the 4.1 that we build."""

import subprocess

import pytest
from support import cli, need_program, platform

from smpi_repro import usage
from smpi_repro.base.files import write_files
from smpi_repro.simgrid.build.installed import fixed_build
from smpi_repro.simgrid.build.prefixes import has_fortran

PING = b"""program ping
  use mpi
  integer :: rank, error, status(MPI_STATUS_SIZE)
  double precision, allocatable :: numbers(:)
  allocate(numbers(125000))
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 0) call MPI_Send(numbers, 125000, MPI_DOUBLE_PRECISION, 1, 7, MPI_COMM_WORLD, error)
  if (rank == 1) call MPI_Recv(numbers, 125000, MPI_DOUBLE_PRECISION, 0, 7, &
                               MPI_COMM_WORLD, status, error)
  call MPI_Finalize(error)
end program ping
"""


def test_a_program_is_compiled_and_its_megabyte_recorded(tmp_path):
    need_program("gfortran")
    build = fixed_build()
    if not (build and has_fortran(build.prefix)):
        pytest.skip("run `smpi-repro simgrid install 4.1 --fix all`")
    write_files(tmp_path, {"ping.f90": PING, "p.xml": platform().encode(), "hosts": b"a\nb\n"})
    subprocess.run([build.tool("smpif90"), "ping.f90", "-o", "ping"], cwd=tmp_path, check=True)
    launch = [build.smpirun, "-np", 2, "-platform", "p.xml", "-hostfile", "hosts", "./ping"]
    done = cli("record", "case", "--simgrid", build.prefix, "--", *launch, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = usage(tmp_path / "case", simgrid=build.prefix).rows
    assert [row.total for row in rows if row.name == "l"] == [pytest.approx(1_000_016)]
