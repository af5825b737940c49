"""The replay's timing, held against that of our own model."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from smpi_repro.base.units import quantity, rounded
from smpi_repro.evidence.capacity import HOST, LINK
from smpi_repro.evidence.ends import action_ends
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Unchecked, need
from smpi_repro.evidence.scenario import scenario_of
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.registry import Need, built_in
from smpi_repro.model.comparison import Difference, first_difference
from smpi_repro.model.programs import Scenario, programs_of
from smpi_repro.model.simulation import Simulation, Times
from smpi_repro.model.tasks import Program, Task, TooLarge, Uncovered
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.timelines import levels

EARLY, LATE = "early", "late"

# Unless the invariant is named.
MOST_ACTIONS = 200_000
MOST_RATES = 10_000_000

_ID = "matches-model"


@dataclass(frozen=True)
class Comparison:
    scenario: Scenario
    programs: list[Program]
    observed: Times
    difference: Difference | None


# The invariant and the known bugs' predictions all ask for the same one.
_comparisons: WeakKeyDictionary[Evidence, Comparison] = WeakKeyDictionary()


@built_in(_ID, Need.REPLAY | Need.SOLVER, limit_name="model", is_latecomer=True)
def matches_model(evidence: Evidence) -> Finding:
    """Only the first difference is a violation: the later ones may all follow from it."""
    compared = comparison(evidence)
    if compared.difference is None:
        return Finding("holds")
    return Finding("violated", 1, (_violation(evidence, compared, compared.difference),))


def comparison(evidence: Evidence) -> Comparison:
    if evidence not in _comparisons:
        with _unchecked_if_uncovered():
            _comparisons[evidence] = _compare(evidence)
    return _comparisons[evidence]


def predicted_time(evidence: Evidence) -> float:
    """When the run ends in the model alone, which takes no replay. Infinite for a deadlock."""
    with _unchecked_if_uncovered():
        programs = programs_of(_scenario_within_limit(evidence))
        return Simulation(programs, most_rates=_limit(evidence, MOST_RATES)).run().end


@contextmanager
def _unchecked_if_uncovered() -> Iterator[None]:
    try:
        yield
    except TooLarge as error:
        raise Unchecked(f"{error}; to check it all the same, use --invariant {_ID}") from None
    except Uncovered as error:
        raise Unchecked(str(error)) from None


def _scenario_within_limit(evidence: Evidence) -> Scenario:
    scenario = scenario_of(evidence)
    actions = sum(len(trace.actions) for trace in scenario.traces)
    if actions > _limit(evidence, MOST_ACTIONS):
        raise TooLarge(f"the case has over {MOST_ACTIONS:,} actions")
    return scenario


def _compare(evidence: Evidence) -> Comparison:
    scenario = _scenario_within_limit(evidence)
    programs = programs_of(scenario)
    observed = [ends.tolist() for ends in action_ends(evidence.from_solver())]
    difference = first_difference(programs, observed, _limit(evidence, MOST_RATES))
    return Comparison(scenario, programs, observed, difference)


def _limit(evidence: Evidence, unless_named: int) -> float:
    manifest = need(evidence.case).manifest
    named = {*(manifest.invariants or ()), *(entry.invariant for entry in manifest.expect)}
    return math.inf if _ID in named else unless_named


def _violation(evidence: Evidence, compared: Comparison, found: Difference) -> Violation:
    trace = compared.scenario.traces[found.rank]
    kind = EARLY if found.observed < found.predicted else LATE
    action = f"rank {found.rank}'s `{trace.actions[found.index]}`"
    place = f"{trace.file}:{trace.lines[found.index]}"
    in_the_model = (
        "never" if found.predicted == math.inf else f"at {quantity(found.predicted, 's')}"
    )
    message = (
        f"{action} ({place}) ends at {quantity(found.observed, 's')}, "
        f"and in the model {in_the_model}"
    )
    task = _culprit(evidence, compared, found)
    if task is None:
        return Violation(kind, message, ranks=(found.rank,))

    course = found.timeline.courses[task]
    resource = (course.bottleneck or min(task.resources, key=lambda link: link.rate)).name
    if found.observed <= course.start:
        message = f"{resource}: {message}; it ends before its message can cross this link"
        return Violation(kind, message, resource, ranks=task.ranks)
    if course.end == course.start:  # too little work to move the clock, so there is no rate
        return Violation(kind, f"{resource}: {message}", resource, ranks=task.ranks)
    unit = LINK.unit if task.is_message else HOST.unit
    observed_rate = task.amount / (found.observed - course.start)
    model_rate = task.amount / (course.end - course.start)
    what = f"the message from rank {task.ranks[0]} to rank {task.ranks[-1]}"
    rates = (
        f"{what if task.is_message else 'the computation'} averages "
        f"{rounded(observed_rate, unit, 6)}, and its fair share is {rounded(model_rate, unit, 6)}"
    )
    return Violation(
        kind,
        f"{resource}: {message}: {rates}",
        resource,
        start=course.start,
        end=found.observed,
        value=observed_rate,
        limit=model_rate,
        ratio=observed_rate / model_rate if model_rate else None,
        unit=unit,
        ranks=tuple(sorted(set(task.ranks))),
    )


def _culprit(evidence: Evidence, compared: Comparison, found: Difference) -> Task | None:
    """The task that ends the action. None for an action that uses no resource."""
    courses = found.timeline.courses
    awaited = compared.programs[found.rank][found.index].awaits
    tasks = [task for task in awaited if task.resources and task in courses]
    if len(tasks) > 1 and found.observed > found.predicted:
        # Any of them may be the late one, whose links must then be in use to the last.
        tasks = [task for task in tasks if _is_loaded(evidence, task, found.observed)] or tasks
    return max(tasks, key=lambda task: courses[task].end, default=None)


def _is_loaded(evidence: Evidence, message: Task, until: float) -> bool:
    solver, just_before = evidence.from_solver(), np.array([math.nextafter(until, 0)])
    return all(
        Steps.of(levels(load)).at(just_before).all()
        for link in message.resources
        for load in solver.variables_of(link.name, LINK.usage)
    )
