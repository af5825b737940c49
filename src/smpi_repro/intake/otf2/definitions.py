"""What an archive's events refer to by number."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from _otf2 import (
    GROUP_FLAG_GLOBAL_MEMBERS,
    GROUP_TYPE_COMM_GROUP,
    GROUP_TYPE_COMM_LOCATIONS,
    GROUP_TYPE_COMM_SELF,
    LOCATION_TYPE_CPU_THREAD,
    LOCATION_TYPE_METRIC,
    PARADIGM_COMPILER,
    PARADIGM_MPI,
    PARADIGM_SAMPLING,
    SYSTEM_TREE_DOMAIN_SHARED_MEMORY,
)

from smpi_repro.base.files import safe_name
from smpi_repro.base.records import record
from smpi_repro.intake.events.writer import WORLD, Communicator

KINDS = (
    *("String", "ClockProperties", "SystemTreeNode", "SystemTreeNodeDomain", "LocationGroup"),
    *("Location", "Region", "CallingContext", "Group", "Comm", "InterComm", "RmaWin"),
)
# By kind, the fields of each definition, in the order of OTF2's manual.
Records = Mapping[str, Sequence[tuple[Any, ...]]]

_MPI_FUNCTION = re.compile(r"MPI_(\w+?)(_c)?", re.ASCII | re.IGNORECASE)


class Location(NamedTuple):
    """A thread, or a stream of a GPU."""

    id: int
    events: int  # how many it should have


@record
class Comm:
    id: int  # as the neutral events have it
    groups: Sequence[Sequence[int] | None]  # of world ranks: two if inter, and None for oneself
    has_world_ranks: bool  # its events name peers by those

    @property
    def is_inter(self) -> bool:
        return len(self.groups) == 2

    def seen_from(self, rank: int) -> Communicator:
        """Its members are the ranks that this one can name."""
        peers = self.groups[0]
        if self.is_inter and (peers is None or rank in peers):
            peers = self.groups[1]
        return Communicator(self.id, [rank] if peers is None else peers)

    def index_of(self, named: int, members: Sequence[int]) -> int:
        """The place among the members of a rank that an event names."""
        if self.has_world_ranks:
            return members.index(named)
        if named >= len(members):
            raise ValueError(f"rank {named} of a communicator of {len(members)}")
        return named


class Definitions:
    """A reference to what is not defined raises LookupError."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._strings: dict[int, str] = dict(records["String"])
        self.is_from_eztrace = any(it.startswith("EZTrace ") for it in self._strings.values())
        self.ticks_per_second: int = next((clock[0] for clock in records["ClockProperties"]), 0)

        threads, processes, self.other_locations = self._ranks()
        self.threads: Sequence[Sequence[Location]] = threads  # by rank, its main one first
        self.hosts = self._hosts(processes)  # by rank; None if there is no system tree
        self.comms = self._comms()
        self.windows = {ref: comm for ref, _, comm, _ in records["RmaWin"] if comm in self.comms}
        self.functions = self._functions()  # by region, those of MPI
        self.functions_by_context = {
            ref: self.functions[region]
            for ref, region, *_ in records["CallingContext"]
            if region in self.functions
        }

    def _ranks(self) -> tuple[list[list[Location]], list[int], int]:
        """Their threads and their processes, and how many locations with events are left."""
        mains: Sequence[int] = []
        for _, _, kind, paradigm, _, members in self._records["Group"]:
            if kind == GROUP_TYPE_COMM_LOCATIONS and paradigm == PARADIGM_MPI:
                mains = members
        process_of = {ref: process for ref, *_, process in self._records["Location"]}
        main_of = {process_of[main]: main for main in mains}
        is_a_rank = set(mains)

        threads: dict[int, list[Location]] = defaultdict(list)
        others = 0
        for ref, _, kind, events, process in self._records["Location"]:
            if ref in is_a_rank:
                threads[ref].insert(0, Location(ref, events))
            elif events and kind == LOCATION_TYPE_CPU_THREAD and process in main_of:
                threads[main_of[process]].append(Location(ref, events))
            elif events and kind != LOCATION_TYPE_METRIC:
                others += 1
        return [threads[main] for main in mains], [process_of[main] for main in mains], others

    def _hosts(self, processes: Sequence[int]) -> list[str] | None:
        tree = {ref: fields for ref, *fields in self._records["SystemTreeNode"]}
        nodes = {ref for ref, (_, kind, _) in tree.items() if self._strings.get(kind) == "node"}
        for ref, domain in self._records["SystemTreeNodeDomain"]:
            if domain == SYSTEM_TREE_DOMAIN_SHARED_MEMORY:
                nodes.add(ref)
        place_of = {ref: place for ref, _, _, place, _ in self._records["LocationGroup"]}
        if not all(place_of[process] in tree for process in processes):
            return None

        def node_of(place: int) -> int:
            """A process may hang from a socket or a core."""
            above: list[int] = []
            while place in tree and place not in above:
                above.append(place)
                place = tree[place][2]
            return next((it for it in above if it in nodes), above[0])

        by_rank = [node_of(place_of[process]) for process in processes]
        names = {node: safe_name(self._strings.get(tree[node][0]) or "node") for node in by_rank}
        if len(set(names.values())) < len(names):  # as where each rack numbers its own
            names = {node: f"{name}-{node}" for node, name in names.items()}
        return [names[node] for node in by_rank]

    def _comms(self) -> dict[int, Comm]:
        """Those of MPI. Threads and GPUs have some too."""
        groups: dict[int, Sequence[int] | None] = {}
        with_world_ranks = set()
        for ref, _, kind, paradigm, flags, members in self._records["Group"]:
            if paradigm == PARADIGM_MPI and kind in (GROUP_TYPE_COMM_GROUP, GROUP_TYPE_COMM_SELF):
                if max(members, default=0) >= len(self.threads) > 0:
                    raise IndexError(f"rank {max(members)}")
                groups[ref] = members if kind == GROUP_TYPE_COMM_GROUP else None
                if flags.value & GROUP_FLAG_GLOBAL_MEMBERS.value:
                    with_world_ranks.add(ref)

        parts = {ref: [group] for ref, _, group, *_ in self._records["Comm"]}
        everyone = list(range(len(self.threads)))
        # A program may rename the world, and its copies come after it.
        world = next((ref for ref, [group] in parts.items() if groups.get(group) == everyone), None)
        parts |= {ref: [one, other] for ref, _, one, other, *_ in self._records["InterComm"]}
        return {
            ref: Comm(
                WORLD if ref == world else ref + 1,
                [groups[group] for group in own],
                has_world_ranks=own[0] in with_world_ranks,
            )
            for ref, own in parts.items()
            if own[0] in groups
        }

    def _functions(self) -> dict[int, str]:
        """As C spells them, and with no suffix for large counts."""
        functions = {}
        for ref, name, _, _, _, paradigm, *_ in self._records["Region"]:
            found = _MPI_FUNCTION.fullmatch(self._strings.get(name, ""))
            if found and paradigm not in (PARADIGM_COMPILER, PARADIGM_SAMPLING):
                functions[ref] = f"MPI_{found[1].capitalize()}"
        return functions
