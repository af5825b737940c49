"""SimGrid's known bugs. Each is defined here, once, and docs/known-bugs.md is written from this."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from smpi_repro.invariants.capacity import FATPIPE, OVERLAP, host_capacity, link_capacity
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.registry import Invariant
from smpi_repro.invariants.solver import solver_capacity, trace_matches_solver
from smpi_repro.invariants.stated import capacity_present, capacity_traced
from smpi_repro.invariants.structure import messages_paired, time_ordered, well_formed
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.invariants.work import STEADY_RATE, VARYING_RATE, work_conserved
from smpi_repro.judge import cures, predictions
from smpi_repro.judge.cures import Cure
from smpi_repro.judge.predictions import Symptom, complains_of
from smpi_repro.simgrid.log import Complaint

ANY_KIND = ()


@dataclass(frozen=True)
class RootCause:
    """Where the fault is, in the source of the last release that has it."""

    function: str
    file: str
    fault: str


@dataclass(frozen=True, kw_only=True)
class KnownBug:
    """It is named only if its prediction fits and its cure works, whichever of them it has."""

    cases: tuple[str, ...]  # of the catalogue; the first gives the bug its id
    root: RootCause
    explanation: str
    violates: Mapping[Invariant, Collection[str]]  # with the kinds of violation
    predicts: Callable[[Symptom], bool] | None = None
    cure: Cure | None = None

    @property
    def id(self) -> str:
        return self.cases[0]

    def could_cause(self, symptom: Symptom) -> bool:
        kinds = self.violates.get(symptom.invariant)
        return kinds is not None and (kinds == ANY_KIND or symptom.kind in kinds)


_TRACER = "src/instr/instr_platform.cpp"
_REPLAYER = "src/smpi/internals/smpi_replay.cpp"

BOOKING = RootCause(
    "on_action_state_change",
    _TRACER,
    "An activity is traced once, when it ends, at its last rate and backdated.",
)
CAPACITY_CALLBACKS = RootCause(
    "define_callbacks", _TRACER, "A capacity that changes is traced with the wrong factor."
)
MESSAGE_KEYS = RootCause(
    "ReplayAction::kernel",
    _REPLAYER,
    "Each action's override traces its messages in its own way, and not from the MPI_Status.",
)
WAIT_BY_RANK = RootCause(
    "WaitAction::kernel", _REPLAYER, "It gives the tracer ranks in place of process ids."
)
FAIR_BOTTLENECK = RootCause(
    "FairBottleneck::do_solve",
    "src/kernel/lmm/fair_bottleneck.cpp",
    "A FATPIPE is charged the smallest increment of its flows, not each flow's own.",
)
ROUTER = RootCause(
    "NetPoint::NetPoint",
    "src/kernel/routing/NetPoint.cpp",
    "It signals a router's creation before its zone is set, and the tracer follows the null.",
)
TOPOLOGY = RootCause(
    "on_simulation_start", _TRACER, "It asks for routes before the platform is sealed."
)
NO_START_SIGNAL = RootCause(
    "smpi_main",
    "src/smpi/internals/smpi_global.cpp",
    "It bypasses Engine::run, so on_simulation_start never fires.",
)
HALF_LINKS = RootCause(
    "SplitDuplexLinkImpl::seal",
    "src/kernel/resource/SplitDuplexLinkImpl.cpp",
    "It seals the two halves without the signal from which the tracer learns of a link.",
)
LINK_SIGNALLED_TWICE = RootCause(
    "Link::seal", "src/s4u/s4u_Link.cpp", "It signals the link's creation each time it is called."
)
SIZE_FIELD = RootCause(
    "LinkEvent::print", "src/instr/instr_paje_events.cpp", "It omits a Size field that is defined."
)
CROSS_TRAFFIC = RootCause(
    "NetworkCm02Link::set_bandwidth",
    "src/kernel/resource/models/network_cm02.cpp",
    "It also adjusts the penalty of cross-traffic, which can reach zero.",
)
ALLTOALL_SELECTOR = RootCause(
    "alltoall__ompi",
    "src/smpi/colls/smpi_openmpi_selector.cpp",
    "It picks an algorithm that needs a power of two of ranks.",
)
BOUNDED_EXECUTION = RootCause(
    "CpuL07::execution_start",
    "src/kernel/resource/models/ptask_L07.cpp",
    "It refuses the bound that probing puts on its computation.",
)
UNSIGNED_SIZE = RootCause(
    "SendRecvParser::parse", _REPLAYER, "It reads a receive's size as an unsigned number."
)
ONE_CORE = RootCause(
    "CpuL07::CpuL07", "src/surf/ptask_L07.cpp", "It gives a host the capacity of one core."
)
FORCED_NETWORK_MODEL = RootCause(
    "smpirun", "src/smpi/smpirun.in", "It always sets network/model:SMPI."
)

# The first that is confirmed is taken.
KNOWN_BUGS = (
    KnownBug(
        cases=("full-optim",),
        root=BOOKING,
        explanation="With cpu/optim:Full, the trace shows a computation from time 0, "
        "whenever it really started.",
        violates={work_conserved: [STEADY_RATE], trace_matches_solver: [STEADY_RATE]},
        predicts=predictions.booked_from_time_zero,
    ),
    KnownBug(
        cases=(
            "two-ranks",
            "usage-exceeds-capacity",
            "three-unequal-flows",
            "default-model-loses-work",
        ),
        root=BOOKING,
        explanation="The tracer writes an activity's usage once, when it ends, "
        "as if it had always run at its last rate.",
        violates={
            host_capacity: [OVERLAP],
            link_capacity: [OVERLAP],
            work_conserved: [VARYING_RATE],
            trace_matches_solver: [VARYING_RATE],
        },
        predicts=predictions.booked_at_last_rate,
    ),
    KnownBug(
        cases=("late-set-zero",),
        root=BOOKING,
        explanation="The tracer backdates an activity's usage, "
        "after later events have already been written.",
        violates={time_ordered: ["variables-disorder", "variables-unset-variable"]},
        predicts=predictions.only_bookings_are_out_of_order,
    ),
    KnownBug(
        cases=("second-pstate", "speed-profile"),
        root=CAPACITY_CALLBACKS,
        explanation="When a host's speed changes, the tracer writes cores times the scale, "
        "not flop/s.",
        violates={capacity_traced: ["speed"]},
        predicts=predictions.speed_is_cores_times_scale,
    ),
    KnownBug(
        cases=("bandwidth-profile",),
        root=CAPACITY_CALLBACKS,
        explanation="When a link's bandwidth changes, the tracer multiplies it by a factor "
        "that ptask_L07 does not use.",
        violates={capacity_traced: ["bandwidth"]},
        predicts=predictions.bandwidth_is_scaled_by_lv08,
    ),
    KnownBug(
        cases=("link-capacities-missing",),
        root=NO_START_SIGNAL,
        explanation="Links' bandwidth never reaches the trace.",
        violates={capacity_present: ["link"]},
        predicts=predictions.no_link_has_a_bandwidth,
    ),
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
        cases=("display-sizes",),
        root=SIZE_FIELD,
        explanation="With tracing/smpi/display-sizes, events are defined with a Size field "
        "that some of them omit.",
        violates={well_formed: ["field-count"]},
        cure=cures.turning_off("tracing/smpi/display-sizes"),
    ),
    KnownBug(
        cases=("traced-internals",),
        root=MESSAGE_KEYS,
        explanation="With tracing/smpi/internals, the starts and ends of messages do not pair up.",
        violates={messages_paired: ANY_KIND},
        cure=cures.turning_off("tracing/smpi/internals"),
    ),
    KnownBug(
        cases=("traced-internals",),
        root=WAIT_BY_RANK,
        explanation="`wait` ends its message under the receiver's rank, "
        "where the tracer expects a process id.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NO_CONTAINER_FOR_RANK),
        cure=cures.WAITALL_FOR_WAIT,
    ),
    KnownBug(
        cases=("waitall-tags",),
        root=MESSAGE_KEYS,
        explanation="`waitall` ends messages with tag 0, "
        "so those with another tag pair wrongly or never.",
        violates={messages_paired: ANY_KIND},
        cure=cures.EXPLICIT_WAITS,
    ),
    KnownBug(
        cases=("any-tag",),
        root=MESSAGE_KEYS,
        explanation="A receive with MPI_ANY_TAG ends its message with the wildcard as its tag, "
        "so it never pairs.",
        violates={messages_paired: ANY_KIND},
        cure=cures.EXACT_TAGS,
    ),
    KnownBug(
        cases=("any-source",),
        root=MESSAGE_KEYS,
        explanation="A nonblocking receive with MPI_ANY_SOURCE does not end its message "
        "under the sender's name.",
        violates={messages_paired: ANY_KIND},
        cure=cures.EXACT_SOURCES,
    ),
    KnownBug(
        cases=("proc-null",),
        root=MESSAGE_KEYS,
        explanation="A message to or from MPI_PROC_NULL, which is no message, "
        "is treated as one all the same.",
        violates={messages_paired: ANY_KIND, completes: ANY_KIND},
        cure=cures.NO_NULL_PEERS,
    ),
    KnownBug(
        cases=("test-ends-message",),
        root=MESSAGE_KEYS,
        explanation="A receive that completes in `test` is never traced as ending.",
        violates={messages_paired: ANY_KIND},
        cure=cures.NO_TESTS,
    ),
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
        cases=("full-optim-deadlock",),
        root=CROSS_TRAFFIC,
        explanation="With network/optim:Full, a message can stay unfinished for ever, "
        "and the replay deadlocks.",
        violates={completes: ["deadlock"]},
        predicts=predictions.a_bandwidth_changes,
        cure=cures.LAZY_NETWORK,
    ),
    KnownBug(
        cases=("split-duplex", "default-cluster"),
        root=HALF_LINKS,
        explanation="The tracer has no containers for the two halves of a SPLITDUPLEX link, "
        "a <cluster>'s default.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NO_CONTAINER_FOR_HALF_LINK),
        cure=cures.NO_PLATFORM_TRACING,
    ),
    KnownBug(
        cases=("shared-cluster",),
        root=LINK_SIGNALLED_TWICE,
        explanation="The tracer creates the container of a <cluster>'s link twice.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.CLUSTER_LINK_CREATED_TWICE),
        cure=cures.NO_PLATFORM_TRACING,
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
        cases=("recv-unknown-size",),
        root=UNSIGNED_SIZE,
        explanation="The size of -1 that asks a receive to poll is refused as out of range.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NEGATIVE_SIZE),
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
    KnownBug(
        cases=("dijkstra-topology",),
        root=TOPOLOGY,
        explanation="The tracer draws the topology before the routes of the outermost zone "
        "are computed.",
        violates={completes: ANY_KIND},
        predicts=predictions.fails_on_a_route_at_the_start,
        cure=cures.NO_TOPOLOGY,
    ),
    KnownBug(
        cases=("router", "default-cluster", "shared-cluster"),
        root=ROUTER,
        explanation="Tracing a router, and so any <cluster>, crashes.",
        violates={completes: ANY_KIND},
        predicts=predictions.crashes_while_loading_a_router,
        cure=cures.NO_PLATFORM_TRACING,
    ),
)
