"""Bugs in the usage and the capacities that the tracer writes, and in when it writes them."""

from dataclasses import replace

from smpi_repro.bugs import predictions
from smpi_repro.bugs.bug import ANY_KIND, TRACER, KnownBug, RootCause
from smpi_repro.invariants.capacity import OVERLAP, host_capacity, link_capacity
from smpi_repro.invariants.solver import trace_matches_solver
from smpi_repro.invariants.stated import capacity_present, capacity_traced
from smpi_repro.invariants.structure import time_ordered
from smpi_repro.invariants.tracing import trace_flushed
from smpi_repro.invariants.traffic import bytes_conserved
from smpi_repro.invariants.work import STEADY_RATE, VARYING_RATE, work_conserved

BOOKING = RootCause(
    "on_action_state_change",
    TRACER,
    "An activity is traced once, when it ends, at its last rate and backdated.",
    fix="usage-when-solved",
)
CAPACITY_CALLBACKS = RootCause(
    "define_callbacks",
    TRACER,
    "A capacity that changes is traced with the wrong factor.",
    fix="changed-capacities",
)
NO_START_SIGNAL = RootCause(
    "smpi_main",
    "src/smpi/internals/smpi_global.cpp",
    "It bypasses Engine::run, so on_simulation_start never fires.",
    fix="start-signal",
)
NEVER_DUE = RootCause(
    "dump_buffer",
    "src/instr/instr_paje_trace.cpp",
    "It writes events up to a time that moves only when a container is destroyed.",
    fix="flush-trace",
)

_LAST_RATE = KnownBug(
    cases=(
        "two-ranks",
        "usage-exceeds-capacity",
        "three-unequal-flows",
        "default-model-loses-work",
        "late-second-flow",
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
)

BUGS = (
    KnownBug(
        cases=("full-optim",),
        root=BOOKING,
        explanation="With cpu/optim:Full, the trace shows a computation from time 0, "
        "whenever it really started.",
        violates={work_conserved: [STEADY_RATE], trace_matches_solver: [STEADY_RATE]},
        predicts=predictions.booked_from_time_zero,
    ),
    _LAST_RATE,
    replace(
        _LAST_RATE,
        violates={bytes_conserved: ANY_KIND},
        predicts=predictions.messages_booked_at_last_rate,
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
        cases=("bandwidth-profile", "lv08-bandwidth"),
        root=CAPACITY_CALLBACKS,
        explanation="When a link's bandwidth changes, the tracer multiplies it by a factor "
        "that its first bandwidth lacks, and that ptask_L07 does not use.",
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
        cases=("trace-never-flushed",),
        root=NEVER_DUE,
        explanation="The tracer keeps every event in memory until a rank ends.",
        violates={trace_flushed: ANY_KIND},
        predicts=predictions.nothing_is_written_before_a_rank_ends,
    ),
)
