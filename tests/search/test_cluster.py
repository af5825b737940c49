"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support import CASES, COMMAND, cli, cli_json, make_case, simulators_under, wait_for

from smpi_repro import run_case
from smpi_repro.base.processes import kill_group, process_group

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    (elsewhere := tmp_path / "workers").mkdir()
    environment = os.environ | {"TMPDIR": str(elsewhere), "DASK_LOGGING__DISTRIBUTED": "error"}
    with ExitStack() as stack:

        def start(*arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                *LOOPBACK,
                "--scheduler-file",
                "scheduler.json",
            ]
            return stack.enter_context(process_group(command, cwd=elsewhere, env=environment))

        start("scheduler", "--port", "0")
        announcement = elsewhere / "scheduler.json"
        wait_for(lambda: announcement.exists() and announcement.read_text().endswith("}"))
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        yield json.loads(announcement.read_text())["address"], workers


def test_verdicts_equal_the_local_ones_though_a_worker_is_killed(cluster, tmp_path):
    address, workers = cluster
    for number in range(40):
        make_case(
            tmp_path / f"cases/{number}",
            ["compute 1e9;" * 300, f"compute {number + 1}e9"],
            ["a b", "a a", "a zz"][number % 3],
        )
    # The paths are relative and the workers are elsewhere, so only content can reach them.
    command = [*COMMAND, "run", "cases", "--json", "--scheduler", address, "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as run:
        wait_for(lambda: simulators_under(workers[0].pid))
        kill_group(workers[0])
        assert run.poll() is None
        remote = json.loads(run.communicate(timeout=200)[0])["results"]
    assert all((tmp_path / result.pop("kept_in") / "result.json").exists() for result in remote)
    assert remote == cli_json("run", "cases", cwd=tmp_path)[1]["results"]
    assert len(remote) == 40

    cli(
        "reduce",
        CASES / "three-unequal-flows",
        "--invariant",
        "link-capacity",
        "--out",
        tmp_path / "small",
        "--scheduler",
        address,
    )
    assert run_case(tmp_path / "small").verdict == "reproduced"
