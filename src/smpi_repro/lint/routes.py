"""The ranks' hosts have the routes that their messages need."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from smpi_repro.base.errors import excerpt
from smpi_repro.base.lazy import lazy
from smpi_repro.case.reading import Problems
from smpi_repro.case.zones import Leg, Zones
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.mpi.demand import Demand, HostPair
from smpi_repro.simgrid.inventory import Inventory
from smpi_repro.simgrid.options import Model, Options

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


def ways_back(case: Case, demand: Demand, options: Options) -> list[HostPair]:
    """The routes that cross-traffic takes, where they may differ from the messages' own."""
    if not (options.cross_traffic and case.platform and case.platform.may_be_one_way):
        return []
    return [(destination, source) for source, destination in demand.messages]


def check_routes(
    case: Case, inventory: Inventory, demand: Demand, options: Options, problems: Problems
) -> None:
    wording = _Wording(case, inventory)
    only_for_collectives = []
    for pair, links in inventory.routes.items():
        back = pair[1], pair[0]
        if links is not None and options.cross_traffic and back in inventory.fatal:
            is_told = back in demand.messages
            if pair in demand.messages and not is_told and wording.is_at_fault(back):
                need = "this message's acknowledgements need (network/crosstraffic)"
                problems.add("no route", *_line_of(case, demand, pair), wording.of(back, need))
        elif links is not None or not wording.is_at_fault(pair):
            continue
        elif pair in demand.messages:
            message = wording.of(pair, "this message needs")
            problems.add("no route", *_line_of(case, demand, pair), message)
        elif back not in demand.messages:
            only_for_collectives.append(pair)
    if not only_for_collectives:
        return
    # Which pairs talk is the algorithm's choice, unless all do or some host is cut off.
    certain = "alltoall" in demand.actions or not _connected(inventory, set(case.hosts))
    need = "the collectives need" if certain else "the collectives may need"
    message = wording.of(only_for_collectives[0], need)
    problems.add("no route", *_first_collective(case), message, "error" if certain else "warning")


class _Wording:
    """For the pairs of hosts that SimGrid gave no route for."""

    def __init__(self, case: Case, inventory: Inventory) -> None:
        assert case.platform
        self._platform, self._file = case.platform, case.manifest.platform
        self._inventory = inventory

    @lazy
    def _zones(self) -> Zones:
        return Zones(self._platform)

    def is_at_fault(self, pair: HostPair) -> bool:
        """An unknown host is reported as such, and the replay will show a fault of SimGrid's."""
        inventory = self._inventory
        if not all(host in inventory.hosts for host in pair) or pair in inventory.crashes_on:
            return False
        if pair in inventory.loops_on and not inventory.is_compiled:  # it may only have been slow
            return bool(self._zones.gap(*pair) or self._zones.misleading(*pair))
        return True

    def of(self, pair: HostPair, need: str) -> str:
        route = f"route from host {excerpt(pair[0])} to host {excerpt(pair[1])}, which {need}"
        if Options(self._platform.config).model is Model.CONSTANT:
            return (
                f"no {route}; smpirun overrides the platform's Constant network model, "
                "so pass --cfg network/model:Constant --cfg host/model:default"
            )
        if self._platform.library:
            return f"no {route}; add it in the source of {self._file}"
        if gap := self._zones.gap(*pair):
            return f"no {route}; in {self._file}, {self._remedy(gap)}"
        if leg := self._zones.misleading(*pair):
            return (
                f"SimGrid loses the {route}, as it may where one-way routes leave some of a "
                f'Dijkstra zone out of reach; in {self._file}, give {_name(leg)} routing="Floyd"'
            )
        return f"no {route}; look at the routes and the gateways between them in {self._file}"

    def _remedy(self, gap: Leg) -> str:
        zone, source, destination = _name(gap), excerpt(gap.source), excerpt(gap.destination)
        match gap.routing:
            case "none":
                return f'{zone} has routing="None"; make that "Full", and add routes to it'
            case "cluster" | "wifi" if gap.joins_zones:
                return f'{zone} cannot join zones; give it routing="Full" and a <zoneRoute>'
            case "cluster":
                linked = {link.get("id") for link in gap.zone.findall("host_link")}
                name = gap.destination if gap.source in linked else gap.source
                return (
                    f"give each host of {zone} a <host_link>, such as "
                    f'<host_link id="{name}" up="LINK" down="LINK"/>'
                )
            case "wifi":
                return f'give {zone} a <link> with sharing_policy="WIFI"'
            case "vivaldi" if gap.joins_zones:
                return (
                    f"{zone} leaves each of its zones by a router named after it; "
                    f'add <router id="router_{gap.source}"/> to {source}, '
                    f'and <router id="router_{gap.destination}"/> to {destination}'
                )
            case "vivaldi":
                return f"make each host of {zone} a <peer>, with coordinates of its own"
        tag = "zoneRoute" if gap.joins_zones else "route"
        remedy = f"add a <{tag}> from {source} to {destination} to {zone}"
        if gap.source != gap.destination and self._zones.has_way_back(gap):
            remedy += ', or remove symmetrical="NO" from the way back'
        return remedy


def _name(leg: Leg) -> str:
    return f"zone {excerpt(leg.zone.get('id', ''))}"


def _line_of(case: Case, demand: Demand, pair: HostPair) -> tuple[str, int]:
    """The file and the line of the first message between them."""
    rank, index = demand.messages[pair]
    return case.traces[rank].file, case.traces[rank].lines[index]


def _first_collective(case: Case) -> tuple[str, int]:
    """Its file and line."""
    return next(
        (trace.file, line)
        for trace in case.traces
        for action, line in zip(trace.actions, trace.lines, strict=True)
        if action.name in COLLECTIVES
    )


def _connected(inventory: Inventory, hosts: set[str]) -> bool:
    """Whether a chain of routes, taken in either direction, joins all these hosts."""
    neighbours = defaultdict(set)
    for (source, destination), links in inventory.routes.items():
        if links is not None:
            neighbours[source].add(destination)
            neighbours[destination].add(source)
    reached: set[str] = set()
    frontier = {min(hosts)}
    while frontier:
        reached |= frontier
        frontier = {neighbour for host in frontier for neighbour in neighbours[host]} - reached
    return reached >= hosts
