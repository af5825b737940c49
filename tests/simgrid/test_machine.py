"""A failure of the machine exits 2, and is never SimGrid's crash."""

import json
import resource
import subprocess

import pytest
from support import (
    COMMAND,
    ENDLESS,
    INPUTS,
    cli_json,
    fake_smpirun,
    make_case,
    simulators_under,
    wait_for,
)

from smpi_repro import run_case
from smpi_repro.simgrid import log, smpirun

EXPECTS_A_CRASH = '[[expect]]\ninvariant = "completes"\noutcome = "crash"\n'
# The inputs take 12 kB each, and the trace some hundreds.
CHATTY = ["send 1 0 1e6;" * 800, "recv 0 0 1e6;" * 800]


def assert_machine_is_blamed(status, document, words):
    [result] = document["results"]
    assert (status, result["verdict"], result["invariants"]) == (2, "invalid", {})
    assert words in result["reasons"][0]


def test_our_memory_cap(tmp_path):
    case = make_case(tmp_path, **ENDLESS, manifest=f"memory = 60\n{EXPECTS_A_CRASH}")
    assert_machine_is_blamed(*cli_json("run", case), "memory cap of 60 MB")


@pytest.mark.parametrize(
    ("limit", "value", "traces", "words"),
    [
        (resource.RLIMIT_FSIZE, 100_000, CHATTY, "ulimit -f"),
        (resource.RLIMIT_NOFILE, 40, ["compute 1e6"] * 60, "ulimit -n"),
    ],
)
def test_a_limit_of_the_shell(tmp_path, limit, value, traces, words):
    hosts = "a b " * (len(traces) // 2)
    case = make_case(tmp_path, traces, hosts, manifest=EXPECTS_A_CRASH)
    ran = cli_json("run", case, preexec_fn=lambda: resource.setrlimit(limit, (value, value)))
    assert_machine_is_blamed(*ran, words)


@pytest.mark.usefixtures("simgrid")
def test_a_simulator_that_is_killed_from_outside(tmp_path):
    case = make_case(tmp_path, **ENDLESS, manifest=EXPECTS_A_CRASH)
    with subprocess.Popen([*COMMAND, "run", case, "--json"], stdout=subprocess.PIPE) as run:
        wait_for(lambda: simulators_under(run.pid))[0].kill()
        document = json.loads(run.communicate(timeout=60)[0])
    assert_machine_is_blamed(run.returncode, document, "SIGKILL")


@pytest.mark.usefixtures("simgrid")
def test_a_full_disk(tmp_path):
    case, small = make_case(tmp_path / "case", CHATTY), tmp_path / "small"
    small.mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=200k x "$0" && "$@"', small]
    if subprocess.run([*mounted, "true"], check=False).returncode:
        pytest.skip("this user may not mount a small file system")
    command = [*mounted, "env", f"TMPDIR={small}", *COMMAND, "run", case, "--json"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert_machine_is_blamed(done.returncode, json.loads(done.stdout), "make room")


@pytest.mark.parametrize(
    "cause",
    [
        "failed to map segment from shared object",
        "cannot apply additional memory protection after relocation: Cannot allocate memory",
    ],
)
def test_no_memory_map_is_left_for_a_ranks_copy(tmp_path, cause):
    """The real one says so only past 9,000 ranks, since a test may not lower the limit."""
    said = f"[0.000000] [root/CRITICAL] dlopen failed: tmp/smpireplaymain_1_9072.so: {cause}"
    fake = fake_smpirun(tmp_path, f"echo '{said}'; exit 134")
    ran = cli_json("run", INPUTS / "clean", "--simgrid", fake)
    assert_machine_is_blamed(*ran, "vm.max_map_count")


def test_many_ranks_share_one_copy_of_the_replayer(tmp_path, monkeypatch):
    monkeypatch.setattr(smpirun, "MOST_PRIVATE_COPIES", 1)
    result = run_case(make_case(tmp_path, ["compute 1e9", "compute 2e9"], "a b"))
    assert (result.verdict, result.simulated_time) == ("pass", pytest.approx(2))
    assert "no-privatize" in result.workarounds


def test_an_absurd_allocation_with_no_limit_is_simgrids_own(tmp_path):
    fake = fake_smpirun(tmp_path, "echo '  what():  std::bad_alloc'; exit 134")
    assert run_case(INPUTS / "clean", simgrid=fake).outcome == "crash"


@pytest.mark.parametrize(
    ("before", "start"),
    [
        ("[1.000000] [ker_engine/CRITICAL] Oops! Deadlock detected", "deadlock at simulated time"),
        ("[1.000000] [root/CRITICAL] Impossible", "crashed with SIGABRT: Impossible"),
        ("terminate called recursively", "crashed with SIGABRT"),
    ],
)
def test_the_c_librarys_abort_message_is_shown(tmp_path, before, start):
    said = "munmap_chunk(): invalid pointer"
    fake = fake_smpirun(tmp_path, f"echo '{before}'; echo '{said}'; exit 134")
    [violation] = run_case(INPUTS / "clean", simgrid=fake).invariants["completes"].violations
    assert violation.message.startswith(start)
    assert violation.message.count(said) == 1


def test_simgrids_advice_on_malloc_is_no_abort_message():
    assert log.corruption("malloc is shared between ranks\n") is None
