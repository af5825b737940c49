"""Steps, requests, matching and demand, on traces small enough to work out on paper."""

import doctest

import pytest

from smpi_repro.mpi import messages, requests, steps
from smpi_repro.mpi.actions import Action, RankTrace
from smpi_repro.mpi.demand import RankDemand, measure_demand
from smpi_repro.mpi.graph import Graph
from smpi_repro.mpi.messages import Channel
from smpi_repro.mpi.rules import ReplayRules
from smpi_repro.simgrid.deadlock import describe_wait

DATATYPE_SIZES = [8, 4, 1, 2, 8, 4, 1]  # double, int, char, short, long, float, byte


def actions(text):
    lines = [line.split() for line in text.split(";") if line.strip()]
    return [Action(name, tuple(arguments)) for name, *arguments in lines]


def trace(text):
    parsed = actions(text)
    return RankTrace("t.txt", parsed, range(1, len(parsed) + 1))


def graph(*texts, **rules):
    return Graph.of([trace(text) for text in texts], ReplayRules(DATATYPE_SIZES, **rules))


def program(text, **rules):
    return graph(text, **rules).programs[0]


def requests_found(text, **rules):
    return [list(found) for _, _, found in program(text, **rules).steps_with_requests()]


@pytest.mark.parametrize("module", [messages, requests, steps])
def test_the_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("init; send 1 0 1e3", [1000]),
        ("init 1; send 1 0 1e3", [8 * 1000]),
        ("init 1; recv 1 0 10 1", [4 * 10]),
        ("init; sendRecv 3 1 5 1 0 3", [8 * 3, 2 * 5]),
    ],
)
def test_a_size_is_a_count_times_the_size_of_its_datatype(text, sizes):
    assert [end.size for end in graph(text, "init").programs[0][-1].ends] == sizes


def test_work_and_the_sizes_of_collectives_are_numbers():
    text = "init; compute 2.5e3; reduce 10 1e6 1 0; gatherv 2 2 7 1 0 1"
    _, compute, reduce, gatherv = graph(text, "init").programs[0]
    assert (compute.flops, reduce.flops) == (2500, 1e6)
    assert (reduce.call.root, reduce.call.sent, reduce.call.accepted) == (1, 8 * 10, 8 * 10)
    assert (gatherv.call.root, gatherv.call.sent) == (1, 8 * 2)
    assert gatherv.call.accepted_by_rank == (4 * 2, 4 * 7)


def test_a_wait_finds_the_oldest_request_on_its_channel_and_waitall_the_rest():
    text = "isend 1 0 8; irecv 1 0 8; isend 1 0 8; wait 0 1 5; wait 0 1 0; waitall; wait 0 1 0"
    assert requests_found(text) == [[], [], [], [], [0], [1, 2], []]


def test_a_test_puts_its_request_behind_the_others_on_its_channel():
    text = "isend 1 0 8; isend 1 0 8; test 0 1 0; wait 0 1 0; wait 0 1 0"
    assert requests_found(text) == [[], [], [0], [1], [0]]


def test_an_old_release_forgets_a_second_request_on_a_channel():
    assert requests_found("isend 1 0 8; isend 1 0 8; waitall", queues_requests=False)[-1] == [0]


def test_actions_that_lint_would_refuse_are_followed_without_an_error():
    text = "wait; wait 1; isend 1 2 8 99; test x y z; sleep; compute; gatherv x y; nonsense"
    assert program(text).left_pending() == [Channel(0, 1, 2)]


def test_the_nth_send_of_a_channel_meets_its_nth_receive():
    sender = "send 1 0 8; isend 1 7 8; send -666 0 8; send 1 0 8; send 1 9 8"
    receiver = "irecv 0 7 8; recv 0 0 8; sendRecv 8 -666 8 0 6 6; recv 0 0 8"
    found = [(it.sent.channel, it.send, it.receive) for it in graph(sender, receiver).messages()]
    assert found == [((0, 1, 7), 1, 0), ((0, 1, 0), 0, 1), ((0, 1, 0), 3, 2)]


def test_a_sendrecv_with_its_own_rank_is_no_message():
    alone = graph("isend 0 0 8; sendRecv 8 0 8 0 6 6; recv 0 0 8")
    assert [(message.send, message.receive) for message in alone.messages()] == [(0, 2)]
    assert measure_demand(graph("sendRecv 8 0 8 0 6 6"), ["a"]).messages == {}


def test_only_messages_of_several_ranks_race_for_a_receive():
    receiver = "recv -555 0 8; recv -555 0 8; recv -555 1 8; recv 2 -444 8"
    found = graph(receiver, "send 0 0 8; send 0 1 8", "send 0 0 8; send 0 2 8")
    assert found.racing == {Channel(1, 0, 0), Channel(2, 0, 0)}


def test_the_nth_collective_of_a_rank_meets_the_nth_of_the_others():
    found = graph("barrier; bcast 8 0; barrier", "compute 1; barrier; bcast 8 1").collectives()
    assert [(each.indices, each.is_in_step) for each in found] == [
        ({0: 0, 1: 1}, True),
        ({0: 1, 1: 2}, False),
        ({0: 2}, False),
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
    channels = [message.sent.channel for message in graph(*traces).messages()]
    assert [(channel.source, channel.tag) for channel in channels] == sources_and_tags


def test_demand_adds_up_work_and_finds_the_hosts_that_talk():
    ranks = graph(
        "init; compute 1e3; compute 500; send 1 0 0; send 2 0 8; recv -666 0 8",
        "init; recv 0 0 1; sleep 1",
        "init; recv 0 0 -1",
    )
    demand = measure_demand(ranks, ["a", "b", "c"])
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
    names = [f"n{rank}" for rank in range(hosts)]
    assert len(measure_demand(graph(*["init; barrier"] * hosts), names).pairs) == pairs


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
    assert describe_wait(program(text), finished) == f"rank 0 waits for {awaited}"


def test_a_rank_that_has_finished_waits_for_nothing():
    assert describe_wait(program("irecv 1 0 8; waitall"), finished=2) is None
