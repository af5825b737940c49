"""What one replay tells of its own length: its critical path, its waits and its ranks' work."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smpi_repro.analysis.explain import sharing
from smpi_repro.analysis.explain.calls import Call, Calls
from smpi_repro.analysis.explain.course import Course
from smpi_repro.analysis.explain.critical_path import PARTS, Part, critical_path
from smpi_repro.analysis.explain.waits import CAUSES, waits_in
from smpi_repro.base.errors import Unchecked
from smpi_repro.base.lazy import lazy
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.paje.tokens import Floats, Mask
from smpi_repro.simgrid.activity import ACTION_NAMES, NONE, ActivityLog, Table
from smpi_repro.simgrid.options import Model

_SHARED = {Part.COMPUTE: sharing.lost_in_computing, Part.TRANSFER: sharing.lost_in_transfer}


class Resource(NamedTuple):
    """A message's latency belongs to its whole route, which is named by its two hosts."""

    name: str
    kind: str  # host, link or route


class Portion(NamedTuple):
    """The seconds of the critical path that fall to a rank, a call or a resource."""

    owner: Mapping[str, int | str]  # such as {"rank": 3}
    parts: tuple[float, ...]  # by `Part`
    shared: float  # of those, lost to sharing; NaN where that is not known

    @property
    def time(self) -> float:
        return sum(self.parts)

    @property
    def figures(self) -> dict[str, float | None]:
        shared = None if math.isnan(self.shared) else self.shared
        return {"time": self.time, **dict(zip(PARTS, self.parts, strict=True)), "shared": shared}


class Waiting(NamedTuple):
    """All the waits of one kind of one rank for another, and the calls of the longest."""

    kind: str
    time: float
    calls: int
    call: Call
    culprit: Call


@dataclass(frozen=True, eq=False)
class Anatomy:
    calls: Calls
    path: Table  # of `SEGMENT`s; the next four have a row for each
    peers: Table  # for a message, the rank at its other end
    resource_numbers: Table  # places in `resources`, or NONE
    shared: Floats
    fills_the_window: Mask  # TCP's
    resources: Sequence[Resource]
    waits: Table  # of `WAIT`s
    work: Floats  # each rank's seconds in computation
    splits_messages: bool  # into latency and transfer; if not, they count as `OTHER`
    notes: Sequence[str]

    @lazy
    def seconds(self) -> Floats:
        """Of each segment."""
        seconds: Floats = self.path["end"] - self.path["start"]
        return seconds

    def seconds_in(self, part: Part) -> float:
        return float(self.seconds[self.path["part"] == part].sum())

    def shared_in(self, part: Part) -> float | None:
        lost = float(self.shared[self.path["part"] == part].sum())
        return None if np.isnan(lost) else lost

    @lazy
    def by_rank(self) -> list[Portion]:
        return self._portions(self.calls.rank[self.path["call"]], lambda rank: {"rank": rank})

    @lazy
    def by_call(self) -> list[Portion]:
        names = self.calls.name[self.path["call"]]
        return self._portions(names, lambda name: {"call": ACTION_NAMES[name]})

    @lazy
    def by_resource(self) -> list[Portion]:
        return self._portions(self.resource_numbers, lambda it: self.resources[it]._asdict())

    def _portions(
        self, keys: Table, owner: Callable[[int], Mapping[str, int | str]]
    ) -> list[Portion]:
        """The largest first."""
        has_one = keys != NONE
        distinct, group = np.unique(keys[has_one], return_inverse=True)
        cells = group * len(Part) + self.path["part"][has_one]
        parts = np.bincount(cells, self.seconds[has_one], len(distinct) * len(Part))
        shared = np.bincount(group, self.shared[has_one], len(distinct))
        rows = zip(
            map(owner, distinct.tolist()),
            map(tuple, parts.reshape(-1, len(Part)).tolist()),
            shared.tolist(),
            strict=True,
        )
        return sorted(map(Portion._make, rows), key=lambda portion: -portion.time)

    def waitings(self, most: int | None = None) -> list[Waiting]:
        """The longest first."""
        waits, calls, ranks = self.waits, self.calls, np.int64(len(self.work))
        pairs = calls.rank[waits["call"]] * ranks + calls.rank[waits["culprit"]]
        keys = pairs * len(CAUSES) + waits["cause"]
        order = np.lexsort((-waits["time"], keys))
        _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        totals = np.add.reduceat(waits["time"][order], firsts)
        chosen = np.argsort(-totals, kind="stable")[:most]
        longest = waits[order[firsts[chosen]]].tolist()
        return [
            Waiting(CAUSES[cause], total, count, calls[call], calls[culprit])
            for (cause, call, culprit, _), total, count in zip(
                longest, totals[chosen].tolist(), counts[chosen].tolist(), strict=True
            )
        ]


def anatomy_of(replay: SolverReplay) -> Anatomy:
    log, calls, notes = replay.activity, Calls.of(replay), []
    course = Course.of(log, calls)
    try:
        flow_starts: Floats | None = _flow_starts(replay)
    except Unchecked as lack:
        flow_starts = None
        notes.append(f"Messages count as `other`: {lack}.")
    path = critical_path(log, course, flow_starts)

    shared = np.zeros(len(path))
    for part, lost_in in _SHARED.items():
        if (is_of_part := path["part"] == part).any():
            try:
                shared[is_of_part] = lost_in(path[is_of_part], replay)
            except Unchecked as lack:
                shared[is_of_part] = np.nan
                notes.append(f"What sharing costs in {part.name.lower()} is not known: {lack}.")

    fills_the_window, flows = np.zeros(len(path), bool), path["part"] == Part.TRANSFER
    if flows.any():
        with suppress(Unchecked):  # for the reason that sharing is not known
            fills_the_window[flows] = sharing.fill_the_window(path[flows], replay)

    numbers, resources = _resources(path, log, fills_the_window)
    waits = waits_in(log, course, calls, replay.options.timing_precision)
    return Anatomy(
        calls=calls,
        path=path,
        peers=_peers(path, log, calls),
        resource_numbers=numbers,
        shared=shared,
        fills_the_window=fills_the_window,
        resources=resources,
        waits=waits,
        work=course.seconds_of_work(calls),
        splits_messages=flow_starts is not None,
        notes=notes,
    )


def _flow_starts(replay: SolverReplay) -> Floats:
    """When each transfer's latency is over."""
    log, model = replay.activity, replay.options.model
    if model is Model.NS_3:
        raise Unchecked("ns-3 does not tell latency from transfer")
    if log.tells_rates or model is Model.CONSTANT:
        return log.transfers["flow_start"]
    assert replay.case.platform
    if model is not Model.PTASK_L07 or replay.case.platform.profiles:
        raise Unchecked(f"SimGrid {replay.build.name} does not tell when a message's latency ends")
    latencies = np.append(log.routes["latency"], 0)  # the last is for NONE
    flow_starts: Floats = log.transfers["start"] + latencies[log.transfers["route"]]
    return flow_starts


def _resources(
    path: Table, log: ActivityLog, fills_the_window: Mask
) -> tuple[Table, list[Resource]]:
    """A message with no link to blame is its route's."""
    numbers = np.where(fills_the_window, NONE, sharing.resources_on(path, log)).astype(np.int64)
    on_a_route = np.flatnonzero((numbers == NONE) & (path["part"] != Part.OTHER))
    transfers, count = log.transfers[path["transfer"][on_a_route]], np.int64(len(log.names))
    ends = log.rank_hosts[transfers["source"]], log.rank_hosts[transfers["destination"]]
    numbers[on_a_route] = (ends[0] + 1) * count + ends[1]

    def resource(number: int) -> Resource:
        if number < count:
            return Resource(
                log.names[number], "link" if log.resources["is_link"][number] else "host"
            )
        source, destination = divmod(number, int(count))
        return Resource(f"{log.names[source - 1]} → {log.names[destination]}", "route")

    distinct = np.unique(numbers[numbers != NONE])
    places = np.where(numbers == NONE, NONE, np.searchsorted(distinct, numbers))
    return places, list(map(resource, distinct.tolist()))


def _peers(path: Table, log: ActivityLog, calls: Calls) -> Table:
    peers = np.full(len(path), NONE, np.int32)
    messages = np.flatnonzero(path["transfer"] != NONE)
    transfers = log.transfers[path["transfer"][messages]]
    is_sender = calls.rank[path["call"][messages]] == transfers["source"]
    peers[messages] = np.where(is_sender, transfers["destination"], transfers["source"])
    return peers
