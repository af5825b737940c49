"""Events become traces that replay, with the bytes that arithmetic gives."""

from collections import Counter

import pytest
from programs import CLUSTER

from smpi_repro import run_case, usage
from smpi_repro.case.case import read_case
from smpi_repro.case.platform_reading import read_platform_file
from smpi_repro.intake.events.conversion import convert
from smpi_repro.intake.events.writer import WORLD, Communicator, Message, RankWriter
from smpi_repro.intake.machine import Machine, Network
from smpi_repro.intake.real_case import RealRun, write_case
from smpi_repro.mpi.actions import Action

EVERYONE, THREE = Communicator(WORLD, range(4)), Communicator(7, [3, 1, 0])
TWO_NODES = Machine("aabb", {"a": 2, "b": 1}, Network(1e-3, 1e9), Network(0.1, 1e8))
MB = 999_984  # with its envelope


def events(folder, program, ranks=4):
    (folder := folder / "events").mkdir()
    for rank in range(ranks):
        writer = RankWriter(folder, rank, ranks)
        program(rank, writer)
        writer.finish(1.0)
    return folder


def bytes_sent(traces):
    sent = Counter()
    for words in (line.split() for trace in traces for line in trace.decode().splitlines()):
        if words[1] in ("send", "isend"):
            sent[int(words[0]), int(words[2])] += int(words[4])
    return sent


def action(text):
    name, *arguments = text.split()
    return Action(name, tuple(arguments))


def recorded(folder, program, simgrid, platform=None):
    run = RealRun("A run", events(folder, program), TWO_NODES)
    return write_case(folder / "case", run, simgrid, platform=platform, timeout=60)


def test_a_receive_learns_its_message_from_its_wait(tmp_path):
    def program(rank, writer):
        if rank == 3:
            writer.send(Message(THREE, 2, 5, 100))
            writer.send(Message(EVERYONE, 0, 5, 200))
        if rank == 0:
            first, _never_completed, second = writer.irecv(), writer.irecv(), writer.irecv()
            writer.wait_for_receive(second, Message(THREE, 0, 5, 100))
            writer.wait_for_receive(first, Message(EVERYONE, 3, 5, 200))

    assert convert(events(tmp_path, program), 4).traces[0].decode().splitlines() == [
        *("0 init", "0 irecv 3 5 200 6", "0 irecv 3 1000000000 100 6"),
        *("0 wait 3 0 1000000000", "0 wait 3 0 5", "0 finalize"),
    ]


@pytest.mark.parametrize("is_blocking", [True, False])
@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["bcast 10 1 0"] * 3, {(1, 3): 80, (1, 0): 80}),
        (["reduce 10 0 2 1"] * 3, {(3, 0): 40, (1, 0): 40}),
        (["scan 5 0 6"] * 3, {(3, 1): 5, (3, 0): 5, (1, 0): 5}),
        (["gatherv 1 1 0 9 0 6 6", "gatherv 0 0 0 0 0 6 6", "gatherv 9 0 0 9 0 6 6"], {(0, 3): 9}),
    ],
)
def test_a_collective_goes_by_its_communicators_ranks(tmp_path, texts, expected, is_blocking):
    def program(rank, writer):
        if rank in THREE.members:
            call = writer.collective if is_blocking else writer.icollective
            call(THREE, action(texts[THREE.members.index(rank)]))

    assert bytes_sent(convert(events(tmp_path, program), 4).traces) == expected


def test_every_collective_replays_off_the_world(tmp_path, simgrid):
    texts = """barrier, bcast 99999 1 6, reduce 99999 0 1 6, allreduce 99999 0 6, scan 99999 0 6,
        exscan 9 0 6, reducescatter 99999 0 7 0 6, reducescatter 9 9 9 0 6, alltoall 9 9 6 6,
        reducescatter 999999 0 7 0 6, alltoallv 27 9 9 9 27 9 9 9 6 6, gather 99999 99999 2 6 6,
        scatter 99999 99999 2 6 6, allgather 99999 99999 6 6, allgatherv 9 9 9 9 6 6 0 0 0,
        scatterv 9 9 9 9 1 6 6"""
    actions = list(map(action, texts.split(",")))

    def program(rank, writer):
        if rank in THREE.members:
            requests = [writer.icollective(THREE, it) for it in actions]
            for it in actions:
                writer.collective(THREE, it)
            for request in requests if rank else reversed(requests):
                writer.wait_for_collective(request)

    recording = recorded(tmp_path, program, simgrid)
    blocking, started = recording.warnings
    assert ("barrier (3)" in blocking, "ibarrier (3)" in started) == (True, True)
    assert recording.check.replayed > 0


def exchange(rank, writer):
    writer.compute(0.5)
    if rank == 0:
        writer.send(Message(EVERYONE, 1, 0, MB))
    if rank == 1:
        writer.recv(Message(EVERYONE, 0, 0, MB))
    if rank in (1, 2):
        sent = Message(EVERYONE, 3 - rank, 0, MB)
        request = writer.isend(sent)
        writer.recv(sent)
        writer.wait_for_send(request, sent)


def test_the_platform_has_the_machines_cores_and_network(tmp_path, simgrid):
    recording = recorded(tmp_path, exchange, simgrid)
    # Two ranks share b's core. Then a megabyte goes each way at once, within TCP's window.
    seconds = 1 + 0.1 + 1e6 / (2**22 / 0.2)
    assert recording.check.replayed == pytest.approx(seconds, rel=1e-4)
    assert "no fault of SimGrid's" in recording.summary[-1]
    totals = {row.name: row.total for row in usage(tmp_path / "case").rows}
    assert [totals[link] for link in ("a-loopback", "a-up", "a-down")] == pytest.approx([1e6] * 3)
    result = run_case(tmp_path / "case", tracer="solver")
    assert (result.verdict, recording.manifest.simulated_time) == ("inconclusive", None)


def test_on_a_given_platform_each_rank_gets_a_core(tmp_path, simgrid):
    recorded(tmp_path, exchange, simgrid, read_platform_file(CLUSTER.file))
    assert len(set(read_case(tmp_path / "case").hosts)) == 4


def test_a_one_sided_transfer_is_posted_by_its_target_before_the_last_barrier(tmp_path):
    def program(rank, writer):
        writer.synchronise(EVERYONE)
        if rank == 2:
            writer.wait_for_transfer(writer.transfer(EVERYONE, 0, 100, is_put=False))
        writer.synchronise(EVERYONE)

    traces, tag = convert(events(tmp_path, program), 4).traces, 1_500_000_002
    assert traces[0].decode().splitlines()[1:-1] == [
        *(f"0 isend 2 {tag} 100 6", "0 barrier", "0 barrier", f"0 wait 0 2 {tag}")
    ]
    assert traces[2].decode().splitlines()[1:-1] == [
        *("2 barrier", f"2 irecv 0 {tag} 100 6", f"2 wait 0 2 {tag}", "2 barrier")
    ]
