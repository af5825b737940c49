"""Max-min fair rates: no task can go faster without slowing one that is already no faster."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping

from smpi_repro.model.tasks import FATPIPE_WIDTH, Resource, Task

Users = Mapping[Resource, Collection[Task]]
Rates = Mapping[Resource, float]
# From the tasks at work on each resource, and each resource's present rate, to each task's rate.
Sharing = Callable[[Users, Rates], dict[Task, float]]


def max_min(users: Users, rate_of: Rates) -> dict[Task, float]:
    """Three flows share 100 MB/s, and two are held to 10 and 40 elsewhere: they get 10, 40, 50."""
    tasks = dict.fromkeys(task for tasks in users.values() for task in tasks)
    penalties = {task: task.penalty(rate_of) for task in tasks}
    ceilings = {task: task.ceiling(rate_of) for task in tasks}
    return fill(users, rate_of, penalties, ceilings)


def fill(
    users: Users, rate_of: Rates, penalties: Mapping[Task, float], ceilings: Mapping[Task, float]
) -> dict[Task, float]:
    """Raise one level, which is each task's rate times its penalty.

    A task stops at its own ceiling, or when a resource that it uses is full.
    """
    rates = {task: 0.0 for task, ceiling in ceilings.items() if ceiling == 0}
    top_levels = {task: ceilings[task] * penalties[task] for task in ceilings if task not in rates}
    by_top_level = sorted(top_levels, key=top_levels.__getitem__, reverse=True)
    spare = {it: rate_of[it] * it.width for it in users if it.width != FATPIPE_WIDTH}

    def level_that_fills(resource: Resource) -> float:
        rising = [task for task in users[resource] if task not in rates]
        load_per_level = sum([task.uses[resource] / penalties[task] for task in rising])
        return max(spare[resource], 0) / load_per_level if rising else math.inf

    full_at = {resource: level_that_fills(resource) for resource in spare}
    while len(rates) < len(ceilings):
        fullest = min(full_at, key=full_at.__getitem__, default=None)
        level = full_at[fullest] if fullest else math.inf
        # To stop a task below the level only raises the level, so these need no second look.
        stopped = {}
        while by_top_level and top_levels[by_top_level[-1]] <= level:
            if (task := by_top_level.pop()) not in rates:
                stopped[task] = ceilings[task]
        if fullest and not stopped:
            stopped = {
                task: level / penalties[task] for task in users[fullest] if task not in rates
            }
        rates |= stopped
        touched = {}
        for task, rate in stopped.items():
            for resource, load in task.uses.items():
                if resource in spare:
                    spare[resource] -= rate * load
                    touched[resource] = True
        full_at |= {resource: level_that_fills(resource) for resource in touched}
    return rates
