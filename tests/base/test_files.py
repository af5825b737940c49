"""Scratch folders go, however their process ends, and never while it lives."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from support import wait_for

from smpi_repro.base.processes import process_group

HOLDS_A_FOLDER = """
import sys
from smpi_repro.base.files import scratch_folder
with scratch_folder() as folder:
    (folder / "trace").touch()
    print(folder.name, flush=True)
    sys.stdin.read()
"""


@contextmanager
def holder(parent):
    command = ["env", f"TMPDIR={parent}", sys.executable, "-c", HOLDS_A_FOLDER]
    with process_group(command, stdin=subprocess.PIPE) as process:
        yield process, parent / process.stdout.readline().decode().strip()


def janitor_of(folder):
    ending = [str(folder.parent), "".join(folder.suffixes)]
    processes = psutil.process_iter(["cmdline"])
    [janitor] = (it for it in processes if (it.info["cmdline"] or [])[-2:] == ending)
    return janitor


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_folder_goes_when_its_process_is_killed_and_no_other_does(tmp_path, ending):
    (parent := tmp_path / "a 'b' $c [*]").mkdir()
    with holder(parent) as (process, folder), holder(parent) as (_, other):
        for warning in (signal.SIGCONT, signal.SIGTERM):  # which scancel sends to all of a job
            janitor_of(folder).send_signal(warning)
        assert (folder / "trace").exists()
        process.send_signal(ending)
        wait_for(lambda: not folder.exists())
        assert (other / "trace").exists()


def test_where_the_janitor_is_killed_too_the_next_process_cleans_up(tmp_path):
    with holder(tmp_path) as (_, abandoned):
        janitor_of(abandoned).kill()
    machine, process = abandoned.suffixes
    kept = [tmp_path / f"smpi-repro-x.elsewhere{process}", tmp_path / "smpi-repro-mine"]
    for folder in kept:
        folder.mkdir()
        (folder / "trace").touch()
    (tmp_path / f"smpi-repro-link{machine}{process}").symlink_to(kept[1])
    assert abandoned.exists()
    with holder(tmp_path):
        assert not abandoned.exists()
    assert all((folder / "trace").exists() for folder in kept)
