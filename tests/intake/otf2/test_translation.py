"""Archives become the traces that their calls stand for, and what they lack is named."""

import os
import re
import shutil
import tracemalloc
from collections import Counter
from types import SimpleNamespace

import pytest
from archives import NO_ROOT, TICKS, Op, archive, otf2, printed, printed_traffic, traffic

from smpi_repro.base.errors import InputError
from smpi_repro.intake.events.conversion import convert
from smpi_repro.intake.otf2.translation import translate

MB = 1_000_000


def translated(folder, anchor=None):
    (events := folder / "events").mkdir()
    run = translate(anchor or folder / "traces.otf2", events)
    converted = convert(events, len(run.machine.hosts))
    traces = [trace.decode().splitlines() for trace in converted.traces]
    return SimpleNamespace(
        lines=[line for trace in traces for line in trace],
        actions=[[line.partition(" ")[2] for line in trace[1:-1]] for trace in traces],
        named={it.calls: it.effect for it in converted.approximations},
        lacking=[it.effect for it in run.approximations[1:]],  # the first holds for any archive
        time=converted.end_time,
        tied=converted.seconds_tied,
        machine=run.machine,
    )


def one_message(run):
    run.ranks[0].send(1, 8)
    run.ranks[1].recv(0, 8)


@pytest.mark.parametrize(
    ("name", "messages", "size"),
    [("pipit-ping-pong", 16, 8_355_840), ("tracer-stencil4d-32", 512, 67_108_864)],
)
def test_score_p_s_archives_have_the_traffic_that_otf2_print_lists(
    corpus, tmp_path, name, messages, size
):
    anchor = corpus / "otf2" / name / "traces.otf2"
    ours = traffic(translated(tmp_path, anchor).lines)
    assert ours == printed_traffic(anchor)
    assert (ours.total(), sum(size for *_, size in ours.elements())) == (messages, size)


def test_computation_is_the_time_that_otf2_print_shows_between_calls(corpus, tmp_path):
    anchor = corpus / "otf2/pipit-ping-pong/traces.otf2"
    ticks = int(re.search(r"Ticks per Seconds: (\d+)", printed(anchor, "-G"))[1])
    for rank, actions in enumerate(translated(tmp_path, anchor).actions):
        text = printed(anchor, "-L", str(rank))
        times = list(map(int, re.findall(r'^(?:ENTER|LEAVE) +\d+ +(\d+) .*"MPI_', text, re.M)))
        outside = (sum(times[2::2]) - sum(times[1:-1:2])) / ticks
        flops = sum(int(action.split()[1]) for action in actions if "compute" in action)
        assert flops == pytest.approx(outside * 1e9, abs=len(actions))


def test_time_goes_by_the_clock_from_init_to_finalize(tmp_path):
    with archive(tmp_path, ["node 1", "node 1", "b"]) as run:
        first, second, _ = run.ranks
        with first.inside("MPI_helper", otf2.Paradigm.COMPILER):
            first.work(1.5)
            first.send(1, MB, tag=4, seconds=2)
            first.work(0.25)
        second.call("Pack", seconds=1)
        second.call("Comm_rank", seconds=0.001)
        second.recv(0, MB, tag=4, seconds=3)
    got = translated(tmp_path)
    assert got.actions == [
        ["compute 1500000000", f"send 1 4 {MB} 6", "compute 250000000"],
        ["sleep 1.001", f"recv 0 4 {MB} 6"],
        [],
    ]
    assert (got.time, got.tied, list(got.named), got.lacking) == (4.001, 0, ["MPI_Pack (1)"], [])
    assert (got.machine.hosts, got.machine.cores) == (
        ["node-1", "node-1", "b"],
        {"node-1": 2, "b": 1},
    )


def test_names_and_paths_need_not_be_utf_8(tmp_path):
    with archive(tmp_path / "run", ["cafe", "b"]) as run:
        one_message(run)
    folder = (tmp_path / "run").rename(tmp_path / os.fsdecode(b"\xe9t\xc3\xa9"))
    names = folder / "traces.def"
    names.write_bytes(names.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert translated(folder).machine.hosts == ["caf", "b"]


def test_calls_that_were_found_by_unwinding_count_too(tmp_path):
    with archive(tmp_path) as run:
        region = run.definitions.region("MPI_Recv", paradigm=otf2.Paradigm.MPI)
        context = run.definitions.calling_context(region, None, None)
        run.ranks[0].send(1, 8)
        run.ranks[1].calling_context_enter(context, 1)
        run.ranks[1].work(5)
        run.ranks[1].mpi_recv(0, run.world, 0, 8)
        run.ranks[1].calling_context_leave(context)
    assert translated(tmp_path).actions[1] == ["recv 0 0 8 6"]


def test_each_kind_of_communicator_names_its_own_peers(tmp_path):
    with archive(tmp_path, "aabb") as run:
        zero, one, two, three = run.ranks
        odd = run.comm([3, 1])
        by_world_rank = run.comm([2, 0], group_flags=otf2.GroupFlag.GLOBAL_MEMBERS)
        between = run.inter_comm([2, 0], [3, 1])
        three.send(1, 10, comm=odd)
        one.recv(0, 10, comm=odd)
        zero.send(2, 20, comm=by_world_rank)
        two.recv(0, 20, comm=by_world_rank)
        two.send(1, 30, comm=between)
        one.recv(0, 30, comm=between)
        three.send(0, 40, comm=run.itself)
        three.recv(0, 40, comm=run.itself)
        three.collective("Allreduce", 8, 8, comm=run.itself)
    got = translated(tmp_path)
    assert traffic(got.lines) == Counter([(3, 1, 10), (0, 2, 20), (2, 1, 30), (3, 3, 40)])
    assert len({line.split()[3] for line in got.lines if " send " in line}) == 4
    assert not got.named


def test_requests_are_tested_cancelled_restarted_and_awaited_out_of_order(tmp_path):
    with archive(tmp_path) as run:
        sender, receiver = run.ranks
        sender.call("Send_init")
        for size in (100, 200):
            sender.call("Start", "mpi_isend", 1, run.world, 5, size, 1)
            sender.call("Wait", "mpi_isend_complete", 1)
        sender.call("Isend", "mpi_isend", 1, run.world, 6, 300, 2)
        sender.call("Wait", "mpi_request_cancelled", 2)
        for request in (1, 2, 3):
            receiver.call("Irecv", "mpi_irecv_request", request)
        for _ in range(3):
            receiver.work(1)
            receiver.call("Test", "mpi_request_test", 2, seconds=1)
        receiver.call("Test", "mpi_irecv", 0, run.world, 5, 200, 2)
        receiver.call("Waitany", "mpi_irecv", 0, run.world, 5, 100, 1)
        receiver.call("Wait", "mpi_request_cancelled", 3)
    got, own = translated(tmp_path), 2**31 - 1
    assert got.actions == [
        [f"isend 1 {own} 100 6", f"wait 0 1 {own}", "isend 1 5 200 6", "wait 0 1 5"],
        [
            *(f"irecv 0 {own} 100 6", "irecv 0 5 200 6", "compute 3000000000"),
            *("wait 0 1 5", f"wait 0 1 {own}"),
        ],
    ]
    assert list(got.named) == ["MPI_Waitany (1)", "MPI_Test (3)"]


def test_sends_block_only_as_their_calls_do(tmp_path):
    with archive(tmp_path) as run:
        for peer, rank in zip((1, 0), run.ranks, strict=True):
            with rank.inside("MPI_Sendrecv"):
                rank.mpi_send(peer, run.world, 1, MB)
                rank.mpi_recv(peer, run.world, 1, MB)
            rank.send(peer, MB, tag=2, name="Bsend")
            rank.recv(peer, MB, tag=2)
        run.ranks[0].send(1, 8, tag=3, name="Ssend")
        run.ranks[1].call("Probe", seconds=1)
        run.ranks[1].recv(0, 8, tag=3)
    got = translated(tmp_path)
    assert got.actions[0] == [
        *(f"isend 1 1 {MB} 6", f"recv 1 1 {MB} 6", "wait 0 1 1"),
        *(f"isend 1 2 {MB} 6", f"recv 1 2 {MB} 6", "send 1 3 8 6", "wait 0 1 2"),
    ]
    assert list(got.named) == ["MPI_Ssend (1)", "MPI_Probe (1)"]


def test_a_matched_probe_takes_its_message(tmp_path):
    with archive(tmp_path) as run:
        sender, receiver = run.ranks
        for matched in (1, 2):
            sender.send(1, matched * 10, tag=matched)
            receiver.call("Mprobe", "mpi_probe", 0, run.world, matched, matched)
        receiver.call("Imrecv", "mpi_imrecv_request", 2, 9)
        receiver.call("Mrecv", "mpi_mrecv", 1, 10)
        receiver.call("Wait", "mpi_imrecv", 9, 20)
    waits = ["wait 0 1 1", "wait 0 1 2"]
    assert translated(tmp_path).actions[1] == ["irecv 0 1 10 6", "irecv 0 2 20 6", *waits]


def test_collectives_are_matched_in_the_order_of_their_starts(tmp_path):
    with archive(tmp_path, "abc") as run:
        pair = run.comm([2, 0])
        for number, rank in enumerate(run.ranks):
            rank.collective("Comm_split", op=Op.CREATE_HANDLE)
            rank.collective("Gatherv", number + 1, 6 * (number == 1), root=1)
            ends = {1: (Op.BCAST, run.world, 0, 150 * (number == 0), 50)}
            ends[2] = (Op.REDUCE, run.world, 2, 70, 210 * (number == 2))
            rank.call("Ibcast", "non_blocking_collective_request", 1)
            rank.call("Ireduce", "non_blocking_collective_request", 2)
            for request in (1, 2) if number else (2, 1):
                rank.call("Wait", "non_blocking_collective_complete", *ends[request], request)
            if number != 1:
                rank.collective("Bcast", 180 * (number == 2), 90, root=0, comm=pair)
                rank.collective("Comm_free", op=Op.DESTROY_HANDLE, comm=pair)
    got = translated(tmp_path)
    assert got.actions[2][:2] == ["barrier", "gatherv 3 1 2 3 1 6 6"]
    assert traffic(got.lines) == Counter(
        [(0, 1, 50), (0, 2, 50), (0, 2, 70), (1, 2, 70), (2, 0, 90)]
    )
    assert list(got.named) == ["bcast (2)", "ibcast (3), ireduce (3)", "MPI_Comm_split (3)"]


def test_a_call_whose_messages_cannot_be_known_is_a_pause(tmp_path):
    with archive(tmp_path) as run:
        one_message(run)
        between = run.inter_comm([0], [1])
        for rank in run.ranks:
            rank.collective("Barrier", comm=between, seconds=1)
            rank.call("Neighbor_alltoall", seconds=2)
            rank.call("File_write_all", seconds=4)
            rank.collective("Allreduce", 2, 2, seconds=8)
        run.ranks[1].collective("Allreduce", 2, 2)
    got = translated(tmp_path)
    assert (got.actions[0], got.tied) == (["send 1 0 8 6", "sleep 15"], 11)
    assert list(got.named) == [
        *("MPI_File_write_all (2)", "MPI_Neighbor_alltoall (2)"),
        "MPI_Allreduce (3), MPI_Barrier (2)",
    ]


def test_one_sided_transfers_become_messages(tmp_path):
    level = otf2.RmaSyncLevel.PROCESS | otf2.RmaSyncLevel.MEMORY
    with archive(tmp_path) as run:
        window, origin = run.definitions.rma_win("window", run.world), run.ranks[0]
        fence = "Win_fence", "rma_collective_end", Op.BARRIER, level, window, NO_ROOT, 0, 0
        origin.call("Rput", "rma_put", window, 1, 5, 3)  # the archive lacks any fence before it
        for rank in run.ranks:
            rank.call(*fence)
        origin.call("Win_lock", seconds=1)
        origin.call("Put", "rma_put", window, 1, 100, 1)
        origin.call("Get", "rma_get", window, 1, 200, 1)
        origin.call("Win_unlock", "rma_op_complete_blocking", window, 1)
        for rank in run.ranks:
            rank.call(*fence)
    got, put, get = translated(tmp_path), 1_500_000_000, 1_500_000_002
    waits = [f"wait 0 1 {put}", f"wait 1 0 {get}"]
    assert got.actions == [
        ["barrier", "sleep 1", f"isend 1 {put} 100 6", f"irecv 1 {get} 200 6", *waits, "barrier"],
        [f"irecv 0 {put} 100 6", f"isend 0 {get} 200 6", "barrier", "barrier", *waits],
    ]
    named = ["MPI_Win_lock (1)", "MPI_Rput (1)", "MPI_Win_fence (4)", "MPI_Get (1), MPI_Put (1)"]
    assert list(got.named) == named


def test_threads_are_no_ranks_but_their_messages_count(tmp_path):
    with archive(tmp_path) as run:
        idle, talker = run.thread_of(0), run.thread_of(1)
        stream = run.thread_of(1, otf2.LocationType.ACCELERATOR_STREAM)
        for other in (idle, stream):
            with other.inside("kernel", otf2.Paradigm.USER):
                other.work(100)
        # One thread waits for a message that the other must first ask for.
        talker.now = run.ranks[1].now + 1
        talker.recv(0, MB, seconds=2)
        run.ranks[1].work(1)
        run.ranks[1].send(0, MB)
        run.ranks[1].work(2)
        run.ranks[0].recv(1, MB)
        run.ranks[0].send(1, MB)
    got = translated(tmp_path)
    calls = [action for action in got.actions[1] if "compute" not in action]
    assert calls == [f"irecv 0 0 {MB} 6", f"isend 0 0 {MB} 6", "wait 1 0 0", "wait 0 1 0"]
    assert (len(got.actions), got.time, list(got.named)) == (2, 3, ["MPI_Recv (1)"])
    assert re.search("2 more threads.*1 location of no rank", " ".join(got.lacking))


def test_time_that_was_not_the_program_s_is_no_computation(tmp_path):
    with archive(tmp_path) as run:
        first, second = run.ranks
        first.work(1)
        first.measurement_on_off(otf2.MeasurementMode.OFF)
        first.work(20)
        first.measurement_on_off(otf2.MeasurementMode.ON)
        first.work(2)
        first.call("Wait", "mpi_irecv", 1, run.world, 0, 8, 77)  # begun while it was off
        second.buffer_flush(second.now + 4 * TICKS)
        with second.inside("solve", otf2.Paradigm.USER):
            second.work(5)
        second.send(0, 8)
        second.send(0, 16, tag=1)  # received while it was off
    got = translated(tmp_path)
    assert got.actions == [
        ["compute 3000000000", "recv 1 0 8 6"],
        ["compute 1000000000", "send 0 0 8 6"],
    ]
    assert (got.time, list(got.named)) == (5, ["sends (1)", "MPI_Wait (1)"])
    assert re.search("off for up to 20 s.*buffer for up to 4 s", " ".join(got.lacking))


def test_files_outside_mpi_and_a_missing_finalize_are_named(tmp_path):
    with archive(tmp_path, finalizes=False) as run:
        one_message(run)
        kind = run.definitions.io_paradigm(
            "POSIX", "POSIX", otf2.IoParadigmClass.SERIAL, otf2.IoParadigmFlag.OS
        )
        handle = run.definitions.io_handle("out", None, kind, otf2.IoHandleFlag.NONE)
        mode, flags = otf2.IoOperationMode.WRITE, otf2.IoOperationFlag.NONE
        run.ranks[0].io_operation_begin(handle, mode, flags, 10, 1)
    got = translated(tmp_path)
    assert list(got.named) == ["I/O (1)"]
    assert "MPI_Finalize on 2 ranks" in got.lacking[0]


def test_an_archive_with_no_communication_is_refused(tmp_path):
    with archive(tmp_path / "silent"):
        pass
    with otf2.writer.open(str(tmp_path / "serial"), timer_resolution=1) as trace:
        node = trace.definitions.system_tree_node("a")
        process = trace.definitions.location_group("process", system_tree_parent=node)
        trace.event_writer("main", group=process).enter(1, trace.definitions.region("main"))
    for name in ("silent", "serial"):
        with pytest.raises(InputError, match="no MPI message or collective; build the program"):
            translated(tmp_path / name)


def test_events_that_end_within_a_call_or_name_no_rank_are_refused(tmp_path):
    with archive(tmp_path / "killed", finalizes=False) as run:
        run.ranks[1].enter(run.definitions.region("MPI_Recv"))
    with pytest.raises(InputError, match="the events of rank 1 end within MPI_Recv"):
        translated(tmp_path / "killed")
    with archive(tmp_path / "stranger") as run:
        run.ranks[0].send(5, 8)
    with pytest.raises(InputError, match="rank 5 of a communicator of 2"):
        translated(tmp_path / "stranger")


@pytest.mark.parametrize("name", ["traces.def", "traces/1.def", "traces/1.evt"])
def test_a_file_that_is_cut_anywhere_is_refused(tmp_path, name):
    with archive(tmp_path) as run:
        one_message(run)
    whole = (tmp_path / name).read_bytes()
    for length in range(0, len(whole), 1 + len(whole) // 20):
        (tmp_path / name).write_bytes(whole[:length])
        (events := tmp_path / f"events-{length}").mkdir()
        with pytest.raises(InputError, match=f"{name}: error: .*incomplete or damaged"):
            translate(tmp_path / "traces.otf2", events)


def test_an_anchor_with_no_events_beside_it_names_the_file(tmp_path):
    with archive(tmp_path) as run:
        one_message(run)
    shutil.rmtree(tmp_path / "traces")
    with pytest.raises(InputError, match=r"0\.evt: error: .* missing; copy the archive's whole"):
        translated(tmp_path)


def test_eztrace_s_archives_are_sent_to_record(tmp_path):
    with archive(tmp_path) as run:
        run.definitions.region("EZTrace finalize")
    with pytest.raises(InputError, match=r"EZTrace wrote .* `smpi-repro record"):
        translated(tmp_path)


def test_memory_does_not_hold_the_events(tmp_path):
    """These 10,000 would take 3 MB."""
    with archive(tmp_path) as run:
        for rank in run.ranks * 5000:
            rank.mpi_collective_end(Op.BARRIER, run.world, NO_ROOT, 0, 0)
    tracemalloc.start()
    try:
        translate(tmp_path / "traces.otf2", tmp_path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * MB
