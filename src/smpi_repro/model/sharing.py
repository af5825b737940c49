"""Max-min fair rates: no task can go faster without slowing one that is already no faster."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping

from smpi_repro.model.tasks import Resource, Task

Users = Mapping[Resource, Collection[Task]]
# From the tasks at work on each resource, and each resource's present rate, to each task's rate.
Sharing = Callable[[Users, Mapping[Resource, float]], dict[Task, float]]


def max_min(users: Users, rate_of: Mapping[Resource, float]) -> dict[Task, float]:
    """Raise all rates together. A task stops at its own ceiling, or when a resource is full.

    Three flows share 100 MB/s, and two are held to 10 and 40 elsewhere: they get 10, 40 and 50.
    """
    ceilings: dict[Task, float] = {}
    for resource, tasks in users.items():
        rate = rate_of[resource]
        for task in tasks:
            ceiling = ceilings.get(task, task.window_rate)
            ceilings[task] = rate if rate < ceiling else ceiling
    by_ceiling = sorted(ceilings, key=ceilings.__getitem__, reverse=True)

    # Only a resource with more tasks than its width can fill up below their ceilings.
    rising = {
        resource: len(tasks) for resource, tasks in users.items() if len(tasks) > resource.width
    }
    spare = {resource: rate_of[resource] * resource.width for resource in rising}
    shares = {resource: spare[resource] / count for resource, count in rising.items()}
    rates: dict[Task, float] = {}

    def stop(task: Task, rate: float) -> None:
        rates[task] = rate
        for resource in task.resources:
            if resource in shares:
                rising[resource] -= 1
                spare[resource] -= rate
                if rising[resource]:
                    shares[resource] = spare[resource] / rising[resource]
                else:
                    del shares[resource]

    while by_ceiling:
        fullest = min(shares, key=shares.__getitem__, default=None)
        level = shares[fullest] if fullest else math.inf
        # To stop a task below the level only raises the level, so these need no second look.
        any_held = False
        while by_ceiling and ceilings[by_ceiling[-1]] <= level:
            task = by_ceiling.pop()
            if task not in rates:
                stop(task, ceilings[task])
                any_held = True
        if fullest and not any_held:
            for task in users[fullest]:
                if task not in rates:
                    stop(task, level)
    return rates
