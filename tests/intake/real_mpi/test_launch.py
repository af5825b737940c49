"""The user's launcher runs as it was typed, and a run that is not whole gives no case."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from programs import CLUSTER
from real_runs import MPICH, OPEN_MPI, REAL_SCENARIOS, SHARED_SCENARIOS, outside_ci, record_here
from support import cli

from smpi_repro import run_case, usage
from smpi_repro.base.errors import SmpiReproError
from smpi_repro.case.case import read_case
from smpi_repro.intake import replay_check
from smpi_repro.intake.recording import read_command

# Starts Hydra's proxy as ssh would, but on this machine, under the name of its "node".
SSH = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
node=$1; shift
exec unshare --uts --mount sh -c "hostname $node; {prologue} exec env -i PATH=$PATH $*"
"""


def test_input_output_and_variables_are_the_programs_own(tmp_path, program):
    (tmp_path / "my runs").mkdir()
    shutil.copy(program(OPEN_MPI, SHARED_SCENARIOS), "app")
    command = [*OPEN_MPI.launcher(), "-x", "GREETING=good day", "app", "surroundings"]
    done = cli("record", "my runs/case", "--", *command, input="from a pipe\n")
    greeting, platform, times, caution, *_, wrote = done.stdout.splitlines()
    assert greeting == "good day, from a pipe"
    assert re.match(r"The platform has 1 host with \d+ cores?; .*B/s within a host", platform)
    assert ("ran in" in times, "no fault of SimGrid's" in caution) == (True, True)
    assert wrote.startswith("Wrote my runs/case, with 4 ranks")
    [case] = (tmp_path / "my runs").iterdir()
    assert run_case(case, tracer="solver").verdict == "inconclusive"
    # Each rank works for a millisecond.
    assert usage(case).rows[0].total == pytest.approx(4e6, rel=0.5)


def test_the_users_own_preloads_stay(program):
    words = ["-genv", "LD_PRELOAD", "libm.so.6", program(MPICH, SHARED_SCENARIOS), "surroundings"]
    done = cli(
        "record", "case", "--platform", CLUSTER.file, "--", *MPICH.launcher(), *words, input=""
    )
    assert "preloaded: libm.so.6\n" in done.stdout


def test_an_option_that_we_do_not_know_is_the_launchers(program):
    app = program(OPEN_MPI, SHARED_SCENARIOS)
    launcher = ["mpirun", "--new", "its", "values", "-n", "2", "--newer"]
    line = read_command([*launcher, app, "--log=its-own"])
    assert (line.typed_launcher, line.typed_program) == (launcher, [app, "--log=its-own"])
    elsewhere = ["mpirun", "-wdir", str(Path(app).parent), "--new", "value", Path(app).name]
    assert read_command(elsewhere).typed_program == elsewhere[-1:]


@pytest.mark.parametrize(
    ("mpi", "words"),
    [
        (MPICH, ["-wdir", "else where", "./app"]),
        (OPEN_MPI, ["--wd", "else where", "app"]),
        (OPEN_MPI, ["--path", "else where", "app"]),
    ],
    ids=["directory", "bare name", "path"],
)
def test_the_program_is_looked_for_where_the_launcher_would(tmp_path, program, mpi, words):
    (tmp_path / "else where").mkdir()
    shutil.copy(program(mpi, REAL_SCENARIOS), "else where/app")
    assert record_here(*mpi.launcher(1), *words, "none").ranks == 1


def test_an_interrupt_says_where_the_events_are(tmp_path, program):
    app = program(MPICH, REAL_SCENARIOS)
    script = f"{app} none && kill -INT $RECORD && exec sleep 60"
    command = [*MPICH.launcher(1), "sh", "-c", script, app]
    ours = [sys.executable, "-m", "smpi_repro", "record", "case", "--platform", CLUSTER.file]
    # A job in the background of a shell would ignore SIGINT.
    telling_its_id = ["sh", "-c", 'RECORD=$$ exec env --default-signal=INT "$@"', "sh"]
    done = subprocess.run([*telling_its_id, *ours, "--", *command], capture_output=True, text=True)
    [kept] = tmp_path.iterdir()
    assert (done.returncode, f"is kept in {kept}" in done.stderr) == (130, True)


def test_an_interrupt_of_the_replay_keeps_the_case(tmp_path, program, monkeypatch):
    monkeypatch.setattr(replay_check, "timed_replay", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        record_here(*MPICH.launcher(1), program(MPICH, REAL_SCENARIOS), "none")
    [case] = tmp_path.iterdir()
    assert read_case(case).ranks == 1


def test_a_failure_after_mpi_keeps_the_case_and_the_status(tmp_path, program):
    command = [*MPICH.launcher(), program(MPICH, SHARED_SCENARIOS), "exits_3"]
    done = cli("record", "case", "--platform", CLUSTER.file, "--", *command)
    assert (done.returncode, read_case(tmp_path / "case").ranks) == (3, 4)


def test_a_killed_rank_leaves_its_events_and_no_case(tmp_path, program):
    command = [*MPICH.launcher(), program(MPICH, REAL_SCENARIOS), "crashes"]
    done = cli("record", "case", "--platform", CLUSTER.file, "--", *command)
    [kept] = tmp_path.iterdir()
    assert done.returncode == 9  # Hydra's for SIGKILL
    assert re.search(rf"(?s)a crash or a kill ended rank.*kept in {kept}", done.stderr)
    assert (kept / "2.events").read_text().count("2 barrier") == 2
    assert cli("run", kept).returncode == 2


@pytest.mark.parametrize(
    ("mpi", "source", "name", "cause"),
    [
        (MPICH, REAL_SCENARIOS, "has_no_room", r"rank 1 could not write .*File too large"),
        (MPICH, REAL_SCENARIOS, "two_threads", "MPI_THREAD_MULTIPLE"),
        (MPICH, REAL_SCENARIOS, "large_counts", "called MPI_Bcast_c, which cannot be recorded"),
        *(
            pytest.param(mpi, SHARED_SCENARIOS, name, cause, marks=outside_ci)
            for mpi in (OPEN_MPI, MPICH)
            for name, cause in [
                ("aborts", "MPI_Abort with code 7"),
                ("exits_early", "exited before MPI_Finalize"),
                ("deadlocks", "ran out of time"),
            ]
        ),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_run_that_is_not_whole_gives_no_case(tmp_path, program, mpi, source, name, cause):
    timeout = 3 if name == "deadlocks" else 120
    with pytest.raises(SmpiReproError, match=cause):
        record_here(*mpi.launcher(), program(mpi, source), name, timeout=timeout)
    assert not (tmp_path / "case").exists()


@pytest.mark.parametrize("platform", [None, CLUSTER.file])
def test_another_librarys_launcher_is_noticed(program, platform):
    words = *OPEN_MPI.launcher(2), program(MPICH, SHARED_SCENARIOS), "sleeps"
    with pytest.raises(SmpiReproError, match="the launcher of the program's own MPI library"):
        record_here(*words, platform=platform)


def test_what_cannot_be_recorded_is_not_started(tmp_path, program):
    Path("static.c").write_text("int MPI_Init() { return 0; } int main() { return MPI_Init(); }")
    subprocess.run(["gcc", "-static", "static.c", "-o", "static"], check=True)
    Path("script").write_text("#!/bin/sh\n")
    app = program(MPICH, SHARED_SCENARIOS)
    for command, cause in {
        "mpirun -n 2 ./static": "linked in statically",
        "mpirun -n 2 ./script": "is a script",
        f"smpirun -np 2 {app}": "through its own mpirun",
        f"./nowhere/mpirun -n 2 {app}": "cannot run ./nowhere/mpirun",
        f"mpirun -n 2 {app} < input": "its '<' would not work",
        f"mpirun -n 2 {app} | tee log": r"its '\|' would not work",
        f"mpirun -n 2 {app} $SIZE": r"its '\$SIZE' would not work",
    }.items():
        with pytest.raises(SmpiReproError, match=cause):
            record_here(command)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["script", "static", "static.c"]


def test_the_platform_has_the_figures_of_the_ping_pong(tmp_path, program):
    # Real ones vary, so after the real launcher this puts known ones in their place.
    real, *options = MPICH.launcher(2)
    launcher = tmp_path / real
    launcher.write_text(
        f'#!/bin/sh\n{real} "$@" || exit\nfor last; do :; done\n'
        'case $last in */network) echo "within 3e-06 4e+09" > "$last";; esac\n'
    )
    launcher.chmod(0o755)
    record_here(str(launcher), *options, program(MPICH, REAL_SCENARIOS), "none", platform=None)
    assert 'bandwidth="4000MBps" latency="3us"' in Path("case/platform.xml").read_text()


@outside_ci
def test_ranks_on_one_core_give_no_figure_for_the_network(program):
    launcher = [*MPICH.launcher(2), "-bind-to", "user:0,0"]
    recording = record_here(*launcher, program(MPICH, REAL_SCENARIOS), "none", platform=None)
    assert re.search(r"1 host with 1 core; .*\(assumed, not measured\)", recording.summary[0])


def on_two_nodes(folder, prologue=""):
    if os.geteuid():
        pytest.skip("needs root, for namespaces")
    (folder / "ssh").write_text(SSH.format(prologue=prologue))
    (folder / "ssh").chmod(0o755)
    hosts = ["-hosts", "127.0.0.2:2,127.0.0.3:2", "-localhost", "127.0.0.1", "-genvnone"]
    return [*MPICH.launcher(), *hosts, "-launcher", "ssh", "-launcher-exec", str(folder / "ssh")]


@outside_ci
def test_ranks_on_other_nodes_are_reached_with_no_variable_passed_on(tmp_path, program):
    words = *on_two_nodes(tmp_path), program(MPICH, SHARED_SCENARIOS), "persistent"
    summary = record_here(*words, platform=None).summary[0]
    assert re.search(r"2 hosts .* within a host; .* between hosts\.$", summary)
    assert "assumed" not in summary
    assert read_case(tmp_path / "case").hosts == ["127.0.0.2"] * 2 + ["127.0.0.3"] * 2
    totals = {row.name: row.total for row in usage(tmp_path / "case").rows}
    assert totals["127.0.0.2-up"] == pytest.approx(2 * 200_016)


@outside_ci
@pytest.mark.parametrize("platform", [[], ["--platform", CLUSTER.file]])
def test_a_folder_that_a_node_does_not_share(tmp_path, program, platform):
    (tmp_path / "local").mkdir()
    launcher = on_two_nodes(
        tmp_path, f"[ $node = 127.0.0.3 ] && mount -t tmpfs none {tmp_path}/local;"
    )
    command = [*launcher, program(MPICH, SHARED_SCENARIOS), "persistent"]
    done = cli("record", "local/case", "--timeout", "20", *platform, "--", *command)
    assert re.search(r"127\.0\.0\.3 cannot write in .* all nodes share", done.stderr)
    assert ("ran out of time" in done.stderr, done.returncode != 0) == (False, True)
    assert not list((tmp_path / "local").iterdir())
