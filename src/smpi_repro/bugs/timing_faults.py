"""Known bugs in simulated time, each as a fault that is put into the reference model.

A bug is confirmed if the model, with its fault, ends every task when the replay does, up to and
including the first one that the sound model ends at another time. The faults of ptask_L07 are
here, and those of the default model in flow_faults.py.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from enum import Enum, auto
from functools import partial
from itertools import combinations
from typing import TypeVar

import numpy as np

from smpi_repro.bugs import flow_faults
from smpi_repro.bugs.cures import with_full_updates
from smpi_repro.bugs.flow_faults import FlowFault
from smpi_repro.bugs.signs import Symptom
from smpi_repro.evidence.delays import first_delay
from smpi_repro.evidence.timing import Timing, timing_of
from smpi_repro.invariants.matches_model import predicted_time
from smpi_repro.invariants.timing import is_stated_time, simulated_time
from smpi_repro.model.comparison import OF_THE_CLOCK, SECONDS, Difference, agrees_until
from smpi_repro.model.sharing import Rates, Users, max_min
from smpi_repro.model.tasks import FATPIPE_WIDTH, Task

_WORK_PRECISION = 1e-5  # what is left of a resource, below which SimGrid takes it for full


class Fault(Enum):
    UNEQUAL_RAISES = auto()  # each round raises each task by another amount
    CHARGED_AGAIN = auto()  # a task that has stopped is charged its last raise in each later round
    FATPIPE_UNDERCHARGED = auto()  # a FATPIPE is charged the smallest raise of its flows
    ONE_CORE = auto()


_OF_THE_SOLVER = {Fault.UNEQUAL_RAISES, Fault.CHARGED_AGAIN, Fault.FATPIPE_UNDERCHARGED}

_AnyFault = TypeVar("_AnyFault", Fault, FlowFault)


def timed_with(fault: Fault | FlowFault) -> Callable[[Symptom], bool]:
    def predicts(symptom: Symptom) -> bool:
        replay = symptom.replay
        if replay.options.is_l07 != isinstance(fault, Fault):
            return False
        faults = replay.remember(_faults_behind, lambda: _faults_behind(timing_of(replay)))
        return fault in faults and is_held_to_a_true_time(symptom)

    return predicts


def is_held_to_a_true_time(symptom: Symptom) -> bool:
    """No bug explains a stated time that is itself wrong."""
    is_stated = symptom.invariant is simulated_time
    return not is_stated or is_stated_time(symptom.replay, predicted_time(symptom.replay))


def _faults_behind(timing: Timing) -> Set[Fault | FlowFault]:
    # These faults are in the rates, and none of them holds back a start.
    if first_delay(timing) or not (found := timing.difference):
        return set()
    if timing.replay.options.is_l07:
        return _fewest(
            _possible_faults(timing),
            lambda faults: agrees_until(found.window, partial(_faulty, faults), found.observed),
        )
    return _flow_faults(timing, found) or _faults_of_the_update(timing, found)


def _fewest(possible: Sequence[_AnyFault], fit: Callable[[Set[_AnyFault]], bool]) -> set[_AnyFault]:
    """The smallest set that fits. It is empty if none does."""
    sizes = range(1, len(possible) + 1)
    sets = (set(faults) for size in sizes for faults in combinations(possible, size))
    return next(filter(fit, sets), set())


def _flow_faults(timing: Timing, found: Difference) -> set[FlowFault]:
    return _fewest(
        flow_faults.possible_faults(timing),
        lambda faults: flow_faults.fits(faults, timing, found.window, found.observed),
    )


def _faults_of_the_update(timing: Timing, found: Difference) -> set[FlowFault]:
    """Two bugs hang on which links the solver looks at again, which our account lacks.

    So the replay must have what sets the bug off, and with full updates the model must fit.
    """
    is_cut_short = bool(flow_faults.cut_short(timing, found.window, found.observed))
    may_leave_out = flow_faults.may_leave_links_out(timing, found.window, found.observed)
    if not (is_cut_short or may_leave_out):
        return set()
    whole = _with_full_updates(timing, selective="no")
    left = _flow_faults(whole, whole.difference) if whole.difference else set()
    if whole.difference and not left:
        return set()
    if is_cut_short and FlowFault.LATENCY_CUT_SHORT in left:
        return {FlowFault.LATENCY_CUT_SHORT}
    if may_leave_out and _end_otherwise(whole, _with_full_updates(timing, selective="yes")):
        return {FlowFault.LINKS_LEFT_OUT}
    return set()


def _with_full_updates(timing: Timing, selective: str) -> Timing:
    replay = timing.replay
    return timing_of(replay.solver_of(with_full_updates(replay.case, selective)))


def _end_otherwise(one: Timing, other: Timing) -> bool:
    ends, other_ends = (np.sort(timing.log.transfers["end"]) for timing in (one, other))
    return len(ends) != len(other_ends) or not np.allclose(ends, other_ends, OF_THE_CLOCK, SECONDS)


def _possible_faults(timing: Timing) -> list[Fault]:
    """Those of ptask_L07 that could show in this case."""
    resources = timing.log.resources
    in_rounds = timing.replay.options.host_solver == "fairbottleneck"
    could_show = {
        Fault.UNEQUAL_RAISES: in_rounds,
        Fault.CHARGED_AGAIN: in_rounds,
        Fault.FATPIPE_UNDERCHARGED: in_rounds and resources["is_fatpipe"].any(),
        Fault.ONE_CORE: (resources["cores"] > 1).any(),
    }
    return [fault for fault in Fault if could_show[fault]]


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
