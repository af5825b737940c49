"""A disk with no room gives a clear error, and leaves nothing half written."""

import os
import resource
import subprocess

import pytest
from support import COMMAND, cli, write_paje


@pytest.fixture
def trace(tmp_path):
    return write_paje(tmp_path, "set 0 speed a 1; set 0 used a 1; push 0 S r0 x; pop 1 S r0")


@pytest.mark.parametrize(
    "words",
    [
        "dump --out x.parquet",
        "dump --out x.json",
        "dump --out x.csv",
        "check --junit x.xml",
        "profile --tau x",
    ],
)
def test_a_file_that_does_not_fit(tmp_path, trace, words):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    variables = {"PYTHONDONTWRITEBYTECODE": "1"}
    done = cli(*words.split(), trace, cwd=tmp_path, env=variables, preexec_fn=little_room)
    assert done.returncode == 2
    assert f"cannot write {tmp_path / words.split()[-1]} (File too large)" in done.stderr
    assert list(tmp_path.iterdir()) == [trace]


@pytest.mark.parametrize("words", ["dump", "dump --format chrome", "check", "usage --csv"])
def test_standard_output_that_does_not_fit(trace, words):
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        command = [*COMMAND, *words.split(), trace]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=buffered)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("smpi-repro: cannot write to standard output")
    assert "Traceback" not in done.stderr
