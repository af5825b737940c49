"""Bugs that stop a replay in the algorithm of a collective."""

from dataclasses import replace

from smpi_repro.bugs import collective_faults as faults
from smpi_repro.bugs import cures
from smpi_repro.bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.invariants.completion import completes

REAL_COPIES = RootCause(
    "Comm::init_smp",
    "src/smpi/mpi/smpi_comm.cpp",
    "It turns real copies on rank by rank, and a send asks its receiver whether they are on.",
    fix="real-copies",
)
MOVING_BUFFER = RootCause(
    "smpi_get_tmp_sendbuffer",
    "src/smpi/internals/smpi_memory.cpp",
    "It moves the buffer that all ranks share, while others still use it.",
    fix="replay-buffers",
)
WINDOW_ADDRESSES = RootCause(
    "Win::Win",
    "src/smpi/mpi/smpi_win.cpp",
    "It exchanges the windows' addresses in messages, whose data a replay does not copy.",
    fix="window-addresses",
)
ERROR_FROM_THE_START = RootCause(
    "scatter__ompi_linear_nb",
    "src/smpi/colls/scatter/scatter-ompi.cpp",
    "Its error code starts as an error, and only the root's copy to itself clears it.",
    fix="scatter-any-root",
)
BARRIER_FOR_TWO = RootCause(
    "barrier__ompi_two_procs",
    "src/smpi/colls/barrier/barrier-ompi.cpp",
    "It does not refuse more than two ranks.",
    fix="barrier-for-two",
)
LATE_LAYOUT = replace(
    REAL_COPIES,
    fault="Rank 0 alone stores whether hosts are filled in blocks, and others may read that first.",
    fix="stored-layout",
)
NULL_OPERATION = RootCause(
    "allreduce__mpich",
    "src/smpi/colls/smpi_mpich_selector.cpp",
    "Like reduce__mpich and allreduce__mvapich2, it follows the null operation of a replay.",
    fix="null-operation",
)
SIZE_FOR_RANK = RootCause(
    "gather__mvapich2_two_level",
    "src/smpi/colls/gather/gather-mvapich.cpp",
    "It takes the number of leaders for its rank among them, so no leader sets up the counts.",
    fix="leader-rank",
)
COUNTS_FOR_BYTES = RootCause(
    "Datatype::copy",
    "src/smpi/mpi/smpi_datatype.cpp",
    "Where both buffers are the same, it compares the two counts, and not their bytes.",
    fix="copy-in-bytes",
)
EMPTY_SEGMENT = RootCause(
    "allreduce__ompi_ring_segmented",
    "src/smpi/colls/allreduce/allreduce-ompi-ring-segmented.cpp",
    "Like allreduce__smp_binomial_pipeline, it divides by a segment's size, which may be 0.",
    fix="empty-allreduce",
)
EMPTY_REDUCE_SEGMENT = RootCause(
    "smpi_coll_tuned_ompi_reduce_generic",
    "src/smpi/colls/reduce/reduce-ompi.cpp",
    "It divides by a segment's size, which may be 0.",
    fix="empty-reduce",
)
UNPADDED_RECEIVE = RootCause(
    "reduce__scatter_gather",
    "src/smpi/colls/reduce/reduce-scatter-gather.cpp",
    "It pads a small count to the number of ranks, but not in its first receive.",
    fix="padded-receive",
)
TREE_PAST_ITS_HOST = RootCause(
    "allreduce__smp_binomial",
    "src/smpi/colls/allreduce/allreduce-smp-binomial.cpp",
    "Like the other smp_ allreduces, it bounds a host's tree by all the ranks, not by the host's.",
    fix="tree-within-host",
)
BCAST_PAST_ITS_HOST = RootCause(
    "bcast__SMP_binomial",
    "src/smpi/colls/bcast/bcast-SMP-binomial.cpp",
    "It checks that the sender is within the host's tree, and not that the receiver is.",
    fix="bcast-within-host",
)
NULL_BUFFER = RootCause(
    "gather__ompi_binomial",
    "src/smpi/colls/gather/gather-ompi.cpp",
    "It takes the null that a replay gives for a buffer of 0 bytes for a lack of memory.",
    fix="replay-buffers",
)
NULL_SCATTER_BUFFER = replace(
    NULL_BUFFER, function="scatter__ompi_binomial", file="src/smpi/colls/scatter/scatter-ompi.cpp"
)
NO_NEIGHBOUR = RootCause(
    "bcast__SMP_linear",
    "src/smpi/colls/bcast/bcast-SMP-linear.cpp",
    "Each host's first rank sends to the next rank on that host, even where there is none.",
    fix="bcast-alone-on-host",
)
OWN_FALLBACK = RootCause(
    "MPI_I_anyReduce",
    "src/smpi/colls/reduce/reduce-rab.cpp",
    "It leaves what it cannot do to the chosen algorithm, which is itself.",
    fix="rab-fallback",
)
REFUSAL_BY_ASSERTION = RootCause(
    "reduce_scatter__mpich_noncomm",
    "src/smpi/colls/reduce_scatter/reduce_scatter-mpich.cpp",
    "It refuses with an assertion, and `automatic` skips only those that throw.",
    fix="refuse-by-throwing",
)
GLOBAL_ROOT = RootCause(
    "bcast__mvapich2_intra_node",
    "src/smpi/colls/bcast/bcast-mvapich-smp.cpp",
    "It gives the root's global rank to the bcast within each host.",
    fix="intra-node-root",
)
EMPTY_BCAST_SEGMENT = RootCause(
    "bcast__ompi_pipeline",
    "src/smpi/colls/bcast/bcast-ompi-pipeline.cpp",
    "It divides by a segment's size, which may be 0.",
    fix="empty-bcast",
)

_SIMPLE_REDUCTIONS = cures.algorithms(allreduce="rdb", reduce="binomial")


BUGS = (
    KnownBug(
        cases=("smp-collectives",),
        root=REAL_COPIES,
        explanation="In a replay, a collective that groups its ranks by host "
        "frees memory that it never allocated.",
        violates={completes: ANY_KIND},
        predicts=faults.damages_memory_while_grouping_by_host,
        cure=cures.NO_DETACHED_SENDS,
    ),
    KnownBug(
        cases=("alltoall-rma",),
        root=WINDOW_ADDRESSES,
        explanation="In a replay, the one-sided alltoall follows a null pointer.",
        violates={completes: ANY_KIND},
        predicts=faults.puts_through_a_null_window,
        cure=cures.algorithms(alltoall="basic_linear"),
    ),
    KnownBug(
        cases=("replay-buffers",),
        root=MOVING_BUFFER,
        explanation="In a replay, Bruck's alltoall uses a buffer that a later collective frees.",
        violates={completes: ANY_KIND},
        predicts=faults.damages_memory_after_bruck,
        cure=cures.algorithms(alltoall="basic_linear"),
    ),
    KnownBug(
        cases=("scatter-root",),
        root=ERROR_FROM_THE_START,
        explanation="Open MPI's non-blocking linear scatter gives up unless its root is rank 0.",
        violates={completes: ANY_KIND},
        predicts=faults.scatters_from_a_later_rank,
        cure=cures.algorithms(scatter="ompi_basic_linear"),
    ),
    KnownBug(
        cases=("automatic-barrier",),
        root=BARRIER_FOR_TWO,
        explanation="The barrier for two ranks, which `automatic` tries too, deadlocks on more.",
        violates={completes: ["deadlock"]},
        predicts=faults.runs_the_barrier_for_two_on_more,
        cure=cures.algorithms(barrier="ompi_basic_linear"),
    ),
    KnownBug(
        cases=("null-operation",),
        root=NULL_OPERATION,
        explanation="In a replay, MPICH's reduce and allreduce, and MVAPICH2's allreduce, "
        "follow a null pointer.",
        violates={completes: ANY_KIND},
        predicts=faults.follows_the_null_operation,
        cure=_SIMPLE_REDUCTIONS,
    ),
    KnownBug(
        cases=("rab-recursion",),
        root=OWN_FALLBACK,
        explanation="On bytes, or a count of 0, the reduction `rab` calls itself "
        "until the stack is full.",
        violates={completes: ANY_KIND},
        predicts=faults.falls_back_on_itself,
        cure=_SIMPLE_REDUCTIONS,
    ),
    KnownBug(
        cases=("replay-buffers",),
        root=MOVING_BUFFER,
        explanation="In a replay, the reductions `rab1`, `rab2` and `scatter_gather` ask for "
        "a larger buffer, and go on to read the one that this frees.",
        violates={completes: ANY_KIND},
        predicts=faults.damages_memory_while_padding,
        cure=_SIMPLE_REDUCTIONS,
    ),
    KnownBug(
        cases=("empty-allreduce",),
        root=EMPTY_SEGMENT,
        explanation="An allreduce of nothing divides by zero, in two algorithms.",
        violates={completes: ANY_KIND},
        predicts=faults.divides_an_empty_allreduce,
        cure=cures.algorithms(allreduce="rdb"),
    ),
    KnownBug(
        cases=("empty-reduce",),
        root=EMPTY_REDUCE_SEGMENT,
        explanation="A reduce of nothing divides by zero, in Open MPI's trees.",
        violates={completes: ANY_KIND},
        predicts=faults.divides_an_empty_reduce,
        cure=cures.algorithms(reduce="binomial"),
    ),
    KnownBug(
        cases=("empty-bcast",),
        root=EMPTY_BCAST_SEGMENT,
        explanation="A bcast of nothing divides by zero, in Open MPI's pipeline.",
        violates={completes: ANY_KIND},
        predicts=faults.divides_an_empty_bcast,
        cure=cures.algorithms(bcast="binomial_tree"),
    ),
    KnownBug(
        cases=("padded-reduce",),
        root=UNPADDED_RECEIVE,
        explanation="The reduce `scatter_gather` aborts on fewer elements than ranks, "
        "unless those are a power of two.",
        violates={completes: ANY_KIND},
        predicts=faults.pads_only_what_it_sends,
        cure=cures.algorithms(reduce="binomial"),
    ),
    KnownBug(
        cases=("three-ranks-a-host",),
        root=TREE_PAST_ITS_HOST,
        explanation="The smp_ allreduces wait for a rank of the next host, "
        "unless each host has a power of two of ranks.",
        violates={completes: ANY_KIND},
        predicts=faults.reduces_past_the_end_of_a_host,
        cure=cures.algorithms(allreduce="rdb"),
    ),
    KnownBug(
        cases=("bcast-three-a-host",),
        root=BCAST_PAST_ITS_HOST,
        explanation="The bcast `SMP_binomial`, which MPICH's selector uses, sends to a rank of "
        "the next host, unless each host has a power of two of ranks.",
        violates={completes: ANY_KIND},
        predicts=faults.broadcasts_past_the_end_of_a_host,
        cure=cures.algorithms(bcast="binomial_tree"),
    ),
    KnownBug(
        cases=("empty-gather",),
        root=NULL_BUFFER,
        explanation="In a replay, some ranks give up a binomial gather of nothing, "
        "and the others wait for them.",
        violates={completes: ["deadlock"]},
        predicts=faults.gathers_nothing_through_a_tree,
        cure=cures.algorithms(gather="ompi_basic_linear"),
    ),
    KnownBug(
        cases=("empty-scatter",),
        root=NULL_SCATTER_BUFFER,
        explanation="In a replay, some ranks give up a binomial scatter of nothing, "
        "and the others wait for them.",
        violates={completes: ["deadlock"]},
        predicts=faults.scatters_nothing_through_a_tree,
        cure=cures.algorithms(scatter="ompi_basic_linear"),
    ),
    KnownBug(
        cases=("two-level-gather",),
        root=SIZE_FOR_RANK,
        explanation="MVAPICH2's two-level gather crashes where hosts have unequal numbers "
        "of ranks.",
        violates={completes: ANY_KIND},
        predicts=faults.gathers_from_unequal_hosts,
        cure=cures.algorithms(gather="ompi_basic_linear"),
    ),
    KnownBug(
        cases=("gather-of-doubles",),
        root=COUNTS_FOR_BYTES,
        explanation="In a replay, the root gives up MVAPICH2's two-level gather "
        "of elements wider than a byte, and the others wait for it.",
        violates={completes: ["deadlock"]},
        predicts=faults.copies_bytes_into_wider_elements,
        cure=cures.algorithms(gather="ompi_basic_linear"),
    ),
    KnownBug(
        cases=("linear-bcast",),
        root=NO_NEIGHBOUR,
        explanation="With one rank a host, the bcast `SMP_linear` sends messages "
        "that no rank receives.",
        violates={completes: ["deadlock"]},
        predicts=faults.broadcasts_to_a_neighbour_that_is_not_there,
        cure=cures.algorithms(bcast="binomial_tree"),
    ),
    KnownBug(
        cases=("intra-node-root",),
        root=GLOBAL_ROOT,
        explanation="The bcast `mvapich2_intra_node` may deadlock unless its root is rank 0.",
        violates={completes: ["deadlock"]},
        predicts=faults.broadcasts_within_hosts_from_a_global_rank,
        cure=cures.algorithms(bcast="binomial_tree"),
    ),
    KnownBug(
        cases=("late-layout",),
        root=LATE_LAYOUT,
        explanation="In the first collective that groups its ranks by host, "
        "the ranks disagree on whether the hosts are filled in blocks.",
        violates={completes: ANY_KIND},
        predicts=faults.acts_on_a_layout_not_yet_stored,
        cure=cures.HOSTS_GROUPED_FIRST,
    ),
    KnownBug(
        cases=("automatic-reduce-scatter",),
        root=REFUSAL_BY_ASSERTION,
        explanation="The automatic reduce_scatter aborts, unless a power of two of ranks "
        "have equal counts.",
        violates={completes: ANY_KIND},
        predicts=faults.tries_an_algorithm_that_asserts,
        cure=cures.algorithms(reduce_scatter="default"),
    ),
)
