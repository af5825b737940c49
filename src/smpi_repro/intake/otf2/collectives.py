"""Bring together the ranks' parts in each collective, since no part alone tells its sizes.

A communicator's nth collective is the nth that each member starts. The parts are sorted in a
database on disk, as a long run has more of them than memory should hold.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from _otf2 import RMA_SYNC_LEVEL_PROCESS

from smpi_repro.intake.events.losses import Loss
from smpi_repro.intake.otf2.archive import Event
from smpi_repro.intake.otf2.definitions import Definitions
from smpi_repro.intake.otf2.shares import actions_for
from smpi_repro.mpi.actions import Action

KINDS = (
    "MpiCollectiveEnd",
    "NonBlockingCollectiveRequest",
    "NonBlockingCollectiveComplete",
    "RmaCollectiveEnd",
)
_WITH_A_ROOT = frozenset({"bcast", "reduce", "gather", "gatherv", "scatter", "scatterv"})
_LOCAL = frozenset({"destroy_handle", "destroy_handle_and_deallocate"})

_TABLES = """
CREATE TABLE parts (
    comm, of_window, member, time, location, position, operation, root, sent, received
);
CREATE TABLE plans (location, position, comm, action, loss, PRIMARY KEY (location, position));
"""
_IN_ORDER = """
SELECT row_number() OVER (PARTITION BY member ORDER BY time, location, position) AS nth,
       location, position, operation, root, sent, received
FROM parts WHERE comm = ? AND of_window = ? ORDER BY nth, member
"""


class Plan(NamedTuple):
    """What a rank does for a collective."""

    comm: int
    action: Action | None  # None if it involves no other rank
    loss: Loss | None


class Collectives:
    """`add` each rank, then `match`, and then ask for plans."""

    def __init__(self, definitions: Definitions, database: sqlite3.Connection) -> None:
        self._definitions, self._database = definitions, database
        database.executescript(_TABLES)

    def add(self, rank: int, events: Iterable[Event]) -> None:
        started: dict[int, Event] = {}  # by request
        places: dict[int, tuple[int, Sequence[int]]] = {}  # by communicator, with its members
        for event in events:
            start, of_window = event, event.kind == "RmaCollectiveEnd"
            match event.kind, event.fields:
                case "NonBlockingCollectiveRequest", (request,):
                    started[request] = event
                    continue
                case "NonBlockingCollectiveComplete", (*fields, request) if request in started:
                    start = started.pop(request)
                case "MpiCollectiveEnd", fields:
                    pass
                case "RmaCollectiveEnd", (_, level, window, *_) if self.holds_back(level, window):
                    fields = "barrier", self._definitions.windows[window], 0, 0, 0
                case _:
                    continue
            operation, ref, root, sent, received = fields
            name, comm = str(operation).rpartition(".")[2].lower(), self._definitions.comms[ref]
            if ref not in places:
                members = comm.seen_from(rank).members
                places[ref] = (0 if comm.is_inter else members.index(rank)), members
            member, members = places[ref]
            if name in _LOCAL or (len(members) == 1 and not comm.is_inter):
                self._plan([(start.location, start.position, ref, "", None)])
            elif not comm.is_inter:
                root = comm.index_of(root, members) if name in _WITH_A_ROOT else 0
                part = ref, of_window, member, *start[:3], name, root, sent, received
                self._database.execute("INSERT INTO parts VALUES (?,?,?,?,?,?,?,?,?,?)", part)

    def match(self) -> None:
        self._database.execute("CREATE INDEX by_comm ON parts (comm, of_window)")
        counting = "SELECT comm, of_window, count(*) FROM parts GROUP BY comm, of_window, member"
        for series, rows in groupby(self._database.execute(counting), itemgetter(0, 1)):
            counts = [count for *_, count in rows]
            [members] = self._definitions.comms[series[0]].groups
            # Where a rank lacks one, nothing tells which.
            if members and len(counts) == len(members) and len(set(counts)) == 1:
                self._plan(self._matched(*series))

    def plan_for(self, start: Event) -> Plan | None:
        """None if it could not be matched."""
        query = "SELECT comm, action, loss FROM plans WHERE location = ? AND position = ?"
        row = self._database.execute(query, (start.location, start.position)).fetchone()
        if row is None:
            return None
        comm, words, loss = row[0], row[1].split(), row[2]
        action = Action(words[0], tuple(words[1:])) if words else None
        return Plan(comm, action, Loss(loss) if loss else None)

    def holds_back(self, level: Any, window: int) -> bool:
        """Whether a collective on a window makes its ranks wait for each other."""
        is_of_mpi = window in self._definitions.windows
        return is_of_mpi and (level & RMA_SYNC_LEVEL_PROCESS) == RMA_SYNC_LEVEL_PROCESS

    def _matched(self, comm: int, of_window: bool) -> Iterator[tuple[object, ...]]:
        for _, parts in groupby(
            self._database.execute(_IN_ORDER, (comm, of_window)), itemgetter(0)
        ):
            _, locations, positions, operations, roots, sent, received = zip(*parts, strict=True)
            is_one_call = len(set(operations)) == len(set(roots)) == 1
            if is_one_call and (worked := actions_for(operations[0], roots[0], sent, received)):
                loss = worked.loss.value if worked.loss else None
                for *start, action in zip(locations, positions, worked.actions, strict=True):
                    yield *start, comm, str(action), loss

    def _plan(self, rows: Iterable[tuple[object, ...]]) -> None:
        self._database.executemany("INSERT INTO plans VALUES (?,?,?,?,?)", rows)
