"""The launcher parser, `import` and `record`."""

import shutil
import subprocess

import pytest
from support import CASES, INPUTS, ROOT, cli, snapshot, statuses

from smpi_repro import SmpiReproError, run_case
from smpi_repro.case.deployment import deployment_of
from smpi_repro.case.launcher import parse_command
from smpi_repro.case.model import read_case


@pytest.mark.parametrize("launcher", ["smpirun", "mpirun", "/opt/mpi/bin/mpiexec.hydra", "srun"])
@pytest.mark.parametrize(
    "flags",
    [
        "-n 4",
        "-n4",
        "-np 4",
        "--ntasks=4",
        "--ntasks 4",
        "-N 2 --ntasks-per-node 2",
        "-N2 --ntasks-per-node=2",
    ],
)
def test_four_ranks_however_they_are_written(launcher, flags):
    command = f"{launcher} {flags} ./smg2000 -n 50 50 50"
    for words in ([command], command.split()):
        line = parse_command(words)
        assert (deployment_of(line, {"SLURM_NTASKS": "9"}).ranks, line.program) == (
            4,
            ["./smg2000", "-n", "50", "50", "50"],
        )


@pytest.mark.parametrize(
    ("command", "ranks", "slots"),
    [
        ("srun ./smg2000 -n 50 50 50", None, ""),
        ("srun -p debug -t 10 -c 8 -Jname -l --exclusive --mpi=pmix -n 2 ./a", 2, ""),
        ("$ OMP_NUM_THREADS=1 mpirun --mca btl self -x A --oversubscribe \\\n -c 3 ./a", 3, ""),
        ("mpirun -n 2 ./a ':>' 2>&1 | tee : log", 2, ""),
        ("mpirun -H a,b:2 ./a", 3, "a b b"),
        ("mpirun -host a --host b -np 4 ./a", 4, "a b"),
        ("mpirun -N 2 -H a,b ./a", 4, "a a b b"),
        ("mpiexec -machinefile hosts ./a", 3, "x x y"),
        ("smpirun -hostfile hosts -np 2 ./a", 2, "x x y"),
        ("srun --nodelist=n[1-4] ./a", 4, "n1 n2 n3 n4"),
        (
            "srun -w n[08-10,3]-ib,login -n 7 ./a",
            7,
            "n08-ib n08-ib n09-ib n09-ib n10-ib n3-ib login",
        ),
    ],
)
def test_ranks_and_hosts(tmp_path, monkeypatch, command, ranks, slots):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hosts").write_text("x slots=2\ny\n")
    deployment = deployment_of(parse_command([command]), {})
    assert (deployment.ranks, deployment.slots) == (ranks, slots.split())


@pytest.mark.parametrize("variable", ["SLURM_NTASKS", "PBS_NP", "PBS_NODEFILE", "OAR_NODEFILE"])
def test_the_allocation_comes_before_the_hostfile(tmp_path, variable):
    (tmp_path / "nodes").write_text("n\n" * 6)
    value = str(tmp_path / "nodes") if variable.endswith("FILE") else "6"
    assert deployment_of(parse_command(["mpirun -H a,b ./a -n 50"]), {variable: value}).ranks == 6


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("./a -n 4", "must start with"),
        ("srun -n", "needs a value"),
        ("srun -n four ./a", "not a count"),
        ("srun -n 0 ./a", "not a count"),
        ("srun --frobnicate 4 ./a", "may be its value or the program"),
        ("srun -w n[4-1] ./a", "goes backwards"),
        ("srun -w n[1-4 ./a", "cannot read the node list"),
        ("mpirun -n 1 ./a : -n 2 ./b", "several programs"),
        ("mpirun -n 1 './a", "check its quotes"),
    ],
)
def test_what_is_unclear_is_refused(command, cause):
    with pytest.raises(SmpiReproError, match=cause):
        deployment_of(parse_command([command]), {})


FOUNDING = (
    "mpirun -replay trace_files.txt -np 16 -platform platform.xml -hostfile hostfile \\\n"
    "    -trace -trace-file trace.paje--cfg=tracing/uncategorized:yes --cfg=host/model:ptask_L07"
)


@pytest.mark.parametrize("words", [[FOUNDING], FOUNDING.replace("\\", "").split()])
def test_the_founding_line_as_it_stood(tmp_path, words):
    source = shutil.copytree(CASES / "usage-exceeds-capacity", tmp_path / "source")
    done = cli("import", tmp_path / "case", "--", *words, cwd=source)
    assert ("glued" in done.stderr, "mpirun has no -replay" in done.stderr) == (True, True)
    shutil.rmtree(source)
    assert read_case(tmp_path / "case").manifest.config == {
        "tracing/uncategorized": "yes",
        "host/model": "ptask_L07",
    }
    assert run_case(tmp_path / "case").invariants["host-capacity"].violations[
        0
    ].ratio == pytest.approx(2)


def test_import_keeps_the_model_and_the_profiles_and_overwrites_nothing(tmp_path):
    command = "smpirun -replay trace_files.txt -platform platform.xml --cfg=tracing/filename:x,smpi/os:0:0:0"
    first = cli("import", tmp_path / "case", "--", command, cwd=INPUTS / "speed-profile")
    assert "left out: the option tracing/filename" in first.stderr
    assert read_case(tmp_path / "case").manifest.config == {
        "smpi/os": "0:0:0",
        "host/model": "default",
    }
    assert run_case(tmp_path / "case").simulated_time == 3
    before = snapshot(tmp_path)
    assert cli("import", tmp_path / "case", "--", command, cwd=INPUTS / "clean").returncode == 2
    assert (
        cli("import", tmp_path / "other", "--", f"{command} -np 3", cwd=INPUTS / "clean").returncode
        == 2
    )
    glued = f"{command} -trace-file t.paje-hostfile hostfile"
    assert (
        "missing space"
        in cli("import", tmp_path / "other", "--", glued, cwd=INPUTS / "clean").stderr
    )
    assert snapshot(tmp_path) == before


def build(simgrid, source, program):
    subprocess.run([simgrid.tool("smpicc"), source, "-o", program], check=True)
    return program


@pytest.fixture(scope="module")
def halo(tmp_path_factory, simgrid):
    return build(simgrid, ROOT / "examples/halo.c", tmp_path_factory.mktemp("program") / "halo")


def test_a_recorded_halo_exchange_replays(tmp_path, halo):
    done = cli("record", "my case", "--", "srun", "-n12", halo, "-n", "5", "6", "7", cwd=tmp_path)
    assert "12 ranks of 210 cells" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["my case"]
    lines = (tmp_path / "my case/traces/rank-10.txt").read_text().splitlines()
    assert (lines.count("10 isend 11 0 30 0"), sum(" allreduce 1 " in line for line in lines)) == (
        3,
        3,
    )
    found = statuses(run_case(tmp_path / "my case"))
    assert (found["completes"], found["messages-paired"], found["work-conserved"]) == ("holds",) * 3


def test_record_on_a_given_platform_with_the_allocations_count(tmp_path, halo):
    arguments = [
        "record",
        tmp_path / "case",
        "--platform",
        INPUTS / "clean/platform.xml",
        "--",
        f"srun {halo} -n 2 2 2",
    ]
    assert "how many ranks?" in cli(*arguments).stderr
    assert cli(*arguments, env={"SLURM_NTASKS": "3"}).returncode == 0
    assert read_case(tmp_path / "case").hosts == ["a", "b", "a"]


def test_record_warns_of_what_will_not_replay_faithfully(tmp_path, simgrid):
    (tmp_path / "odd.c").write_text("""#include <mpi.h>
int main(int argc, char** argv) {
  int rank; MPI_Comm half;
  MPI_Init(&argc, &argv); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &half);
  if (rank) MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  else MPI_Recv(&rank, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}""")
    warnings = cli(
        "record",
        tmp_path / "case",
        "--",
        "mpirun",
        "-np",
        "2",
        build(simgrid, tmp_path / "odd.c", tmp_path / "odd"),
    ).stderr
    assert all(
        word in warnings for word in ("sub-communicators", "MPI_ANY_SOURCE", "smpi/host-speed")
    )


@pytest.mark.parametrize(
    ("program", "cause"),
    [("{halo}", "usage: halo"), ("true", "smpicc"), ("./nothing", "no program")],
)
def test_a_failed_recording_leaves_nothing(tmp_path, halo, program, cause):
    done = cli("record", "case", "--", "srun", "-n2", program.format(halo=halo), cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
