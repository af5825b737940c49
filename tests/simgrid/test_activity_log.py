"""Which calls a message joins, in the activity log and in the true trace."""

import math
from itertools import accumulate

import numpy as np
import pytest
from support import DEFAULT_MODEL, INPUTS, SMPI_FACTOR, make_case

from smpi_repro import Evidence, trace_case
from smpi_repro.case.case import read_case
from smpi_repro.evidence.replaying import replaying
from smpi_repro.simgrid.activity import NONE

LARGE = 99_999_984  # 1 s on the link, with its envelope
WHOLE_RUN = np.array([0.0, 1000.0])
MOMENTS = ("send_posted", "send_completed", "receive_posted", "receive_completed")


@pytest.fixture
def replay(tmp_path, simgrid):
    """Gives the transfers, in the order of their sources, and the trace's links."""

    def run(traces, options=None, hosts="a b"):
        case = read_case(make_case(tmp_path, traces, hosts)).with_options(options or {})
        with replaying(case, simgrid, tracer="solver") as evidence:
            transfers = sorted(evidence.activity.transfers, key=lambda row: row["source"])
            links = Evidence(evidence).trace.links.sort("source")["source", "start", "end"].rows()
        return transfers, links

    return run


def actions(transfer):
    """The index of the action of each moment. That of `init` is 0."""
    return [transfer[moment]["action"] for moment in MOMENTS]


def test_a_transfer_has_its_four_calls_and_its_own_times(replay):
    [transfer], links = replay(
        [
            f"isend 1 0 {LARGE}; compute 5e9; wait 0 1 0",
            f"compute 1e9; irecv 0 0 {LARGE}; compute 2e9; waitall",
        ]
    )
    assert actions(transfer) == [1, 3, 2, 4]
    assert [transfer[moment]["time"] for moment in MOMENTS] == [0, 5, 1, 3]
    assert (transfer["start"], transfer["end"], transfer["bytes"]) == (1, 2, LARGE)
    assert links == [("rank-0", 0, 3)]


def test_a_link_ends_with_the_test_that_completes_it():
    links = trace_case(INPUTS / "test-completes").links
    assert links["start", "end"].rows() == [(0, pytest.approx(2.0001))]


def test_a_small_message_overtakes_a_large_one_at_a_wildcard(replay):
    receiver = f"sleep 1; recv -555 0 {LARGE}; recv -555 0 {LARGE}"
    traces = [f"send 2 0 {LARGE}", "sleep 0.5; send 2 0 984", receiver]
    (large, small), links = replay(traces, {"smpi/async-small-thresh": "1000"}, "a a b")
    assert (actions(large)[2:], actions(small)[2:]) == ([3, 3], [2, 2])
    assert (small["start"], small["end"], small["is_wildcard"]) == (0.5, 0.50001, True)
    assert links == [("rank-0", 0, 2), ("rank-1", 0.5, 1)]


def test_an_eager_message_that_nobody_receives_is_a_transfer_and_no_link(replay):
    traces = ["send 1 0 984; sleep 1", "sleep 1"]
    [transfer], links = replay(traces, {"smpi/async-small-thresh": "1000"})
    assert (actions(transfer), transfer["end"], links) == ([1, NONE, NONE, NONE], 1e-5, [])
    assert transfer["receive_completed"]["time"] == math.inf


def test_a_transfer_follows_the_senders_overhead_and_its_link_starts_with_the_call(replay):
    options = {"smpi/os": "0:2:0", "smpi/or": "0:3:0"}
    [transfer], links = replay(["send 1 0 984", "recv 0 0 984"], options)
    assert (transfer["start"], transfer["end"]) == pytest.approx((2, 2.00001))
    assert links == [("rank-0", 0, pytest.approx(2.00001))]


def test_a_collectives_messages_are_links_of_their_own_value():
    # `pair` has three rounds. In each, a link carries a message each way, with cross-traffic.
    links = trace_case(INPUTS / "alltoall-traffic").links
    seconds = 2 * 1.05 * 1_000_016 / (1e8 * SMPI_FACTOR)
    expected = [
        (f"rank-{rank}", f"rank-{rank ^ turn}", pytest.approx(turn * seconds))
        for rank in range(4)
        for turn in (1, 2, 3)
    ]
    assert links.sort("source", "end")["source", "destination", "end"].rows() == expected
    assert set(links["value", "Size"].rows()) == {("COLLECTIVE", "1000000")}


@pytest.mark.parametrize("options", [DEFAULT_MODEL, {"host/model": "default", "cpu/optim": "Full"}])
def test_each_of_many_tasks_is_followed_while_others_start_sleep_and_end(
    tmp_path, simgrid, options
):
    """Rank r has r + 1 Gflop to do on a shared host, so it ends 20 - r seconds after r - 1."""
    sharing = [f"compute {rank + 1}e9" for rank in range(20)]
    restless = "; ".join(["sleep 0.25; compute 5e8"] * 200)
    folder = make_case(tmp_path, [*sharing, restless], "a " * 20 + "b")
    with replaying(read_case(folder).with_options(options), simgrid, tracer="solver") as evidence:
        log = evidence.activity
    ends = log.computations["end"][log.computations["rank"] < 20]
    assert sorted(ends) == pytest.approx(list(accumulate(range(20, 0, -1))))
    flops = [log.solver_loads[log.names.index(host)].integrals(WHOLE_RUN)[0] for host in "ab"]
    assert (flops, log.is_certified) == (pytest.approx([210e9, 100e9]), True)
