"""What the known bugs of collectives predict. Each function tells whether the case fits."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from smpi_repro.bugs.crashes import complains, damages_memory, segfaults_while_running
from smpi_repro.bugs.cures import without_detached_sends
from smpi_repro.bugs.predictions import Symptom
from smpi_repro.evidence.replay import Replay
from smpi_repro.mpi.actions import COLLECTIVES, integer
from smpi_repro.mpi.calls import read_calls
from smpi_repro.simgrid import dialect, log
from smpi_repro.simgrid.log import Complaint

# The selectors and algorithms that call Comm::init_smp. `automatic` tries every algorithm.
_KNOWS_ABOUT_HOSTS = re.compile(
    r"mpich|impi|automatic|mvapich2.*|.*smp.*|loosely_lr|ompi_split_bintree", re.IGNORECASE
)
# These hand over to other algorithms.
_CHOOSERS = ("ompi", "mpich", "mvapich2", "impi", "automatic", "ompi_split_bintree")
_ENDS_IN_A_BCAST = {
    "allgather": ("GB",),
    "allgatherv": ("GB", "ompi"),
    "allreduce": ("redbcast", "ompi"),
}
_ALLREDUCES_BY_HOST = (
    "smp_binomial",
    "smp_binomial_pipeline",
    "smp_rdb",
    "smp_rsag",
    "smp_rsag_lr",
    "smp_rsag_rab",
)
_SEGMENT = 4096  # elements, in smp_binomial_pipeline
_SEGMENTED_ALLREDUCES = ("ompi_ring_segmented", "smp_binomial_pipeline")
_SEGMENTED_REDUCES = (
    "ompi_binary",
    "ompi_binomial",
    "ompi_chain",
    "ompi_in_order_binary",
    "ompi_pipeline",
)


def damages_memory_while_grouping_by_host(symptom: Symptom) -> bool:
    return damages_memory(symptom.replay) and _groups_by_host(symptom.replay)


def acts_on_a_layout_not_yet_stored(symptom: Symptom) -> bool:
    """A rank refuses hosts that are filled in blocks, or ranks part into two algorithms."""
    replay = symptom.replay
    ranks_part = symptom.kind == "deadlock" or complains(replay, Complaint.TRUNCATED)
    if not (ranks_part or complains(replay, Complaint.IRREGULAR_DEPLOYMENT)):
        return False
    if not (_groups_by_host(replay) and _fills_hosts_in_blocks(replay)):
        return False
    # The cure has to do without detached sends, so that alone must change nothing.
    return _fails_alike(replay, replay.of_case(without_detached_sends(replay.case)))


def damages_memory_after_bruck(symptom: Symptom) -> bool:
    """Any selector may pick that algorithm. Only a later collective can move its buffers."""
    replay = symptom.replay
    called = [action.name for action in replay.case.traces[0].actions]
    collectives = [name for name in called if name in COLLECTIVES]
    may_be_bruck = replay.options.get("smpi/alltoall", "bruck") == "bruck"
    return may_be_bruck and "alltoall" in collectives[:-1] and damages_memory(replay)


def damages_memory_while_padding(symptom: Symptom) -> bool:
    """They ask for a larger buffer where they cannot deal the count out to the ranks."""
    replay = symptom.replay
    ranks = replay.case.ranks
    is_uneven = any(count % ranks for count in _values(replay, "allreduce", "count"))
    allreduce, reduce = (replay.options.algorithm(name) for name in ("allreduce", "reduce"))
    pads_an_allreduce = is_uneven and allreduce in ("rab1", "rab2", "automatic")
    pads_a_reduce = _reduces_fewer_than_ranks(replay) and reduce == "scatter_gather"
    return (pads_an_allreduce or pads_a_reduce) and damages_memory(replay)


def selects_pairs_for_an_alltoall(selectors: Collection[str], symptom: Symptom) -> bool:
    """Asked for by name, that algorithm is right to refuse."""
    replay = symptom.replay
    is_selected = replay.options.algorithm("alltoall") in selectors
    return is_selected and complains(replay, Complaint.NOT_A_POWER_OF_TWO)


def selects_pairs_for_an_alltoallv(symptom: Symptom) -> bool:
    """Asked for by name, that algorithm is right to refuse."""
    replay = symptom.replay
    is_selected = replay.options.algorithm("alltoallv") == "ompi"
    return is_selected and complains(replay, Complaint.ALLTOALLV_NOT_A_POWER_OF_TWO)


def puts_through_a_null_window(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_one_sided = replay.options.algorithm("alltoall") in ("pair_rma", "automatic")
    return is_one_sided and _a_rank_segfaults(replay)


def follows_the_null_operation(symptom: Symptom) -> bool:
    replay = symptom.replay
    return _a_rank_segfaults(replay) and (
        _fails_in(replay, "allreduce", "mpich", "mvapich2") or _fails_in(replay, "reduce", "mpich")
    )


def gathers_from_unequal_hosts(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_unequal = len(set(Counter(replay.case.hosts).values())) > 1
    if not (is_unequal and _a_rank_segfaults(replay)):
        return False
    return _fails_in(replay, "gather", "mvapich2_two_level")


def copies_bytes_into_wider_elements(symptom: Symptom) -> bool:
    replay = symptom.replay
    if replay.case.manifest.verbatim:
        return False
    if "gather" not in _called(replay):  # most deadlocks, which need not read every call
        return False
    calls = read_calls(replay.case.traces, dialect.datatype_sizes(replay.build))
    is_wide = any(
        call.accepted > integer(action.fields(), "recv_count")
        for action, call in calls.items()
        if action.name == "gather"
    )
    return is_wide and _fails_in(replay, "gather", "mvapich2_two_level")


def divides_an_empty_allreduce(symptom: Symptom) -> bool:
    return _divides_by_no_elements(symptom.replay, "allreduce", *_SEGMENTED_ALLREDUCES)


def divides_an_empty_reduce(symptom: Symptom) -> bool:
    return _divides_by_no_elements(symptom.replay, "reduce", *_SEGMENTED_REDUCES)


def divides_an_empty_bcast(symptom: Symptom) -> bool:
    return _divides_by_no_elements(symptom.replay, "bcast", "ompi_pipeline")


def gathers_nothing_through_a_tree(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_empty = 0 in _values(replay, "gather", "count")
    return is_empty and _fails_in(replay, "gather", "ompi_binomial")


def scatters_nothing_through_a_tree(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_empty = 0 in _values(replay, "scatter", "count")
    return is_empty and replay.options.algorithm("scatter") == "ompi_binomial"


def broadcasts_to_a_neighbour_that_is_not_there(symptom: Symptom) -> bool:
    replay = symptom.replay
    has_a_host_each = len(set(replay.case.hosts)) == len(replay.case.hosts)
    return has_a_host_each and _may_fail_in(replay, "bcast", "SMP_linear")


def pads_only_what_it_sends(symptom: Symptom) -> bool:
    """Ranks beyond a power of two hand their part to a neighbour first."""
    replay = symptom.replay
    if replay.case.ranks.bit_count() == 1 or not _reduces_fewer_than_ranks(replay):
        return False
    is_truncated = complains(replay, Complaint.TRUNCATED)
    return is_truncated and _fails_in(replay, "reduce", "scatter_gather")


def reduces_past_the_end_of_a_host(symptom: Symptom) -> bool:
    return _has_a_tree_past_its_host(symptom, "allreduce", *_ALLREDUCES_BY_HOST)


def broadcasts_past_the_end_of_a_host(symptom: Symptom) -> bool:
    return _has_a_tree_past_its_host(symptom, "bcast", "SMP_binomial")


def falls_back_on_itself(symptom: Symptom) -> bool:
    replay = symptom.replay
    overflows = complains(replay, Complaint.STACK_OVERFLOW)
    return overflows and any(_fails_in(replay, name, "rab") for name in ("allreduce", "reduce"))


def tries_an_algorithm_that_asserts(symptom: Symptom) -> bool:
    """Asked for by name, that algorithm is right to refuse."""
    replay = symptom.replay
    is_tried = replay.options.algorithm("reduce_scatter") == "automatic"
    return is_tried and complains(replay, Complaint.IRREGULAR_REDUCE_SCATTER)


def runs_the_barrier_for_two_on_more(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_chosen = replay.options.algorithm("barrier") in ("ompi_two_procs", "automatic")
    return is_chosen and replay.case.ranks > 2


def scatters_from_a_later_rank(symptom: Symptom) -> bool:
    """The root leaves, and if it then ends, it takes a large first message with it."""
    replay = symptom.replay
    if symptom.kind != "deadlock" and not complains(replay, Complaint.MESSAGE_CUT_OFF):
        return False
    is_chosen = replay.options.algorithm("scatter") in ("ompi", "ompi_linear_nb", "automatic")
    return is_chosen and any(_values(replay, "scatter", "root"))


def probes_for_the_first_to_arrive(symptom: Symptom) -> bool:
    replay = symptom.replay
    return _serves_ranks_as_they_arrive(replay) and complains(replay, Complaint.BOUND_NOT_SUPPORTED)


def reads_an_order_that_was_never_copied(symptom: Symptom) -> bool:
    """What a rank does with memory that nothing wrote is chance. ptask_L07 aborts before that."""
    replay = symptom.replay
    if replay.options.is_l07 or not log.ranks_started(replay.log):
        return False
    return _serves_ranks_as_they_arrive(replay)


def receives_an_old_announcement(symptom: Symptom) -> bool:
    replay = symptom.replay
    return _broadcasts_by_arrival_pattern(replay) and complains(replay, Complaint.TRUNCATED)


def receives_from_the_next_bcast(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_foreign = log.complaint(replay.log) in (Complaint.WRONG_TYPE, Complaint.TRUNCATED)
    return is_foreign and _broadcasts_by_arrival_pattern(replay)


def reads_the_clock_in_a_bcast(symptom: Symptom) -> bool:
    return _broadcasts_by_arrival_pattern(symptom.replay)


def broadcasts_within_hosts_from_a_global_rank(symptom: Symptom) -> bool:
    replay = symptom.replay
    has_a_later_root = any(_values(replay, "bcast", "root"))
    return has_a_later_root and _fails_in(replay, "bcast", "mvapich2_intra_node")


def broadcasts_fewer_than_ranks_for_ever(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_chosen = replay.options.algorithm("bcast") == "arrival_scatter"
    return is_chosen and _broadcasts(replay) and complains(replay, Complaint.STACK_OVERFLOW)


def broadcasts_up_to_the_last_block(symptom: Symptom) -> bool:
    return _fails_in(symptom.replay, "allgatherv", "GB")


def broadcasts_to_leaders_only(symptom: Symptom) -> bool:
    replay = symptom.replay
    share_a_host = len(set(replay.case.hosts)) < len(replay.case.hosts)
    return share_a_host and replay.options.algorithm("bcast") == "mvapich2_inter_node"


def broadcasts_whole_segments_only(symptom: Symptom) -> bool:
    replay = symptom.replay
    return _broadcasts(replay) and replay.options.algorithm("bcast") == "flattree_pipeline"


def reduces_whole_segments_only(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_chosen = replay.options.algorithm("allreduce") == "smp_binomial_pipeline"
    counts = _values(replay, "allreduce", "count")
    return is_chosen and any(count > _SEGMENT and count % _SEGMENT for count in counts)


def _has_a_tree_past_its_host(symptom: Symptom, collective: str, *algorithms: str) -> bool:
    replay = symptom.replay
    share, *other_shares = Counter(replay.case.hosts).values()
    if set(other_shares) != {share} or share.bit_count() == 1:
        return False
    if symptom.kind != "deadlock" and not complains(replay, Complaint.TRUNCATED):
        return False
    return _fails_in(replay, collective, *algorithms)


def _broadcasts_by_arrival_pattern(replay: Replay) -> bool:
    is_chosen = replay.options.algorithm("bcast") in ("arrival_pattern_aware", "automatic")
    return is_chosen and _broadcasts(replay)


def _serves_ranks_as_they_arrive(replay: Replay) -> bool:
    return bool(_called(replay) & replay.options.collectives_that_poll)


def _fails_in(replay: Replay, collective: str, *algorithms: str) -> bool:
    return collective in _called(replay) and _may_fail_in(replay, collective, *algorithms)


def _may_fail_in(replay: Replay, collective: str, *algorithms: str) -> bool:
    """One of them is named. Or the choice is SimGrid's, and naming one fails in the same way.

    Collectives call each other, so only a cure can tell that this one runs at all.
    """
    chosen = replay.options.algorithm(collective)
    if chosen in algorithms:
        return True
    named = (replay.variant({f"smpi/{collective}": name}) for name in algorithms)
    return chosen in _CHOOSERS and any(_fails_alike(replay, variant) for variant in named)


def _fails_alike(replay: Replay, variant: Replay) -> bool:
    first, second = replay.execution, variant.execution
    if first.outcome == "deadlock":  # whenever, and of whichever ranks
        return second.outcome == "deadlock"
    return first.ends_like(second)


def _divides_by_no_elements(replay: Replay, collective: str, *algorithms: str) -> bool:
    is_division = replay.execution.signal == "SIGFPE"
    is_empty = 0 in _values(replay, collective, "count")
    return is_division and is_empty and _fails_in(replay, collective, *algorithms)


def _reduces_fewer_than_ranks(replay: Replay) -> bool:
    ranks = replay.case.ranks
    return any(0 < count < ranks for count in _values(replay, "reduce", "count"))


def _a_rank_segfaults(replay: Replay) -> bool:
    is_overflow = complains(replay, Complaint.STACK_OVERFLOW)
    return segfaults_while_running(replay) and not is_overflow


def _groups_by_host(replay: Replay) -> bool:
    algorithms = _algorithms(replay)
    if _broadcasts(replay):
        bcast = replay.options.algorithm("bcast")
        if bcast == "ompi":
            return True  # it may pick ompi_split_bintree, which hands small messages to SMP_linear
        algorithms.append(bcast)
    return any(map(_KNOWS_ABOUT_HOSTS.fullmatch, algorithms))


def _broadcasts(replay: Replay) -> bool:
    """By itself, or as a step of another collective."""
    called = _called(replay)
    return "bcast" in called or any(
        replay.options.algorithm(name) in _ENDS_IN_A_BCAST.get(name, ()) for name in called
    )


def _fills_hosts_in_blocks(replay: Replay) -> bool:
    hosts = list(replay.case.hosts)
    return hosts == sorted(hosts, key=hosts.index)


def _values(replay: Replay, collective: str, argument: str) -> set[int]:
    """Those that rank 0 gives it."""
    actions = replay.case.traces[0].distinct
    return {integer(action.fields(), argument) for action in actions if action.name == collective}


def _called(replay: Replay) -> set[str]:
    """The case's collectives, by the names of their options."""
    called = {action.name for action in replay.case.traces[0].distinct} & COLLECTIVES
    return {name.replace("reducescatter", "reduce_scatter") for name in called}


def _algorithms(replay: Replay) -> list[str]:
    return [replay.options.algorithm(name) for name in _called(replay)]
