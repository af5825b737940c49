"""Against a real Slurm of four nodes on the loopback, which tools/slurm.py starts."""

import os
import shlex
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from programs import build
from real_runs import MONITORING_PARAMETERS, MPICH, built, monitored_traffic, own_traffic
from srun_outcomes import outcomes
from support import CASES, COMMAND, ENDLESS, ROOT, cli_json, is_alive, make_case, wait_for

from benchmarks.real_programs import lammps
from smpi_repro.base.processes import process_group
from smpi_repro.case.case import read_case
from tools.slurm import Site, running
from tools.srun_lines import ALLOCATIONS, surveys_of

pytestmark = pytest.mark.skipif(
    not os.getenv("SMPI_REPRO_SLURM"), reason="starts a real Slurm, as root; run `nox -s slurm`"
)

CLUSTER = """
import sys
from dask_jobqueue import SLURMCluster

folder, nanny = sys.argv[1:]
loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
scheduler = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
cluster = SLURMCluster(
    cores=1, processes=1, memory="4GB", nanny=nanny == "True", local_directory=folder,
    job_script_prologue=[f"export TMPDIR={folder}"],
    worker_extra_args=loopback, scheduler_options=scheduler,
)
cluster.scale(jobs=2)
print(cluster.scheduler_address, flush=True)
sys.stdin.read()
"""

ON_THE_LOOPBACK = ["OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo"]


@pytest.fixture(scope="module", params=["pgid", "linuxproc"])
def slurm(request):
    """Under pgid, as under cgroup, a job's processes are killed as soon as its shell has died."""
    with running(Site(tracking=request.param)) as started:
        yield started


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    return folder


@contextmanager
def dask_scheduler(slurm, scratch, nanny=True):
    command = [sys.executable, "-c", CLUSTER, scratch, str(nanny)]
    environment = {**slurm.environment, "TMPDIR": str(slurm.folder)}
    with process_group(command, cwd=slurm.folder, env=environment, stdin=subprocess.PIPE) as dask:
        try:
            lines = (line.decode().strip() for line in dask.stdout)
            yield next(line for line in lines if line.startswith("tcp://127.0.0.1"))
        finally:
            slurm.cancel_all()


def working_in(folder, name=None):
    return [
        process
        for process in psutil.process_iter(["name", "cwd"])
        if (process.info["cwd"] or "").startswith(str(folder))
        and name in (None, process.info["name"])
        and is_alive(process)
    ]


def assert_that_scancel_leaves_nothing(slurm, scratch, *options):
    wait_for(lambda: working_in(scratch, "smpimain") and list(scratch.glob("smpi-repro-slurm-*")))
    slurm.run("scancel", "--partition=all", *options)
    slurm.wait_until_idle()
    wait_for(lambda: not working_in(scratch) and not list(scratch.glob("smpi-repro-*")), 10)


@pytest.mark.parametrize("site", ALLOCATIONS, ids=str)
def test_each_srun_line_is_placed_as_slurm_places_it_or_refused(site, tmp_path):
    for survey in surveys_of(site):
        found = outcomes(survey, tmp_path)
        assert found["wrong"] == [], survey["allocation"]
        assert len(found["right"]) > 15


@pytest.mark.parametrize("slurm", ["pgid"], indirect=True)
def test_a_program_that_is_recorded_in_a_job_has_the_jobs_placement(slurm, tmp_path, simgrid):
    halo = build(simgrid, ROOT / "examples/halo.c", tmp_path / "halo")
    with slurm.allocation("sbatch -N2 -n4") as job:
        job.run(*COMMAND, "record", str(tmp_path / "case"), "--", f"srun {halo} -n 2 2 2")
        assert job.placement("") == ["n1", "n1", "n1", "n2"]
    assert read_case(tmp_path / "case").hosts == ["node-0", "node-0", "node-0", "node-1"]


@pytest.mark.parametrize("slurm", ["pgid"], indirect=True)
@pytest.mark.usefixtures("simgrid")
def test_debians_lammps_is_recorded_through_srun(slurm, tmp_path):
    monitoring = [f"OMPI_MCA_{name}={value}" for name, value in MONITORING_PARAMETERS.items()]
    srun = ["srun", "--mpi=pmix", "-N4", "-n4", f"--chdir={tmp_path}"]
    command = [*ON_THE_LOOPBACK, *monitoring, *srun, *lammps(tmp_path, 4, 0.02)]
    done = slurm.run(*COMMAND, "record", str(tmp_path / "case"), "--", *command)
    assert "and replays in" in done.stdout
    assert own_traffic(tmp_path / "case") == monitored_traffic(tmp_path)


@pytest.mark.parametrize("slurm", ["pgid"], indirect=True)
@pytest.mark.usefixtures("simgrid")
def test_srun_need_not_export_our_variables(slurm, tmp_path):
    halo = built(MPICH, ROOT / "examples/halo.c", tmp_path)
    srun = ["srun", "--mpi=pmi2", "-N4", "--export=UCX_TLS=sm"]
    slurm.run(*COMMAND, "record", str(tmp_path / "case"), "--", *srun, halo, "-n", "2", "2", "2")
    # Three steps, in each of which a plane of four doubles goes to each neighbour.
    assert own_traffic(tmp_path / "case")[3, 0] == (3, 3 * 4 * 8)


@pytest.mark.parametrize("slurm", ["pgid"], indirect=True)
def test_the_catalogue_gets_the_same_verdicts_on_a_slurm_cluster(slurm, scratch):
    manifests = sorted(CASES.glob("*/case.toml"))
    quick = [path.parent for path in manifests if b"timeout" not in path.read_bytes()]
    with dask_scheduler(slurm, scratch) as address:
        remote = cli_json("run", *quick, "--scheduler", address)
        assert slurm.run("squeue", "--noheader", "--format=%T").stdout.split() == ["RUNNING"] * 2

    def essentials(status, document):
        keys = ("case", "verdict", "simulated_time", "diagnosis")
        return status, [[result[key] for key in keys] for result in document["results"]]

    assert essentials(*remote) == essentials(*cli_json("run", *quick))
    assert len(remote[1]["results"]) > 50


@pytest.mark.parametrize(
    ("script", "options"),
    [
        ("{}; echo done", []),
        ("exec {}", []),
        ("srun {}", []),
        ("trap '' TERM; {}; echo done", []),  # so that SIGKILL comes after KillWait
        ("{}; echo done", ["--signal=KILL"]),
    ],
)
def test_scancel_leaves_nothing_of_a_command(slurm, tmp_path, scratch, script, options):
    command = shlex.join([*COMMAND, "run", str(make_case(tmp_path / "case", **ENDLESS))])
    slurm.run("sbatch", "--wrap", f"export TMPDIR={scratch}; {script.format(command)}")
    assert_that_scancel_leaves_nothing(slurm, scratch, *options)


@pytest.mark.parametrize("nanny", [True, False])
def test_scancel_leaves_nothing_of_a_dask_worker(slurm, tmp_path, scratch, nanny):
    case = make_case(tmp_path / "case", **ENDLESS)
    with (
        dask_scheduler(slurm, scratch, nanny) as address,
        process_group([*COMMAND, "run", case, "--scheduler", address]),
    ):
        wait_for(lambda: len(slurm.run("squeue", "-h", "-tRUNNING").stdout.splitlines()) == 2)
        assert_that_scancel_leaves_nothing(slurm, scratch)


def test_a_slurm_whose_user_fails_leaves_nothing():
    with pytest.raises(ZeroDivisionError), running(Site()) as slurm:
        slurm.run("sbatch", "--wrap", "sleep 600")
        wait_for(lambda: working_in(slurm.folder, "sleep"))
        processes = working_in(slurm.folder)
        raise ZeroDivisionError
    wait_for(lambda: not any(map(is_alive, processes)), 10)
    assert len(processes) > 6
    assert not slurm.folder.exists()
