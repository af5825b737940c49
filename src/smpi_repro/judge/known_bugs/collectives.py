"""Bugs in the algorithms of collectives, and in the selectors that choose among them."""

from smpi_repro.invariants.completion import completes
from smpi_repro.judge import cures
from smpi_repro.judge.known_bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.judge.predictions import complains_of
from smpi_repro.simgrid.log import Complaint

ALLTOALL_SELECTOR = RootCause(
    "alltoall__ompi",
    "src/smpi/colls/smpi_openmpi_selector.cpp",
    "It picks an algorithm that needs a power of two of ranks.",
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
)
