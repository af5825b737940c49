import math

import numpy as np

from smpi_repro.bugs.bookings import CLOSE, Bookings, rounding_of
from smpi_repro.bugs.signs import Symptom
from smpi_repro.evidence.capacity import HOST, KINDS, LINK, Capacities, Capacity, ResourceKind
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.solver import trace_matches_solver
from smpi_repro.invariants.work import work_conserved
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.timelines import disorder, levels

_QUICK_LOOK = 200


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
    return bookings.end_as(ends[rates > 0], rates[rates > 0], rounding_of(evidence), CLOSE)


def booked_from_time_zero(symptom: Symptom) -> bool:
    """The same, and every booking starts at 0, though the host was not yet in use."""
    bookings = _bookings(symptom, HOST)
    if symptom.evidence.options.cpu_update != "Full" or not bookings or bookings.start.any():
        return False
    return _ended_at_the_solvers_rates(symptom, HOST, bookings)


def only_bookings_are_out_of_order(symptom: Symptom) -> bool:
    """A booking's start is stamped in the past. Its end is the present, and so is in order."""
    variables = symptom.evidence.variables_of(symptom.resource)
    return all(Bookings.of(series) for series in variables if any(disorder(series)))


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
        if not tried.end_at_equal_shares(one_core, cores, rounding_of(evidence), CLOSE):
            return False
    if symptom.invariant is not work_conserved:
        return True
    asked = symptom.violations[0].limit or 0
    return math.isclose(bookings.work_at_equal_shares(one_core, cores), asked, rel_tol=CLOSE)


def _ended_at_the_solvers_rates(symptom: Symptom, kind: ResourceKind, bookings: Bookings) -> bool:
    evidence = symptom.evidence
    solver = symptom.replay.solver
    loads = solver.variables_of(symptom.resource, kind.usage)
    if not loads:
        return False
    can_judge_the_solver = symptom.invariant is not trace_matches_solver
    if can_judge_the_solver and evaluate(symptom.invariant, solver).violations_on(symptom.resource):
        return False
    load, rounding = Steps.of(levels(loads[0])), rounding_of(evidence)
    if kind is LINK and not evidence.options.is_l07:
        # These models trace a flow's rate after their factor, and solve it before.
        most = load.times(evidence.options.highest_bandwidth_factor or 1)
        return bookings.end_within(most, rounding, CLOSE)
    fit = bookings.end_within(load, rounding, CLOSE)
    return fit and bookings.last_ones_fill(load, rounding, CLOSE)


def _resource_kind(symptom: Symptom) -> ResourceKind:
    unit = symptom.violations[0].unit
    return next(kind for kind in KINDS if unit in (kind.unit, kind.work_unit))


def _bookings(symptom: Symptom, kind: ResourceKind) -> Bookings | None:
    usages = symptom.evidence.variables_of(symptom.resource, kind.usage)
    return Bookings.of(usages[0]) if usages else None
