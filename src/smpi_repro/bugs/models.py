"""Bugs in the simulation itself: the models and their solvers."""

from dataclasses import replace

from smpi_repro.bugs import cures, predictions
from smpi_repro.bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.bugs.flow_faults import FlowFault
from smpi_repro.bugs.predictions import complains_of
from smpi_repro.bugs.timing_faults import Fault, timed_with
from smpi_repro.invariants.capacity import FATPIPE, host_capacity, link_capacity
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.possible import time_possible
from smpi_repro.invariants.solver import solver_capacity
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.simgrid.log import Complaint

_SOLVE = "FairBottleneck::do_solve", "src/kernel/lmm/fair_bottleneck.cpp"

FAIR_BOTTLENECK = RootCause(
    *_SOLVE,
    "A FATPIPE is charged the smallest increment of its flows, not each flow's own.",
    fix="fatpipe-ceiling",
)
STALE_INCREMENT = RootCause(
    *_SOLVE,
    "A flow that can grow no more is charged its last increment again in each round.",
    fix="stale-increments",
)
UNEQUAL_INCREMENTS = RootCause(
    *_SOLVE,
    "Each flow grows by an increment of its own, and one that fell behind stays behind.",
    fix="equal-shares",
)
ONE_CORE = RootCause(
    "CpuL07::CpuL07", "src/surf/ptask_L07.cpp", "It gives a host the capacity of one core."
)
CROSS_TRAFFIC = RootCause(
    "NetworkCm02Link::set_bandwidth",
    "src/kernel/resource/models/network_cm02.cpp",
    "It also adjusts the penalty of cross-traffic, which can reach zero.",
    fix="cross-traffic-penalty",
)
BOUNDED_EXECUTION = RootCause(
    "CpuL07::execution_start",
    "src/kernel/resource/models/ptask_L07.cpp",
    "It refuses the bound that probing puts on its computation.",
    fix="bounded-execution",
)
NOTHING_DUE = RootCause(
    "EngineImpl::solve",
    "src/kernel/EngineImpl.cpp",
    "When no activity has an end in sight, it does not look at the profiles' next event.",
    fix="wait-for-profile",
)
NO_CAPACITY = RootCause(
    "MaxMin::maxmin_solve",
    "src/kernel/lmm/maxmin.cpp",
    "It skips a resource with no capacity, whose activities keep the rate that they had.",
    fix="zero-capacity",
)
FORCED_NETWORK_MODEL = RootCause(
    "smpirun", "src/smpi/smpirun.in", "It always sets network/model:SMPI.", fix="smpirun-ptask"
)

WRONG_TIME = {matches_model: ANY_KIND, simulated_time: ANY_KIND}

_FATPIPE_TOO_FAST = KnownBug(
    cases=("fatpipe-too-fast",),
    root=FAIR_BOTTLENECK,
    explanation="ptask_L07's solver lets a flow cross a FATPIPE faster than its bandwidth.",
    violates={solver_capacity: [FATPIPE], link_capacity: [FATPIPE], time_possible: ["chain"]},
    predicts=predictions.solved_by_fair_bottleneck,
    cure=cures.SHARED_LINKS,
)
_CORES_IGNORED = KnownBug(
    cases=("cores-ignored",),
    root=ONE_CORE,
    explanation="ptask_L07 gives a host only one of its cores.",
    violates={simulated_time: ["late"]},
    predicts=predictions.ranks_share_one_core,
)
_PAUSE_IGNORED = KnownBug(
    cases=("pause-ignored",),
    root=NO_CAPACITY,
    explanation="Under the default model, a computation goes on at its old rate "
    "while its host's speed is 0.",
    violates={solver_capacity: ANY_KIND, host_capacity: ANY_KIND, simulated_time: ["early"]},
    predicts=predictions.a_host_pauses_under_max_min,
    cure=cures.SOME_SPEED,
)


def seen_in_time(bug: KnownBug, fault: Fault | FlowFault) -> KnownBug:
    return replace(bug, violates=WRONG_TIME, predicts=timed_with(fault), cure=None)


BUGS = (
    _FATPIPE_TOO_FAST,
    seen_in_time(_FATPIPE_TOO_FAST, Fault.FATPIPE_UNDERCHARGED),
    KnownBug(
        cases=("three-bottlenecks",),
        root=STALE_INCREMENT,
        explanation="ptask_L07's solver leaves bandwidth unused where the flows on a link "
        "are held back at different rates elsewhere.",
        violates=WRONG_TIME,
        predicts=timed_with(Fault.CHARGED_AGAIN),
    ),
    KnownBug(
        cases=("unequal-shares",),
        root=UNEQUAL_INCREMENTS,
        explanation="ptask_L07's solver gives unequal shares of a link to flows "
        "that nothing else holds back.",
        violates=WRONG_TIME,
        predicts=timed_with(Fault.UNEQUAL_RAISES),
    ),
    _CORES_IGNORED,
    seen_in_time(_CORES_IGNORED, Fault.ONE_CORE),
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
        cases=("pause-deadlock",),
        root=NOTHING_DUE,
        explanation="When a profile stops all the work that is left, "
        "SimGrid reports a deadlock, though the profile would let it go on.",
        violates={completes: ["deadlock"]},
        predicts=predictions.a_host_pauses,
        cure=cures.SOME_SPEED,
    ),
    _PAUSE_IGNORED,
    seen_in_time(_PAUSE_IGNORED, FlowFault.PAUSE_IGNORED),
    KnownBug(
        cases=("smpirun-network-model",),
        root=FORCED_NETWORK_MODEL,
        explanation="smpirun always sets network/model, which ptask_L07 refuses.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NETWORK_MODEL_CHANGED),
        cure=cures.WORKAROUNDS,
    ),
)
