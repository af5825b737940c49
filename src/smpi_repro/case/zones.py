"""Where in a platform's zones the way from one host to another breaks off.

SimGrid alone decides whether there is a route. This only finds the zone to mend.
"""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from smpi_repro.case.platform import Platform

_ZONES = ("zone", "AS")
_NAMED = (*_ZONES, "cluster", "host", "peer", "router")
_ROUTES = ("route", "zoneRoute", "ASroute")
_DIJKSTRA = ("dijkstra", "dijkstracache")


class Leg(NamedTuple):
    """The part of a way that one zone routes: between two of its hosts, routers or zones."""

    zone: Element
    source: str
    destination: str

    @property
    def routing(self) -> str:
        return _routing(self.zone)

    @property
    def joins_zones(self) -> bool:
        ends = self.source, self.destination
        return any(it.tag in (*_ZONES, "cluster") and it.get("id") in ends for it in self.zone)


class _Hop(NamedTuple):
    source: str
    gateways: tuple[str | None, str | None]


class Zones:
    def __init__(self, platform: Platform) -> None:
        root = ElementTree.fromstring(platform.without_config.decode(errors="replace"))
        self._parents = {child: parent for parent in root.iter() for child in parent}
        self._named = {it.get("id", ""): it for it in root.iter() if it.tag in _NAMED}
        self._groups = [it for it in root.iter() if "radical" in it.attrib]
        self._hops = {zone: _hops_of(zone) for zone in root.iter() if zone.tag in _ZONES}

    def gap(self, source: str, destination: str) -> Leg | None:
        """The first leg that its zone has no route for."""
        return next((leg for leg, exists in self._legs(source, destination) if not exists), None)

    def has_way_back(self, leg: Leg) -> bool:
        return self._way(Leg(leg.zone, leg.destination, leg.source)) is not None

    def misleading(self, source: str, destination: str) -> Leg | None:
        """A leg in a Dijkstra zone of which its source cannot reach all. SimGrid may lose it."""
        legs = (leg for leg, _ in self._legs(source, destination))
        return next((leg for leg in legs if self._is_split(leg.zone, leg.source)), None)

    @property
    def has_split_dijkstra_zone(self) -> bool:
        return any(self._is_split(zone, next(iter(hops), "")) for zone, hops in self._hops.items())

    def _is_split(self, zone: Element, start: str) -> bool:
        hops = self._hops[zone]
        return _routing(zone) in _DIJKSTRA and len(_reached(hops, start)) < len(hops)

    def _legs(self, source: str, destination: str, depth: int = 0) -> Iterator[tuple[Leg, bool]]:
        """Each with whether it exists, from the outermost zone inwards."""
        sources, destinations = self._places(source), self._places(destination)
        zone = next((it for it in sources if it in destinations), None)
        if zone not in self._hops or depth > len(self._hops):  # a gateway may be in the wrong zone
            return
        leg = Leg(zone, sources[zone], destinations[zone])
        way = self._way(leg)
        yield leg, way is not None
        if way and leg.joins_zones:
            stops = [source, *(gateway for hop in way for gateway in hop.gateways), destination]
            for start, end in zip(stops[::2], stops[1::2], strict=True):
                if start and end and start != end:
                    yield from self._legs(start, end, depth + 1)

    def _places(self, name: str) -> dict[Element, str]:
        """The elements around it, from the innermost, each with the name of what leads to it."""
        if name in self._named:
            around = self._parents.get(self._named[name])
        else:
            around = next((group for group in self._groups if _holds(group, name)), None)
            if around is not None and around.tag == "cabinet":
                around = self._parents[around]
        places = {}
        while around is not None:
            places[around] = name
            name, around = around.get("id", ""), self._parents.get(around)
        return places

    def _way(self, leg: Leg) -> list[_Hop] | None:
        zone, source, destination = leg
        hops = self._hops[zone]
        match leg.routing:
            case "full":
                hop = hops.get(source, {}).get(destination)
                return [hop] if hop else None
            case "floyd" | "dijkstra" | "dijkstracache":
                reached, way = _reached(hops, source), list[_Hop]()
                if source not in hops or destination not in reached:
                    return None
                while hop := reached[destination]:
                    way.insert(0, hop)
                    destination = hop.source
                return way
            case "vivaldi" if leg.joins_zones:
                gateways = f"router_{source}", f"router_{destination}"
                return [_Hop(source, gateways)] if set(gateways) <= self._named.keys() else None
        return None  # the others need no <route>, so what they lack is something else


def _routing(zone: Element) -> str:
    return zone.get("routing", "").lower()


def _hops_of(zone: Element) -> dict[str, dict[str, _Hop]]:
    """By source and destination. Whatever a route names is a key."""
    hops: dict[str, dict[str, _Hop]] = defaultdict(dict)
    for route in zone:
        if route.tag in _ROUTES:
            source, destination = route.get("src", ""), route.get("dst", "")
            gateways = route.get("gw_src"), route.get("gw_dst")
            hops[source][destination] = _Hop(source, gateways)
            back = hops[destination]
            if route.get("symmetrical", "yes").lower() == "yes":
                back[source] = _Hop(destination, gateways[::-1])
    return dict(hops)


def _reached(hops: Mapping[str, Mapping[str, _Hop]], start: str) -> dict[str, _Hop | None]:
    """Each with the last hop of a shortest way to it."""
    reached: dict[str, _Hop | None] = {start: None}
    frontier = deque([start])
    while frontier:
        for end, hop in hops.get(frontier.popleft(), {}).items():
            if end not in reached:
                reached[end] = hop
                frontier.append(end)
    return reached


def _holds(group: Element, name: str) -> bool:
    """Whether it is a host of this <cluster> or <cabinet>, or its router."""
    prefix, suffix = group.get("prefix", ""), group.get("suffix", "")
    if name == (group.get("router_id") or f"{prefix}{group.get('id')}_router{suffix}"):
        return True
    found = re.fullmatch(f"{re.escape(prefix)}([0-9]{{1,9}}){re.escape(suffix)}", name)
    spans = re.findall(r"([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?", group.get("radical", ""))
    return found is not None and any(
        int(first) <= int(found[1]) <= int(last or first) for first, last in spans
    )
