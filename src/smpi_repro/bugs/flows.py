"""Bugs in how SMPI's usual network model gives each message its rate."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from smpi_repro.bugs import cures, platform_cures
from smpi_repro.bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.bugs.crashes import complains, segfaults_while_running
from smpi_repro.bugs.flow_faults import FlowFault, cut_short, left_without_a_penalty
from smpi_repro.bugs.models import CROSS_TRAFFIC, WRONG_TIME, seen_in_time
from smpi_repro.bugs.predictions import Symptom, a_bandwidth_changes, complains_of
from smpi_repro.bugs.timing_faults import timed_with
from smpi_repro.evidence.capacity import LINK, variables
from smpi_repro.evidence.replay import Replay, SolverReplay
from smpi_repro.evidence.timing import Timing, timing_of
from smpi_repro.invariants.capacity import link_capacity
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.relations import relations_hold
from smpi_repro.invariants.relations.table import RELATIONS
from smpi_repro.invariants.solver import solver_capacity
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.invariants.traffic import TOO_FEW, TOO_MANY, bytes_conserved
from smpi_repro.model.tasks import Task, Uncovered
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.timelines import levels
from smpi_repro.simgrid.log import Complaint

_MODEL = CROSS_TRAFFIC.file

FIXED_BOUND = RootCause(
    "NetworkCm02Model::comm_action_set_bounds",
    _MODEL,
    "It bounds a message by its route's bandwidth at the start, and nothing lifts that bound.",
    fix="bandwidth-bound",
)
CONSTANT_PENALTY = RootCause(
    "NetworkCm02Model::comm_action_set_variable",
    _MODEL,
    "It gives a message with no latency a penalty of 1, in place of the one from weight-S.",
    fix="penalty-without-latency",
)
EARLY_PENALTY = RootCause(
    CROSS_TRAFFIC.function,
    _MODEL,
    "Like set_latency, it enables the messages that are still paying their latency.",
    fix="penalty-after-latency",
)
FATPIPE_FILLED_BY_ONE = RootCause(
    "saturated_variable_set_update",
    "src/kernel/lmm/maxmin.cpp",
    "It stops all the flows of a full link, where on a FATPIPE only the fastest must stop.",
    fix="fatpipe-fastest-only",
)
ALMOST_FULL = RootCause(
    "MaxMin::maxmin_solve",
    FATPIPE_FILLED_BY_ONE.file,
    "It drops a link that has less than 1e-5 left, with the flows that have no rate yet.",
    fix="almost-full",
)
SKIPPED_CONSTRAINTS = RootCause(
    "System::update_modified_cnst_set_from_variable",
    "src/kernel/lmm/System.cpp",
    "It marks a message's links by way of the first, and so none if that one is already marked.",
    fix="mark-all-constraints",
)


def _selective_update_changes_the_times(symptom: Symptom) -> bool:
    """That option alone, which should only save work."""
    replay = symptom.replay
    if replay.options.is_l07:
        return False
    selective, whole = (
        np.concatenate(replay.action_ends) for replay in _with_and_without_selection(replay)
    )
    return not np.allclose(selective, whole, rtol=replay.case.manifest.tolerance)


def _selective_update_overloads_the_link(symptom: Symptom) -> bool:
    """The solver has the excess too, and that option alone brings it about."""
    replay = symptom.replay

    def is_overloaded(replay: Replay) -> bool:
        return bool(evaluate(solver_capacity, replay).violations_on(symptom.resource))

    if replay.options.is_l07 or not is_overloaded(replay):
        return False
    selective, whole = _with_and_without_selection(replay)
    _ = whole.paje
    return is_overloaded(selective) and not is_overloaded(whole)


def _with_and_without_selection(replay: Replay) -> list[SolverReplay]:
    cases = [cures.with_full_updates(replay.case, choice) for choice in ("yes", "no")]
    return [replay.solver_of(case) for case in cases]


def _stays_at_the_old_bandwidth(symptom: Symptom) -> bool:
    """Once a link is faster, its load is still that of whole flows at the stated bandwidth."""
    [violation] = symptom.violations
    if symptom.replay.options.is_l07:
        return False
    # Cross-traffic adds to the loads, and its own bug can hide this one.
    plain = {"network/crosstraffic": "no"}
    if (violation.ratio or 1) > 1:
        # A flow may lose to the one that the peak frees, but also by the bugs of the weights.
        plain["network/weight-S"] = "0"
    replay = symptom.replay.variant(plain)
    if not symptom.shows_in(replay):
        return False
    links = replay.inventory.links
    for name, series in variables(replay.solver.paje, LINK.usage).items():
        if not (link := links.get(name)) or not link.profile:
            continue
        times, bandwidths = np.array(link.profile.times), np.array(link.profile.values)
        loads = Steps.of(levels(series)).at(times)
        flows = loads / link.peak
        if ((loads > 0) & (loads < bandwidths) & np.isclose(flows, flows.round())).any():
            return True
    return False


def _cannot_saturate_once_a_bandwidth_changes(symptom: Symptom) -> bool:
    """3.32 words that complaint from the link before, and crashes if there is none."""
    replay = symptom.replay
    has_only_messages = replay.demand.actions.isdisjoint(COLLECTIVES)
    crashes = _weighs_flows(symptom) and has_only_messages and segfaults_while_running(replay)
    aborts = crashes or complains(replay, Complaint.NO_FLOW_TO_SATURATE)
    return aborts and a_bandwidth_changes(symptom)


def _cuts_a_latency_short(symptom: Symptom) -> bool:
    """A deadlock leaves no log. With full updates the run is the same that far, and goes on."""
    replay = symptom.replay
    if not (_some_route_has_latency(symptom) and a_bandwidth_changes(symptom)):
        return False
    whole = replay.solver_of(cures.with_full_updates(replay.case))
    if not whole.execution.completed:
        return False
    try:
        return bool(_all_cut_short(timing_of(whole)))
    except Uncovered:
        return True  # as with a profile of latency: then it rests on that replay, and on the cure


def _loads_the_link_within_a_latency(symptom: Symptom) -> bool:
    """With lazy updates, the solver gives such a message a rate at which it does not advance."""
    return _one_uses_the_link(symptom, _all_cut_short)


def _advances_with_no_load(symptom: Symptom) -> bool:
    """The solver drops a message with no penalty, and a lazy update leaves its end where it was."""
    return _one_uses_the_link(symptom, left_without_a_penalty)


def _one_uses_the_link(symptom: Symptom, messages: Callable[[Timing], list[Task]]) -> bool:
    if not (symptom.replay.tracer == "solver" and _weighs_flows(symptom)):
        return False
    tasks = messages(timing_of(symptom.replay))
    return any(link.name == symptom.resource for task in tasks for link in task.uses)


def _all_cut_short(timing: Timing) -> list[Task]:
    return cut_short(timing, timing.whole_run(), timing.log.end)


def _weighs_flows(symptom: Symptom) -> bool:
    return not symptom.replay.options.is_l07


def _remains_with_full_updates(symptom: Symptom) -> bool:
    """For a cure that might also do away with the selective update's bug."""
    if not _weighs_flows(symptom):
        return False
    whole = symptom.replay.of_case(cures.with_full_updates(symptom.replay.case))
    return symptom.shows_in(whole)


def _some_route_has_latency(symptom: Symptom) -> bool:
    return _weighs_flows(symptom) and any(symptom.replay.inventory.latencies.values())


def _remains_with_no_latency_and_no_cross_traffic(symptom: Symptom) -> bool:
    """Either would bring another bug of the weights."""
    if not _weighs_flows(symptom) or _some_route_has_latency(symptom):
        return False
    plain = symptom.replay.variant({"network/crosstraffic": "no"})
    return symptom.shows_in(plain)


_SELECTIVE_UPDATE = KnownBug(
    cases=("selective-update",),
    root=SKIPPED_CONSTRAINTS,
    explanation="Of messages that start to flow together and share their first link, "
    "some go at a rate that ignores their other links.",
    violates={relations_hold: [relation.name for relation in RELATIONS]},
    predicts=_selective_update_changes_the_times,
    cure=cures.FULL_UPDATES,
)
_WEIGHT_WITHOUT_LATENCY = KnownBug(
    cases=("weight-without-latency",),
    root=CONSTANT_PENALTY,
    explanation="Messages on routes with no latency share a link by the wrong weights, "
    "until a profile sets its bandwidth, even to the same value.",
    violates={relations_hold: ["steady-profiles"]},
    predicts=_weighs_flows,
    cure=cures.SOME_LATENCY,
)
_BANDWIDTH_DOUBLES = KnownBug(
    cases=("bandwidth-doubles",),
    root=FIXED_BOUND,
    explanation="A message never goes faster than its route's bandwidth when it started, "
    "though a profile raises that.",
    violates={relations_hold: ["brief-peak"]},
    predicts=_stays_at_the_old_bandwidth,
)
_FATPIPE_HOLDS_BACK = KnownBug(
    cases=("fatpipe-holds-back",),
    root=FATPIPE_FILLED_BY_ONE,
    explanation="Once one flow fills a FATPIPE, the flows with more latency "
    "are held below its bandwidth.",
    violates={simulated_time: ["late"]},
    predicts=_remains_with_full_updates,
    cure=platform_cures.A_FATPIPE_EACH,
)
_LATENCY_CUT_SHORT = KnownBug(
    cases=("latency-cut-short",),
    root=EARLY_PENALTY,
    explanation="If a profile sets a link during a message's latency, "
    "the message leaves too early, or never arrives.",
    violates={
        relations_hold: [
            *("steady-profiles", "steady-profiles: deadlock"),
            *("brief-peak", "brief-peak: deadlock"),
            *("lazy-or-full", "lazy-or-full: deadlock"),
        ]
    },
    predicts=_some_route_has_latency,
    cure=cures.NO_WEIGHT_S,
)
_NEVER_ARRIVES = replace(
    _LATENCY_CUT_SHORT, violates={completes: ["deadlock"]}, predicts=_cuts_a_latency_short
)
_WAY_BACK_WEIGHS = KnownBug(
    cases=("way-back-weighs",),
    root=CROSS_TRAFFIC,
    explanation="A message's share of a link changes with the bandwidth of another "
    "that only its acknowledgements cross.",
    violates=WRONG_TIME,
    predicts=timed_with(FlowFault.CROSS_TRAFFIC_WEIGHED),
)

BUGS = (
    seen_in_time(_BANDWIDTH_DOUBLES, FlowFault.FIXED_BOUND),
    seen_in_time(_FATPIPE_HOLDS_BACK, FlowFault.FATPIPE_FILLED_BY_ONE),
    seen_in_time(_LATENCY_CUT_SHORT, FlowFault.LATENCY_CUT_SHORT),
    seen_in_time(_SELECTIVE_UPDATE, FlowFault.LINKS_LEFT_OUT),
    _WAY_BACK_WEIGHS,
    replace(
        _WAY_BACK_WEIGHS,
        violates={bytes_conserved: [TOO_FEW]},
        predicts=_advances_with_no_load,
        cure=cures.NO_WEIGHT_S,
    ),
    seen_in_time(_WEIGHT_WITHOUT_LATENCY, FlowFault.CONSTANT_PENALTY),
    _BANDWIDTH_DOUBLES,
    KnownBug(
        cases=("full-optim-deadlock",),
        root=CROSS_TRAFFIC,
        explanation="With network/optim:Full, a message can stay unfinished for ever, "
        "and the replay deadlocks.",
        violates={relations_hold: ["lazy-or-full: deadlock"]},
        predicts=a_bandwidth_changes,
        cure=cures.NO_CROSS_TRAFFIC,
    ),
    KnownBug(
        cases=("bandwidth-triples",),
        root=CROSS_TRAFFIC,
        explanation="A rise in bandwidth can make a message's penalty negative, "
        "and SimGrid aborts.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NEGATIVE_PENALTY),
        cure=cures.NO_CROSS_TRAFFIC,
    ),
    KnownBug(
        cases=("penalty-almost-zero",),
        root=CROSS_TRAFFIC,
        explanation="A rise in bandwidth can leave only a rounding error of a message's penalty, "
        "and the solver aborts.",
        violates={completes: ANY_KIND},
        predicts=_cannot_saturate_once_a_bandwidth_changes,
        cure=cures.NO_CROSS_TRAFFIC,
    ),
    KnownBug(
        cases=("starved-flow",),
        root=ALMOST_FULL,
        explanation="A flow that is left less than 1e-5 of a link gets no rate, "
        "and SimGrid aborts.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.FLOW_WITHOUT_A_RATE),
        cure=cures.setting("precision/work-amount", "1e-9"),
    ),
    _SELECTIVE_UPDATE,
    replace(
        _SELECTIVE_UPDATE,
        violates={solver_capacity: ANY_KIND, link_capacity: ANY_KIND},
        predicts=_selective_update_overloads_the_link,
        cure=None,
    ),
    _FATPIPE_HOLDS_BACK,
    _WEIGHT_WITHOUT_LATENCY,
    # Messages that pay a latency start together, and so may meet the selective update.
    replace(
        _WEIGHT_WITHOUT_LATENCY,
        predicts=_remains_with_full_updates,
        cure=cures.SOME_LATENCY_AND_FULL_UPDATES,
    ),
    # The peak would end within the latency that the usual cure adds.
    replace(
        _WEIGHT_WITHOUT_LATENCY,
        violates={relations_hold: ["brief-peak"]},
        predicts=_remains_with_no_latency_and_no_cross_traffic,
        cure=cures.NO_WEIGHT_S,
    ),
    # Last, since its cure would also cure those of the penalty.
    _LATENCY_CUT_SHORT,
    _NEVER_ARRIVES,
    replace(_NEVER_ARRIVES, cure=platform_cures.STEADY_LATENCIES),
    replace(
        _LATENCY_CUT_SHORT,
        violates={bytes_conserved: [TOO_MANY]},
        predicts=_loads_the_link_within_a_latency,
    ),
)
