"""Bugs in the simulation itself: the models and their solvers."""

from smpi_repro.invariants.capacity import FATPIPE, link_capacity
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.solver import solver_capacity
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.judge import cures, predictions
from smpi_repro.judge.known_bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.judge.predictions import complains_of
from smpi_repro.simgrid.log import Complaint

FAIR_BOTTLENECK = RootCause(
    "FairBottleneck::do_solve",
    "src/kernel/lmm/fair_bottleneck.cpp",
    "A FATPIPE is charged the smallest increment of its flows, not each flow's own.",
)
ONE_CORE = RootCause(
    "CpuL07::CpuL07", "src/surf/ptask_L07.cpp", "It gives a host the capacity of one core."
)
CROSS_TRAFFIC = RootCause(
    "NetworkCm02Link::set_bandwidth",
    "src/kernel/resource/models/network_cm02.cpp",
    "It also adjusts the penalty of cross-traffic, which can reach zero.",
)
BOUNDED_EXECUTION = RootCause(
    "CpuL07::execution_start",
    "src/kernel/resource/models/ptask_L07.cpp",
    "It refuses the bound that probing puts on its computation.",
)
FORCED_NETWORK_MODEL = RootCause(
    "smpirun", "src/smpi/smpirun.in", "It always sets network/model:SMPI."
)

BUGS = (
    KnownBug(
        cases=("fatpipe-too-fast",),
        root=FAIR_BOTTLENECK,
        explanation="ptask_L07's solver lets a flow cross a FATPIPE faster than its bandwidth.",
        violates={solver_capacity: [FATPIPE], link_capacity: [FATPIPE]},
        predicts=predictions.solved_by_fair_bottleneck,
        cure=cures.SHARED_LINKS,
    ),
    KnownBug(
        cases=("cores-ignored",),
        root=ONE_CORE,
        explanation="ptask_L07 gives a host only one of its cores.",
        violates={simulated_time: ["late"]},
        predicts=predictions.ranks_share_one_core,
    ),
    KnownBug(
        cases=("full-optim-deadlock",),
        root=CROSS_TRAFFIC,
        explanation="With network/optim:Full, a message can stay unfinished for ever, "
        "and the replay deadlocks.",
        violates={completes: ["deadlock"]},
        predicts=predictions.a_bandwidth_changes,
        cure=cures.LAZY_NETWORK,
    ),
    KnownBug(
        cases=("recv-unknown-size",),
        root=BOUNDED_EXECUTION,
        explanation="A receive of unknown size polls with a bounded computation, "
        "which ptask_L07 does not support.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.BOUND_NOT_SUPPORTED),
        cure=cures.KNOWN_SIZES,
    ),
    KnownBug(
        cases=("smpirun-network-model",),
        root=FORCED_NETWORK_MODEL,
        explanation="smpirun always sets network/model, which ptask_L07 refuses.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NETWORK_MODEL_CHANGED),
        cure=cures.WORKAROUNDS,
    ),
)
