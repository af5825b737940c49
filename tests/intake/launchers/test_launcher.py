"""Command lines of launchers, and the ranks and hosts that they ask for."""

import pytest

from smpi_repro import SmpiReproError
from smpi_repro.intake.launchers import command_line
from smpi_repro.intake.launchers.command_line import parse_command
from smpi_repro.intake.launchers.deployment import deployment_of, place
from smpi_repro.intake.launchers.launcher import Launcher, Meaning, valued
from smpi_repro.intake.launchers.placement import round_the_slots
from smpi_repro.intake.launchers.settings import variables_of

FILES = {
    "hosts": "x slots=2\ny\n",
    "slots": "a slots=3\nb slots=1\nc slots=2\n",
    "capped": "a max_slots=3\nb slots=1\n",
    "hydra": "a:2\nb\na\n",
    "names": "a\nb\n",
    "nodes": "n10\nn[2-3],n10\n",
}


@pytest.fixture(autouse=True)
def _among_hostfiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_bytes(text.encode())


def placed(command):
    """The hosts and the notes, on a platform whose hosts are p, q, r and s."""
    deployment = deployment_of(parse_command([command]), {})
    return place(deployment, deployment.ranks, "pqrs"), deployment.notes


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
    ("command", "ranks"),
    [
        ("srun ./a -n 50 50 50", None),
        ("srun -p debug -t 10 -c 8 -Jname -l -H -K1 -vv --exclusive --mpi=pmix -lun2 ./a", 2),
        ("$ OMP_NUM_THREADS=1 mpirun --mca btl self -x A --oversubscribe \\\n -c 3 ./a", 3),
        ("mpirun -n 2 ./a ':>' 2>&1 | tee : log", 2),
        ("mpiexec -genv A=1 -n 2 ./a", 2),
        ("SLURM_NTASKS=9 smpirun ./a", None),
    ],
)
def test_other_options_are_passed_over(command, ranks):
    line = parse_command([command])
    assert (deployment_of(line, {}).ranks, line.program[0]) == (ranks, "./a")


@pytest.mark.parametrize(
    ("command", "hosts"),
    [
        # As Open MPI 4.1.4 prints them with --display-map.
        ("mpirun -H a,b:2", "a b b"),
        ("mpirun -H a,b,a", "a a b"),
        ("mpirun -N 2 -H a:4,b:4", "a a b b"),
        ("mpirun -H a:4,b:4 --map-by ppr:2:node --rank-by node", "a b a b"),
        ("mpirun -H a,b -np 5 --oversubscribe", "a a a b b"),
        ("mpirun -hostfile slots --pernode", "a b c"),
        ("mpirun -hostfile slots --map-by node", "a b c a c a"),
        ("mpirun -hostfile slots -bynode -np 4", "a b c a"),
        ("mpirun -hostfile slots --map-by node --rank-by slot -np 4", "a a b c"),
        ("mpirun -hostfile slots --map-by core -np 4", "a a a b"),
        ("mpirun -hostfile slots --rank-by node -np 5", "a b c a a"),
        ("mpirun -hostfile slots -np 8 --oversubscribe", "a a a a b b c c"),
        ("mpirun -hostfile capped", "a a a b"),
        # As the Hydra of MPICH 4.0.2 starts them.
        ("mpiexec -hosts a,b,a -n 5", "a b a a b"),
        ("mpiexec -hosts a,b -ppn 2 -n 7", "a a b b a a b"),
        ("mpiexec -f hydra -map-by socket -n 7", "a a b a a a b"),
        ("mpiexec -f hydra -ppn 1", "a b a"),
        ("mpirun.openmpi -hostfile names -np 1", "a"),
        ("mpirun.openmpi -hostfile hosts -np 3", "x x y"),
        ("mpirun -hostfile names -np 3 --map-by node", "a b a"),
        ("mpirun.mpich -hostfile names", "a b"),
        # As Slurm 22.05 places them at any site. test_srun.py has many more.
        ("srun -N4", "p q r s"),
        ("srun -N4 -n2", "p q"),
        ("srun -N3 -n4", "p p q r"),
        ("srun -N2 --ntasks-per-node=2", "p p q q"),
        ("srun -N2 --ntasks-per-node=2 -m cyclic", "p q p q"),
        ("srun -N2 --ntasks-per-node=4 --distribution=plane=2", "p p q q p p q q"),
        ("srun -N2 --ntasks-per-node=2 -mblock:cyclic -x p,r", "q q s s"),
        ("srun --nodelist=n[1-4]", "n1 n2 n3 n4"),
        ("srun -w n[08-09,3]-ib,login*2", "login n3-ib n08-ib n09-ib"),
        ("srun -F nodes --ntasks-per-node 2", "n2 n2 n3 n3 n10 n10"),
        ("srun -w b,a*2,b -m arbitrary", "b a a b"),
        ("SLURM_HOSTFILE=nodes srun", "n10 n2 n3 n10"),
        ("SLURM_NNODES=2 SLURM_NTASKS=3 SLURM_DISTRIBUTION=cyclic srun", "p q p"),
        ("SLURM_NNODES=2 SLURM_NTASKS_PER_NODE=2 srun", "p p q q"),
        # From smpirun's script.
        ("smpirun --nodelist=n[1-2] -np 4", "n1 n1 n2 n2"),
        ("smpirun -hostfile hosts -np 5", "x x y x x"),
        ("SLURM_NTASKS=9 smpirun -hostfile hosts", "x x y"),
        ("smpirun -np 5", "p q r s p"),
    ],
)
def test_placement_is_honoured(command, hosts):
    assert placed(f"{command} ./a") == (hosts.split(), [])


@pytest.mark.parametrize(
    ("command", "hosts", "note"),
    [
        ("srun -n4", "p q r s", "its 4 ranks get 4 hosts"),
        ("srun -n8 -m block", "p p q q r r s s", "how many nodes"),
        ("mpirun -np 2", "p q", "how many nodes"),
    ],
)
def test_a_command_that_says_nothing_of_nodes_gets_the_platforms_hosts(command, hosts, note):
    found, notes = placed(f"{command} ./a")
    assert found == hosts.split()
    assert note in notes[0]


@pytest.mark.parametrize(
    ("command", "variables", "note"),
    [
        ("A=1 env B='x y' smpirun", {"A": "1", "B": "x y"}, ""),
        ("A=1 mpirun -x A=2=3 -x HOME -x B=", {"A": "2=3", "B": ""}, ""),
        ("mpirun --mca mca_base_env_list 'A=1;B=2'", {"A": "1", "B": "2"}, ""),
        ("mpiexec -env A 1 -genv A=2 -genv B 3=4 -env C=5", {"A": "1", "B": "3=4", "C": "5"}, ""),
        ("srun --export=ALL,A=1,HOME=/x", {"A": "1"}, "HOME keeps the caller's value"),
        ("srun --export=EDITOR,HOME=/x", {"HOME": "/x"}, "the rest of the environment"),
        ("mpirun -x TMPDIR=/x", {}, "TMPDIR is left out"),
    ],
)
def test_variables(command, variables, note):
    line = parse_command([f"{command} ./a"])
    found = variables_of(line, {"HOME": "/home"})
    assert (found, line.program, bool(line.notes)) == (variables, ["./a"], bool(note))
    assert note in "".join(line.notes)


@pytest.mark.parametrize(
    ("command", "note"),
    [
        ("mpirun -wdir /x ./a", "'-wdir /x' is left out"),
        ("mpirun -x \"A=$B\" -x 'C=$D' ./a", "'$B' is taken as it stands"),
        ("$ mpirun ./a < input", "put it after the quotes"),
    ],
)
def test_what_does_not_reach_the_program_is_named(command, note):
    (found,) = parse_command([command]).notes
    assert note in found


@pytest.mark.parametrize("variable", ["SLURM_NTASKS", "PBS_NP", "PBS_NODEFILE", "OAR_NODEFILE"])
def test_the_allocation_gives_the_ranks_unless_hosts_are_named(tmp_path, variable):
    (tmp_path / "nodes").write_bytes(b"n\n" * 6)
    value = str(tmp_path / "nodes") if variable.endswith("FILE") else "6"
    for command, ranks in {"mpirun": 6, "srun": 6, "mpirun -H a,b": 2}.items():
        line = parse_command([f"{command} ./a -n 50"])
        assert deployment_of(line, {variable: value}).ranks == ranks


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
        ("srun -n 1 ./a : -n 2 ./b", "several programs"),
        ("mpirun -n 1 './a", "check its quotes"),
        ("srun --dist=cyclic -n 2 ./a", "short for distribution"),
        ("mpirun -n 2 --frobnicate ./a", "its value or the program"),
        ("mpirun --rankfile ranks ./a", "'--rankfile ranks' places ranks"),
        ("mpirun --map-by ppr:2:socket ./a", "cannot follow"),
        ("mpirun --map-by socket:span ./a", "cannot follow"),
        ("mpirun --mca rmaps_base_mapping_policy node ./a", "cannot follow"),
        ("OMPI_MCA_rmaps_base_mapping_policy=node mpirun ./a", "cannot follow"),
        ("mpiexec -genv I_MPI_PERHOST=2 ./a", "cannot follow"),
        ("mpirun -H +n0 ./a", "cannot follow"),
        ("mpirun -hostfile slots --map-by node -np 5 ./a", "too few slots on 'b'"),
        ("mpirun.openmpi -hostfile capped -np 6 ./a", "max_slots of 'a'"),
        ("mpirun -N 2 --map-by node ./a", "second way"),
        ("mpirun -hostfile slots -H a ./a", "give only one"),
        ("mpirun -H a,b -N 2 -np 5 ./a", "do not fit"),
        ("smpirun --map-by node ./a", "write it for one launcher"),
        ("srun -m block,Pack ./a", "cannot follow"),
        ("mpirun -host a --host b -np 4 ./a", "`mpirun.openmpi` or `mpirun.mpich`"),
        ("mpirun -hostfile names -np 2 ./a", "`mpirun.openmpi` or `mpirun.mpich`"),
        ("mpirun.openmpi -hostfile names -np 2 ./a", "no slots=N for 'a'"),
        ("mpirun -hostfile hosts --map-by node ./a", "no slots=N for 'y'"),
        ("srun -N2 -n4 ./a", "the site's configuration would decide"),
        ("srun -n5 --ntasks-per-node=4 ./a", "the site's configuration would decide"),
        ("srun -N2 -n6 -m plane=2 ./a", "name each rank's node"),
        ("srun -N2 -n5 --ntasks-per-node=2 ./a", "do not fit"),
        ("srun -N2 -c4 ./a", "may fill the nodes"),
        ("srun -N1 -w a,b -n2 ./a", "list only those to use"),
        ("mpirun --nodes 1 --ntasks-per-node 2 -w a,b ./a", "name just those to use"),
        ("SLURM_TASKS_PER_NODE=99999 mpirun ./a", "over the limit"),
        ("srun -N2 -m plane ./a", "needs a size"),
        ("srun -m arbitrary ./a", "needs the ranks' hosts"),
        ("srun -w a,b,a -n 2 -m arbitrary ./a", "a host for each"),
        ("srun -w a,b,a -N 3 -m arbitrary ./a", "remove -N"),
        ("SLURM_HOSTFILE=nodes SLURM_NTASKS=2 srun ./a", "add `-n 4`"),
        ("srun -r 1 ./a", "cannot follow"),
        ("srun -N 5 ./a", "the platform has 4 hosts"),
        ("srun -N 3 -w a,b ./a", "names 2"),
        ("srun -w a,b -x b ./a", "asked for and excluded"),
        ("srun -w a,b -n 3 -m arbitrary ./a", "a host for each"),
        ("srun -w , ./a", "names no host"),
        ("mpirun --nodes 2 ./a", "is srun's"),
        ("srun -w n[1-2000][1-2000][9-1] ./a", "limit of 65,536 hosts"),
        ("srun -w a[0,3-17]b[0,3-217]c[0,3-17]d[0,3-17] ./a", "limit of 65,536 hosts"),
        pytest.param(f"srun -w {'n' * 255}[1-9] ./a", "limit of 255", id="long name"),
    ],
)
def test_what_is_unclear_is_refused(command, cause):
    with pytest.raises(SmpiReproError, match=cause):
        placed(command)


@pytest.mark.parametrize("option", ["--frobnicate=3", "--frobnicate"])
def test_an_unknown_option_that_stands_alone_is_left_out_with_a_warning(option):
    line = parse_command(["mpirun", option, "-n", "2", "./a"])
    assert line.program == ["./a"]
    assert line.notes == [f"'{option}' is left out, so the run may differ"]


def test_ranks_beyond_the_count_for_each_node_go_round_with_a_warning():
    found, notes = placed("smpirun -hostfile names --pernode -np 3 ./a")
    assert found == ["a", "b", "a"]
    assert "3 ranks do not fit on 2 nodes with 1 on each" in "".join(notes)


def test_a_new_launcher_needs_only_its_own_options_and_gets_no_others_letters(monkeypatch):
    options = valued(Meaning.RANKS, "p") | valued(Meaning.PER_NODE, "r")
    new = Launcher("ourrun", ("ourrun",), options, round_the_slots, uses_getopt=True)
    monkeypatch.setattr(command_line, "LAUNCHERS", (*command_line.LAUNCHERS, new))
    assert placed("ourrun -p3 -r 2 --cfg=a:b ./a") == (["p", "p", "q"], [])
    with pytest.raises(SmpiReproError, match="ourrun's option '-w' is unknown"):
        placed("ourrun -p3 -w 2 ./a")
    with pytest.raises(SmpiReproError, match=r"one of smpirun, .*, ourrun, after"):
        placed("./a")
