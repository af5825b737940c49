"""What a program does under a real library is in its case, and replays to the end."""

import os
import subprocess
from collections import Counter

import pytest
from programs import CLUSTER, PROGRAMS
from real_runs import (
    MONITORING,
    MPICH,
    OPEN_MPI,
    REAL_SCENARIOS,
    SHARED_SCENARIOS,
    monitored_traffic,
    outside_ci,
    own_traffic,
    record_here,
    sends_in,
)

from smpi_repro import run_case, usage
from smpi_repro.base.errors import WrongFigures
from smpi_repro.intake.events import tags

both_libraries = pytest.mark.parametrize("mpi", [OPEN_MPI, MPICH], ids=str)
IN_CI = {"wildcards", "split", "fenced", "eager", "two_sides"}
LARGE = 200_000  # bytes, in the scenarios


def scenarios(source, names):
    return [
        pytest.param(source, name, id=name, marks=() if name in IN_CI else outside_ci)
        for name in names.split()
    ]


def lines_of(case):
    return [line for path in case.glob("traces/*") for line in path.read_text().splitlines()]


def total(case, action, rank):
    starts = f"{rank} {action} "
    return sum(float(line.split()[2]) for line in lines_of(case) if line.startswith(starts))


@pytest.mark.parametrize(
    ("source", "name"),
    scenarios(
        SHARED_SCENARIOS,
        """overlap waitall_subset wildcards null_peers overtaking waitany waitsome tests probes
        send_modes exchanges derived rooted in_place collectives split duplicate
        nonblocking sleeps cancelled freed reordered_communicators polling tests_once tests_in_vain
        other_algorithm spin ordered stops""",
    )
    + scenarios(REAL_SCENARIOS, "matched_probes eager"),
)
def test_messages_and_bytes_are_those_that_open_mpi_counts(tmp_path, program, source, name):
    for mpi, options in ((OPEN_MPI, MONITORING), (MPICH, [])):
        words = *mpi.launcher(), *options, program(mpi, source), name
        assert record_here(*words, case=mpi.name).check.replayed is not None
        assert own_traffic(tmp_path / mpi.name) == monitored_traffic(tmp_path)


ONE_SIDED = {
    "fenced": {
        **{(rank, (rank + 1) % 4): 3 * LARGE for rank in range(4)},
        **{(rank, (rank - 1) % 4): 40 for rank in range(4)},
        (0, 0): LARGE,
        (1, 3): LARGE,
    },
    "passive": {(0, 1): LARGE, (2, 0): 40, (3, 0): LARGE},
    "post_and_start": {(rank, (rank + 1) % 4): 2 * LARGE for rank in range(4)},
    "accumulates": {(rank, 0): rank * LARGE // 2 for rank in (1, 2, 3)},
    "counter": {(0, 0): 8, **{pair: 4 for rank in (1, 2, 3) for pair in ((rank, 0), (0, rank))}},
}


def bytes_sent(case, first_tag=0):
    sent = Counter()
    for source, destination, tag, size in sends_in(case):
        sent[source, destination] += size if tag >= first_tag else 0
    return +sent


@both_libraries
@pytest.mark.parametrize(("source", "name"), scenarios(SHARED_SCENARIOS, " ".join(ONE_SIDED)))
def test_one_sided_transfers_become_messages(tmp_path, program, mpi, source, name):
    assert record_here(*mpi.launcher(), program(mpi, source), name).check.replayed
    assert bytes_sent(tmp_path / "case", tags.OF_ONE_SIDED) == ONE_SIDED[name]


# Open MPI counts no persistent request, and these collectives' messages are ours to choose.
BY_ARITHMETIC = {
    "persistent": {(rank, (rank + 1) % 4): 2 * LARGE for rank in range(4)},
    "neighbours": {
        **{(rank, rank + 1): 1020 for rank in range(3)},
        **{(rank + 1, rank): 1000 for rank in range(3)},
        (3, 0): 20,
    },
    "two_sides": {(0, 2): 500, (1, 3): 500, **{(rank, rank ^ 1): 77 for rank in range(4)}},
}


@both_libraries
@pytest.mark.parametrize(
    ("source", "name"),
    scenarios(SHARED_SCENARIOS, "persistent") + scenarios(REAL_SCENARIOS, "neighbours two_sides"),
)
def test_persistent_requests_topologies_and_intercommunicators(
    tmp_path, program, mpi, source, name
):
    assert record_here(*mpi.launcher(), program(mpi, source), name).check.replayed
    assert bytes_sent(tmp_path / "case") == BY_ARITHMETIC[name]


@outside_ci
@both_libraries
@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("loose_ends", "receives (1), sends (1): they are left out"),
        ("truncated", "MPI_Recv (1): they returned an error"),
        ("files", "MPI_File_write_at (4): a replay has no MPI-IO"),
        ("nonblocking", "ibcast (4): they became one message from each sender"),
        ("split", "scatter (4): they became the messages of SimGrid's default algorithm"),
    ],
)
def test_what_is_approximate_is_told(program, mpi, name, warning):
    recording = record_here(*mpi.launcher(), program(mpi, SHARED_SCENARIOS), name)
    assert recording.check.replayed
    assert any(warning in said for said in recording.warnings)


@outside_ci
@both_libraries
def test_shares_past_the_range_of_an_int(program, mpi):
    recording = record_here(*mpi.launcher(), program(mpi, SHARED_SCENARIOS), "huge_shares")
    assert recording.check.replayed == pytest.approx(2.8e9 / (0.940694 * 100e6), rel=0.01)


def test_ranks_that_share_a_core_count_their_own_time_and_a_sleep_is_no_work(tmp_path, program):
    words = ["--bind-to", "none", "taskset", "-c", "0", program(OPEN_MPI, REAL_SCENARIOS)]
    record_here(*OPEN_MPI.launcher(), *words, "works_and_sleeps")
    for rank in range(4):
        assert total(tmp_path / "case", "compute", rank) == pytest.approx(50e6, rel=0.1)
    assert 0.19 < total(tmp_path / "case", "sleep", 0) < 0.3


def test_polling_is_a_wait(tmp_path, program):
    record_here(*OPEN_MPI.launcher(), program(OPEN_MPI, SHARED_SCENARIOS), "polling")
    assert len((tmp_path / "case/traces/rank-2.txt").read_text().splitlines()) < 20
    faster = usage(tmp_path / "case", platform=CLUSTER.elsewhere.file)
    # The 6.4 MB take 64 ms on the platform of the recording, and 14 ms on this one.
    assert 0.014 < faster.simulated_time < 0.05


def test_polls_for_one_request_are_no_wait_for_another(tmp_path, program):
    record_here(*MPICH.launcher(), program(MPICH, REAL_SCENARIOS), "polls_in_passing")
    assert 25e6 < total(tmp_path / "case", "compute", 0) < 55e6


@outside_ci
def test_pauses_that_tie_a_case_withhold_figures_only_elsewhere(tmp_path, program):
    record_here(*OPEN_MPI.launcher(), program(OPEN_MPI, REAL_SCENARIOS), "waits_in_ssend")
    assert usage(tmp_path / "case").simulated_time > 0.2
    assert run_case(tmp_path / "case", tracer="solver").verdict == "inconclusive"
    with pytest.raises(WrongFigures, match="pauses that no other platform changes"):
        usage(tmp_path / "case", platform=CLUSTER.elsewhere.file)


@pytest.mark.parametrize(
    ("name", "ranks", "cores", "flops"),
    [
        ("one_region", 1, 2, 100e6),
        ("one_region", 1, 1, 200e6),
        ("one_region", 2, 2, 200e6),
        ("short_regions", 1, 1, 200e6),
    ],
)
def test_threads_take_as_long_as_the_ranks_cores_allow(
    tmp_path, program, name, ranks, cores, flops
):
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    if len(allowed) < cores:
        pytest.skip(f"needs {cores} cores")
    binding = ["--bind-to", "none", "taskset", "-c", ",".join(map(str, allowed))]
    words = *OPEN_MPI.launcher(ranks), *binding, program(OPEN_MPI, REAL_SCENARIOS), name
    # Other processes may keep one thread from its core for longer than the other, which only adds.
    for case in "abcdef":
        assert any("side by side" in said for said in record_here(*words, case=case).warnings)
        if (least := total(tmp_path / case, "compute", 0)) < 1.5 * flops:
            break
    assert 0.7 * flops < least < 1.5 * flops


def test_one_thread_that_is_often_interrupted_is_not_taken_for_several(program):
    words = *MPICH.launcher(1), program(MPICH, REAL_SCENARIOS), "interrupted"
    assert not any("side by side" in said for said in record_here(*words).warnings)


def test_a_sleep_beside_a_thread_is_kept(program):
    words = *OPEN_MPI.launcher(1), program(OPEN_MPI, REAL_SCENARIOS), "sleeps_beside_a_thread"
    assert 0.15 < record_here(*words).check.replayed < 0.3


@pytest.mark.parametrize(("name", "flops"), [("works_after_a_probe", 20e6), ("naps", 0)])
def test_a_wait_with_a_little_work_in_it_is_no_pause(tmp_path, program, name, flops):
    record_here(*OPEN_MPI.launcher(2), program(OPEN_MPI, REAL_SCENARIOS), name)
    assert total(tmp_path / "case", "sleep", 0) < 0.03  # of 0.1 s or more
    assert total(tmp_path / "case", "compute", 0) == pytest.approx(flops, abs=10e6)


def test_a_probes_wait_that_stays_a_pause_ties_the_case(program):
    words = *OPEN_MPI.launcher(2), program(OPEN_MPI, REAL_SCENARIOS), "sends_after_a_probe"
    assert any(it.ties_the_case for it in record_here(*words).manifest.approximation)


@both_libraries
@pytest.mark.parametrize(
    "flags",
    ["", *(pytest.param(f"-DMODULE={it}", marks=outside_ci) for it in ("mpi", "mpi_f08 -DTYPED"))],
)
@pytest.mark.usefixtures("simgrid")
def test_fortran(tmp_path, mpi, flags, capfd):
    subprocess.run([mpi.tool("mpif90"), *flags.split(), PROGRAMS / "real/ring.F90"], check=True)
    assert record_here(*mpi.launcher(2), "./a.out").check.replayed
    assert capfd.readouterr().out == "total 1\n"
    expected = {"0 irecv 1 5 8000 6", "1 send 0 5 8000 6", "0 wait 1 0 5", "1 allreduce 4 0 6"}
    assert expected <= set(lines_of(tmp_path / "case"))
