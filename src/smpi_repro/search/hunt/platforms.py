"""Random small platforms, of the shapes that users have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, pairwise
from random import Random
from xml.etree.ElementTree import Element, SubElement

from smpi_repro.case.platform_tree import platform_text
from smpi_repro.search.hunt.resources import TOPOLOGIES, Resources, weighted

# Adds a zone or a cluster to an element, and returns it.
Shape = Callable[[Resources, Element], Element]


def random_platform(
    random: Random, shape: Shape | None = None
) -> tuple[list[str], dict[str, bytes]]:
    """The hosts' names, and platform.xml with its profiles. Of any shape, unless one is given."""
    shape = shape or weighted(random, _WEIGHTS)
    resources, root = Resources(random), Element("platform", version="4.1")
    shape(resources, root)
    resources.add_traces()
    return resources.hosts, {"platform.xml": platform_text(root), **resources.profiles}


def one_host(name: str) -> bytes:
    root = Element("platform", version="4.1")
    SubElement(SubElement(root, "zone", id="world", routing="Full"), "host", id=name, speed="1Gf")
    return platform_text(root)


def bottlenecks(resources: Resources, parent: Element) -> Element:
    """Every route crosses one backbone, and the own link of the later of its two hosts."""
    zone = _zone(resources, parent, "Full")
    hosts = [resources.add_host(zone) for _ in range(resources.random.randint(5, 8))]
    backbone = resources.add_link(zone, fatpipes=5, megabytes=(150, 200))
    own_links = {
        host: resources.add_link(zone, megabytes=(10, 20, 30, 40, 50, 60, 300, 400))
        for host in hosts[1:]
    }
    for source, destination in combinations(hosts, 2):
        _add_route(zone, "route", [backbone, own_links[destination]], source, destination)
    return zone


def _backbone(resources: Resources, parent: Element) -> Element:
    """Every route crosses one backbone, and some cross their hosts' own links too."""
    random, zone = resources.random, _zone(resources, parent, "Full")
    hosts = [resources.add_host(zone) for _ in range(random.randint(2, 4))]
    backbone = resources.add_link(zone, fatpipes=8)
    own_links = {host: resources.add_link(zone) for host in hosts}
    for pair in combinations(hosts, 2):
        crossed = [own_links[host] for host in pair if random.random() < 0.4]
        _add_route(zone, "route", [backbone, *crossed], *pair)
    return zone


def _routed(resources: Resources, parent: Element) -> Element:
    """A tree of hosts and routers, in which SimGrid finds the routes."""
    random = resources.random
    zone = _zone(resources, parent, random.choice(["Floyd", "Dijkstra", "DijkstraCache"]))
    nodes = [resources.add_host(zone) for _ in range(random.randint(2, 4))]
    if random.random() < 0.5:
        router = SubElement(zone, "router", id=f"{zone.get('id')}-router")
        nodes.insert(1, router.attrib["id"])
    links = [resources.add_link(zone) for _ in nodes[1:]]
    for index, link in enumerate(links, 1):
        _add_route(zone, "route", [link], random.choice(nodes[:index]), nodes[index])
    return zone


def _cluster(resources: Resources, parent: Element) -> Element:
    world = SubElement(parent, "zone", id="world", routing="Full")
    resources.add_cluster(world, resources.random.choice(TOPOLOGIES))
    return world


def _flat_cluster(resources: Resources, parent: Element) -> Element:
    """The only kind that SimGrid 4.1 loads with no zone around it."""
    return resources.add_cluster(parent, "FLAT")


def _nested(resources: Resources, parent: Element) -> Element:
    """Sites, joined through their gateways: each to each, or in a chain that SimGrid follows."""
    random = resources.random
    routing = random.choice(["Full", "Full", "Floyd", "Dijkstra"])
    world = SubElement(parent, "zone", id="world", routing=routing)
    gateways = {}  # by site
    for _ in range(random.randint(2, 3)):
        site = weighted(random, {_backbone: 3, _routed: 1, _flat_cluster: 2})(resources, world)
        name = site.attrib["id"]
        gateways[name] = f"n{name}_router" if site.tag == "cluster" else resources.hosts[-1]
    pairs = list(combinations(gateways, 2) if routing == "Full" else pairwise(gateways))
    links = [resources.add_link(world) for _ in pairs]
    for (source, destination), link in zip(pairs, links, strict=True):
        route = _add_route(world, "zoneRoute", [link], source, destination)
        route.attrib |= {"gw_src": gateways[source], "gw_dst": gateways[destination]}
    return world


def _zone(resources: Resources, parent: Element, routing: str) -> Element:
    return SubElement(parent, "zone", id=f"z{len(resources.hosts)}", routing=routing)


def _add_route(
    zone: Element, tag: str, links: Sequence[Element], source: str, destination: str
) -> Element:
    route = SubElement(zone, tag, src=source, dst=destination)
    for link in links:
        step = SubElement(route, "link_ctn", id=link.attrib["id"])
        if link.get("sharing_policy") == "SPLITDUPLEX":
            step.set("direction", "UP")
    return route


_WEIGHTS: dict[Shape, float] = {
    _backbone: 5,
    bottlenecks: 2,
    _routed: 2,
    _cluster: 5,
    _flat_cluster: 0.5,
    _nested: 3,
}
