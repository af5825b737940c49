"""The activity log: the one record of what happened in a replay.

native/activity_log.hpp writes it, and says what each field means. Long tables are mapped.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smpi_repro.base.lazy import lazy
from smpi_repro.mpi.actions import SIGNATURES
from smpi_repro.paje.grouping import stable_order
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.tokens import Floats, Mask

Table = NDArray[Any]  # of records

ACTION_NAMES = tuple(SIGNATURES)
NONE = -1  # for the action or the step of a moment that never came, whose time is infinite

_MAPPED_FROM = 1 << 20  # bytes; a map holds a descriptor, and many small replays may be open


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


_MOMENT = _record(time="f8", action="i4", step="i4")
_LEVEL = _record(time="f8", value="f8", resource="i8")
_RESOURCE = _record(cores="i4", is_link="?", is_fatpipe="?", is_wifi="?", has_load="?")
_RECORDS = {
    "actions": _record(start="f8", end="f8", rank="i4", index="i4", name="i8"),
    "computations": _record(start=_MOMENT, end="f8", flops="f8", rank="i8"),
    "pauses": _record(start=_MOMENT, end="f8", rank="i8"),
    "transfers": _record(
        **dict.fromkeys(("send_posted", "send_completed"), _MOMENT),
        **dict.fromkeys(("receive_posted", "receive_completed"), _MOMENT),
        **dict.fromkeys(("start", "end", "flow_start", "last_rate"), "f8"),
        bytes="i8",
        **dict.fromkeys(("source", "destination", "route"), "i4"),
        **dict.fromkeys(("is_collective", "is_synchronous", "is_detached", "is_wildcard"), "?"),
    ),
    "resources": _RESOURCE,
    "consumers": _record(traits=_RESOURCE, resource="i4", pstates="i4"),
    "power_states": _record(time="f8", full_load="f8", capacity="f8", consumer="i4", pstate="i4"),
    "loads": _LEVEL,
    "rates": _LEVEL,
    "routes": _record(latency="f8"),
    "hops": _record(route="i4", link="i4", is_back="i4"),
    "doubts": _record(start="f8", end="f8", is_clear="i8"),
    "remainders": _record(left="f8", doubt="i4", rank="i4", step="i4", unused="i4"),
    "ranks": _record(time="f8", rank="i4", host="i4"),
}
_SUMMARY = _record(
    end="f8",
    lost_transfers="i4",
    **dict.fromkeys(("is_certified", "has_polls", "is_cut_short", "tells_rates"), "?"),
)


@dataclass(frozen=True, eq=False)
class ActivityLog:
    """Hosts and links are known by their place in `resources` and `names`."""

    actions: Table
    computations: Table
    pauses: Table
    transfers: Table
    resources: Table
    consumers: Table
    power_states: Table
    loads: Table
    rates: Table
    routes: Table
    hops: Table
    doubts: Table
    remainders: Table
    ranks: Table
    names: Sequence[str]
    consumer_names: Sequence[str]
    consumer_properties: Sequence[tuple[tuple[str, str], ...]]  # each a name and a value
    end: float
    lost_transfers: int
    is_certified: bool
    has_polls: bool
    is_cut_short: bool  # then what was under way ends with it, or never
    tells_rates: bool
    envelope: int  # the bytes that each message carries besides its own
    cross_traffic: float  # the share of a flow that the model adds on the way back

    @lazy
    def rank_ends(self) -> Floats:
        return self._by_rank("time")

    @lazy
    def rank_hosts(self) -> NDArray[np.int32]:
        return self._by_rank("host")

    @lazy
    def action_ends(self) -> list[Floats]:
        """Rank by rank."""
        return _split(self.actions, "rank", len(self.ranks), "end")[0]

    @lazy
    def action_counts(self) -> Table:
        """Rank by rank."""
        return np.bincount(self.actions["rank"], minlength=len(self.ranks))

    def slots_of(self, ranks: Table, actions: Table) -> Table:
        """One number for each action of each rank, and one for what it does after the last."""
        return np.asarray(self._first_slots[ranks] + actions)

    @property
    def slot_count(self) -> int:
        return int(self._first_slots[-1])

    @lazy
    def _first_slots(self) -> Table:
        return np.append(0, np.cumsum(self.action_counts + 1))

    def link_named(self, name: str | None) -> int:
        return self._links_by_name[name]

    @lazy
    def _links_by_name(self) -> dict[str | None, int]:
        return {
            self.names[link]: link for link in np.flatnonzero(self.resources["is_link"]).tolist()
        }

    def are_named(self, name: str) -> Mask:
        """Which of the actions."""
        are_named: Mask = self.actions["name"] == ACTION_NAMES.index(name)
        return are_named

    @lazy
    def sizes(self) -> Floats:
        """What each transfer puts on a link that it crosses, in bytes."""
        sizes: Floats = self.transfers["bytes"] + float(self.envelope)
        return sizes

    @lazy
    def have_arrived(self) -> Mask:
        """Which of the transfers. The run may end before one that nobody waits for."""
        have_arrived: Mask = np.isfinite(self.transfers["end"])
        return have_arrived

    @lazy
    def link_bytes(self) -> Floats:
        """The payload of each resource. A route that lists a link twice crosses it twice."""
        there = self.hops[self.hops["is_back"] == 0]
        on_routes = self.by_route(self.sizes * self.have_arrived)
        return _sums(there["link"], on_routes[there["route"]], len(self.resources))

    def by_route(self, amounts: Floats) -> Floats:
        """Adds up a figure of each transfer."""
        have_started = self.transfers["route"] != NONE
        return _sums(self.transfers["route"][have_started], amounts[have_started], len(self.routes))

    @lazy
    def uses(self) -> Table:
        """For each route and link, the load that a rate of 1 puts on it, cross-traffic included."""
        hops, count = self.hops, len(self.resources)
        keys, use = np.unique(hops["route"] * np.int64(count) + hops["link"], return_inverse=True)
        uses = np.zeros(len(keys), _record(route="i8", link="i8", weight="f8"))
        uses["route"], uses["link"] = np.divmod(keys, count)
        weights = np.where(hops["is_back"], self.cross_traffic, 1)
        on_a_fatpipe = self.resources["is_fatpipe"][hops["link"]]
        np.add.at(uses["weight"], use[~on_a_fatpipe], weights[~on_a_fatpipe])
        np.maximum.at(uses["weight"], use[on_a_fatpipe], weights[on_a_fatpipe])
        return uses

    @lazy
    def solver_loads(self) -> list[Steps]:
        """Of each resource, in flops or bytes a second."""
        return self._steps(self.loads)

    @lazy
    def solver_rates(self) -> list[Steps]:
        """Each host's speed for one core, and each link's bandwidth, as SimGrid had them."""
        return self._steps(self.rates)

    def _steps(self, levels: Table) -> list[Steps]:
        times, values = _split(levels, "resource", len(self.resources), "time", "value")
        return list(map(Steps.from_changes, times, values))

    def _by_rank(self, field: str) -> NDArray[Any]:
        return np.array(self.ranks[field][np.argsort(self.ranks["rank"])])


def read_log(folder: Path, *, envelope: int, cross_traffic: float) -> ActivityLog | None:
    """None unless it is whole."""
    if not (folder / "summary").exists():
        return None
    summaries = np.fromfile(folder / "summary", _SUMMARY)
    if not len(summaries):
        return None
    fields: dict[str, Any] = dict(zip(_SUMMARY.names or (), summaries[0].item(), strict=True))
    fields |= {name: _mapped(folder / name, record) for name, record in _RECORDS.items()}
    stated = [text.split("\x1f") for text in _texts(folder / "wattages")]
    fields["consumer_names"] = [it[0] for it in stated]
    fields["consumer_properties"] = [tuple(zip(it[1::2], it[2::2], strict=False)) for it in stated]
    names = _texts(folder / "names")
    return ActivityLog(**fields, names=names, envelope=envelope, cross_traffic=cross_traffic)


def _texts(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="replace").split("\0")[:-1]


def _mapped(path: Path, record: np.dtype[Any]) -> Table:
    is_small = path.stat().st_size < _MAPPED_FROM
    return np.fromfile(path, record) if is_small else np.asarray(np.memmap(path, record, "r"))


def _sums(keys: NDArray[Any], amounts: Floats, count: int) -> Floats:
    return np.bincount(keys, amounts, count).astype(np.float64)


def _split(table: Table, key: str, count: int, *fields: str) -> list[list[Floats]]:
    """Each of those fields, in the log's order, for each value of the key from 0 up."""
    keys = table[key].astype(np.min_scalar_type(count))  # so that the table is gone through once
    order, stops = stable_order(keys), np.cumsum(np.bincount(keys, minlength=count))
    return [np.split(table[field][order], stops[:-1]) for field in fields]
