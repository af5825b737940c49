"""dask-jobqueue's own local cluster, whose jobs are processes here, on loopback."""

import json
import signal
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest
from support import (
    CASES,
    COMMAND,
    ENDLESS,
    PAIR,
    cli,
    cli_json,
    is_alive,
    make_case,
    platform,
    simulators_under,
    wait_for,
)

from smpi_repro import run_case
from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.processes import process_group
from smpi_repro.search.executor import open_pool
from smpi_repro.search.hunt import Hunt

# Reads how many jobs to have, a line at a time.
CLUSTER = """
import sys
from dask_jobqueue.local import LocalCluster

loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
scheduler = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
cluster = LocalCluster(
    cores=5, processes=1, memory="4GB", nanny=False,
    worker_extra_args=loopback, scheduler_options=scheduler,
)
print(cluster.scheduler_address, flush=True)
for jobs in sys.stdin:
    cluster.scale(jobs=int(jobs))
"""


class Cluster:
    def __init__(self, process):
        self._process = process
        lines = (line.decode().strip() for line in process.stdout)
        self.address = next(line for line in lines if line.startswith("tcp://127.0.0.1"))

    def scale(self, jobs):
        self._process.stdin.write(b"%d\n" % jobs)
        self._process.stdin.flush()

    @property
    def workers(self):
        return psutil.Process(self._process.pid).children()

    def simulators(self):
        return list(filter(is_alive, simulators_under(self._process.pid)))


@pytest.fixture
def cluster(tmp_path):
    assert find_spec("dask_jobqueue"), 'run `pip install ".[cluster]"`'
    (elsewhere := tmp_path / "workers").mkdir()
    command = ["env", f"TMPDIR={elsewhere}", sys.executable, "-c", CLUSTER]
    with process_group(command, cwd=elsewhere, stdin=subprocess.PIPE) as process:
        yield Cluster(process)


def test_workers_get_another_platform_and_a_bundles_finding_with_the_case(cluster, tmp_path):
    cli("bundle", CASES / "two-ranks", "--out", tmp_path / "bug.zip", "--no-patch")
    (tmp_path / "fast.xml").write_text(platform(PAIR.replace("1Gf", "2Gf")), "utf-8")
    cluster.scale(1)
    arguments = "bug.zip", "--platform", "fast.xml", "--scheduler", cluster.address
    [result] = cli_json("run", *arguments, cwd=tmp_path)[1]["results"]
    assert (result["simulated_time"], result["recurs"]) == (1.5, True)


@pytest.mark.usefixtures("simgrid")
def test_verdicts_equal_the_local_ones_though_workers_come_late_and_are_lost(cluster, tmp_path):
    for number in range(24):
        make_case(
            tmp_path / f"cases/{number}",
            ["compute 1e9;" * 300, f"compute {number + 1}e9"],
            ["a b", "a a", "a zz"][number % 3],
        )
    # The paths are relative and the workers are elsewhere, so only content can reach them.
    command = [*COMMAND, "run", "cases", "--json", "--scheduler", cluster.address, "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as run:
        with open_pool(scheduler=cluster.address) as pool:
            assert pool.width == 8
            cluster.scale(jobs=1)
            wait_for(cluster.simulators)
            [lost] = cluster.workers
            lost.kill()
            assert run.poll() is None
            cluster.scale(jobs=2)
            wait_for(lambda: pool.width >= 2 * 5)
        remote = json.loads(run.communicate(timeout=200)[0])["results"]
    assert all((tmp_path / result.pop("kept_in") / "result.json").exists() for result in remote)
    assert remote == cli_json("run", "cases", cwd=tmp_path)[1]["results"]
    assert len(remote) == 24

    flags = ["--invariant", "link-capacity", "--scheduler", cluster.address]
    cli("reduce", CASES / "three-unequal-flows", "--out", tmp_path / "small", *flags)
    assert run_case(tmp_path / "small").verdict == "reproduced"


@pytest.mark.usefixtures("simgrid")
def test_a_replay_ends_with_its_client_and_with_nothing_else(cluster, tmp_path):
    cluster.scale(jobs=1)
    case = make_case(tmp_path / "case", **ENDLESS)
    command = ["env", "--default-signal=INT", *COMMAND, "run", case, "--scheduler", cluster.address]

    def replaced(old):
        """Waits until one simulator runs, and it is a new one."""
        return wait_for(lambda: len(now := cluster.simulators()) == 1 and now[0] not in old and now)

    with process_group(command) as first, process_group(command) as second:
        both = wait_for(lambda: len(now := cluster.simulators()) == 2 and now)
        first.send_signal(signal.SIGINT)
        assert first.wait() == 130
        [restarted] = replaced(both)
        restarted.terminate()  # as a batch system does at the end of a job
        replaced([restarted])
        assert second.poll() is None
        second.kill()
        wait_for(lambda: not cluster.simulators())


@pytest.mark.usefixtures("simgrid")
def test_a_worker_that_is_told_to_end_stops_its_replay_and_leaves_no_folder(cluster, tmp_path):
    cluster.scale(jobs=1)
    case = make_case(tmp_path / "case", **ENDLESS)
    with process_group([*COMMAND, "run", case, "--scheduler", cluster.address]):
        [simulator] = wait_for(cluster.simulators)
        [worker] = cluster.workers
        assert list(tmp_path.glob("workers/smpi-repro-*"))
        worker.terminate()
        wait_for(lambda: not is_alive(worker) and not is_alive(simulator), 20)
        wait_for(lambda: not list(tmp_path.glob("workers/smpi-repro-*")))


@pytest.mark.usefixtures("simgrid")
def test_a_hunt_that_loses_its_last_worker_keeps_its_finds_and_its_budget(cluster, tmp_path):
    warnings = []
    with open_pool(scheduler=cluster.address, warn=warnings.append) as patient:
        patient.check_workers()
        patient.check_workers()
        assert warnings == ["The Dask scheduler has no worker; waiting for one."]
        cluster.scale(jobs=1)
        wait_for(lambda: patient.width == 2 * 5)
    [worker] = cluster.workers

    def lose_it_after_a_find(*_):
        if hunt.verdicts["fail"] and is_alive(worker):
            worker.kill()

    with open_pool(1, cluster.address, budget=0) as pool:
        hunt = Hunt(tmp_path / "finds", 0, None, pool)
        with pytest.raises(SmpiReproError, match="the budget ran out"):
            hunt.run([], 1000, 600, lose_it_after_a_find)
    assert run_case(hunt.discoveries[0].folder).verdict == "reproduced"
