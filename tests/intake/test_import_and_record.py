"""`import` and `record`."""

import shutil

import pytest
from programs import build
from support import CASES, INPUTS, ROOT, cli, snapshot, statuses

from smpi_repro import run_case
from smpi_repro.case.case import read_case

LINE_OF_2019 = (
    "mpirun -replay trace_files.txt -np 16 -platform platform.xml -hostfile hostfile \\\n"
    "    -trace -trace-file trace.paje--cfg=tracing/uncategorized:yes --cfg=host/model:ptask_L07"
)


@pytest.mark.parametrize("words", [[LINE_OF_2019], LINE_OF_2019.replace("\\", "").split()])
def test_the_line_of_the_2019_report_as_it_stood(tmp_path, words):
    source = shutil.copytree(CASES / "usage-exceeds-capacity", tmp_path / "source")
    done = cli("import", tmp_path / "case", "--", *words, cwd=source)
    assert ("glued" in done.stderr, "mpirun has no -replay" in done.stderr) == (True, True)
    shutil.rmtree(source)
    assert read_case(tmp_path / "case").manifest.config == {
        "tracing/uncategorized": "yes",
        "host/model": "ptask_L07",
    }
    worst = run_case(tmp_path / "case").invariants["host-capacity"].violations[0]
    assert worst.ratio == pytest.approx(2)


def test_import_keeps_the_model_and_the_profiles_and_overwrites_nothing(tmp_path):
    def import_as(name, command, source=INPUTS / "clean"):
        return cli("import", tmp_path / name, "--", command, cwd=source)

    command = "smpirun -replay trace_files.txt -platform platform.xml"
    command += " --cfg=tracing/filename:x,smpi/os:0:0:0"
    first = import_as("case", command, CASES / "speed-profile")
    assert "left out: the option tracing/filename" in first.stderr
    assert read_case(tmp_path / "case").manifest.config == {
        "smpi/os": "0:0:0",
        "host/model": "default",
    }
    assert run_case(tmp_path / "case").simulated_time == 3
    before = snapshot(tmp_path)
    assert import_as("case", command).returncode == 2
    assert import_as("other", f"{command} -np 3").returncode == 2
    glued = f"{command} -trace-file t.paje-hostfile hostfile"
    assert "missing space" in import_as("other", glued).stderr
    assert snapshot(tmp_path) == before


@pytest.fixture(scope="module")
def halo(tmp_path_factory, simgrid):
    return build(simgrid, ROOT / "examples/halo.c", tmp_path_factory.mktemp("program") / "halo")


def test_a_recorded_halo_exchange_replays(tmp_path, halo):
    done = cli("record", "my case", "--", "srun", "-n12", halo, "-n", "5", "6", "7", cwd=tmp_path)
    assert "12 ranks of 210 cells" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["my case"]
    lines = (tmp_path / "my case/traces/rank-10.txt").read_text(encoding="utf-8").splitlines()
    assert lines.count("10 isend 11 0 30 0") == 3
    assert sum(" allreduce 1 " in line for line in lines) == 3
    found = statuses(run_case(tmp_path / "my case"))
    assert (found["completes"], found["messages-paired"], found["work-conserved"]) == ("holds",) * 3


def test_record_on_a_given_platform_with_the_allocations_count(tmp_path, halo):
    platform = INPUTS / "clean/platform.xml"
    arguments = ["record", tmp_path / "case", "--platform", platform, "--", f"srun {halo} -n 2 2 2"]
    assert "how many ranks?" in cli(*arguments).stderr
    assert cli(*arguments, env={"SLURM_NTASKS": "3"}).returncode == 0
    assert read_case(tmp_path / "case").hosts == ["a", "b", "a"]


def test_simgrids_recorder_warns_of_what_will_not_replay_faithfully(tmp_path, simgrid):
    (tmp_path / "odd.c").write_bytes(b"""#include <mpi.h>
int main(int argc, char** argv) {
  int rank; MPI_Comm half;
  MPI_Init(&argc, &argv); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &half);
  if (rank) MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  else MPI_Recv(&rank, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}""")
    program = build(simgrid, tmp_path / "odd.c", tmp_path / "odd")
    command = ["mpirun", "-np", "2", program]
    done = cli("record", tmp_path / "case", "--recorder", "simgrid", "--", *command)
    for word in ("sub-communicators", "MPI_ANY_SOURCE", "smpi/host-speed"):
        assert word in done.stderr


@pytest.mark.parametrize(
    ("program", "cause"),
    [("true", "smpicc"), ("./nothing", "no program")],
)
def test_a_failed_recording_leaves_nothing(tmp_path, program, cause):
    done = cli("record", "case", "--", "srun", "-n2", program, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
