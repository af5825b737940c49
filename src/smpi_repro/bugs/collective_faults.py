"""What the known bugs of collectives predict. Each function tells whether the case fits."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from smpi_repro.bugs.crashes import complains, damages_memory, segfaults_while_running
from smpi_repro.bugs.cures import without_detached_sends
from smpi_repro.bugs.predictions import Symptom
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import need
from smpi_repro.evidence.of_replay import ReplayEvidence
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
    return damages_memory(symptom.evidence) and _groups_by_host(symptom.evidence)


def acts_on_a_layout_not_yet_stored(symptom: Symptom) -> bool:
    """A rank refuses hosts that are filled in blocks, or ranks part into two algorithms."""
    evidence = symptom.evidence
    ranks_part = symptom.kind == "deadlock" or complains(evidence, Complaint.TRUNCATED)
    if not (ranks_part or complains(evidence, Complaint.IRREGULAR_DEPLOYMENT)):
        return False
    if not (_groups_by_host(evidence) and _fills_hosts_in_blocks(evidence)):
        return False
    # The cure has to do without detached sends, so that alone must change nothing.
    return _fails_alike(evidence, evidence.of_case(without_detached_sends(need(evidence.case))))


def damages_memory_after_bruck(symptom: Symptom) -> bool:
    """Any selector may pick that algorithm. Only a later collective can move its buffers."""
    evidence = symptom.evidence
    called = [action.name for action in need(evidence.case).traces[0].actions]
    collectives = [name for name in called if name in COLLECTIVES]
    may_be_bruck = evidence.options.get("smpi/alltoall", "bruck") == "bruck"
    return may_be_bruck and "alltoall" in collectives[:-1] and damages_memory(evidence)


def damages_memory_while_padding(symptom: Symptom) -> bool:
    """They ask for a larger buffer where they cannot deal the count out to the ranks."""
    evidence = symptom.evidence
    ranks = need(evidence.case).ranks
    is_uneven = any(count % ranks for count in _values(evidence, "allreduce", "count"))
    allreduce, reduce = (evidence.options.algorithm(name) for name in ("allreduce", "reduce"))
    pads_an_allreduce = is_uneven and allreduce in ("rab1", "rab2", "automatic")
    pads_a_reduce = _reduces_fewer_than_ranks(evidence) and reduce == "scatter_gather"
    return (pads_an_allreduce or pads_a_reduce) and damages_memory(evidence)


def selects_pairs_for_an_alltoall(selectors: Collection[str], symptom: Symptom) -> bool:
    """Asked for by name, that algorithm is right to refuse."""
    evidence = symptom.evidence
    is_selected = evidence.options.algorithm("alltoall") in selectors
    return is_selected and complains(evidence, Complaint.NOT_A_POWER_OF_TWO)


def selects_pairs_for_an_alltoallv(symptom: Symptom) -> bool:
    """Asked for by name, that algorithm is right to refuse."""
    evidence = symptom.evidence
    is_selected = evidence.options.algorithm("alltoallv") == "ompi"
    return is_selected and complains(evidence, Complaint.ALLTOALLV_NOT_A_POWER_OF_TWO)


def puts_through_a_null_window(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_one_sided = evidence.options.algorithm("alltoall") in ("pair_rma", "automatic")
    return is_one_sided and _a_rank_segfaults(evidence)


def follows_the_null_operation(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    return _a_rank_segfaults(evidence) and (
        _fails_in(evidence, "allreduce", "mpich", "mvapich2")
        or _fails_in(evidence, "reduce", "mpich")
    )


def gathers_from_unequal_hosts(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_unequal = len(set(Counter(evidence.hosts).values())) > 1
    if not (is_unequal and _a_rank_segfaults(evidence)):
        return False
    return _fails_in(evidence, "gather", "mvapich2_two_level")


def copies_bytes_into_wider_elements(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    if not isinstance(evidence, ReplayEvidence) or evidence.case.manifest.verbatim:
        return False
    if "gather" not in _called(evidence):  # most deadlocks, which need not read every call
        return False
    calls = read_calls(evidence.case.traces, dialect.datatype_sizes(evidence.workspace.build))
    is_wide = any(
        call.accepted > integer(action.fields(), "recv_count")
        for action, call in calls.items()
        if action.name == "gather"
    )
    return is_wide and _fails_in(evidence, "gather", "mvapich2_two_level")


def divides_an_empty_allreduce(symptom: Symptom) -> bool:
    return _divides_by_no_elements(symptom.evidence, "allreduce", *_SEGMENTED_ALLREDUCES)


def divides_an_empty_reduce(symptom: Symptom) -> bool:
    return _divides_by_no_elements(symptom.evidence, "reduce", *_SEGMENTED_REDUCES)


def divides_an_empty_bcast(symptom: Symptom) -> bool:
    return _divides_by_no_elements(symptom.evidence, "bcast", "ompi_pipeline")


def gathers_nothing_through_a_tree(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_empty = 0 in _values(evidence, "gather", "count")
    return is_empty and _fails_in(evidence, "gather", "ompi_binomial")


def scatters_nothing_through_a_tree(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_empty = 0 in _values(evidence, "scatter", "count")
    return is_empty and evidence.options.algorithm("scatter") == "ompi_binomial"


def broadcasts_to_a_neighbour_that_is_not_there(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    has_a_host_each = len(set(evidence.hosts)) == len(evidence.hosts)
    return has_a_host_each and _may_fail_in(evidence, "bcast", "SMP_linear")


def pads_only_what_it_sends(symptom: Symptom) -> bool:
    """Ranks beyond a power of two hand their part to a neighbour first."""
    evidence = symptom.evidence
    if need(evidence.case).ranks.bit_count() == 1 or not _reduces_fewer_than_ranks(evidence):
        return False
    is_truncated = complains(evidence, Complaint.TRUNCATED)
    return is_truncated and _fails_in(evidence, "reduce", "scatter_gather")


def reduces_past_the_end_of_a_host(symptom: Symptom) -> bool:
    return _has_a_tree_past_its_host(symptom, "allreduce", *_ALLREDUCES_BY_HOST)


def broadcasts_past_the_end_of_a_host(symptom: Symptom) -> bool:
    return _has_a_tree_past_its_host(symptom, "bcast", "SMP_binomial")


def falls_back_on_itself(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    overflows = complains(evidence, Complaint.STACK_OVERFLOW)
    return overflows and any(_fails_in(evidence, name, "rab") for name in ("allreduce", "reduce"))


def tries_an_algorithm_that_asserts(symptom: Symptom) -> bool:
    """Asked for by name, that algorithm is right to refuse."""
    evidence = symptom.evidence
    is_tried = evidence.options.algorithm("reduce_scatter") == "automatic"
    return is_tried and complains(evidence, Complaint.IRREGULAR_REDUCE_SCATTER)


def runs_the_barrier_for_two_on_more(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_chosen = evidence.options.algorithm("barrier") in ("ompi_two_procs", "automatic")
    return is_chosen and need(evidence.case).ranks > 2


def scatters_from_a_later_rank(symptom: Symptom) -> bool:
    """The root leaves, and if it then ends, it takes a large first message with it."""
    evidence = symptom.evidence
    if symptom.kind != "deadlock" and not complains(evidence, Complaint.MESSAGE_CUT_OFF):
        return False
    is_chosen = evidence.options.algorithm("scatter") in ("ompi", "ompi_linear_nb", "automatic")
    return is_chosen and any(_values(evidence, "scatter", "root"))


def probes_for_the_first_to_arrive(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    return _serves_ranks_as_they_arrive(evidence) and complains(
        evidence, Complaint.BOUND_NOT_SUPPORTED
    )


def reads_an_order_that_was_never_copied(symptom: Symptom) -> bool:
    """What a rank does with memory that nothing wrote is chance. ptask_L07 aborts before that."""
    evidence = symptom.evidence
    if evidence.options.is_l07 or not log.ranks_started(evidence.log):
        return False
    return _serves_ranks_as_they_arrive(evidence)


def receives_an_old_announcement(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    return _broadcasts_by_arrival_pattern(evidence) and complains(evidence, Complaint.TRUNCATED)


def receives_from_the_next_bcast(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_foreign = log.complaint(evidence.log) in (Complaint.WRONG_TYPE, Complaint.TRUNCATED)
    return is_foreign and _broadcasts_by_arrival_pattern(evidence)


def reads_the_clock_in_a_bcast(symptom: Symptom) -> bool:
    return _broadcasts_by_arrival_pattern(symptom.evidence)


def broadcasts_within_hosts_from_a_global_rank(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    has_a_later_root = any(_values(evidence, "bcast", "root"))
    return has_a_later_root and _fails_in(evidence, "bcast", "mvapich2_intra_node")


def broadcasts_fewer_than_ranks_for_ever(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_chosen = evidence.options.algorithm("bcast") == "arrival_scatter"
    return is_chosen and _broadcasts(evidence) and complains(evidence, Complaint.STACK_OVERFLOW)


def broadcasts_up_to_the_last_block(symptom: Symptom) -> bool:
    return _fails_in(symptom.evidence, "allgatherv", "GB")


def broadcasts_to_leaders_only(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    share_a_host = len(set(evidence.hosts)) < len(evidence.hosts)
    return share_a_host and evidence.options.algorithm("bcast") == "mvapich2_inter_node"


def broadcasts_whole_segments_only(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    return _broadcasts(evidence) and evidence.options.algorithm("bcast") == "flattree_pipeline"


def reduces_whole_segments_only(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_chosen = evidence.options.algorithm("allreduce") == "smp_binomial_pipeline"
    counts = _values(evidence, "allreduce", "count")
    return is_chosen and any(count > _SEGMENT and count % _SEGMENT for count in counts)


def _has_a_tree_past_its_host(symptom: Symptom, collective: str, *algorithms: str) -> bool:
    evidence = symptom.evidence
    share, *other_shares = Counter(evidence.hosts).values()
    if set(other_shares) != {share} or share.bit_count() == 1:
        return False
    if symptom.kind != "deadlock" and not complains(evidence, Complaint.TRUNCATED):
        return False
    return _fails_in(evidence, collective, *algorithms)


def _broadcasts_by_arrival_pattern(evidence: Evidence) -> bool:
    is_chosen = evidence.options.algorithm("bcast") in ("arrival_pattern_aware", "automatic")
    return is_chosen and _broadcasts(evidence)


def _serves_ranks_as_they_arrive(evidence: Evidence) -> bool:
    return bool(_called(evidence) & evidence.options.collectives_that_poll)


def _fails_in(evidence: Evidence, collective: str, *algorithms: str) -> bool:
    return collective in _called(evidence) and _may_fail_in(evidence, collective, *algorithms)


def _may_fail_in(evidence: Evidence, collective: str, *algorithms: str) -> bool:
    """One of them is named. Or the choice is SimGrid's, and naming one fails in the same way.

    Collectives call each other, so only a cure can tell that this one runs at all.
    """
    chosen = evidence.options.algorithm(collective)
    if chosen in algorithms:
        return True
    named = (evidence.variant(config={f"smpi/{collective}": name}) for name in algorithms)
    return chosen in _CHOOSERS and any(_fails_alike(evidence, variant) for variant in named)


def _fails_alike(evidence: Evidence, variant: Evidence) -> bool:
    first, second = need(evidence.execution), need(variant.execution)
    if first.outcome == "deadlock":  # whenever, and of whichever ranks
        return second.outcome == "deadlock"
    return first.ends_like(second)


def _divides_by_no_elements(evidence: Evidence, collective: str, *algorithms: str) -> bool:
    is_division = need(evidence.execution).signal == "SIGFPE"
    is_empty = 0 in _values(evidence, collective, "count")
    return is_division and is_empty and _fails_in(evidence, collective, *algorithms)


def _reduces_fewer_than_ranks(evidence: Evidence) -> bool:
    ranks = need(evidence.case).ranks
    return any(0 < count < ranks for count in _values(evidence, "reduce", "count"))


def _a_rank_segfaults(evidence: Evidence) -> bool:
    is_overflow = complains(evidence, Complaint.STACK_OVERFLOW)
    return segfaults_while_running(evidence) and not is_overflow


def _groups_by_host(evidence: Evidence) -> bool:
    algorithms = _algorithms(evidence)
    if _broadcasts(evidence):
        bcast = evidence.options.algorithm("bcast")
        if bcast == "ompi":
            return True  # it may pick ompi_split_bintree, which hands small messages to SMP_linear
        algorithms.append(bcast)
    return any(map(_KNOWS_ABOUT_HOSTS.fullmatch, algorithms))


def _broadcasts(evidence: Evidence) -> bool:
    """By itself, or as a step of another collective."""
    called = _called(evidence)
    return "bcast" in called or any(
        evidence.options.algorithm(name) in _ENDS_IN_A_BCAST.get(name, ()) for name in called
    )


def _fills_hosts_in_blocks(evidence: Evidence) -> bool:
    hosts = list(evidence.hosts)
    return hosts == sorted(hosts, key=hosts.index)


def _values(evidence: Evidence, collective: str, argument: str) -> set[int]:
    """Those that rank 0 gives it."""
    actions = need(evidence.case).traces[0].distinct
    return {integer(action.fields(), argument) for action in actions if action.name == collective}


def _called(evidence: Evidence) -> set[str]:
    """The case's collectives, by the names of their options."""
    called = {action.name for action in need(evidence.case).traces[0].distinct} & COLLECTIVES
    return {name.replace("reducescatter", "reduce_scatter") for name in called}


def _algorithms(evidence: Evidence) -> list[str]:
    return [evidence.options.algorithm(name) for name in _called(evidence)]
