"""Command lines of launchers, and the ranks and hosts that they ask for."""

import pytest

from smpi_repro import SmpiReproError
from smpi_repro.case.deployment import deployment_of
from smpi_repro.case.launcher import parse_command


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
        assert deployment_of(line, {"SLURM_NTASKS": "9"}).ranks == 4
        assert line.program == ["./smg2000", "-n", "50", "50", "50"]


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
    (tmp_path / "hosts").write_bytes(b"x slots=2\ny\n")
    deployment = deployment_of(parse_command([command]), {})
    assert (deployment.ranks, deployment.slots) == (ranks, slots.split())


@pytest.mark.parametrize("variable", ["SLURM_NTASKS", "PBS_NP", "PBS_NODEFILE", "OAR_NODEFILE"])
def test_the_allocation_comes_before_the_hostfile(tmp_path, variable):
    (tmp_path / "nodes").write_bytes(b"n\n" * 6)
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
