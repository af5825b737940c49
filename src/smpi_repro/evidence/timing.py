"""A replay's activity log, in the reference model's terms."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from smpi_repro.base.deadline import check_in_time, time_limit
from smpi_repro.base.errors import excerpt
from smpi_repro.base.lazy import lazy
from smpi_repro.evidence import coverage
from smpi_repro.evidence.capacity import HOST, LINK, Inapplicable, ResourceKind, rate
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.work import flops_of_computations
from smpi_repro.model.comparison import Difference, Observed, Window, first_difference
from smpi_repro.model.prediction import Prediction, Step, predict
from smpi_repro.model.tasks import FATPIPE_WIDTH, Change, Resource, Task, Uncovered
from smpi_repro.mpi.actions import Place
from smpi_repro.paje.tokens import Floats, Mask
from smpi_repro.simgrid import inventory
from smpi_repro.simgrid.activity import NONE, Table
from smpi_repro.simgrid.library_server import LOOPBACK
from smpi_repro.simgrid.options import Options

Record = Any  # a row of one of the log's tables

_SAME_RATE = 1e-9  # relative


class _Route(NamedTuple):
    links: list[Resource]
    uses: dict[Resource, float]
    latency: float


def timing_of(replay: Replay) -> Timing:
    return replay.solver.remember(Timing, lambda: Timing(replay.solver))


class Timing:
    """Raises `Uncovered` for a replay that the model cannot judge.

    Computations and transfers are numbered together, the computations first.
    """

    def __init__(self, replay: SolverReplay) -> None:
        self.replay, self.build = replay, replay.build
        assert replay.case.platform
        self.rules = coverage.rules_of(replay.options, self.build)
        coverage.require_a_fine_clock(replay.options)
        coverage.require_covered_platform(replay.case.platform, self.build)
        self._inventory = replay.inventory
        self.log = replay.activity
        replay.require_the_traces_actions()
        self._flops = flops_of_computations(replay)
        self.resource = cache(self._resource)  # tasks share a resource by sharing the object
        self._route = cache(self._make_route)
        self._in_use = self._resources_in_use()
        for number in self._in_use:
            if unknowable := self._listed(number).unknowable:
                raise Uncovered(f"{excerpt(self.log.names[number])}: {unknowable}")
            if self._kind(number) is LINK:
                coverage.require_a_steady_latency(replay.case.platform, self.log.names[number])

    @lazy
    def difference(self) -> Difference | None:
        """The first task that ends at another time than in the model."""
        tie = None
        with self._in_time():
            for window in self._windows():
                try:
                    if found := first_difference(window):
                        return self._unless_cancelled(found)
                except Uncovered as error:
                    tie = tie or error
        if tie:
            raise tie
        return None

    @lazy
    def are_eager(self) -> Mask:
        """Which transfers leave before their receive is posted."""
        transfers = self.log.transfers
        are_small = transfers["bytes"] < self.rules.eager_below
        are_eager: Mask = are_small & ~transfers["is_synchronous"]
        return are_eager

    def predict(self, most_rates: int) -> tuple[Prediction, dict[Task, float]]:
        """The run in the model alone, and when each of its tasks ended in the replay."""
        self._require_a_fixed_course()
        log = self.log
        if len(self._starts) > most_rates:
            raise Uncovered(f"the reference model would work out over {most_rates:,} rates")
        programs: list[dict[int, Step]] = [{} for _ in log.ranks]
        ends = {}
        for number, row in enumerate(log.computations):
            task = self._computation(number)
            programs[row["rank"]][row["start"]["step"]], ends[task] = Step(task), row["end"]
        for row in log.pauses:
            task = Task((int(row["rank"]),), delay=float(row["end"] - row["start"]["time"]))
            programs[row["rank"]][row["start"]["step"]] = Step(task)
        for number in np.flatnonzero(log.have_arrived).tolist():
            row, task = log.transfers[number], self._transfer(number)
            sender, receiver = programs[row["source"]], programs[row["destination"]]
            sender[row["send_posted"]["step"]] = Step(task, awaits=False)
            sender[row["send_completed"]["step"]] = Step(task, posts=False)
            if not self.are_eager[number]:
                receiver[row["receive_posted"]["step"]] = Step(task, awaits=False)
            receiver[row["receive_completed"]["step"]] = Step(task, posts=False)
            ends[task] = row["end"]
        in_order = [[steps[at] for at in sorted(steps) if at != NONE] for steps in programs]
        with self._in_time():
            return predict(in_order, most_rates), ends

    def _in_time(self) -> AbstractContextManager[None]:
        """The model is far slower than SimGrid, and gets as long as a replay does."""
        timeout = self.replay.case.manifest.timeout
        return time_limit(
            timeout,
            f"the reference model did not get through this run in {timeout:g} s; "
            "to give it longer, raise `timeout` in case.toml or pass --timeout SECONDS",
        )

    def _require_a_fixed_course(self) -> None:
        """With other times, these may go another way."""
        log = self.log
        if log.transfers["is_wildcard"].any():
            raise Uncovered("the order of events decides which message MPI_ANY_SOURCE takes")
        if log.has_polls or log.are_named("test").any():
            raise Uncovered("the order of events decides how long a rank tests or polls")
        if "automatic" in self.replay.options.values():
            raise Uncovered("the times of the algorithms decide which one `automatic` takes")
        if "pair_rma" in self.replay.options.values():
            raise Uncovered("in a one-sided transfer, one rank posts for both")
        if (log.have_arrived & (log.transfers["receive_completed"]["step"] == NONE)).any():
            raise Uncovered("no rank waits for some message")

    # Windows

    def _windows(self) -> Iterator[Window]:
        """Where the replayer's certificate fails; or the whole run, if it says nothing."""
        log = self.log
        if not (log.is_certified and all(map(self._had_its_capacity, self._in_use))):
            yield self.whole_run()
            return
        # Under cpu/optim:TI computations have no rates to certify, and they slow no message.
        is_certified = np.ones(len(self._starts), bool)
        if not log.resources["has_load"].all():
            is_certified[: len(log.computations)] = False
            yield self._window(0, log.end, {}, among=~is_certified)
        firsts = np.searchsorted(log.remainders["doubt"], np.arange(len(log.doubts) + 1))
        for doubt, (start, end, is_clear) in enumerate(log.doubts.tolist()):
            rows = log.remainders[firsts[doubt] : firsts[doubt + 1]].tolist()
            left = {(rank, step): amount for amount, _, rank, step, _ in rows}
            window = self._window(start, end, left, among=is_certified)
            yield replace(window, has_wrong_rates=bool(is_clear))

    def whole_run(self) -> Window:
        return self._window(0, self.log.end, {})

    def from_rest(self, window: Window) -> Window:
        """The same, taken back to a time when no task was under way."""
        _, starts, _, latest_ends = self._in_order_of_start
        rests = starts[1:][(latest_ends[:-1] <= starts[1:]) & (starts[1:] <= window.start)]
        return self._window(float(rests.max(initial=0)), window.end, {})

    def _window(
        self,
        start: float,
        end: float,
        left: Mapping[tuple[int, int], float],
        among: Mask | None = None,
    ) -> Window:
        order, starts, ends, latest_ends = self._in_order_of_start
        first, stop = np.searchsorted(latest_ends, start), np.searchsorted(starts, end, "right")
        is_within = (ends[first:stop] > start) | (starts[first:stop] >= start)
        if among is not None:
            is_within &= among[order[first:stop]]
        numbers = order[first:stop][is_within]
        return Window(
            start,
            end,
            starts[first:stop][is_within].tolist(),
            np.sort(ends[first:stop][is_within]).tolist(),
            lambda place: self._observed(numbers[place], left),
        )

    @lazy
    def _starts(self) -> Floats:
        return np.concatenate((self.log.computations["start"]["time"], self.log.transfers["start"]))

    @lazy
    def _in_order_of_start(self) -> tuple[Table, Floats, Floats, Floats]:
        """The tasks' numbers, starts and ends, and the latest end so far."""
        order = np.argsort(self._starts, kind="stable")
        ends = np.concatenate((self.log.computations["end"], self.log.transfers["end"]))[order]
        return order, self._starts[order], ends, np.maximum.accumulate(ends)

    def _observed(self, number: int, left: Mapping[tuple[int, int], float]) -> Observed:
        check_in_time()
        computations = self.log.computations
        if number < len(computations):
            row, task = computations[number], self._computation(number)
            rank, begun = int(row["rank"]), row["start"]
            places = [Place(rank, int(begun["action"]))]
        else:
            row = self.log.transfers[number - len(computations)]
            task = self._transfer(number - len(computations))
            rank, begun = int(row["source"]), row["send_posted"]
            places = _places_of(row)
        end = float(row["end"])
        ended = [place for place in places if self._end_of(place) == end]
        remainder = left.get((rank, int(begun["step"])))
        return Observed(
            task,
            float(self._starts[number]),
            end,
            min(ended) if ended else places[0],
            ends_its_action=bool(ended),
            left=None if remainder is None else remainder / task.factor,
        )

    def _end_of(self, place: Place) -> float | None:
        """None for what a rank does after its last action."""
        ends = self.log.action_ends[place.rank]
        return float(ends[place.action]) if place.action < len(ends) else None

    def _unless_cancelled(self, found: Difference) -> Difference:
        transfers = self.log.transfers
        are_cut_short = ~self.log.have_arrived & ~transfers["is_detached"]
        if (transfers["start"][are_cut_short] < found.onset).any():
            raise Uncovered("a rank ends with a message under way, which SimGrid cancels")
        return found

    # Tasks

    def _computation(self, number: int) -> Task:
        rank = int(self.log.computations["rank"][number])
        host = self.resource(int(self.log.rank_hosts[rank]))
        return Task((rank,), float(self._flops[number]), {host: 1})

    def _transfer(self, number: int) -> Task:
        row = self.log.transfers[number]
        ranks = int(row["source"]), int(row["destination"])
        size = float(self.log.sizes[number])
        return self.rules.transfer(ranks, size, *self._route(int(row["route"])))

    def _make_route(self, route: int) -> _Route:
        hops, uses = self.log.hops, self.log.uses
        own_hops = hops[slice(*np.searchsorted(self._routes_of_hops, [route, route + 1]))]
        own_uses = uses[slice(*np.searchsorted(self._routes_of_uses, [route, route + 1]))]
        links = [self.resource(link) for _, link, is_back in own_hops.tolist() if not is_back]
        loads = dict.fromkeys(links, 1.0)  # in the order of the route
        for _, link, weight in own_uses.tolist():
            loads[self.resource(link)] = weight
        if not self.rules.weighs_by_latency and max(loads.values(), default=0) > 1:
            raise Uncovered("a route crosses a link twice, and the manual gives no share for that")
        return _Route(links, loads, float(self.log.routes["latency"][route]))

    @lazy
    def _routes_of_hops(self) -> Table:
        return np.ascontiguousarray(self.log.hops["route"])

    @lazy
    def _routes_of_uses(self) -> Table:
        return np.ascontiguousarray(self.log.uses["route"])

    # Resources

    def _resources_in_use(self) -> list[int]:
        log = self.log
        hosts = log.rank_hosts[np.unique(log.computations["rank"])]
        return [*np.unique(hosts).tolist(), *np.unique(log.hops["link"]).tolist()]

    def _kind(self, number: int) -> ResourceKind:
        return LINK if self.log.resources["is_link"][number] else HOST

    def _listed(self, number: int) -> inventory.Resource:
        """As the platform has it, which SimGrid may have misread."""
        name, kind = self.log.names[number], self._kind(number)
        if kind is HOST or name != LOOPBACK:
            return kind.of(self._inventory)[name]
        bandwidth = float(self.log.solver_rates[number].value[-1])
        stated = self.replay.options.get(Options.loopback_bandwidth.name, bandwidth)
        return inventory.Resource(float(stated), fatpipe=True)

    def _resource(self, number: int) -> Resource:
        name, listed = self.log.names[number], self._listed(number)
        width = FATPIPE_WIDTH if listed.fatpipe else listed.cores
        return Resource(
            name, listed.peak, width, partial(_changes, self._kind(number), name, listed)
        )

    def rate_history(self, resource: Resource) -> list[Change]:
        """Its first rate in SimGrid, and each that a profile gave it, even if it was the same."""
        return self._rate_histories[resource]

    @lazy
    def _rate_histories(self) -> dict[Resource, list[Change]]:
        histories: dict[int, list[Change]] = {number: [] for number in self._in_use}
        for time, value, number in self.log.rates.tolist():
            if number in histories:
                histories[number].append(Change(time, value))
        return {self.resource(number): history for number, history in histories.items()}

    def _had_its_capacity(self, number: int) -> bool:
        """The certificate takes each capacity from SimGrid, so that is checked here."""
        stated = rate(self._kind(number), self._listed(number), self.log.end)
        if isinstance(stated, Inapplicable):
            raise Uncovered(f"{excerpt(self.log.names[number])}: {stated.reason}")
        had = self.log.solver_rates[number]
        if len(stated.value) == 1 and len(had.value) == 2:  # as for nearly all, of thousands
            return math.isclose(had.value[-1], stated.value[0], rel_tol=_SAME_RATE)
        edges = np.unique(np.concatenate((stated.start, had.start, [self.log.end])))
        edges = edges.clip(0, self.log.end)
        # Each of them rounds the time of a change in its own way.
        middles = ((edges[:-1] + edges[1:]) / 2)[np.diff(edges) > 1e-9 + 1e-12 * edges[1:]]
        return np.allclose(had.at(middles), stated.at(middles), rtol=_SAME_RATE, atol=0)


def _places_of(transfer: Record) -> list[Place]:
    """The actions that wait for it, or else the one that sends it."""
    moments = ("source", "send_completed"), ("destination", "receive_completed")
    waiting = [Place(int(transfer[who]), int(transfer[when]["action"])) for who, when in moments]
    posting = Place(int(transfer["source"]), int(transfer["send_posted"]["action"]))
    return [place for place in waiting if place.action != NONE] or [posting]


def _changes(kind: ResourceKind, name: str, resource: inventory.Resource) -> Iterator[Change]:
    """A profile that repeats is unrolled twice as far each time that it runs out."""
    period = resource.profile.period if resource.profile else None
    told, horizon = -math.inf, period or math.inf
    while told < horizon:
        steps = rate(kind, resource, horizon)
        if isinstance(steps, Inapplicable):
            raise Uncovered(f"{excerpt(name)}: {steps.reason}")
        new = (steps.start > told) & (steps.start <= horizon)
        yield from map(Change, steps.start[new].tolist(), steps.value[new].tolist())
        told, horizon = horizon, 2 * horizon
