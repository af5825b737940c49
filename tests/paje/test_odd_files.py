"""Files that no producer should write, and on which an analysis could stumble."""

from support import write_paje

from smpi_repro import usage
from smpi_repro.analysis.profile.statistics import profile_of
from smpi_repro.paje.reader import read_events


def times_by_rank(folder, events):
    return [rank.time for rank in profile_of(read_events(write_paje(folder, events))).ranks]


def test_a_variable_that_is_named_like_a_state_type_is_no_state(tmp_path):
    events = "variable-type T R MPI_STATE; set 0 T r0 7.5; push 0 S r0 x; pop 1 S r0"
    assert times_by_rank(tmp_path, events) == [{"x": 1}]


def test_two_state_types_with_one_name_each_count_once(tmp_path):
    events = "state-type T R MPI_STATE; push 0 T r0 y; push 0 S r0 x; pop 3 T r0; pop 3 S r0"
    assert times_by_rank(tmp_path, events) == [{"x": 3, "y": 3}]


def test_times_too_close_for_bins_share_one(tmp_path):
    events = "push 0 S r0 x; pop 5e-324 S r0; push 0 S r1 x; pop 0 S r1"
    profile = profile_of(read_events(write_paje(tmp_path, events)))
    assert [state.histogram.ranks for state in profile.whole.states] == [[2], [2]]


def test_a_rank_on_a_host_with_no_cores(tmp_path):
    events = (
        "create 0 q R a rank-2; set 0 speed a 1; set 0 cores a 0; set 0 used a 3; event 2 E q x"
    )
    assert usage(write_paje(tmp_path, events)).resources.select("name", "total").rows() == [
        ("a", 6)
    ]
