"""The smpirun process: where it runs, how it ends, and what is left of it."""

import os
import shutil
import signal
import subprocess

import pytest
from support import (
    CASES,
    COMMAND,
    ENDLESS,
    INPUTS,
    UNEQUAL,
    cli,
    cli_json,
    fake_smpirun,
    is_alive,
    make_case,
    need_program,
    older_than,
    simulators_under,
    snapshot,
    statuses,
    wait_for,
)

from smpi_repro import run_case


def test_any_path_works_and_nothing_is_left_behind(tmp_path):
    scratch = tmp_path / "scratch, with $paces"
    scratch.mkdir()
    cases = [
        shutil.copytree(INPUTS / "clean", tmp_path / f"my case, '{number}' [*]")
        for number in range(4)
    ]
    before = snapshot(tmp_path)
    code, document = cli_json(
        "run", *cases, "--jobs", "4", cwd=cases[0], env={"TMPDIR": str(scratch)}
    )
    assert (code, [result["case"] for result in document["results"]]) == (0, list(map(str, cases)))
    assert (snapshot(tmp_path), list(scratch.iterdir())) == (before, [])


@pytest.mark.parametrize(
    ("ending", "variable", "prefix"),
    [
        (signal.SIGINT, "SLURM_JOB_ID", "slurm"),
        (signal.SIGTERM, "PBS_JOBID", "pbs"),
        (signal.SIGHUP, "OAR_JOB_ID", "oar"),
    ],
)
@pytest.mark.usefixtures("simgrid")
def test_an_interruption_ends_the_simulators_and_removes_the_jobs_folders(
    tmp_path, ending, variable, prefix
):
    cases = [make_case(tmp_path / name, **ENDLESS) for name in "xyz"]
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), variable: "42[1].head/node"}
    # A shell starts background jobs, maybe this test among them, with some signals ignored.
    restore = ["env", f"--default-signal={ending.name}"]
    with subprocess.Popen(
        [*restore, *COMMAND, "run", *cases, "-j2"], env=environment, stderr=subprocess.PIPE
    ) as run:
        wait_for(lambda: len(simulators_under(run.pid)) == 2)
        simulators = simulators_under(run.pid)
        assert all(
            folder.name.startswith(f"smpi-repro-{prefix}-42-1-.head-node-")
            for folder in scratch.iterdir()
        )
        run.send_signal(ending)
        assert b"Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == 130
    wait_for(lambda: not any(map(is_alive, simulators)))
    assert list(scratch.iterdir()) == []


def test_a_timeout_says_how_far_the_simulation_got(tmp_path):
    result = run_case(make_case(tmp_path, **ENDLESS, manifest="timeout = 1"))
    assert (result.verdict, result.outcome, result.simulated_time) == (
        "inconclusive",
        "timeout",
        None,
    )
    assert 0 < result.reached < 1e6
    assert simulators_under(os.getpid()) == []


def test_a_timeout_takes_a_backtrace_with_gdb(tmp_path):
    need_program("gdb")
    if os.geteuid():
        pytest.skip("attaching to a process may need root")
    manifest = 'timeout = 3\n[[expect]]\ninvariant = "completes"\noutcome = "timeout"\nreason = "x"'
    assert "simgrid::" in run_case(make_case(tmp_path, **ENDLESS, manifest=manifest)).backtrace


def test_a_deadlock_says_who_waits_for_what(tmp_path):
    traces = [
        "compute 1e9; recv 1 7 1e6; send 1 0 1e6",
        "irecv 0 0 1e6; waitall; send 0 7 1e6",
        "compute 1",
    ]
    result = run_case(make_case(tmp_path, traces, "a b a"))
    assert (result.verdict, result.outcome) == ("fail", "deadlock")
    assert result.waiting == (
        f"rank 0 waits for a message from rank 1 with tag 7 ({tmp_path}/t/0.txt:3: recv 1 7 1e6)",
        f"rank 1 waits for a message from rank 0 with tag 0 ({tmp_path}/t/1.txt:3: waitall)",
    )
    assert "holds" not in statuses(result).values()


def test_a_crash_gives_its_signal_and_simgrids_message_without_the_backtrace():
    result = run_case(CASES / "recv-unknown-size")
    assert (result.outcome, result.signal) == ("crash", "SIGABRT")
    message = result.invariants["completes"].violations[0].message
    assert message == "crashed with SIGABRT: User bound not supported by ptask model"


def test_a_segmentation_fault_is_named(tmp_path):
    case = shutil.copytree(INPUTS / "clean", tmp_path / "case")
    (case / "t/0.txt").write_text("0 send 1 0 1e6\n")
    (case / "case.toml").write_text("verbatim = true")
    assert run_case(case).signal == "SIGSEGV"


def test_the_workaround_for_ptask_is_used_only_where_simgrid_needs_it():
    assert ("drop-network-model" in run_case(INPUTS / "clean").workarounds) == (
        not older_than("3.34")
    )


def test_the_workaround_is_found_by_behaviour_and_not_by_version(tmp_path):
    refuse = 'echo "[root/CRITICAL] Changing the network or CPU model is not allowed"; exit 134'
    fake = fake_smpirun(
        tmp_path, f'case "$*" in *-wrapper*) exec "$real" "$@" ;; *) {refuse} ;; esac'
    )
    result = run_case(INPUTS / "clean", simgrid=fake)
    assert (result.verdict, result.workarounds) == ("pass", ("drop-network-model",))


@pytest.mark.parametrize("body", ["exit 0", '"$real" "$@" && : > trace.paje'])
def test_exit_0_with_no_trace_is_no_pass(tmp_path, body):
    assert (
        run_case(INPUTS / "clean", simgrid=fake_smpirun(tmp_path, body)).verdict == "inconclusive"
    )


@pytest.mark.parametrize(
    ("fault", "outcomes", "difference"),
    [
        (
            "sed -i 's/^13 3.010000160000/13 3.020000160000/' trace.paje",
            {"completed": 3},
            "is '13 3.02",
        ),
        ("exit 139", {"completed": 2, "crash": 1}, "its outcome is crash"),
    ],
)
def test_repeats_that_differ_are_counted_and_located(tmp_path, fault, outcomes, difference):
    body = f'"$real" "$@" || exit; echo >> runs; if [ $(wc -l < runs) = 2 ]; then {fault}; fi'
    finding = run_case(INPUTS / "clean", simgrid=fake_smpirun(tmp_path, body), repeat=3).invariants[
        "deterministic"
    ]
    assert (finding.status, finding.count, finding.outcomes) == ("violated", 1, outcomes)
    assert difference in finding.violations[0].message


def test_with_no_compiler_the_solver_is_unchecked(tmp_path):
    fake = fake_smpirun(tmp_path, 'exec "$real" "$@"')
    result = run_case(CASES / "fatpipe-too-fast", simgrid=fake)
    assert result.verdict == "inconclusive"
    assert "needs a compiler" in result.invariants["solver-capacity"].reason


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ('"tracing/precison" = 9', "did you mean 'tracing/precision'"),
        ('"tracing/precision" = "x"', "correct it"),
        ('"host/model" = "L07"', "correct it"),
    ],
)
def test_an_option_that_simgrid_refuses_is_bad_input_and_no_bug(tmp_path, option, remedy):
    result = run_case(
        make_case(tmp_path, UNEQUAL, manifest=f'[config]\n"smpi/os" = "0:0:0"\n{option}\n')
    )
    assert (result.verdict, result.problems[0].line) == ("invalid", 3)
    assert remedy in result.problems[0].message


def test_out_keeps_a_script_that_gives_the_same_trace_and_overwrites_nothing(tmp_path, simgrid):
    for _ in range(2):
        cli("run", CASES / "two-ranks", "--out", tmp_path / "my out")
    first, second = sorted((tmp_path / "my out").iterdir())
    assert {"trace.paje", "smpirun.log", "result.json", "rerun.sh"} <= snapshot(first).keys()
    (first / "trace.paje").unlink()
    subprocess.run(
        [first / "rerun.sh"], env=os.environ | {"SMPIRUN": str(simgrid.smpirun)}, check=True
    )
    again, kept = (
        (folder / "trace.paje").read_bytes().partition(b"%")[2] for folder in (first, second)
    )
    assert again == kept != b""


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "rich", "pydantic_core"}),
        (["check", "-"], {"polars", "pydantic_core"}),
        (["run", INPUTS / "clean"], {"polars", "scipy", "matplotlib"}),
    ],
)
def test_commands_import_only_what_they_use(arguments, unwanted):
    log = cli(*arguments, input="", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & unwanted
