"""Random hosts, links and clusters, with their profiles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple, TypeVar
from xml.etree.ElementTree import Element, SubElement

Choice = TypeVar("Choice")

_SHARE_WITH_A_PROFILE = 0.25  # of the platforms


class _Varying(NamedTuple):
    """Something that a profile can change."""

    attribute: str
    values: list[str]


_SPEED = _Varying("speed_file", ["0.25", "0.5", "1"])
_BANDWIDTH = _Varying("bandwidth_file", ["2e7", "5e7", "1e8", "2e8", "3e8"])
_LATENCY = _Varying("latency_file", ["1e-5", "1e-3", "0.01"])

_MEGABYTES = (10, 40, 50, 100, 100, 200)  # that a link carries in a second
_CLUSTER_POLICIES = {"SHARED": 4, "FATPIPE": 1}

# By topology: the shapes, each with the number of hosts that it takes.
_SHAPES = {
    "FLAT": {"": 4},
    "FAT_TREE": {"1;4;1;1": 4, "2;2,2;1,2;1,1": 4, "2;2,3;1,2;1,2": 6, "2;4,2;2,1;1,2": 8},
    "TORUS": {"3": 3, "4": 4, "2,2": 4, "3,2": 6, "2,2,2": 8, "3,3": 9},
    "DRAGONFLY": {
        "2,1;1,1;2,1;1": 4,
        "1,1;2,1;2,2;2": 8,
        "2,2;2,1;2,1;1": 8,
        "3,1;1,1;3,1;1": 9,
    },
}
TOPOLOGIES = tuple(_SHAPES)


def weighted(random: Random, weights: Mapping[Choice, float]) -> Choice:
    return random.choices(list(weights), list(weights.values()))[0]


class Resources:
    """Adds resources to the zones of one platform, and keeps their names apart."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.hosts: list[str] = []
        self.profiles: dict[str, bytes] = {}  # by file name
        self._links = 0
        self._traces: list[tuple[Element, Element]] = []  # each with its zone
        self._has_profiles = random.random() < _SHARE_WITH_A_PROFILE
        self._has_latency = random.random() < 0.6

    def add_host(self, zone: Element) -> str:
        name = f"n{len(self.hosts)}"
        self.hosts.append(name)
        speed = weighted(self.random, {"1Gf": 8, "2Gf": 4, "466.1665Gf": 1, "1Gf,500Mf": 1})
        host = SubElement(zone, "host", id=name, speed=speed)
        if "," in speed:
            host.set("pstate", "1")
        self._sometimes(host, 0.4, core=self.random.choice(["2", "4"]))
        self._maybe_vary(zone, host, _SPEED, 0.4)
        return name

    def add_link(
        self, zone: Element, fatpipes: float = 1, megabytes: Sequence[int] = _MEGABYTES
    ) -> Element:
        """`fatpipes` is the weight of that sharing policy, against 12 for SHARED."""
        self._links += 1
        bandwidth = self.random.choice(megabytes)
        link = SubElement(
            zone,
            "link",
            id=f"l{self._links}",
            bandwidth=f"{bandwidth}MBps",
            latency=self._latency(),
        )
        policy = weighted(self.random, {"SHARED": 12, "FATPIPE": fatpipes, "SPLITDUPLEX": 1})
        if policy != "SHARED":
            link.set("sharing_policy", policy)
        self._maybe_vary(zone, link, _BANDWIDTH, 0.3)
        self._maybe_vary(zone, link, _LATENCY, 0.1)
        return link

    def add_cluster(self, parent: Element, topology: str) -> Element:
        shape, size = self.random.choice(list(_SHAPES[topology].items()))
        first = len(self.hosts)
        self.hosts += [f"n{first + index}" for index in range(size)]
        cluster = SubElement(
            parent,
            "cluster",
            id=f"c{first}",
            prefix="n",
            suffix="",
            radical=f"{first}-{first + size - 1}",
            speed="1Gf",
            bw="100MBps",
            lat=self._latency(),
        )
        self._sometimes(cluster, 0.5, sharing_policy=weighted(self.random, _CLUSTER_POLICIES))
        self._sometimes(cluster, 0.4, core="2")
        self._sometimes(cluster, 0.4, loopback_bw="1GBps", loopback_lat="0s")
        self._sometimes(cluster, 0.2, limiter_link="150MBps")
        if topology == "FLAT":
            policy = self.random.choice(["SHARED", "FATPIPE"])
            self._sometimes(cluster, 0.5, bb_bw="150MBps", bb_lat="1us", bb_sharing_policy=policy)
        else:
            cluster.attrib |= {"topology": topology, "topo_parameters": shape}
        return cluster

    def add_traces(self) -> None:
        """Last of all, since SimGrid's parser takes no <zoneRoute> after a <trace>."""
        for zone, element in self._traces:
            zone.append(element)

    def _sometimes(self, element: Element, chance: float, **attributes: str) -> None:
        if self.random.random() < chance:
            element.attrib |= attributes

    def _latency(self) -> str:
        return self.random.choice(["0s", "10us", "50us", "1ms"]) if self._has_latency else "0s"

    def _maybe_vary(self, zone: Element, element: Element, what: _Varying, chance: float) -> None:
        """Give the resource a profile of two steps: in a file, or in a <trace>."""
        if not self._has_profiles or self.random.random() >= chance:
            return
        times = sorted(self.random.sample([0, 0.25, 0.5, 1, 1.5, 2], 2))
        steps = "".join(f"{time} {self.random.choice(what.values)}\n" for time in times)
        # SimGrid 3.32 refuses a platform that connects a <trace> to a link.
        if what is not _SPEED or self.random.random() < 0.7:
            file = f"profile-{len(self.profiles)}.txt"
            loop = self.random.choice(["", "", "LOOPAFTER 1\n"])
            self.profiles[file] = (steps + loop).encode()
            element.set(what.attribute, file)
        else:
            name = element.attrib["id"]
            trace = f"{name}-speed"
            definition = Element("trace", id=trace, periodicity="3")
            definition.text = f"\n{steps}"
            connection = Element("trace_connect", kind="SPEED", trace=trace, element=name)
            self._traces += [(zone, definition), (zone, connection)]
