"""The same machine, written down in another way."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from xml.etree.ElementTree import Element

from smpi_repro.case.platform_tree import ZONES, PlatformTree
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.relations.relation import DoesNotApply, Variant

_NEW = "renamed-"
_ENDPOINTS = ("src", "dst", "gw_src", "gw_dst")
_LINK_CONNECTIONS = ("BANDWIDTH", "LATENCY", "LINK_AVAIL")
# These break a tie between two shortest paths by the order of the hosts.
_SHORTEST_PATHS = ("floyd", "dijkstra", "dijkstracache")
_ANY_MEMBERS = ("full", "none", *_SHORTEST_PATHS)  # the routings that ask nothing of a new member
_IDLE = "an-idle-host"


def renamed(original: SolverReplay) -> Variant:
    case = original.case
    tree = PlatformTree(case)
    nodes = _new_names(tree.elements("host", "peer", "router"), "node")
    links = _new_names(tree.elements("link", "backbone"), "link")
    for link, new in list(links.items()):
        for half in ("_UP", "_DOWN"):
            links.setdefault(link + half, new + half)
    generated = original.inventory.hosts.keys() - nodes.keys()
    nodes |= {host: _NEW + host for host in generated}
    for cluster in tree.elements("cluster", "cabinet"):
        prefix, suffix = cluster.get("prefix", ""), cluster.get("suffix", "")
        router = f"{prefix}{cluster.get('id')}_router{suffix}"
        if not cluster.get("router_id"):
            nodes.setdefault(router, _NEW + router)
        cluster.set("prefix", _NEW + prefix)

    for element in tree.root.iter():
        for attribute, names in _references(element, nodes, links).items():
            if (name := element.get(attribute)) in names:
                element.set(attribute, names[name])
    slots = [replace(slot, host=nodes.get(slot.host, slot.host)) for slot in case.slots]
    return Variant(replace(tree.case(), slots=slots), "with the hosts and links renamed")


def _new_names(elements: list[Element], noun: str) -> dict[str, str]:
    """They sort in the reverse order of the old ones."""
    names = sorted({element.get("id", "") for element in elements}, reverse=True)
    width = len(str(len(names)))
    return {name: f"{_NEW}{noun}-{number:0{width}}" for number, name in enumerate(names)}


def _references(
    element: Element, nodes: dict[str, str], links: dict[str, str]
) -> dict[str, dict[str, str]]:
    """The new names for each attribute that may hold one. A host and a link can be namesakes."""
    match element.tag:
        case "host" | "peer" | "router":
            return {"id": nodes}
        case "link" | "backbone" | "link_ctn":
            return {"id": links}
        case "host_link":
            return {"id": nodes, "up": links, "down": links}
        case "trace_connect":
            return {"element": links if element.get("kind") in _LINK_CONNECTIONS else nodes}
        case "prop":
            return {"value": nodes} if element.get("id") == "access_point" else {}
        case _:
            return dict.fromkeys((*_ENDPOINTS, "attach", "host"), nodes)


def reordered(original: SolverReplay) -> Variant:
    tree = PlatformTree(original.case)
    has_changed = False
    for zone in tree.elements(*ZONES):
        tags = ["link"] if _routing(zone) in _SHORTEST_PATHS else ["host", "link"]
        moved = [child for child in reversed(zone) if child.tag in tags]
        rest = [child for child in zone if child.tag not in tags]
        # They go where the first of them was, so that each is still declared before its use.
        place = list(zone).index(moved[-1]) if moved else 0
        children = [*rest[:place], *moved, *rest[place:]]
        has_changed = has_changed or children != list(zone)
        zone[:] = children
    if not has_changed:
        raise DoesNotApply("no zone lists hosts or links whose order is free")
    return Variant(tree.case(), "with the hosts and links in reverse order")


def with_an_idle_host(original: SolverReplay) -> Variant:
    tree = PlatformTree(original.case)
    taken = original.inventory.hosts
    if not (_add_to_a_zone(tree, taken) or _add_to_a_cluster(tree, taken)):
        raise DoesNotApply("one more host would change the topology")
    return Variant(tree.case(), "with an idle host added")


def _add_to_a_zone(tree: PlatformTree, taken: Collection[str]) -> bool:
    zones = [zone for zone in tree.elements(*ZONES) if _routing(zone) in _ANY_MEMBERS]
    if not zones or _IDLE in taken:
        return False
    zone = next((zone for zone in zones if zone.find("host") is not None), zones[0])
    member = Element("host", id=_IDLE, speed="1Gf")
    if zone.find("host") is None:  # a zone holds either hosts or zones
        host, member = member, Element("zone", id=f"{_IDLE}-zone", routing="Full")
        member.append(host)
    # In front, which gives every other member a new number.
    zone.insert(len(zone.findall("prop")), member)
    return True


def _add_to_a_cluster(tree: PlatformTree, taken: Collection[str]) -> bool:
    for cluster in tree.elements("cluster"):
        radical = cluster.get("radical", "")
        number = max(map(int, re.findall(r"\d+", radical))) + 1
        name = f"{cluster.get('prefix', '')}{number}{cluster.get('suffix', '')}"
        if cluster.get("topology", "FLAT") == "FLAT" and name not in taken:
            cluster.set("radical", f"{radical},{number}")
            return True
    return False


def _routing(zone: Element) -> str:
    return zone.get("routing", "").lower()
