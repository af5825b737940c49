"""Known bugs in simulated time, each as a fault that is put into our model.

A bug is confirmed if the model, with its fault, ends every task when the replay does, up to and
including the first one that the sound model ends at another time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from enum import Enum, auto
from functools import partial
from itertools import combinations
from weakref import WeakKeyDictionary

from smpi_repro.case.options import is_l07
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import unchecked_if_uncovered
from smpi_repro.invariants.model import difference, predicted_time
from smpi_repro.invariants.timing import is_stated_time, simulated_time
from smpi_repro.judge.predictions import Symptom, solved_by_fair_bottleneck
from smpi_repro.model.comparison import agrees_until
from smpi_repro.model.sharing import Rates, Users, max_min
from smpi_repro.model.tasks import FATPIPE_WIDTH, Task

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
    found = difference(symptom.evidence)
    if found is None:
        return set()
    for faults in _suspects(symptom):
        with unchecked_if_uncovered():
            if agrees_until(found.window, partial(_faulty, faults), found.observed):
                return faults
    return set()


def _suspects(symptom: Symptom) -> Iterator[Set[Fault]]:
    """The sets of faults that could show in this case, the smallest first."""
    resources = symptom.evidence.timing.log.resources
    in_rounds = solved_by_fair_bottleneck(symptom)
    could_show = {
        Fault.UNEQUAL_RAISES: in_rounds,
        Fault.CHARGED_AGAIN: in_rounds,
        Fault.FATPIPE_UNDERCHARGED: in_rounds and resources["is_fatpipe"].any(),
        Fault.ONE_CORE: is_l07(symptom.evidence.options) and (resources["cores"] > 1).any(),
    }
    possible = [fault for fault in Fault if could_show[fault]]
    for count in range(1, len(possible) + 1):
        yield from map(set, combinations(possible, count))


def _faulty(faults: Set[Fault], users: Users, rate_of: Rates) -> dict[Task, float]:
    # Computations share their host with nothing else.
    resource, tasks = next(iter(users.items()))
    if Fault.ONE_CORE in faults and tasks and not any(task.is_message for task in tasks):
        return dict.fromkeys(tasks, rate_of[resource] / len(tasks))
    sharing = partial(_in_rounds, faults) if faults & _OF_THE_SOLVER else max_min
    return sharing(users, rate_of)


def _in_rounds(faults: Set[Fault], users: Users, rate_of: Rates) -> dict[Task, float]:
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
            share = min(shares[resource] for resource in task.uses)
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


def _ceiling(task: Task, rate_of: Rates) -> float:
    limit = task.window_rate if task.is_message else task.ceiling(rate_of)
    return limit / task.amount
