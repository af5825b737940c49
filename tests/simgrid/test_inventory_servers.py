"""The inventory's servers end quietly, whatever cuts their work short.

Each scene runs in a process of its own, since some of the clean-up takes place at exit.
"""

import subprocess
import sys
from textwrap import dedent

import pytest
from support import platform

PROLOGUE = """
import pathlib, subprocess, threading
from unittest.mock import patch
import psutil, pytest
from smpi_repro.base.processes import Stopped, everything_stopped
from smpi_repro.case.platform_reading import read_platform_file
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.inventory import take_inventory

build, platform = find_build(), read_platform_file(pathlib.Path("platform.xml"))
def ask():
    return take_inventory(build, platform)
assert ask()
"""

SCENES = {
    # `poll` says None while a server is dying, and while another thread waits for it.
    "a killed server is taken for an idle one": """
        with everything_stopped(), patch.object(subprocess.Popen, "poll", return_value=None):
            with pytest.raises(Stopped):
                ask()
        assert ask()
    """,
    # As on a Dask worker that is closed while it cancels a task.
    "the exit comes while the work is being stopped": """
        stopping = threading.Event()
        def stop():
            with everything_stopped():
                stopping.set()
                threading.Event().wait()
        threading.Thread(target=stop, daemon=True).start()
        stopping.wait()
    """,
    "servers are killed time and again": """
        before = psutil.Process().num_fds()
        for _ in range(3):
            with everything_stopped():
                pass
            assert ask()
        assert psutil.Process().num_fds() == before
    """,
    "Ctrl-C comes in the midst of an answer": """
        with patch("json.loads", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
            ask()
        for server in psutil.Process().children():
            server.wait(10)
        assert ask()
    """,
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.usefixtures("simgrid")
def test_nothing_is_left_and_nothing_is_printed_when(tmp_path, scene):
    (tmp_path / "platform.xml").write_text(platform())
    command = [sys.executable, "-c", PROLOGUE + dedent(SCENES[scene])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
