"""Debian's own binaries."""

import pytest
from real_runs import MONITORING, OPEN_MPI, monitored_traffic, outside_ci, own_traffic, record_here

from benchmarks.real_programs import PROGRAMS
from smpi_repro import run_case, usage

pytestmark = [outside_ci, pytest.mark.usefixtures("simgrid")]


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_replays_with_the_messages_that_open_mpi_counts(tmp_path, name):
    command = PROGRAMS[name](tmp_path, 4, 0.05)
    recording = record_here(*OPEN_MPI.launcher(), *MONITORING, *command, platform=None)
    assert own_traffic(tmp_path / "case") == monitored_traffic(tmp_path)
    replayed = pytest.approx(recording.check.replayed)
    assert usage(tmp_path / "case").simulated_time == replayed
    assert run_case(tmp_path / "case", tracer="solver").verdict == "inconclusive"


def test_mpi4py(tmp_path):
    (tmp_path / "ring.py").write_text("""from mpi4py import MPI
world = MPI.COMM_WORLD
if world.rank == 0:
    world.send(list(range(100)), 1)
    world.Send(bytes(5000), 1)
else:
    world.recv(source=0)
    world.Recv(bytearray(5000), 0)
""")
    words = *OPEN_MPI.launcher(2), *MONITORING, "/usr/bin/python3", "ring.py"
    assert record_here(*words).check.replayed
    assert own_traffic(tmp_path / "case") == monitored_traffic(tmp_path)
    assert own_traffic(tmp_path / "case")[0, 1][0] == 2
