"""The known faults of SimGrid's default model, put into ours."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Set
from enum import Enum, auto
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from smpi_repro.evidence.timing import Timing
from smpi_repro.model.comparison import Observed, Window, agrees_in, instant
from smpi_repro.model.sharing import Rates, Users, fill, max_min
from smpi_repro.model.simulation import Simulation
from smpi_repro.model.tasks import FATPIPE_WIDTH, Change, Resource, Task

_ROUNDING = 1e-12  # relative


class FlowFault(Enum):
    CONSTANT_PENALTY = auto()  # with no latency it is 1, until a profile sets one of the links
    FATPIPE_FILLED_BY_ONE = auto()  # the first flow to fill a FATPIPE stops all that cross it
    FIXED_BOUND = auto()  # a message never passes the bandwidth that its route had at its start
    CROSS_TRAFFIC_WEIGHED = auto()  # a change to a link on the way back changes the penalty too
    LATENCY_CUT_SHORT = auto()  # a message starts to flow when a profile sets one of its links
    PAUSE_IGNORED = auto()  # the computations of a host with no speed keep their rates
    # The solver leaves links out. That hangs on the order of events within an instant, which the
    # log lacks, so the model cannot be given this one.
    LINKS_LEFT_OUT = auto()


# With these a task may keep a rate that it had before the window.
_KEEP_A_RATE = {FlowFault.CROSS_TRAFFIC_WEIGHED, FlowFault.PAUSE_IGNORED}


def possible_faults(timing: Timing) -> list[FlowFault]:
    """Those that could show in this replay."""
    log, is_weighed = timing.log, timing.rules.weight_s > 0
    of_a_link = log.resources["is_link"][log.rates["resource"]]
    stops = log.rates["value"] == 0
    links_change = of_a_link.sum() > log.resources["is_link"].sum()
    weights_change = is_weighed and links_change and not stops[of_a_link].any()
    could_show = {
        FlowFault.CONSTANT_PENALTY: (log.routes["latency"] == 0).any(),
        FlowFault.FATPIPE_FILLED_BY_ONE: log.resources["is_fatpipe"][log.hops["link"]].any(),
        FlowFault.FIXED_BOUND: links_change,
        FlowFault.CROSS_TRAFFIC_WEIGHED: weights_change,
        FlowFault.LATENCY_CUT_SHORT: weights_change and log.routes["latency"].any(),
        FlowFault.PAUSE_IGNORED: stops[~of_a_link].any(),
    }
    return [fault for fault, could in could_show.items() if could]


def fits(faults: Set[FlowFault], timing: Timing, window: Window, until: float) -> bool:
    """Whether the model, with those faults, ends each task up to that time when the replay does."""
    if faults & _KEEP_A_RATE:
        window = timing.from_rest(window)
    return agrees_in(_FaultySimulation(faults, timing, window, until), window, until)


class _Flow(NamedTuple):
    """What SimGrid keeps for a message."""

    bound: float
    set_at: list[float]  # the times at which a profile sets one of its links
    penalties: list[float]  # from its start, and from each of those times


def _flow_of(seen: Observed, timing: Timing, faults: Set[FlowFault]) -> _Flow:
    """With SimGrid's own sums, since their rounding decides what a FATPIPE does."""
    task = seen.task
    if not task.links:
        return _Flow(math.inf, [], [1])
    rate_of = {link: _at_the_start(seen, timing.rate_history(link)) for link in task.uses}
    bound = min(task.window_rate, *(rate_of[link] for link in task.links))
    penalty = task.penalty(rate_of)
    is_constant = FlowFault.CONSTANT_PENALTY in faults and not task.delay
    flow = _Flow(bound, [], [1 if is_constant else penalty])
    if not task.weight_s:
        return flow
    for (time, rate), link in sorted(_settings(seen, timing), key=lambda it: it[0].time):
        before, rate_of[link] = rate_of[link], rate
        count = 1 if FlowFault.CROSS_TRAFFIC_WEIGHED in faults else task.links.count(link)
        if rate and before and penalty < math.inf:
            penalty += count * (task.weight_s / rate - task.weight_s / before)
        else:
            penalty = task.penalty(rate_of)
        flow.set_at.append(time)
        flow.penalties.append(penalty)
    return flow


def _settings(seen: Observed, timing: Timing) -> Iterator[tuple[Change, Resource]]:
    """What profiles do to its links while it is under way."""
    for link in seen.task.uses:
        history = timing.rate_history(link)
        last = bisect_right(history, seen.end, key=lambda change: change.time)
        yield from ((change, link) for change in history[_count_before(seen, history) : last])


class _FaultySimulation(Simulation):
    def __init__(
        self, faults: Set[FlowFault], timing: Timing, window: Window, until: float
    ) -> None:
        super().__init__(self._faulty_rates)
        self._faults = faults
        self._is_lazy = timing.replay.options.network_update == "Lazy"
        seen_of = {seen.task: seen for seen in window.up_to(until)}
        self._flow = cache(lambda task: _flow_of(seen_of[task], timing, faults))

    def start(self, task: Task, time: float) -> None:
        cuts = self._flow(task).set_at if FlowFault.LATENCY_CUT_SHORT in self._faults else []
        self.resume(task, min([time + task.delay, *cuts[:1]]), task.amount)

    def _faulty_rates(self, users: Users, rate_of: Rates) -> dict[Task, float]:
        tasks = dict.fromkeys(task for tasks in users.values() for task in tasks)
        if not any(task.is_message for task in tasks):
            is_paused = not any(rate_of[host] for host in users)
            if is_paused and FlowFault.PAUSE_IGNORED in self._faults:
                return {task: self.progress[task].rate for task in tasks}
            return max_min(users, rate_of)
        # The solver drops one with no penalty. A lazy update leaves its end where it was.
        penalties = {task: self._penalty(task) for task in tasks}
        dropped = {
            task: self.progress[task].rate if self._is_lazy else 0
            for task in tasks
            if penalties[task] <= 0
        }
        ceilings = {task: 0 if task in dropped else self._ceiling(task, rate_of) for task in tasks}
        rates = fill(users, rate_of, penalties, ceilings)
        if FlowFault.FATPIPE_FILLED_BY_ONE in self._faults:
            for level, pipe, task in _levels_that_fill(users, rate_of, penalties):
                # It may first meet its bound, which is the same figure but for rounding.
                is_bounded = self._flow(task).bound * penalties[task] < level
                if is_bounded or rates[task] * penalties[task] < level * (1 - _ROUNDING):
                    continue
                if held := {
                    other: level / penalties[other]
                    for other in users[pipe]
                    if rates[other] * penalties[other] > level * (1 + _ROUNDING)
                }:
                    ceilings |= held
                    rates = fill(users, rate_of, penalties, ceilings)
        return rates | dropped

    def _penalty(self, task: Task) -> float:
        flow = self._flow(task)
        return flow.penalties[bisect_right(flow.set_at, self.now * (1 + _ROUNDING))]

    def _ceiling(self, task: Task, rate_of: Rates) -> float:
        bound = self._flow(task).bound if FlowFault.FIXED_BOUND in self._faults else math.inf
        return min(task.ceiling(rate_of), bound)


def _count_before(seen: Observed, history: list[Change]) -> int:
    """A profile acts before the ranks do, except that they have the first turn of all."""
    return bisect_right(history, seen.start, key=lambda change: change.time) if seen.start else 1


def _at_the_start(seen: Observed, history: list[Change]) -> float:
    return history[_count_before(seen, history) - 1].rate


def _levels_that_fill(
    users: Users, rate_of: Rates, penalties: Mapping[Task, float]
) -> list[tuple[float, Resource, Task]]:
    """For each flow on each FATPIPE, the lowest first."""
    levels = [
        (rate_of[pipe] / (task.uses[pipe] / penalties[task]), pipe, task)
        for pipe, tasks in users.items()
        if pipe.width == FATPIPE_WIDTH
        for task in tasks
        if 0 < penalties[task] < math.inf
    ]
    return sorted(levels, key=lambda entry: entry[0])


def cut_short(timing: Timing, window: Window, until: float) -> list[Task]:
    """The messages that were paying their latency as a profile set one of their links, by then."""
    return [
        seen.task
        for seen in window.up_to(until)
        if seen.task.weight_s
        for history in map(timing.rate_history, seen.task.uses)
        for change in history[_count_before(seen, history) :][:1]
        if change.time < min(seen.flows_from, until)
    ]


def left_without_a_penalty(timing: Timing) -> list[Task]:
    """The messages of the run whose penalty comes to 0, as the way back is counted in it."""
    return [
        seen.task
        for seen in timing.whole_run().up_to(timing.log.end)
        if 0 in _flow_of(seen, timing, {FlowFault.CROSS_TRAFFIC_WEIGHED}).penalties
    ]


def may_leave_links_out(timing: Timing, window: Window, until: float) -> bool:
    """Whether by then a latency has ended just as another did, or as a profile set a link."""
    delayed = [seen for seen in window.up_to(until) if seen.task.delay]
    ends = [seen.flows_from for seen in delayed if window.start - instant(until) <= seen.flows_from]
    links = {link for seen in window.up_to(until) for link in seen.task.uses}
    settings = {change.time for link in links for change in timing.rate_history(link)[1:]}
    times = sorted(time for time in (*ends, *settings) if time <= until)
    return any(later - time <= instant(time) for time, later in pairwise(times))
