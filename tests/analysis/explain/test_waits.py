import pytest
from pytest import approx
from support import make_case

from smpi_repro import explain

FAST = '<cluster id="c" prefix="n" suffix="" radical="0-7" speed="1Gf" bw="100GBps" lat="0s"/>'


def waits(folder, traces, **config):
    hosts = " ".join(f"n{rank}" for rank in range(len(traces)))
    frame = explain(make_case(folder, traces, hosts, FAST), config=config).waits
    rows = frame.select("kind", "rank", "line", "culprit", "culprit_line", "time").rows()
    return [(*row[:-1], round(row[-1], 3)) for row in rows if row[-1] > 1e-3]


def test_a_waitall_waits_once_for_the_last_of_its_peers(tmp_path):
    traces = [
        "irecv 1 0 8 6; irecv 2 0 8 6; compute 1e9; waitall",
        "compute 5e9; send 0 0 8 6",
        "compute 3e9; send 0 0 8 6",
    ]
    assert waits(tmp_path, traces) == [("late-sender", 0, 5, 1, 3, 4)]


@pytest.mark.parametrize(
    ("size", "expected"), [(8, []), (10**6, [("late-receiver", 0, 2, 1, 3, 2)])]
)
def test_only_a_send_that_blocks_waits_for_its_receiver(tmp_path, size, expected):
    assert waits(tmp_path, [f"send 1 0 {size} 6", f"compute 2e9; recv 0 0 {size} 6"]) == expected


def test_a_rank_that_is_late_for_an_exchange_is_a_late_sender(tmp_path):
    traces = ["sendRecv 1e6 1 1e6 1 6 6", "compute 2e9; sendRecv 1e6 0 1e6 0 6 6"]
    assert waits(tmp_path, traces) == [("late-sender", 0, 2, 1, 3, 2)]


def test_a_message_that_was_sent_in_time_is_no_wait(tmp_path):
    traces = ["compute 1e9; send 1 0 8 6", "irecv 0 0 8 6; compute 2e9; wait 0 1 0"]
    assert waits(tmp_path, traces) == []


@pytest.mark.parametrize("algorithm", ["default", "rdb", "lr"])
def test_all_wait_for_the_last_in_an_allreduce_whatever_its_algorithm(tmp_path, algorithm):
    arrivals = [3, 1, 4, 2, 7, 5, 6, 0]
    traces = [f"compute {seconds}e9; allreduce 800 0" for seconds in arrivals]
    assert waits(tmp_path, traces, **{"smpi/allreduce": algorithm}) == [
        ("collective", rank, 3, 4, 3, 7 - seconds)
        for rank, seconds in enumerate(arrivals)
        if rank != 4
    ]


def test_in_a_small_bcast_a_late_leaf_holds_nobody_up(tmp_path):
    traces = [f"compute {seconds}e9; bcast 8 0 6" for seconds in (2, 1, 0, 9)]
    found = waits(tmp_path, traces, **{"smpi/bcast": "flattree"})
    assert found == [("collective", 1, 3, 0, 3, 1), ("collective", 2, 3, 0, 3, 2)]


def test_a_wait_starts_with_its_call(tmp_path):
    traces = ["compute 1e9; barrier", "compute 3e9; barrier"]
    frame = explain(make_case(tmp_path, traces)).waits.filter(rank=0)
    assert frame.select("start", "time", "call").rows() == [(approx(1), approx(2), "barrier")]
