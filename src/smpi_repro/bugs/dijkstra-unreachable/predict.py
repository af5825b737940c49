from collections import defaultdict
from xml.etree.ElementTree import Element

from smpi_repro.case.platform_tree import PlatformTree
from smpi_repro.evidence.replay import Replay

_NODES = ("host", "router", "zone", "AS", "cluster")
_ROUTES = ("route", "zoneRoute", "ASroute")


def some_node_is_out_of_reach(replay: Replay) -> bool:
    """Without this, a search that is only slow would pass for the bug, as Floyd is faster."""
    zones = PlatformTree(replay.case).elements("zone", "AS")
    return any(zone.get("routing", "").startswith("Dijkstra") and _is_split(zone) for zone in zones)


def _is_split(zone: Element) -> bool:
    nodes = {child.get("id", "") for child in zone if child.tag in _NODES}
    onward: dict[str, set[str]] = defaultdict(set)
    back: dict[str, set[str]] = defaultdict(set)
    for route in (child for child in zone if child.tag in _ROUTES):
        ends = route.get("src", ""), route.get("dst", "")
        is_one_way = route.get("symmetrical", "").upper() == "NO"
        for source, destination in [ends] if is_one_way else [ends, ends[::-1]]:
            onward[source].add(destination)
            back[destination].add(source)
    return any(not nodes <= _reached(set(sorted(nodes)[:1]), edges) for edges in (onward, back))


def _reached(frontier: set[str], edges: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    while frontier:
        reached |= frontier
        frontier = {neighbour for node in frontier for neighbour in edges[node]} - reached
    return reached
