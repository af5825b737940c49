"""Known bugs in simulated time, each as a fault that is put into our model.

A bug is confirmed if the model, with its fault, ends every action when the replay does, up to and
including the first one that the sound model ends at another time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from itertools import combinations
from weakref import WeakKeyDictionary

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.model import comparison, predicted_time
from smpi_repro.invariants.timing import is_stated_time, simulated_time
from smpi_repro.judge.predictions import Symptom, solved_by_fair_bottleneck
from smpi_repro.model.comparison import agrees_until
from smpi_repro.model.programs import Scenario, programs_of
from smpi_repro.model.sharing import Sharing, Users, max_min
from smpi_repro.model.tasks import FATPIPE_WIDTH, Resource, Task, Uncovered

_WORK_PRECISION = 1e-5  # what is left of a resource, below which SimGrid takes it for full


class Fault(Enum):
    UNEQUAL_RAISES = auto()  # each round raises each task by another amount
    CHARGED_AGAIN = auto()  # a task that has stopped is charged its last raise in each later round
    FATPIPE_UNDERCHARGED = auto()  # a FATPIPE is charged the smallest raise of its flows
    ONE_CORE = auto()


_OF_THE_SOLVER = {Fault.UNEQUAL_RAISES, Fault.CHARGED_AGAIN, Fault.FATPIPE_UNDERCHARGED}

_found: WeakKeyDictionary[Evidence, Set[Fault]] = WeakKeyDictionary()


def timed_with(fault: Fault) -> Callable[[Symptom], bool]:
    def predicts(symptom: Symptom) -> bool:
        evidence = symptom.evidence
        if evidence not in _found:
            _found[evidence] = _fewest_faults_that_fit(symptom)
        if fault not in _found[evidence]:
            return False
        # No bug explains a stated time that is itself wrong.
        is_stated = symptom.invariant is simulated_time
        return not is_stated or is_stated_time(evidence, predicted_time(evidence))

    return predicts


def _fewest_faults_that_fit(symptom: Symptom) -> Set[Fault]:
    compared = comparison(symptom.evidence)
    if compared.difference is None:
        return set()
    for faults in _suspects(symptom, compared.scenario):
        programs = compared.programs
        if Fault.ONE_CORE in faults:
            programs = programs_of(_with_one_core(compared.scenario))
        try:
            until = compared.difference.observed
            if agrees_until(programs, compared.observed, _sharing(faults), until):
                return faults
        except Uncovered:
            break
    return set()


def _suspects(symptom: Symptom, scenario: Scenario) -> Iterator[Set[Fault]]:
    """The sets of faults that could show in this case, the smallest first."""
    links = {link for route in scenario.routes.values() for link in route.links}
    in_rounds = solved_by_fair_bottleneck(symptom)
    has_fatpipe = any(link.width == FATPIPE_WIDTH for link in links)
    could_show = {
        Fault.UNEQUAL_RAISES: in_rounds,
        Fault.CHARGED_AGAIN: in_rounds,
        Fault.FATPIPE_UNDERCHARGED: in_rounds and has_fatpipe,
        Fault.ONE_CORE: any(host.width > 1 for host in scenario.hosts),
    }
    possible = [fault for fault in Fault if could_show[fault]]
    for count in range(1, len(possible) + 1):
        yield from map(set, combinations(possible, count))


def _with_one_core(scenario: Scenario) -> Scenario:
    narrowed = {host: replace(host, width=1) for host in scenario.hosts}
    return replace(scenario, hosts=[narrowed[host] for host in scenario.hosts])


def _sharing(faults: Set[Fault]) -> Sharing:
    return partial(_in_rounds, faults) if faults & _OF_THE_SOLVER else max_min


def _in_rounds(
    faults: Set[Fault], users: Users, rate_of: Mapping[Resource, float]
) -> dict[Task, float]:
    """Each round raises a task by the least of its equal shares of what its resources have left.

    As in SimGrid, a task's speed is the part of it that is done in a second. The rounding matters:
    it decides whether a task meets its ceiling exactly, or takes one more round.
    """
    speeds = {task: 0.0 for tasks in users.values() for task in tasks}
    ceilings = {task: _ceiling(task, rate_of) for task in speeds}
    raises = dict.fromkeys(speeds, 0.0)
    rising = set(speeds)
    left = {
        resource: rate_of[resource] * (1 if resource.width == FATPIPE_WIDTH else resource.width)
        for resource in users
    }
    while rising:
        shares = {}
        for resource in left:
            if count := len(rising.intersection(users[resource])):
                shares[resource] = left[resource] / (
                    1 if resource.width == FATPIPE_WIDTH else count
                )
        if Fault.CHARGED_AGAIN not in faults:
            raises = {}
        for task in rising:
            share = min(shares[resource] for resource in task.resources)
            raises[task] = min(share / task.amount, ceilings[task] - speeds[task])
            speeds[task] += raises[task]
        rising = {task for task in rising if speeds[task] != ceilings[task]}
        for resource, share in shares.items():
            charges = [task.amount * raises[task] for task in users[resource] if task in raises]
            if resource.width != FATPIPE_WIDTH:
                for charge in charges:
                    left[resource] -= charge
            elif Fault.FATPIPE_UNDERCHARGED in faults:
                left[resource] -= min(share, *charges)
            else:
                fastest = max(task.amount * speeds[task] for task in users[resource])
                left[resource] = rate_of[resource] - fastest
            if left[resource] < _WORK_PRECISION:
                rising.difference_update(users[resource])
    return {task: speed * task.amount for task, speed in speeds.items()}


def _ceiling(task: Task, rate_of: Mapping[Resource, float]) -> float:
    limit = task.window_rate if task.is_message else rate_of[task.resources[0]]
    return limit / task.amount
