"""Traces by SimGrid's recorder from before 3.29."""

import re
import subprocess

import pytest
from support import DEFAULT_MODEL, INPUTS, cli, make_case, need_release, platform

from smpi_repro import run_case
from smpi_repro.case.case import case_from_files, read_case
from smpi_repro.case.staging import stage

# Each step ends in a barrier, so that no error in its time hides behind another.
PROGRAM = r"""
#include <mpi.h>
#include <stdlib.h>
#define N 20001
#define STEP(call) call; MPI_Barrier(W)
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm W = MPI_COMM_WORLD;
  MPI_Datatype T = MPI_UNSIGNED_LONG;
  MPI_Request request;
  int r, uneven[] = {0, N, 2 * N}, even[] = {N, N, N}, at[] = {0, N, 2 * N};
  long *a = calloc(4 * N, 8), *b = calloc(4 * N, 8);
  MPI_Comm_rank(W, &r);
  if (r == 0) MPI_Send(a, N, T, 1, 5, W);
  if (r == 1) {
    MPI_Irecv(b, N, T, 0, 5, W, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Send(b, N, T, 2, 5, W);
  }
  if (r == 2) MPI_Recv(b, N, T, 1, 5, W, MPI_STATUS_IGNORE);
  STEP(MPI_Bcast(a, N, T, 1, W));
  STEP(MPI_Reduce(a, b, N, T, MPI_SUM, 1, W));
  STEP(MPI_Allreduce(a, b, N, T, MPI_SUM, W));
  STEP(MPI_Gather(a, N, T, b, N, T, 1, W));
  STEP(MPI_Scatter(a, N, T, b, N, T, 1, W));
  STEP(MPI_Allgather(a, N, T, b, N, T, W));
  STEP(MPI_Alltoall(a, N, T, b, N, T, W));
  STEP(MPI_Gatherv(a, uneven[r], T, b, uneven, at, T, 1, W));
  STEP(MPI_Allgatherv(a, uneven[r], MPI_INT, b, uneven, at, MPI_INT, W));
  STEP(MPI_Alltoallv(a, even, at, MPI_INT, b, even, at, MPI_INT, W));
  if (argc > 1) { /* The old releases cannot replay these. */
    STEP(MPI_Scatterv(a, uneven, at, T, b, uneven[r], T, 1, W));
    STEP(MPI_Reduce_scatter(a, b, even, T, MPI_SUM, W));
    STEP(MPI_Scan(a, b, N, T, MPI_SUM, W));
    STEP(MPI_Sendrecv(a, N, T, (r + 1) % 3, 0, b, N, T, (r + 2) % 3, 0, W, MPI_STATUS_IGNORE));
  }
  return MPI_Finalize();
}
"""
STAR = (
    '<cluster id="c" prefix="n" suffix="" radical="0-2" speed="1Gf" bw="100MBps" lat="1us"/>'
).join(re.split(r"<zone.*</zone>", platform(), flags=re.DOTALL))
OLD_RELEASES = ["3.22.4", "3.25", "3.28"]
RUN = ["-np", "3", "-platform", "platform.xml", "-hostfile", "hostfile"]
RUN += ["--cfg=smpi/simulate-computation:no"]


def built(folder, build):
    folder.mkdir()
    files = {"program.c": PROGRAM, "platform.xml": STAR, "hostfile": "n0\nn1\nn2\n"}
    for name, text in files.items():
        (folder / name).write_text(text)
    subprocess.run([build.tool("smpicc"), "program.c", "-o", "program"], cwd=folder, check=True)
    return folder


def recorded(folder, build):
    """A case of SimGrid's own recording."""
    command = [build.smpirun, *RUN, "-trace-ti", "-trace-file", "trace_files.txt"]
    subprocess.run([*command, "./program", "all"], cwd=built(folder, build), check=True, timeout=60)
    return folder


def actions(case):
    return [[str(action) for action in trace.actions[1:-1]] for trace in case.traces]


@pytest.mark.parametrize("release", OLD_RELEASES)
def test_an_old_recording_replays_as_todays_of_the_same_program(tmp_path, release):
    old = recorded(tmp_path / "old", need_release(release))
    todays = recorded(tmp_path / "new", need_release("3.32"))
    assert not any("recorder" in repair for repair in read_case(todays).repairs)
    assert actions(read_case(old)) == actions(read_case(todays))


@pytest.mark.parametrize("release", OLD_RELEASES)
def test_record_with_an_old_releases_recorder_replays_as_the_program_ran(tmp_path, release):
    folder = built(tmp_path / "run", need_release(release))
    flags = ["--recorder", "simgrid", "--simgrid", release]
    done = cli("record", "case", *flags, "--", "smpirun", *RUN, "./program", cwd=folder)
    assert done.returncode == 0, done.stderr
    online = read_case(folder / "case").manifest.simulated_time
    replayed = run_case(folder / "case", simgrid=release, config={"tracing": "no"}).simulated_time
    assert replayed == pytest.approx(online, rel=1e-3)


def test_a_wait_that_names_process_ids_waits():
    result = run_case(INPUTS / "wait-by-pid")
    assert (result.verdict, result.simulated_time) == ("pass", pytest.approx(4))
    assert list(result.mends) == ["an old recorder's process ids in t/1.txt"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("irecv -666 5 8 12; wait -666 1 5", "irecv -666 5 1 12; wait -667 0 5"),
        ("irecv -555 5 8 1; test -555 1 5", "irecv -555 5 8 1; test -556 0 5"),
        ("bcast 24 0 -1", "bcast 24 0 6"),
        ("bcast 24 0 53", "bcast 24 0 6"),
        ("bcast 24 0 0", "bcast 24 0 0"),
    ],
)
def test_lines_of_a_stated_old_recorder(tmp_path, written, meant):
    case = read_case(make_case(tmp_path, [written], manifest="old_recorder = true"))
    assert actions(case) == [meant.split("; ")]


def test_3_29_names_process_ids_in_sendrecv_alone(tmp_path):
    case = read_case(make_case(tmp_path, ["sendRecv 3 2 3 2 12 12", "sendRecv 3 1 3 1 12 12"]))
    assert actions(case) == [["sendRecv 3 1 3 1 12 12"], ["sendRecv 3 0 3 0 12 12"]]


@pytest.mark.parametrize(("is_old", "elements"), [("true", 100_000), ("false", 1_600_000)])
def test_counts_that_may_be_bytes_are_refused_until_the_case_tells(tmp_path, is_old, elements):
    traces = ["compute 1.5e+06; bcast 1600000 0 26"] * 2
    (problem,) = read_case(make_case(tmp_path, traces)).problems
    assert (problem.line, "'bcast 100000 0 26'" in problem.message) == (3, True)
    assert "`old_recorder = true`" in problem.message

    make_case(tmp_path, traces, manifest=f"old_recorder = {is_old}")
    assert run_case(tmp_path).simulated_time == pytest.approx(1.5e-3 + elements * 16 / 1e8, 1e-4)
    copy = case_from_files("copy", stage(read_case(tmp_path)))
    assert (copy.problems, actions(copy)[0][1]) == ((), f"bcast {elements} 0 26")


def test_they_are_converted_on_another_platform_too(tmp_path):
    case = make_case(tmp_path / "case", ["bcast 1600000 0 26"] * 2, manifest="old_recorder = true")
    (tmp_path / "other.xml").write_text(platform().replace("1Gf", "2Gf"), "utf-8")
    result = run_case(case, platform=tmp_path / "other.xml")
    assert result.simulated_time == pytest.approx(1_600_000 / 1e8, 1e-4)


@pytest.mark.parametrize(
    "traces",
    [
        ["compute 1e9; bcast 1600 0 26"] * 2,
        ["compute 1234567; bcast 1600 0 26"] * 2,
        ["bcast 1600 0 26; bcast 8"] * 2,
        ["sendRecv 10 1 10 1 1 1", "recv 0 0 40; send 0 0 40"],
        ["bcast 1600 0 26; reduce 1 0 0 26"] * 2,
        ["send 1 0 1600 26", "irecv 0 0 1600 26; wait 0 1 0"],
        ["compute 1234; alltoallv 8 4 4 8 4 4 1 1; alltoallv 8 3 5 8 3 5 1 1"] * 2,
        ["compute 1000; alltoallv 2000 1000 1000 2000 1000 1000 0 0"] * 2,
        ["allgatherv 1 1 1 1 0 1 2"] * 3,
        ["reducescatter 1 1 1e6 1"] * 2,
        ["recv 1 0 8", "isend 0 0 8; irecv 2 0 8; wait 2 1 0", "send 1 0 8"],
    ],
)
def test_todays_traces_are_left_alone(tmp_path, traces):
    case = read_case(make_case(tmp_path, traces))
    assert (case.problems, case.repairs) == ((), ())


@pytest.mark.parametrize(
    ("traces", "message"),
    [
        (["isend 1 0 8; wait 1 2 0", "irecv 0 0 8; wait 0 1 0"], "t/1.txt:3 is not"),
        (["isend 1 0 9 12; wait 1 2 0", "recv 0 0 9 12"], "t/0.txt:2 is not"),
        (["isend 1 0 8 6; irecv 1 1 8 6; test", "recv 0 0 8 6"], "`test 0 1 0` or `test 1 0 1`"),
        (["recv 1 0 8 6", "isend 0 0 8 6; irecv 2 0 8 6; wait 2 1 0", "compute 1234"], "wait 1 0"),
        (["compute 1.25e+06; alltoallv 8 4 4 8 4 4 1 1"] * 2, "'alltoallv 2 1 1 2 1 1 1 1'"),
    ],
)
def test_what_cannot_be_told_is_refused(tmp_path, traces, message):
    (problem,) = read_case(make_case(tmp_path, traces)).problems
    assert message in problem.message


def test_import_makes_the_case_that_has_to_tell(tmp_path):
    make_case(tmp_path, ["bcast 1600 0 26"] * 2)
    command = "smpirun -replay trace_files.txt -platform platform.xml"
    done = cli("import", "case", "--", command, cwd=tmp_path)
    assert (done.returncode, "`old_recorder = true`" in done.stderr) == (0, True)
    assert run_case(tmp_path / "case", config=DEFAULT_MODEL).verdict == "invalid"
