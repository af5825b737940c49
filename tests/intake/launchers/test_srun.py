"""The placements that a real Slurm 22.05 gave, held with no Slurm at hand."""

import json
import re

import pytest
from srun_outcomes import comparable, ours, outcomes

from smpi_repro import SmpiReproError
from smpi_repro.intake.launchers.command_line import parse_command
from smpi_repro.intake.launchers.deployment import deployment_of, place
from tools.srun_lines import LEARNT

SURVEYS = json.loads(LEARNT.read_bytes())
OUTSIDE = [survey["placements"] for survey in SURVEYS if not survey["allocation"]]


def job(cpus, nodes="n[1-2]", **others):
    variables = {"JOB_CPUS_PER_NODE": cpus, "JOB_NODELIST": nodes, **others}
    return {f"SLURM_{name}": str(value) for name, value in variables.items()}


def placed(command, variables, hosts="pqrs"):
    deployment = deployment_of(parse_command([f"{command} ./a"]), variables)
    return " ".join(place(deployment, deployment.ranks, hosts)), deployment.notes


@pytest.mark.parametrize("survey", SURVEYS, ids=lambda it: f"{it['site']} {it['allocation']}")
def test_a_line_is_placed_as_slurm_did_or_refused(survey, tmp_path):
    found = outcomes(survey, tmp_path)
    assert found["wrong"] == []
    assert len(found["right"]) > 15


def test_a_line_that_every_site_places_alike_is_refused_only_for_a_known_reason():
    refused = {
        line
        for line in OUTSIDE[0]
        if len({comparable(line, site[line]) for site in OUTSIDE if site[line]}) == 1
        and not ours(line, {})
    }
    # Later releases choose among the nodes, where 22.05 drops the last that are written.
    too_many_names = {"-w n3,n1 -N1 -n3", "-w n[2-4] -N1 -n3", "-w n4,n3,n1 -N3 -N2"}
    too_many_names |= {"-w n[2-4] -N2", "-w n[2-4] -N2 -n3"}
    # The nodes are not filled, and with more ranks the threads of a core would decide.
    unfilled = {
        f"-n{ranks} --ntasks-per-node=3 -m {method}"
        for ranks in (4, 7)
        for method in ("cyclic", "plane=2")
    }
    assert refused == too_many_names | unfilled


@pytest.mark.parametrize(
    "request_", ["sbatch -N2 -n4", "sbatch -n12", "sbatch -N3 --ntasks-per-node=2"]
)
def test_in_a_plain_job_a_line_that_names_no_node_is_placed(request_, tmp_path):
    survey = next(survey for survey in SURVEYS if survey["allocation"] == request_)
    refused = outcomes(survey, tmp_path)["refused"]
    assert [line for line in refused if not re.search("-w|^-N2 --ntasks-per-node", line)] == []


@pytest.mark.parametrize(
    ("line", "variables", "addition", "hosts"),
    [
        ("-N2 -n4", {}, "--ntasks-per-node=2", "p p q q"),
        ("-N2 -n4 -m cyclic", {}, "--ntasks-per-node=2", "p q p q"),
        ("-N2 -n5", {}, "--exclusive -m block,NoPack", "p p p q q"),
        ("-N2 -n5 -m cyclic", {}, "--exclusive", "p q p q p"),
        ("-w a -n3", {}, "-N 1", "a a a"),
        ("", job("6,2", NTASKS=4, CPUS_PER_TASK=2), "-c 2", "p p p q"),
        ("-N2 --ntasks-per-node=2", job("8(x2)", NTASKS=16), "-n 4", "p p q q"),
        ("-w n2 -n2", job("8(x3)", "n[1-3]"), "-N 1", "n2 n2"),
    ],
)
def test_a_refusal_says_what_to_add(line, variables, addition, hosts):
    with pytest.raises(SmpiReproError, match=re.escape(f"add `{addition}`")):
        placed(f"srun {line}", variables)
    assert placed(f"srun {line} {addition}", variables) == (hosts, [])


@pytest.mark.parametrize(
    ("command", "variables", "hosts"),
    [
        ("srun", job("3,1", NTASKS=4), "p p p q"),
        ("srun", {"SLURM_TASKS_PER_NODE": "2,1(x2)", "SLURM_NTASKS": "4"}, "p p q r"),
        ("srun -n3", job("2,1", "s,r"), "s s r"),  # the platform has these
        ("srun -x p", job("3,1", NTASKS=4), "q q q r"),
        ("srun", job("4,2", NTASKS=6, DISTRIBUTION="plane", DIST_PLANESIZE=2), "p p q q p p"),
        ("srun -w b,a,b -m arbitrary", job("2(x2)", "a,b", NTASKS=4), "b a b"),
        ("smpirun -np 3", job("3,1", NTASKS=4), "p q r"),
    ],
)
def test_the_platforms_hosts_stand_in_for_the_jobs_nodes(command, variables, hosts):
    assert placed(command, variables) == (hosts, [])


# As Open MPI 4.1.4 maps them and the Hydra of MPICH 4.0.2 starts them, given these variables.
@pytest.mark.parametrize(
    ("command", "hosts"),
    [
        ("mpirun", "p p p q r"),
        ("mpirun -np 2", "p p"),
        ("mpirun -np 4", "p p p q"),
        ("mpirun -np 7 --oversubscribe", "p p p p q q r"),
        ("mpirun.mpich -np 7", "p p p q r p p"),
        ("mpirun -N 1", "p q r"),
        ("mpirun -np 4 --map-by node", "p q r p"),
        ("mpiexec -ppn 2", "p p q q r r"),
        ("mpirun -H n1,n2", "n1 n2"),
        ("mpiexec -hosts n1,n2", "n1 n2"),
    ],
)
def test_an_mpirun_takes_the_jobs_tasks_for_its_slots(command, hosts):
    variables = job("6,2(x2)", "n[1-3]", TASKS_PER_NODE="3,1(x2)", NTASKS=5, CPUS_PER_TASK=2)
    assert placed(command, variables) == (hosts, [])


@pytest.mark.parametrize(
    ("line", "hosts"), [("-n4", "p q r s"), ("-N 2 --ntasks-per-node 2", "p p q q")]
)
def test_a_small_job_may_simulate_a_large_one(line, hosts):
    found, notes = placed(f"srun {line}", job("1", "n1", NTASKS=1, JOB_NUM_NODES=1))
    assert found == hosts
    assert "read as if outside the job" in notes[0]


def test_a_site_that_packs_is_known_by_a_file_that_its_configuration_includes(tmp_path):
    (tmp_path / "slurm.conf").write_bytes(b"#SelectTypeParameters=CR_Pack_Nodes\nInclude more\n")
    variables = job("8(x2)", CONF=tmp_path / "slurm.conf")
    assert placed("srun -n4", variables) == ("p p q q", [])
    (tmp_path / "more").write_bytes(b"selecttypeparameters=CR_Core,CR_Pack_Nodes\n")
    with pytest.raises(SmpiReproError, match="add `-m block,NoPack`"):
        placed("srun -n4", variables)
    assert placed("srun -n4 -m block,NoPack", variables) == ("p p q q", [])


def test_a_list_of_more_nodes_than_the_job_has_is_refused():
    """22.05 would run on the first two."""
    with pytest.raises(SmpiReproError, match="list only those to use"):
        placed("srun -w n[1-4]", job("4(x2)"))


def test_ranks_that_are_wider_than_a_node_of_the_job_are_left_to_the_release():
    """22.05 gives 2, 2, 2 and 1 here, where the CPUs would give 3, 2, 1 and 1."""
    with pytest.raises(SmpiReproError, match="Slurm's release"):
        placed("srun -n7 -c2", job("6(x2),2,1", "n[1-4]"))


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (job("4(x"), "cannot read"),
        (job("4(x999999999)"), "cannot read"),
        (job("0,4"), "cannot read"),
        (job("4(x3)"), "has 2 nodes"),
        (job("4(x2)", "a,a"), "has 1 node"),
        (job("1(x5)", "n[1-5]"), "the platform has 4 hosts"),
        (job("1(x2)", NTASKS=999_999_999), "over the limit"),
        (job("8(x2)", CPUS_PER_TASK=2), "may fill the nodes"),
    ],
)
def test_a_job_that_cannot_be_followed_is_refused(variables, cause):
    with pytest.raises(SmpiReproError, match=cause):
        placed("srun", variables)
