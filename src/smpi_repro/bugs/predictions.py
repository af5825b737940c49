"""What each known bug predicts. Each function tells whether the figures fit."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from smpi_repro.bugs.bookings import Bookings
from smpi_repro.evidence.capacity import HOST, KINDS, LINK, Capacities, Capacity, ResourceKind
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.registry import Invariant
from smpi_repro.invariants.solver import trace_matches_solver
from smpi_repro.invariants.tracing import state_names
from smpi_repro.invariants.work import work_conserved
from smpi_repro.mpi.actions import integer
from smpi_repro.paje.steps import TICKS_OF_ROUNDING, Steps
from smpi_repro.paje.timelines import disorder, levels
from smpi_repro.simgrid import log
from smpi_repro.simgrid.log import Complaint

_CLOSE = 1e-5  # relative; the solver's own precision
_LV08_FACTOR = 0.97
_QUICK_LOOK = 200


@dataclass(frozen=True)
class Symptom:
    """The violations of one invariant that are of one kind, on one resource."""

    invariant: Invariant
    kind: str
    resource: str | None
    violations: Sequence[Violation]
    evidence: Evidence

    @property
    def replay(self) -> Replay:
        """A prediction that asks for it does not fit a bare Paje file."""
        return self.evidence.replay

    def covers(self, violation: Violation) -> bool:
        """A stretch of time on the resource counts whatever its kind, which a cure may change."""
        is_alike = violation.kind == self.kind or violation.end is not None
        return is_alike and violation.resource == self.resource

    def shows_in(self, other: Evidence) -> bool:
        finding = evaluate(self.invariant, other)
        return any(map(self.covers, finding.violations_on(self.resource)))


def booked_at_last_rate(symptom: Symptom) -> bool:
    """Each activity is booked at the rate that it ended with, and the simulation is right."""
    kind = _resource_kind(symptom)
    bookings = _bookings(symptom, kind)
    if not bookings:
        return False
    # The first takes no second replay, and so also serves a trace that has no case.
    return _ended_at_fair_shares(symptom, kind, bookings) or _ended_at_the_solvers_rates(
        symptom, kind, bookings
    )


def messages_booked_at_last_rate(symptom: Symptom) -> bool:
    """Each message is booked up to its true end, at its last rate. Only its start is wrong."""
    evidence, bookings = symptom.evidence, _bookings(symptom, LINK)
    if not bookings:
        return False
    log = symptom.replay.solver.activity
    link = log.link_named(symptom.resource)
    uses, weights = log.uses[log.uses["link"] == link], np.zeros(len(log.routes))
    weights[uses["route"]] = uses["weight"]
    ends, routes, last_rates = (
        log.transfers[field][log.have_arrived] for field in ("end", "route", "last_rate")
    )
    if not last_rates.any():  # old releases do not tell them
        return _ended_at_the_solvers_rates(symptom, LINK, bookings)
    rates = last_rates * weights[routes]
    return bookings.end_as(ends[rates > 0], rates[rates > 0], _rounding(evidence), _CLOSE)


def booked_from_time_zero(symptom: Symptom) -> bool:
    """The same, and every booking starts at 0, though the host was not yet in use."""
    bookings = _bookings(symptom, HOST)
    if symptom.evidence.options.cpu_update != "Full" or not bookings or bookings.start.any():
        return False
    return _ended_at_the_solvers_rates(symptom, HOST, bookings)


def _ended_at_fair_shares(symptom: Symptom, kind: ResourceKind, bookings: Bookings) -> bool:
    """The bookings tell who was there when. Sharing equally gives each one's last rate."""
    evidence, name = symptom.evidence, symptom.resource or ""
    capacities = Capacities(evidence, kind)
    capacity = capacities.of(name, bookings.end[-1])
    if symptom.invariant is trace_matches_solver or not isinstance(capacity, Capacity):
        return False
    cores = capacities.cores(name)
    one_core = capacity.steps.times(1 / cores)
    # In a long trace, a few bookings are usually enough to refute it.
    for tried in (bookings.first(_QUICK_LOOK), bookings):
        if not tried.end_at_equal_shares(one_core, cores, _rounding(evidence), _CLOSE):
            return False
    if symptom.invariant is not work_conserved:
        return True
    asked = symptom.violations[0].limit or 0
    return math.isclose(bookings.work_at_equal_shares(one_core, cores), asked, rel_tol=_CLOSE)


def _ended_at_the_solvers_rates(symptom: Symptom, kind: ResourceKind, bookings: Bookings) -> bool:
    evidence = symptom.evidence
    solver = symptom.replay.solver
    loads = solver.variables_of(symptom.resource, kind.usage)
    if not loads:
        return False
    can_judge_the_solver = symptom.invariant is not trace_matches_solver
    if can_judge_the_solver and evaluate(symptom.invariant, solver).violations_on(symptom.resource):
        return False
    load, rounding = Steps.of(levels(loads[0])), _rounding(evidence)
    if kind is LINK and not evidence.options.is_l07:
        # These models trace a flow's rate after their factor, and solve it before.
        most = load.times(evidence.options.highest_bandwidth_factor or 1)
        return bookings.end_within(most, rounding, _CLOSE)
    fit = bookings.end_within(load, rounding, _CLOSE)
    return fit and bookings.last_ones_fill(load, rounding, _CLOSE)


def only_bookings_are_out_of_order(symptom: Symptom) -> bool:
    """A booking's start is stamped in the past. Its end is the present, and so is in order."""
    variables = symptom.evidence.variables_of(symptom.resource)
    return all(Bookings.of(series) for series in variables if any(disorder(series)))


def speed_is_cores_times_scale(symptom: Symptom) -> bool:
    host = symptom.evidence.inventory.hosts[symptom.resource or ""]
    scales = [(violation.limit or 0) / host.peak for violation in symptom.violations]
    traced = [violation.value or 0 for violation in symptom.violations]
    predicted = np.multiply(scales, host.cores)
    return bool(np.allclose(traced, predicted, rtol=_CLOSE, atol=symptom.evidence.tick))


def bandwidth_is_scaled_by_lv08(symptom: Symptom) -> bool:
    ratios = [violation.ratio or 0 for violation in symptom.violations]
    return bool(np.allclose(ratios, _LV08_FACTOR, rtol=_CLOSE))


def no_link_has_a_bandwidth(symptom: Symptom) -> bool:
    """Though hosts have their speed, so the platform was meant to be traced."""
    stated = symptom.evidence.type_names
    return stated.isdisjoint(LINK.capacity) and not stated.isdisjoint(HOST.capacity)


def ranks_share_one_core(symptom: Symptom) -> bool:
    """Some host's rates are shares of one core, and the cores that it lost cover the delay."""
    evidence = symptom.evidence
    hosts, rounding = evidence.inventory.hosts, _rounding(evidence)
    for series in evidence.paje.series("variables", HOST.usage):
        host, bookings = hosts[series.container.name], Bookings.of(series)
        if not bookings or (symptom.violations[0].ratio or math.inf) > host.cores * (1 + _CLOSE):
            continue
        speed = Steps.constant(host.peak)
        fits_one_core = bookings.end_at_equal_shares(speed, 1, rounding, _CLOSE)
        if fits_one_core and not bookings.end_at_equal_shares(speed, host.cores, rounding, _CLOSE):
            return True
    return False


def solved_by_fair_bottleneck(symptom: Symptom) -> bool:
    options = symptom.evidence.options
    solver = options.host_solver
    return options.is_l07 and solver == "fairbottleneck"


def a_bandwidth_changes(symptom: Symptom) -> bool:
    links = symptom.evidence.inventory.links.values()
    return any(link.profile or link.unknowable for link in links)


def a_host_pauses(symptom: Symptom) -> bool:
    """Its profile stops it, and lets it go on. A stop for good is a true deadlock."""
    hosts = symptom.evidence.inventory.hosts
    profiles = (hosts[name].profile for name in set(symptom.replay.case.hosts))
    return any(
        profile and 0 in profile.values and (profile.period or profile.values[-1] > 0)
        for profile in profiles
    )


def a_host_pauses_under_max_min(symptom: Symptom) -> bool:
    return not symptom.evidence.options.is_l07 and a_host_pauses(symptom)


def some_message_has_a_tag(symptom: Symptom) -> bool:
    """One other than 0."""
    actions = (action for trace in symptom.replay.case.traces for action in trace.distinct)
    sends = (action for action in actions if action.name in ("send", "isend"))
    return any(integer(send.fields(), "tag") for send in sends)


def complains_of(complaint: Complaint) -> Callable[[Symptom], bool]:
    return lambda symptom: log.complaint(symptom.replay.log) is complaint


def calls_are_named_kernel(symptom: Symptom) -> bool:
    """The rank has a state of that name for each call that has none of its own."""
    trace = symptom.evidence.paje
    states = symptom.evidence.series_of(symptom.resource, "states")
    named_kernel = sum(state_names(trace, series).count("kernel") for series in states)
    return named_kernel >= (symptom.violations[0].value or math.inf)


def nothing_is_written_before_a_rank_ends(symptom: Symptom) -> bool:
    violation = symptom.violations[0]
    return violation.value == violation.limit


def _resource_kind(symptom: Symptom) -> ResourceKind:
    unit = symptom.violations[0].unit
    return next(kind for kind in KINDS if unit in (kind.unit, kind.work_unit))


def _bookings(symptom: Symptom, kind: ResourceKind) -> Bookings | None:
    usages = symptom.evidence.variables_of(symptom.resource, kind.usage)
    return Bookings.of(usages[0]) if usages else None


def _rounding(evidence: Evidence) -> float:
    return TICKS_OF_ROUNDING * evidence.tick
