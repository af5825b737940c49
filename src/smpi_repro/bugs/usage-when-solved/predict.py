import math
from itertools import compress

import numpy as np

from smpi_repro.bugs.bookings import CLOSE, Bookings, are_bookings, end_at_equal_shares, rounding_of
from smpi_repro.bugs.signs import Symptom
from smpi_repro.evidence.capacity import HOST, LINK, Capacities, Capacity, ResourceKind
from smpi_repro.evidence.evidence import Evidence, remembered
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.solver import trace_matches_solver
from smpi_repro.invariants.work import work_conserved
from smpi_repro.paje.steps import Steps, StepsOfEach
from smpi_repro.paje.timelines import disorder, levels


def booked_at_last_rate(symptom: Symptom) -> bool:
    """Each activity is booked at the rate that it ended with, and the simulation is right."""
    kind = _resource_kind(symptom)
    # The first takes no second replay, and so also serves a trace that has no case.
    if _ended_at_fair_shares(symptom, kind):
        return True
    _ = symptom.replay
    bookings = _bookings(symptom, kind)
    return bookings is not None and _ended_at_the_solvers_rates(symptom, kind, bookings)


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
    return symptom.resource not in _otherwise_out_of_order(symptom.evidence)


@remembered
def _otherwise_out_of_order(evidence: Evidence) -> set[str | None]:
    resources: set[str | None] = set()
    for batch in evidence.paje.batches("variables"):
        if (is_other := ~are_bookings(batch)).any():
            resources |= {defect.container for defect in disorder(batch.only(is_other))}
    return resources


def _ended_at_fair_shares(symptom: Symptom, kind: ResourceKind) -> bool:
    """The bookings tell who was there when. Sharing equally gives each one's last rate."""
    evidence, invariant = symptom.evidence, symptom.invariant
    if invariant is trace_matches_solver:
        return False
    # Thousands of resources may have the symptom, so they are all tried at once.
    fair = evidence.remember(
        (_with_fair_shares, invariant, kind.noun),
        lambda: _with_fair_shares(evidence, evaluate(invariant, evidence), kind),
    )
    if symptom.resource not in fair or invariant is not work_conserved:
        return symptom.resource in fair
    bookings, asked = _bookings(symptom, kind), symptom.violations[0].limit or 0
    assert bookings and symptom.resource
    done = bookings.work_at_equal_shares(*fair[symptom.resource])
    return math.isclose(done, asked, rel_tol=CLOSE)


def _with_fair_shares(
    evidence: Evidence, finding: Finding, kind: ResourceKind
) -> dict[str, tuple[Steps, float]]:
    """Among the resources with a violation. Each comes with a core's speed, and its cores."""
    trace, capacities = evidence.paje, Capacities.in_(evidence, kind)
    places, shared = [], {}
    for container, type_ in trace.places_of("variables", kind.usage):
        name = container.name
        if name in shared or not finding.violations_on(name):
            continue
        if isinstance(capacity := capacities.of(name, trace.end), Capacity):
            cores = capacities.cores(name)
            places.append((container, type_))
            shared[name] = capacity.steps.times(1 / cores), cores
    fair: dict[str, tuple[Steps, float]] = {}
    for batch in trace.batches_at(places):
        one_core, core_counts = zip(*(shared[name] for name in batch.names), strict=True)
        fit = end_at_equal_shares(
            batch, StepsOfEach.of(one_core), np.array(core_counts), rounding_of(evidence), CLOSE
        )
        fair |= {name: shared[name] for name in compress(batch.names, fit)}
    return fair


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
    return HOST if symptom.violations[0].unit in (HOST.unit, HOST.work_unit) else LINK


def _bookings(symptom: Symptom, kind: ResourceKind) -> Bookings | None:
    usages = symptom.evidence.variables_of(symptom.resource, kind.usage)
    return Bookings.of(usages[0]) if usages else None
