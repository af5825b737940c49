"""Calls, requests, matching and demand, on traces small enough to work out on paper."""

import doctest

import pytest

from smpi_repro.mpi import requests
from smpi_repro.mpi.actions import Action, RankTrace
from smpi_repro.mpi.calls import Call, read_calls
from smpi_repro.mpi.channels import Channel
from smpi_repro.mpi.datatypes import BYTE
from smpi_repro.mpi.demand import RankDemand, measure_demand
from smpi_repro.mpi.matching import Delivery, Traffic
from smpi_repro.mpi.requests import PendingRequests, pending_after
from smpi_repro.mpi.waiting import describe_wait

DATATYPE_SIZES = [8, 4, 1, 2, 8, 4, 1]  # double, int, char, short, long, float, byte


def actions(text):
    lines = [line.split() for line in text.split(";") if line.strip()]
    return [Action(name, tuple(arguments)) for name, *arguments in lines]


def trace(text):
    parsed = actions(text)
    return RankTrace("t.txt", parsed, range(1, len(parsed) + 1))


def deliveries(*texts):
    found = Traffic([actions(text) for text in texts]).deliveries()
    return sorted(found, key=lambda delivery: (delivery.channel.destination, delivery.receive))


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("init; compute 2.5e3", Call(flops=2500)),
        ("init; send 1 0 1e3", Call(sent=1000)),
        ("init 1; send 1 0 1e3", Call(sent=8 * 1000)),
        ("init 1; recv 1 0 10 1", Call(accepted=4 * 10)),
        ("init; sendRecv 3 1 5 1 0 3", Call(sent=8 * 3, accepted=2 * 5)),
        ("init; reduce 10 1e6 1 0", Call(flops=1e6, root=1, sent=8 * 10)),
        ("init; gatherv 2 2 7 1 0 1", Call(root=1, sent=8 * 2, accepted_by_rank=(4 * 2, 4 * 7))),
    ],
)
def test_a_size_is_a_count_times_the_size_of_its_datatype(text, call):
    first = trace(text)
    found = read_calls([first, trace("init")], DATATYPE_SIZES)[first.actions[-1]]
    assert found._replace(datatype=BYTE, recv_datatype=BYTE) == call


def test_the_example_of_pending_requests_runs():
    assert doctest.testmod(requests) == (0, 3)


def test_a_wait_completes_the_oldest_request_on_its_channel_and_waitall_the_rest():
    steps = [
        ("isend 1 0 8", ()),
        ("irecv 1 0 8", ()),
        ("isend 1 0 8", ()),
        ("test 0 1 0", ()),
        ("wait 0 1 5", ()),
        ("wait 0 1 0", (0,)),
        ("waitall", (1, 2)),
        ("wait 0 1 0", ()),
    ]
    pending = PendingRequests(rank=0)
    for index, (text, completed) in enumerate(steps):
        assert pending.follow(index, *actions(text)) == completed


def test_actions_that_lint_would_refuse_are_followed_without_an_error():
    assert pending_after(0, actions("wait; wait 1; isend 1 2 8; test x y z")) == [Channel(0, 1, 2)]


def test_the_nth_send_of_a_channel_meets_its_nth_receive():
    sender = "send 1 0 8; isend 1 7 8; send -666 0 8; send 1 0 8; send 1 9 8"
    receiver = "irecv 0 7 8; recv 0 0 8; sendRecv 8 -666 8 0 6 6; recv 0 0 8"
    assert deliveries(sender, receiver) == [
        Delivery(Channel(0, 1, 7), send=1, receive=0),
        Delivery(Channel(0, 1, 0), send=0, receive=1),
        Delivery(Channel(0, 1, 0), send=3, receive=2),
    ]


@pytest.mark.parametrize(
    ("traces", "sources_and_tags"),
    [
        pytest.param(
            ["recv 1 -444 8; recv 1 -444 8", "send 0 9 8; send 0 2 8"],
            [(1, 9), (1, 2)],
            id="messages do not overtake",
        ),
        pytest.param(
            ["recv -555 0 8; recv 1 0 8", "send 0 0 8", "compute 1; send 0 0 8"],
            [(2, 0), (1, 0)],
            id="an exact receive keeps its message",
        ),
        pytest.param(
            ["recv -555 0 8; recv 1 -444 8", "send 0 0 8", "compute 1; send 0 0 8"],
            [(2, 0), (1, 0)],
            id="a narrower wildcard keeps its message",
        ),
        pytest.param(
            [
                "recv -555 0 8; barrier; recv -555 0 8",
                "barrier; send 0 0 8",
                "compute 1; compute 2; send 0 0 8; barrier",
            ],
            [(2, 0), (1, 0)],
            id="a message sent before a barrier comes first",
        ),
        pytest.param(
            ["recv -555 4 8; recv -555 -444 8; recv -555 -444 8", "send 0 3 8"],
            [(1, 3)],
            id="a receive that nothing fits stays unmatched",
        ),
    ],
)
def test_wildcards(traces, sources_and_tags):
    channels = [delivery.channel for delivery in deliveries(*traces)]
    assert [(channel.source, channel.tag) for channel in channels] == sources_and_tags


def test_demand_adds_up_work_and_finds_the_hosts_that_talk():
    traces = [
        trace("init; compute 1e3; compute 500; send 1 0 0; send 2 0 8; recv -666 0 8"),
        trace("init; recv 0 0 1; sleep 1"),
        trace("init; recv 0 0 -1"),
    ]
    demand = measure_demand(traces, ["a", "b", "c"], read_calls(traces, DATATYPE_SIZES))
    assert demand.ranks == [
        RankDemand("a", flops=1500, polls=False, hides_work=False),
        RankDemand("b", flops=0, polls=False, hides_work=True),
        RankDemand("c", flops=0, polls=True, hides_work=False),
    ]
    assert demand.messages == {("a", "b"): (0, 3), ("a", "c"): (0, 4)}
    assert demand.loaded == {("a", "c")}
    assert demand.pairs == [("a", "b"), ("a", "c")]


@pytest.mark.parametrize(("hosts", "pairs"), [(64, 64 * 63), (65, 2 * 64)])
def test_a_collective_may_use_every_pair_of_hosts_but_many_are_only_sampled(hosts, pairs):
    traces = [trace("init; barrier") for _ in range(hosts)]
    names = [f"n{rank}" for rank in range(hosts)]
    assert len(measure_demand(traces, names, read_calls(traces, DATATYPE_SIZES)).pairs) == pairs


@pytest.mark.parametrize(
    ("text", "finished", "awaited"),
    [
        ("send 1 7 8", 0, "rank 1 to receive its message with tag 7 (t.txt:1: send 1 7 8)"),
        ("recv -555 7 8", 0, "a message from any rank with tag 7 (t.txt:1: recv -555 7 8)"),
        ("init; barrier", 1, "the other ranks to join its barrier (t.txt:2: barrier)"),
        (
            "irecv 1 1 8; irecv 1 2 8; isend 2 3 8; wait 1 0 1; waitall",
            4,
            "a message from rank 1 with tag 2 or rank 2 to receive its message with tag 3 "
            "(t.txt:5: waitall)",
        ),
        ("irecv 1 0 8", 1, "a message from rank 1 with tag 0 (at the end of t.txt)"),
    ],
)
def test_what_a_blocked_rank_waits_for(text, finished, awaited):
    assert describe_wait(0, trace(text), finished) == f"rank 0 waits for {awaited}"


def test_a_rank_that_has_finished_waits_for_nothing():
    assert describe_wait(0, trace("irecv 1 0 8; waitall"), finished=2) is None
