"""The resource behind each segment of the critical path, and the time lost to sharing it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from smpi_repro.analysis.explain.critical_path import Part
from smpi_repro.base.errors import Unchecked
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.timing import timing_of
from smpi_repro.evidence.work import flops_of_computations
from smpi_repro.paje.grouping import ranges, stable_order
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.tokens import Floats, Mask
from smpi_repro.simgrid.activity import NONE, ActivityLog, Table

_SAME_LOAD = 6  # decimals of a share, so that of two full links the narrower is named


def resources_on(path: Table, log: ActivityLog) -> Table:
    """A computation's host, and the link of a transfer that was fullest meanwhile; or NONE."""
    resources = np.full(len(path), NONE, np.int32)
    is_work = path["part"] == Part.COMPUTE
    resources[is_work] = log.rank_hosts[log.computations["rank"][path["computation"][is_work]]]

    flows = np.flatnonzero(path["part"] == Part.TRANSFER)
    flow_of_use, uses = _uses_of(log, log.transfers["route"][path["transfer"][flows]])
    fullness = np.zeros(len(uses))
    for link, rows in _groups(uses["link"]):
        segments = path[flows[flow_of_use[rows]]]
        edges = np.column_stack((segments["start"], segments["end"])).ravel()
        load = log.solver_loads[link].integrals(edges)[::2]
        capacity = log.solver_rates[link].integrals(edges)[::2]
        fullness[rows] = load / np.where(capacity > 0, capacity, np.inf)
    # The last in this order is the one that stays.
    order = np.lexsort((uses["weight"], fullness.round(_SAME_LOAD)))
    resources[flows[flow_of_use[order]]] = uses["link"][order]
    return resources


def lost_in_computing(segments: Table, replay: SolverReplay) -> Floats:
    """How much sooner each would have ended with a core to itself."""
    log = replay.activity
    assert replay.case.platform
    if not replay.options.hosts_have_a_load and replay.case.platform.profiles:
        raise Unchecked("with cpu/optim:TI SimGrid does not tell a host's speed over time")
    rows = segments["computation"]
    flops, alone = flops_of_computations(replay)[rows], np.zeros(len(rows))
    for host, own in _groups(log.rank_hosts[log.computations["rank"][rows]]):
        alone[own] = _seconds_for(flops[own], log.solver_rates[host], segments["start"][own])
    return _lost(segments, alone, replay)


def lost_in_transfer(segments: Table, replay: SolverReplay) -> Floats:
    """How much sooner each would have ended as the only message on its links."""
    log = replay.activity
    routes, amounts = _routes_and_amounts(segments, replay)

    # What no profile changes is worked out for all routes at once, as there may be millions.
    steady = np.array([_steady_rate(rates) for rates in log.solver_rates])
    uses, top_rates = log.uses, _window_rates(replay)
    np.minimum.at(top_rates, uses["route"], steady[uses["link"]] / uses["weight"])
    alone = amounts / top_rates[routes]

    varying = uses[np.isinf(steady[uses["link"]])]
    changing = np.flatnonzero(np.isin(routes, varying["route"]))
    for route, rows in _groups(routes[changing]):
        own = changing[rows]
        rates = Steps.constant(top_rates[route])
        for _, link, weight in varying[varying["route"] == route].tolist():
            rates = _lower(rates, log.solver_rates[link].times(1 / weight))
        alone[own] = _seconds_for(amounts[own], rates, segments["start"][own])
    return _lost(segments, alone, replay)


def fill_the_window(segments: Table, replay: SolverReplay) -> Mask:
    """The transfers that go as fast as the TCP window lets them, so that no link slows them."""
    routes, amounts = _routes_and_amounts(segments, replay)
    seconds = amounts / _window_rates(replay)[routes]
    can_be_told = seconds > replay.options.timing_precision
    found: Mask = can_be_told & (_lost(segments, seconds, replay) == 0)
    return found


def _routes_and_amounts(segments: Table, replay: SolverReplay) -> tuple[Table, Floats]:
    """An amount is what the model has the links carry for a message."""
    log, rules = replay.activity, timing_of(replay).rules
    sizes = log.sizes[segments["transfer"]]
    amounts = sizes / rules.bandwidth_factors.of_each(sizes)
    return log.transfers["route"][segments["transfer"]], amounts


def _window_rates(replay: SolverReplay) -> Floats:
    """By route: one window for each round trip."""
    latencies, window = replay.activity.routes["latency"], timing_of(replay).rules.tcp_window
    rates = np.full(len(latencies), np.inf)
    if window:
        np.divide(window, 2 * latencies, out=rates, where=latencies > 0)
    return rates


def _lost(segments: Table, alone: Floats, replay: SolverReplay) -> Floats:
    """What the solver's clock cannot tell from nothing is no loss."""
    lost = segments["end"] - segments["start"] - alone
    rounding = replay.options.timing_precision + 16 * np.spacing(segments["end"])
    return np.where(lost > rounding, lost, 0)


def _steady_rate(rates: Steps) -> float:
    """Infinite for one that changes."""
    values = rates.value[1:]
    return float(values[0]) if len(values) and (values == values[0]).all() else np.inf


def _lower(first: Steps, second: Steps) -> Steps:
    starts = np.union1d(first.start, second.start)
    return Steps(starts, np.minimum(first.at(starts), second.at(starts)))


def _seconds_for(amounts: Floats, rates: Steps, starts: Floats) -> Floats:
    """To get through each amount at these rates, from its own start."""
    times, values = rates.start[1:], rates.value[1:]
    if len(values) == 1:
        steady: Floats = amounts / values[0]
        return steady
    done = np.append(0, np.cumsum(values[:-1] * np.diff(times)))  # by each change
    first = np.searchsorted(times, starts, "right") - 1
    goals = done[first] + values[first] * (starts - times[first]) + amounts
    last = np.maximum(np.searchsorted(done, goals) - 1, first)
    rest = (goals - done[last]) / np.where(values[last] > 0, values[last], np.inf)
    seconds: Floats = times[last] + rest - starts
    return seconds


def _uses_of(log: ActivityLog, routes: Table) -> tuple[Table, Table]:
    """Each use of a link by each of these routes, and the place of its route among them."""
    in_order = np.ascontiguousarray(log.uses["route"])
    firsts = np.searchsorted(in_order, routes)
    counts = np.searchsorted(in_order, routes, "right") - firsts
    return np.repeat(np.arange(len(routes)), counts), log.uses[ranges(firsts, counts)]


def _groups(keys: Table) -> Iterator[tuple[int, Table]]:
    """Each key, with its rows in order."""
    order = stable_order(keys)
    distinct, firsts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False)
