"""The totals are those that Score-P's wrappers work out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smpi_repro.intake.events.losses import Loss
from smpi_repro.intake.otf2.shares import actions_for


@pytest.mark.parametrize(
    ("operation", "root", "sent", "received", "of_rank_1", "loss"),
    [
        ("bcast", 2, (0, 0, 24), (8, 8, 8), "bcast 8 2 6", None),
        ("scatter", 0, (16, 0, 0), (0, 8, 8), "scatter 8 8 0 6 6", None),
        ("reduce", 0, (0, 8, 8), (16, 0, 0), "reduce 8 0 0 6", None),
        ("gather", 1, (8, 8, 8), (0, 24, 0), "gather 8 8 1 6 6", None),
        ("gatherv", 1, (5, 6, 0), (0, 11, 0), "gatherv 6 5 6 0 1 6 6", None),
        ("scatterv", 0, (13, 0, 0), (0, 6, 7), "scatterv 0 6 7 6 0 6 6", None),
        ("scan", 0, (24, 16, 8), (8, 16, 24), "scan 8 0 6", None),
        ("scan", 0, (16, 8, 0), (0, 8, 16), "scan 8 0 6", None),
        ("exscan", 0, (16, 8, 0), (0, 8, 16), "exscan 8 0 6", None),
        ("allreduce", 0, (32,) * 4, (32,) * 4, "allreduce 8 0 6", None),
        ("allreduce", 0, (16,) * 3, (16,) * 3, "allreduce 8 0 6", None),
        ("allreduce", 0, (24,) * 4, (24,) * 4, "allreduce 8 0 6", Loss.IN_PLACE),
        ("allgather", 0, (96,) * 4, (96,) * 4, "allgather 24 24 6 6", Loss.IN_PLACE),
        ("alltoall", 0, (0,) * 3, (0,) * 3, "alltoall 0 0 6 6", None),
        ("alltoall", 0, (7,) * 3, (7,) * 3, "alltoall 2 2 6 6", Loss.SHARES),
        ("allgatherv", 0, (6, 12, 0), (6, 6, 6), "allgatherv 4 2 4 0 6 6", None),
        ("allgatherv", 0, (6, 12, 0), (6, 3, 9), "allgatherv 6 3 6 0 6 6", None),
        ("reduce_scatter", 0, (6, 6, 6), (3, 6, 9), "reducescatter 1 2 3 0 6", None),
        ("reduce_scatter_block", 0, (15,) * 3, (15,) * 3, "reducescatter 5 5 5 0 6", None),
        ("alltoallv", 0, (0, 9, 0), (3, 0, 6), "alltoallv 9 3 0 6 0 0 0 0 6 6", Loss.SHARES),
        ("bcast", 0, (2**33, 0), (2**32, 2**32), f"bcast {2**29} 0 0", None),
    ],
)
def test_a_collective_gets_the_sizes_of_its_call(operation, root, sent, received, of_rank_1, loss):
    worked = actions_for(operation, root, sent, received)
    assert (str(worked.actions[1]), worked.loss) == (of_rank_1, loss)


@given(st.lists(st.lists(st.integers(0, 10**6), min_size=4, max_size=4), min_size=4, max_size=4))
def test_estimated_shares_keep_each_total_and_agree_at_both_ends(true):
    sent, received = tuple(map(sum, true)), tuple(map(sum, zip(*true, strict=True)))
    fields = [action.fields(4) for action in actions_for("alltoallw", 0, sent, received).actions]
    rows, columns = ([it[name] for it in fields] for name in ("counts", "recv_counts"))
    assert rows == list(zip(*columns, strict=True))
    assert tuple(sum(map(int, row)) for row in rows) == sent
    assert tuple(sum(map(int, column)) for column in columns) == received
