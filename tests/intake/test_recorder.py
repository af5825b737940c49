"""Programs replay as they ran, and `record` says where they do not."""

import re
from itertools import cycle
from unittest.mock import Mock

import pytest
from programs import (
    BRIEF_POLLS,
    CLUSTER,
    DEFAULT_MODEL,
    FAT_TREE,
    PROGRAMS,
    UNTIMED,
    build,
    plain_time,
    record_on,
    replayed_time,
)
from support import ROOT, cli, fake_smpirun, need_release, platform, statuses, violated

from smpi_repro import run_case, usage
from smpi_repro.base.errors import SmpiReproError, WrongFigures
from smpi_repro.case.case import read_case
from smpi_repro.intake import replay_check
from smpi_repro.intake.events import conversion
from smpi_repro.intake.recorder import pmpi
from smpi_repro.intake.recording import read_command, record

ORDER, PAUSE = "the trace keeps the order", "a replay does not wait for a small message"
ROUNDS = "rounds of polling"
AT_ONCE, TIED = "they succeeded at once", "in pauses that no other platform changes"

# Lines that the traces must have, from the program's text, and a part of each warning.
SCENARIOS = {
    "overlap": (["0 compute 1e+09", "0 wait 1 0 1"], []),
    "waitall_subset": (["0 wait 0 1 0", "0 wait 3 0 9"], []),
    "wildcards": (["0 recv 3 13 50000 1", "0 irecv 2 12 50000 1", "0 wait 1 0 11"], [ORDER]),
    "null_peers": (["0 send 1 1 50000 1", "3 recv 2 1 50000 1"], []),
    "overtaking": (["0 wait 1 0 0", "0 wait 1 0 2147483647", "1 send 0 2147483647 50000 1"], []),
    "waitany": (["0 wait 3 0 3"], [ORDER]),
    "waitsome": (["0 wait 3 0 3"], [ORDER]),
    "persistent": (["0 isend 1 4 50000 1", "0 irecv 3 4 50000 1"], []),
    "send_modes": (["0 send 1 0 10 1"], [f"MPI_Issend (1), MPI_Ssend (1): {PAUSE}", TIED]),
    "exchanges": (["2 recv 1 1 50000 1", "2 isend 1 7 50000 1"], [ORDER]),
    "derived": (["0 send 1 3 120000 6", "2 allgather 12000 12000 6 6"], []),
    "rooted": (["0 gather 50000 50000 1 1 1", "1 scatterv 50000 10 0 20 10 1 1 1"], []),
    "in_place": (["3 allgather 50000 50000 1 1", "3 alltoall 50000 50000 1 1"], []),
    "collectives": (["0 reducescatter 50000 50000 50000 50000 0 1"], []),
    "split": ([], [ORDER]),
    "duplicate": (["0 send 1 0 10 1"], []),
    "nonblocking": ([], []),
    "loose_ends": (["1 isend 2 0 10 1"], ["receives (1), sends (1): they are left out"]),
    "cancelled": (["1 recv 0 0 50000 1"], []),
    "freed": (["1 recv 0 0 10 1"], []),
    "reordered_communicators": ([], []),
    "fenced": (["0 isend 1 1500000000 200000 6", "1 irecv 0 1500000000 200000 6"], []),
    "passive": (["1 irecv 0 1500000000 200000 6", "2 isend 0 1500000001 40 6"], []),
    "post_and_start": ([], []),
    "counter": ([], [PAUSE, "as for a lock", ORDER, TIED]),
    "sleeps": (["3 sleep 0.006"], []),
    "ordered": ([], []),
    "truncated": ([], ["sends (1): they are left out", "MPI_Recv (1): they returned an error"]),
    "accumulates": ([], [ORDER]),
    "tests_once": (["1 wait 0 1 0"], [AT_ONCE]),
    "tests_in_vain": (["1 compute 1e+08"], [ROUNDS]),
}
# Each scenario runs on one machine.
MACHINES = dict(zip(SCENARIOS, cycle([FAT_TREE, CLUSTER, DEFAULT_MODEL]), strict=False))


@pytest.fixture(scope="module")
def program(tmp_path_factory, simgrid):
    return build(simgrid, PROGRAMS / "scenarios.c", tmp_path_factory.mktemp("program") / "app")


def lines_of(case):
    return [line for path in case.glob("traces/*") for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_program_replays_in_the_time_that_it_runs_in(tmp_path, program, name):
    (lines, warnings), machine = SCENARIOS[name], MACHINES[name]
    recording = record_on(machine, tmp_path, program, name)
    assert set(lines) <= set(lines_of(tmp_path / "case"))
    for part, warning in zip(warnings, recording.warnings, strict=True):
        assert part in warning
    online = pytest.approx(plain_time(machine, tmp_path, program, name), rel=1e-5)
    assert (recording.manifest.simulated_time, recording.check.replayed) == (online, online)
    result = run_case(tmp_path / "case", tracer="solver")
    is_exact_here = set(warnings) <= {ORDER, AT_ONCE, ROUNDS}
    judged = ("pass", "holds") if is_exact_here else ("inconclusive", "unchecked")
    assert (result.verdict, statuses(result)["simulated-time"]) == judged
    if TIED in warnings:
        with pytest.raises(WrongFigures, match=TIED):
            usage(tmp_path / "case", platform=machine.elsewhere.file)
    if not warnings or name == "accumulates":
        online = plain_time(machine.elsewhere, tmp_path, program, name)
        # Whether a target's own Win_complete finds a put under way depends on the platform.
        close = pytest.approx(online, rel=0.01 if name == "post_and_start" else 1e-5)
        assert replayed_time(machine.elsewhere, tmp_path / "case") == close
    if name == "split":
        sent = [line.split() for line in lines_of(tmp_path / "case") if line.endswith(" 123 1")]
        assert sorted(" ".join(words[:3]) for words in sent) == [
            *("0 recv 2", "1 recv 3", "2 send 0", "3 send 1")
        ]


def test_both_times_are_printed_and_input_and_variables_reach_the_program(tmp_path, program):
    command = ["mpirun", "-n", "4", "-x", "GREETING=good day", UNTIMED, program, "surroundings"]
    done = cli("record", "case", "--", *command, cwd=tmp_path, input="from a pipe\n")
    assert done.stdout.splitlines() == [
        "good day, from a pipe",
        "The program ran in 1 ms, and replays in 1 ms: a difference of 0 s (+0.00%).",
        "Wrote case, with 4 ranks. Next: smpi-repro usage case",
    ]


def test_sruns_input_file_reaches_the_program(tmp_path, program, simgrid):
    command = f"GREETING=hello srun -n4 -i {tmp_path}/input {program} surroundings"
    arguments = (tmp_path / "case", read_command([command]), simgrid)
    with pytest.raises(SmpiReproError, match=r"cannot read .*input"):
        record(*arguments, platform_path=None, timeout=60)
    (tmp_path / "input").write_text("from a file\n")
    assert record(*arguments, platform_path=None, timeout=60).output == "hello, from a file\n"


def test_computation_between_calls_is_timed_at_the_host_speed(tmp_path, program):
    options = ["--cfg=smpi/simulate-computation:yes", "--cfg=smpi/host-speed:1Ef"]
    recording = record_on(CLUSTER, tmp_path, *options, program, "spin")
    computed = {line.split()[0]: line for line in lines_of(tmp_path / "case") if "compute" in line}
    assert sorted(computed) == ["0", "1", "2", "3"]
    # No processor does 3 million turns in 0.1 ms, which is 1e14 flops, or 1e5 s on these hosts.
    assert recording.check.online > 1e5
    assert recording.check.replayed == pytest.approx(recording.check.online, rel=1e-9)


@pytest.mark.parametrize(
    "option", ["bcast:flattree", "bcast:scatter_LR_allgather", "coll-selector:mvapich2"]
)
def test_a_collective_off_the_world_keeps_the_algorithm_that_ran(tmp_path, program, option):
    words = f"--cfg=smpi/{option}", program, "other_algorithm"
    recording = record_on(DEFAULT_MODEL, tmp_path, *words)
    assert (recording.warnings, recording.manifest.time_tolerance) == ([], 0.01)
    for machine in (DEFAULT_MODEL, DEFAULT_MODEL.elsewhere):
        online = plain_time(machine, tmp_path, *words)
        assert replayed_time(machine, tmp_path / "case") == pytest.approx(online, rel=1e-5)


def test_one_sided_bytes_cross_the_links(tmp_path, program):
    record_on(DEFAULT_MODEL, tmp_path, program, "passive")
    totals = {row.name: row.total for row in usage(tmp_path / "case").rows}
    # 50,000 ints go to rank 1, and come from rank 3. The rest is envelopes, and the window's own.
    assert 200_000 < totals["c_link_1_DOWN"] < 200_500
    assert 200_000 < totals["c_link_3_UP"] < 200_500
    assert totals["c_link_2_UP"] < 500


def test_polling_is_a_wait_and_no_work(tmp_path, program):
    recording = record_on(CLUSTER, tmp_path, program, "polling")
    assert not recording.warnings
    assert not [line for line in lines_of(tmp_path / "case") if "compute" in line]
    for machine, bandwidth in ((CLUSTER, 100e6), (CLUSTER.elsewhere, 450e6)):
        transfers = 4 * 1.6e6 / bandwidth
        assert replayed_time(machine, tmp_path / "case") == pytest.approx(transfers, rel=0.01)
    # SMPI's own run is late by one of its ever longer sleeps, which is no time to hold a case to.
    assert (recording.manifest.simulated_time, recording.manifest.approximation) == (None, [])
    assert "states no time" in recording.summary[-1]


@pytest.mark.parametrize("name", ["tests", "probes"])
def test_with_brief_polls_a_program_that_polls_replays_in_its_time(tmp_path, program, name):
    words = *BRIEF_POLLS, program, name
    recording = record_on(DEFAULT_MODEL, tmp_path, *words)
    online = plain_time(DEFAULT_MODEL, tmp_path, *words)
    assert recording.check.online == pytest.approx(online, rel=1e-5)
    assert recording.check.replayed == pytest.approx(online, rel=0.01)


def test_shares_past_the_range_of_an_int(tmp_path, program, monkeypatch):
    # Its gigabytes of buffers take a third less time in huge pages.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
    recording = record_on(CLUSTER, tmp_path, program, "huge_shares")
    assert not recording.warnings
    assert recording.check.replayed == pytest.approx(2.8e9 / 100e6, rel=1e-4)


def test_the_work_of_threads_counts(tmp_path, simgrid):
    program = build(simgrid, PROGRAMS / "threads.c", tmp_path / "threads")

    def recorded(threads):
        folder = tmp_path / threads
        folder.mkdir()
        timed = "--cfg=smpi/simulate-computation:yes"
        recording = record_on(CLUSTER, folder, timed, program, threads, ranks=1)
        return recording.check.replayed, len(recording.manifest.approximation)

    (alone, none), (shared, one) = recorded("1"), recorded("4")
    # The main thread alone does a quarter. Processor time varies, so this allows for a half.
    assert (shared > alone / 2, none, one) == (True, 0, 1)


@pytest.mark.parametrize("stated", [None, "ptask_L07"])
def test_the_users_model_is_kept(tmp_path, program, simgrid, stated):
    flags = [f"--cfg=host/model:{stated}"] if stated else []
    command = ["smpirun", "-np", "4", UNTIMED, *flags, str(program), "in_place"]
    for recorder in ("pmpi", "simgrid"):
        folder = tmp_path / recorder
        options = {"platform_path": CLUSTER.file, "timeout": 60, "recorder": recorder}
        recording = record(folder, read_command(command), simgrid, **options)
        assert recording.manifest.config["host/model"] == (stated or "default")
        assert recording.check.replayed == pytest.approx(recording.check.online, rel=1e-5)


def test_a_difference_is_located_and_stored_and_widens_nothing(tmp_path, program, monkeypatch):
    def with_a_longer_sleep(traces, dropped_lines):
        traces[3].write_text(traces[3].read_text().replace("sleep 0.006", "sleep 0.008"))
        return {}

    monkeypatch.setattr(conversion, "add_transfers", with_a_longer_sleep)
    recording = record_on(CLUSTER, tmp_path, program, "sleeps")
    assert "part at rank 3, in smpi_usleep (traces/rank-3.txt:3)" in recording.summary[-1]
    [stored] = read_case(tmp_path / "case").manifest.approximation
    assert re.search(r"ran in 7\.0\d* ms, and its recording replayed in 9\.0", stored.effect)
    assert violated(run_case(tmp_path / "case", tracer="solver")) == {"simulated-time"}


def test_a_bypassed_recorder_is_noticed(tmp_path, program, simgrid, monkeypatch):
    # As if the loader had passed over our library.
    monkeypatch.setattr(pmpi, "_libraries", lambda job: [])
    (tmp_path / "input").write_text("read twice\n")
    command = f"GREETING=hello srun -n4 -i {tmp_path}/input {program} surroundings"
    recording = record(
        tmp_path / "case", read_command([command]), simgrid, platform_path=None, timeout=60
    )
    assert any("bypassed ours, so it was run a second time" in said for said in recording.warnings)
    assert "hello, read twice" in recording.output
    assert "0 compute 1e+06" in lines_of(tmp_path / "case")


def test_simgrids_recorder_stands_in_and_its_loss_is_measured(tmp_path, program):
    smpirun = fake_smpirun(tmp_path, 'exec "$real" "$@"')  # with no smpicxx beside it
    command = ["smpirun", "-np", "4", "--cfg=host/model:default", program, "overlap"]
    done = cli("record", "case", "--simgrid", smpirun, "--", *command, cwd=tmp_path)
    assert "SimGrid's recorder was used, which loses more than ours" in done.stderr
    assert re.search(r"ran in 1\.0\d* s, and replays in 2\.0\d* s", done.stdout)
    # It can call much that this recorder loses, so the difference is not SimGrid's fault.
    result = run_case(tmp_path / "case", tracer="solver")
    assert (result.verdict, statuses(result)["simulated-time"]) == ("inconclusive", "unchecked")


def test_a_case_that_lint_refuses_is_not_recommended(tmp_path, program):
    command = ["srun", "-n4", program, "wildcards"]
    done = cli("record", "case", "--recorder", "simgrid", "--", *command, cwd=tmp_path)
    assert ("Next" in done.stdout, "smpi-repro lint case" in done.stdout) == (False, True)
    assert cli("lint", "case", cwd=tmp_path).returncode == 2


@pytest.mark.parametrize(("recorder", "is_refused"), [("pmpi", False), ("simgrid", True)])
def test_a_long_recording_is_linted_beside_a_replay_that_counts_only_then(
    tmp_path, program, simgrid, monkeypatch, recorder, is_refused
):
    monkeypatch.setattr("smpi_repro.evidence.head_start._BYTES_OF_A_LONG_RUN", 0)
    timed_replay = Mock(wraps=replay_check.timed_replay)
    monkeypatch.setattr(replay_check, "timed_replay", timed_replay)
    command = read_command(["srun", "-n4", str(program), "wildcards"])
    recording = record(
        tmp_path / "case", command, simgrid, platform_path=None, timeout=60, recorder=recorder
    )
    assert (recording.is_refused, recording.check is None) == (is_refused, is_refused)
    assert timed_replay.call_count == 1


def test_file_calls_are_counted(tmp_path, program, simgrid):
    disk = """<disk id="d" read_bw="100MBps" write_bw="100MBps">
<prop id="size" value="1GiB"/><prop id="mount" value="/scratch"/>
<prop id="content" value="content.txt"/></disk>"""
    (tmp_path / "content.txt").write_text("/old 10\n")
    (tmp_path / "disk.xml").write_text(platform(f'<host id="a" speed="1Gf">{disk}</host>'))
    command = ["smpirun", "-np", "4", UNTIMED, str(program), "files"]
    recording = record(
        tmp_path / "case",
        read_command(command),
        simgrid,
        platform_path=tmp_path / "disk.xml",
        timeout=60,
    )
    [warning] = recording.warnings
    assert "MPI_File_close (4), MPI_File_open (4), MPI_File_write_at (4): a replay" in warning
    assert recording.check.replayed == pytest.approx(4 * 200_000 / 100e6, rel=0.01)


@pytest.mark.parametrize(
    ("name", "warning"),
    [("exits_3", "exited with status 3"), ("unfinalized", "4 ranks ended without MPI_Finalize")],
)
def test_an_untidy_end_keeps_its_recording(tmp_path, program, name, warning):
    recording = record_on(CLUSTER, tmp_path, program, name)
    assert [warning in said for said in recording.warnings] == [True]
    assert recording.check.replayed == pytest.approx(0.001)


def test_the_first_rank_to_stop_does_not_cut_the_others_short(tmp_path, program):
    recording = record_on(CLUSTER, tmp_path, program, "stops")
    assert not recording.warnings
    assert recording.check.replayed == pytest.approx(0.004)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("aborts", "MPI_Abort with code 7"),
        ("deadlocks", "deadlocked"),
        ("exits_early", "(?s)status 4.*no input"),
    ],
)
def test_a_broken_run_leaves_no_case(tmp_path, program, name, cause):
    with pytest.raises(SmpiReproError, match=cause):
        record_on(CLUSTER, tmp_path, program, name)
    assert not (tmp_path / "case").exists()


def test_a_program_that_never_starts_mpi_has_its_say(tmp_path, program):
    with pytest.raises(SmpiReproError, match=r"(?s)MPI_Init on 0 of its 4 ranks.*name a scenario"):
        record_on(CLUSTER, tmp_path, program)


def test_an_option_among_the_programs_arguments_is_the_cases_too(tmp_path, program, simgrid):
    command = ["srun", "-n4", UNTIMED, str(program), "sleeps", "--cfg=smpi/init:2"]
    recording = record(
        tmp_path / "case", read_command(command), simgrid, platform_path=None, timeout=60
    )
    assert recording.manifest.config["smpi/init"] == "2"
    assert recording.check.replayed == pytest.approx(2.007)


def test_a_binary_for_another_release_is_to_be_rebuilt(tmp_path, simgrid):
    (tmp_path / "old").write_bytes(b"\x7fELF\0libsimgrid.so.3.14\0")
    with pytest.raises(SmpiReproError, match=r"built for SimGrid 3\.14") as refusal:
        record_on(CLUSTER, tmp_path, tmp_path / "old")
    assert f"rebuild it with {simgrid.tool('smpicc')}" in str(refusal.value)


def test_our_recorder_serves_a_release_with_other_names(tmp_path, simgrid):
    old = need_release("3.25")
    program = build(old, ROOT / "examples/uneven.c", tmp_path / "uneven")
    line = read_command(["smpirun", "-np", "4", UNTIMED, str(program)])
    recording = record(tmp_path / "case", line, old, platform_path=None, timeout=60)
    assert not any("recorder" in warning for warning in recording.warnings)
    assert "3 compute 4e+09" in (tmp_path / "case/traces/rank-3.txt").read_text()


def test_the_smpirun_that_the_command_names_is_the_one_that_runs(tmp_path, simgrid):
    program = build(simgrid, ROOT / "examples/uneven.c", tmp_path / "uneven")
    command = ["record", tmp_path / "case", "--", simgrid.smpirun, "-np", "4", program]
    done = cli(*command, env={"SMPI_REPRO_SIMGRID": "3.14"})
    assert done.returncode == 0, done.stderr
    assert f"--simgrid {simgrid.smpirun}" in done.stdout
