"""Bugs of the selectors, which choose among the algorithms of a collective."""

from dataclasses import replace
from functools import partial

from smpi_repro.bugs import collective_faults as faults
from smpi_repro.bugs import cures
from smpi_repro.bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.structure import well_formed

ALLTOALL_SELECTOR = RootCause(
    "alltoall__ompi",
    "src/smpi/colls/smpi_openmpi_selector.cpp",
    "It picks an algorithm that needs a power of two of ranks.",
    fix="alltoall-any-size",
)
ALLTOALLV_SELECTOR = replace(
    ALLTOALL_SELECTOR, function="alltoallv__ompi", fix="alltoallv-any-size"
)
MPICH_SELECTOR = RootCause(
    "alltoall__mpich",
    "src/smpi/colls/smpi_mpich_selector.cpp",
    "For odd numbers of ranks, it picks an algorithm that needs a power of two.",
    fix="alltoall-other-selectors",
)
MVAPICH2_SELECTOR = RootCause(
    "alltoall__mvapich2",
    "src/smpi/colls/smpi_mvapich2_selector.cpp",
    "Its table names an algorithm that needs a power of two of ranks.",
    fix="alltoall-other-selectors",
)
INTEL_SELECTOR = replace(
    MVAPICH2_SELECTOR, function="alltoall__impi", file="src/smpi/colls/smpi_intel_mpi_selector.cpp"
)
EVENTS_OF_THE_ROOT = RootCause(
    "AUTOMATIC_COLL_BENCH",
    "src/smpi/colls/smpi_automatic_selector.cpp",
    "It declares its events' type for the root container, and puts them on ranks.",
    fix="automatic-events",
)


def _alltoall(case: str, root: RootCause, whose: str, *selectors: str) -> KnownBug:
    return KnownBug(
        cases=(case,),
        root=root,
        explanation=f"For large messages, {whose} alltoall picks an algorithm "
        "that needs a power of two of ranks.",
        violates={completes: ANY_KIND},
        predicts=partial(faults.selects_pairs_for_an_alltoall, selectors),
        cure=cures.algorithms(alltoall="basic_linear"),
    )


BUGS = (
    _alltoall("alltoall-three-ranks", ALLTOALL_SELECTOR, "the default", "default", "ompi"),
    _alltoall("alltoall-mpich", MPICH_SELECTOR, "MPICH's", "mpich"),
    _alltoall("alltoall-mvapich2", MVAPICH2_SELECTOR, "MVAPICH2's", "mvapich2"),
    _alltoall("alltoall-impi", INTEL_SELECTOR, "Intel MPI's", "impi"),
    KnownBug(
        cases=("alltoallv-three-ranks",),
        root=ALLTOALLV_SELECTOR,
        explanation="Open MPI's alltoallv picks an algorithm that needs a power of two of ranks.",
        violates={completes: ANY_KIND},
        predicts=faults.selects_pairs_for_an_alltoallv,
        cure=cures.algorithms(alltoallv="ompi_basic_linear"),
    ),
    KnownBug(
        cases=("automatic-events",),
        root=EVENTS_OF_THE_ROOT,
        explanation="With the selector `automatic`, the trace has events of a type "
        "that their container does not have.",
        violates={well_formed: ["misplaced-type"]},
        cure=cures.NO_AUTOMATIC,
    ),
)
