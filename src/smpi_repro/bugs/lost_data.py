"""Bugs that make a collective end too early, since it leaves out part of its data."""

from smpi_repro.bugs import collective_faults as faults
from smpi_repro.bugs import cures
from smpi_repro.bugs.bug import REPLAYER, KnownBug, RootCause
from smpi_repro.invariants.possible import time_possible

LOST_REMAINDER = RootCause(
    "bcast__flattree_pipeline",
    "src/smpi/colls/bcast/bcast-flattree-pipeline.cpp",
    "It sends whole segments of 8,192 bytes, and never the rest.",
    fix="bcast-remainder",
)
NO_DISPLACEMENTS = RootCause(
    "GatherVArgParser::parse",
    REPLAYER,
    "Where a trace gives no displacements, it puts every rank's block at 0.",
    fix="default-displacements",
)
UNREDUCED_REMAINDER = RootCause(
    "allreduce__smp_binomial_pipeline",
    "src/smpi/colls/allreduce/allreduce-smp-binomial-pipeline.cpp",
    "It reduces whole segments of 4,096 elements, and never the rest.",
    fix="allreduce-remainder",
)
LEADERS_ONLY = RootCause(
    "bcast__mvapich2_inter_node",
    "src/smpi/colls/bcast/bcast-mvapich-smp.cpp",
    "It is offered as a whole bcast, and has only the step between the hosts.",
    fix="bcast-both-steps",
)


BUGS = (
    KnownBug(
        cases=("inter-node-only",),
        root=LEADERS_ONLY,
        explanation="The bcast `mvapich2_inter_node` reaches only the first rank of each host, "
        "and the others end it too early.",
        violates={time_possible: ["chain"]},
        predicts=faults.broadcasts_to_leaders_only,
        cure=cures.algorithms(bcast="binomial_tree"),
    ),
    KnownBug(
        cases=("allgatherv-too-fast",),
        root=NO_DISPLACEMENTS,
        explanation="In a replay, the allgatherv `GB` broadcasts only the largest block, "
        "and so ends too early.",
        violates={time_possible: ["bytes", "chain"]},
        predicts=faults.broadcasts_up_to_the_last_block,
        cure=cures.algorithms(allgatherv="ring"),
    ),
    KnownBug(
        cases=("bcast-too-short",),
        root=LOST_REMAINDER,
        explanation="The bcast `flattree_pipeline` leaves out the end of its data, "
        "and so ends too early.",
        violates={time_possible: ["bytes", "chain"]},
        predicts=faults.broadcasts_whole_segments_only,
        cure=cures.algorithms(bcast="flattree"),
    ),
    KnownBug(
        cases=("allreduce-too-short",),
        root=UNREDUCED_REMAINDER,
        explanation="The allreduce `smp_binomial_pipeline` leaves out the end of its data, "
        "and so ends too early.",
        violates={time_possible: ["bytes", "chain"]},
        predicts=faults.reduces_whole_segments_only,
        cure=cures.algorithms(allreduce="smp_binomial"),
    ),
)
