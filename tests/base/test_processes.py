import signal
import subprocess
import sys
import time

import psutil
import pytest
from support import COMMAND, ENDLESS, is_alive, make_case, simulators_under, wait_for, write_paje

from smpi_repro.base.processes import Stopped, capture, kill_group, process_group, thread_pool
from smpi_repro.paje.reader import read_events


@pytest.mark.usefixtures("simgrid")
def test_nothing_outlives_a_harness_that_gets_sigkill(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    cases = [make_case(tmp_path / name, **ENDLESS) for name in "ab"]
    with subprocess.Popen([*COMMAND, "run", *cases, "--jobs", "2"]) as run:
        wait_for(lambda: len(simulators_under(run.pid)) == 2)
        descendants = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGKILL)
    try:
        wait_for(lambda: not any(map(is_alive, descendants)), seconds=20)
    finally:
        for survivor in filter(is_alive, descendants):
            survivor.kill()


def test_a_finished_command_leaves_no_descriptor_open():
    before = psutil.Process().num_fds()
    assert capture([sys.executable, "-c", "print(1)"], timeout=60) == (0, "1\n")
    assert psutil.Process().num_fds() == before


def test_input_that_a_killed_command_never_got_is_dropped():
    with process_group(["cat"], stdin=subprocess.PIPE) as process:
        process.stdin.write(b"still in the buffer")
        kill_group(process)
        process.wait()
    assert process.stdin.closed


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_clean_up_at_exit_ends_the_command_quietly(ending):
    script = (
        "import atexit, signal; from smpi_repro.cli import main\n"
        f"atexit.register(signal.raise_signal, {ending:d}); main()"
    )
    command = ["env", f"--default-signal={ending.name}", sys.executable, "-c", script, "--version"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (-ending, "")


def test_ctrl_c_calls_off_a_threads_work_on_a_trace(tmp_path):
    trace = read_events(write_paje(tmp_path, "set 0 speed a 1"))
    deadline = time.monotonic() + 60

    def long_check():
        while time.monotonic() < deadline:
            list(trace.series("variables"))

    with pytest.raises(KeyboardInterrupt), thread_pool(1) as pool:
        work = pool.submit(long_check)
        wait_for(work.running)
        raise KeyboardInterrupt
    assert isinstance(work.exception(), Stopped)
