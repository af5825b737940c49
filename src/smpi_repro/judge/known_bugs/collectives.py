"""Bugs in the algorithms of collectives, and in the selectors that choose among them."""

from dataclasses import replace

from smpi_repro.invariants.completion import completes
from smpi_repro.judge import crashes, cures
from smpi_repro.judge.known_bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.judge.known_bugs.models import BOUNDED_EXECUTION
from smpi_repro.judge.predictions import complains_of
from smpi_repro.simgrid.log import Complaint

ALLTOALL_SELECTOR = RootCause(
    "alltoall__ompi",
    "src/smpi/colls/smpi_openmpi_selector.cpp",
    "It picks an algorithm that needs a power of two of ranks.",
)
ALLTOALLV_SELECTOR = replace(ALLTOALL_SELECTOR, function="alltoallv__ompi")
REAL_COPIES = RootCause(
    "Comm::init_smp",
    "src/smpi/mpi/smpi_comm.cpp",
    "It turns real copies on rank by rank, and a send asks its receiver whether they are on.",
)
MOVING_BUFFER = RootCause(
    "smpi_get_tmp_sendbuffer",
    "src/smpi/internals/smpi_memory.cpp",
    "It moves the buffer that all ranks share, while others still use it.",
)
WINDOW_ADDRESSES = RootCause(
    "Win::Win",
    "src/smpi/mpi/smpi_win.cpp",
    "It exchanges the windows' addresses in messages, whose data a replay does not copy.",
)
ERROR_FROM_THE_START = RootCause(
    "scatter__ompi_linear_nb",
    "src/smpi/colls/scatter/scatter-ompi.cpp",
    "Its error code starts as an error, and only the root's copy to itself clears it.",
)
BARRIER_FOR_TWO = RootCause(
    "barrier__ompi_two_procs",
    "src/smpi/colls/barrier/barrier-ompi.cpp",
    "It does not refuse more than two ranks.",
)

BUGS = (
    KnownBug(
        cases=("alltoall-three-ranks",),
        root=ALLTOALL_SELECTOR,
        explanation="For large messages, the default alltoall picks an algorithm "
        "that needs a power of two of ranks.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NOT_A_POWER_OF_TWO),
        cure=cures.LINEAR_ALLTOALL,
    ),
    KnownBug(
        cases=("alltoallv-three-ranks",),
        root=ALLTOALLV_SELECTOR,
        explanation="Open MPI's alltoallv picks an algorithm that needs a power of two of ranks.",
        violates={completes: ANY_KIND},
        predicts=crashes.selects_pairs_for_an_alltoallv,
        cure=cures.setting("smpi/alltoallv", "ompi_basic_linear"),
    ),
    KnownBug(
        cases=("smp-collectives",),
        root=REAL_COPIES,
        explanation="In a replay, a collective that groups its ranks by host "
        "frees memory that it never allocated.",
        violates={completes: ANY_KIND},
        predicts=crashes.damages_memory_while_grouping_by_host,
        cure=cures.NO_DETACHED_SENDS,
    ),
    KnownBug(
        cases=("alltoall-rma",),
        root=WINDOW_ADDRESSES,
        explanation="In a replay, the one-sided alltoall follows a null pointer.",
        violates={completes: ANY_KIND},
        predicts=crashes.puts_through_a_null_window,
        cure=cures.setting("smpi/alltoall", "basic_linear"),
    ),
    KnownBug(
        cases=("replay-buffers",),
        root=MOVING_BUFFER,
        explanation="In a replay, Bruck's alltoall uses a buffer that a later collective frees.",
        violates={completes: ANY_KIND},
        predicts=crashes.damages_memory_after_bruck,
        cure=cures.setting("smpi/alltoall", "basic_linear"),
    ),
    KnownBug(
        cases=("scatter-root",),
        root=ERROR_FROM_THE_START,
        explanation="Open MPI's non-blocking linear scatter gives up unless its root is rank 0.",
        violates={completes: ["deadlock"]},
        predicts=crashes.scatters_from_a_later_rank,
        cure=cures.setting("smpi/scatter", "ompi_basic_linear"),
    ),
    KnownBug(
        cases=("automatic-barrier",),
        root=BARRIER_FOR_TWO,
        explanation="The barrier for two ranks, which `automatic` tries too, deadlocks on more.",
        violates={completes: ["deadlock"]},
        predicts=crashes.runs_the_barrier_for_two_on_more,
        cure=cures.setting("smpi/barrier", "ompi_basic_linear"),
    ),
    KnownBug(
        cases=("arrival-patterns",),
        root=BOUNDED_EXECUTION,
        explanation="The algorithms that serve ranks as they arrive poll with a bounded "
        "computation, which ptask_L07 does not support.",
        violates={completes: ANY_KIND},
        predicts=crashes.probes_for_the_first_to_arrive,
    ),
)
