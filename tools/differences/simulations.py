"""Random S4U programs, with all that a replay cannot have. driver.cpp carries out their orders."""

import re
from collections.abc import Callable
from random import Random
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from smpi_repro.case.platform_tree import platform_text
from smpi_repro.search.hunt.platforms import random_platform
from smpi_repro.search.hunt.resources import weighted
from smpi_repro.simgrid.options import Options
from tools.differences.program import ORDERS, PLATFORM, Program

_L07 = {"host/model": "ptask_L07"}
_MODELS = [
    *[_L07] * 4,
    _L07 | {"host/solver": "bmf"},
    *[{}] * 3,
    *({"network/model": name} for name in ("CM02", "SMPI", "IB", "raw", "Constant")),
    {"cpu/optim": "Full", "network/optim": "Full"},
    {"cpu/optim": "TI"},
    {"network/crosstraffic": "no"},
    {"network/solver": "bmf", "network/optim": "Full"},
]
_TRACING = {"tracing": "yes", "tracing/uncategorized": "yes", "tracing/categorized": "yes"}
_SHARE_TRACED = 0.08
_SHARE_WITH_WIFI = 0.15


class _Script:
    """The orders of one program, and the traits that they give it."""

    def __init__(self, random: Random, hosts: list[str], platform: Element) -> None:
        self.random, self.hosts = random, hosts
        self.links = [
            link.attrib["id"] + ("_UP" if link.get("sharing_policy") == "SPLITDUPLEX" else "")
            for link in platform.iter("link")
            if link.get("sharing_policy") != "WIFI"
        ]
        self.orders: list[str] = []
        self.traits: set[str] = set()

    def at(self, date: float, *words: object) -> None:
        self.orders.append(" ".join(map(str, ("at", date, *words))))
        self.traits.add(f"action:{words[0]}")

    def start(self, *words: object) -> None:
        self.at(self.random.choice([0, 0, 0, 0.3, 1]), *words)

    def later(self) -> float:
        return round(self.random.uniform(0.01, 2), 3)

    def amount(self, usual: float) -> int:
        return round(usual * self.random.uniform(0.1, 3))

    def two_hosts(self) -> list[str]:
        if self.random.random() < 0.05:
            self.traits |= {"fatpipe", "no-latency"}  # the loopback
            return [self.random.choice(self.hosts)] * 2
        return self.random.sample(self.hosts, 2)


def _flows(script: _Script) -> None:
    script.traits.add("plain-activity")
    for _ in range(script.random.randint(1, 6)):
        verb = script.random.choice(["send", "send", "put", "put", "get"])
        rate = [script.amount(1e7)] if verb == "put" and script.random.random() < 0.2 else []
        script.start(verb, *script.two_hosts(), script.amount(1e8), *rate)
        if rate:
            script.traits.add("bounded")


def _computations(script: _Script) -> None:
    script.traits.add("plain-activity")
    for _ in range(script.random.randint(1, 5)):
        bound = [script.amount(3e8)] if script.random.random() < 0.1 else []
        script.start("exec", script.random.choice(script.hosts), script.amount(1e9), *bound)
        if bound:
            script.traits.add("bounded")


def _parallel_tasks(script: _Script) -> None:
    random = script.random
    for _ in range(random.randint(2, 8)):
        hosts = random.sample(script.hosts, random.randint(2, min(4, len(script.hosts))))
        flops = [script.amount(1e9) for _ in hosts]
        sizes = [
            script.amount(5e7) if source != destination and random.random() < 0.3 else 0
            for source in hosts
            for destination in hosts
        ]
        script.start("ptask", len(hosts), *hosts, *flops, *sizes)


def _disks(script: _Script) -> None:
    hosts = script.random.sample(script.hosts, 2)
    script.orders += [f"disk {host} {script.amount(2e8)} {script.amount(1e8)}" for host in hosts]
    for _ in range(script.random.randint(1, 4)):
        verb = script.random.choice(["read", "write", "stream"])
        ends = script.random.choices(hosts, k=2 if verb == "stream" else 1)
        script.start(verb, *ends, script.amount(1e8))


def _virtual_machines(script: _Script) -> None:
    script.at(0, "vm", script.random.choice(script.hosts))
    for _ in range(script.random.randint(1, 3)):
        script.at(script.later(), "vm-exec", script.amount(1e9))
    script.at(script.later(), "vm-send", script.random.choice(script.hosts), script.amount(1e8))
    script.traits |= {"fatpipe", "no-latency"}  # that may be to its own host
    if script.random.random() < 0.3:
        script.at(script.later(), "freeze", script.later())


def _non_linear_sharing(script: _Script) -> None:
    if script.links:
        link, gain = script.random.choice(script.links), script.random.choice([0.5, 0.9, 4])
        script.orders.append(f"nonlinear {link} {gain}")


def _failure(script: _Script) -> None:
    # The first host runs the orders.
    choices = [("host", host) for host in sorted(script.hosts)[1:]]
    kind, name = script.random.choice([*choices, *(("link", link) for link in script.links)])
    script.at(script.later(), f"fail-{kind}", name, script.later())


def _link_changes(script: _Script) -> None:
    if not script.links:
        return
    link, date = script.random.choice(script.links), script.later()
    change = script.random.choice(["bandwidth", "bandwidth", "latency", "outage"])
    if change == "outage":
        script.at(date, "bandwidth", link, 0)
        script.at(date + 1, "bandwidth", link, script.amount(1e8))
        script.traits |= {"no-bandwidth", "bandwidth-change"}
    else:
        script.at(date, change, link, script.amount(1e8) if change == "bandwidth" else 0.002)
        script.traits.add(f"{change}-change")


def _pause(script: _Script) -> None:
    script.at(script.later(), "pause", 1, script.later())


Ingredient = Callable[[_Script], None]
_ANYWHERE: dict[Ingredient, float] = {_flows: 3, _computations: 2, _failure: 1, _link_changes: 1}
_UNDER_L07 = _ANYWHERE | {_parallel_tasks: 2}
_ELSEWHERE = _ANYWHERE | {_disks: 2, _virtual_machines: 1.5, _non_linear_sharing: 1.5, _pause: 1}


def random_simulation(seed: int, index: int) -> Program:
    random = Random(f"simulation {seed}/{index}")
    options = Options(
        random.choice(_MODELS) | (_TRACING if random.random() < _SHARE_TRACED else {})
    )
    if options.get("network/model") == "Constant":
        hosts, files, setup = _hosts_alone(random)
    elif random.random() < _SHARE_WITH_WIFI:
        hosts, files, setup = _wifi_cell(random)
        setup = [] if options.is_l07 else setup  # which has one rate for all
    else:
        (hosts, files), setup = random_platform(random), []

    if options.cpu_update == "TI":  # it takes hosts of one core
        files[PLATFORM] = re.sub(rb' core="\d+"', b"", files[PLATFORM])

    script = _Script(random, hosts, ElementTree.fromstring(files[PLATFORM]))
    script.orders += [*setup, *(["category all"] if "tracing" in options else [])]
    first = random.choice([_parallel_tasks, _flows]) if options.is_l07 else _flows
    first(script)
    for ingredient in dict.fromkeys(
        weighted(random, _UNDER_L07 if options.is_l07 else _ELSEWHERE)
        for _ in range(random.randint(0, 3))
    ):
        ingredient(script)
    orders = "".join(f"{order}\n" for order in script.orders).encode()
    return Program(files | {ORDERS: orders}, options, None, frozenset(script.traits))


_Site = tuple[list[str], dict[str, bytes], list[str]]  # hosts, files, and orders that set it up


def _hosts_alone(random: Random) -> _Site:
    """The Constant model takes no link."""
    hosts, root = [f"n{index}" for index in range(random.randint(2, 4))], _platform()
    zone = SubElement(root, "zone", id="world", routing="None")
    for host in hosts:
        SubElement(zone, "host", id=host, speed="1Gf")
    return hosts, {PLATFORM: platform_text(root)}, []


def _wifi_cell(random: Random) -> _Site:
    """Stations, their access point, and a server at the end of a cable."""
    stations, root = [f"station{index}" for index in range(random.randint(1, 3))], _platform()
    world = SubElement(root, "zone", id="world", routing="Full")
    cell = SubElement(world, "zone", id="cell", routing="Wifi")
    SubElement(cell, "prop", id="access_point", value="access")
    for host in ("access", *stations):
        SubElement(cell, "host", id=host, speed="1Gf")
    SubElement(
        cell, "link", id="air", bandwidth="54MBps,18MBps", latency="0s", sharing_policy="WIFI"
    )
    SubElement(
        SubElement(world, "zone", id="room", routing="Full"), "host", id="server", speed="1Gf"
    )
    bandwidth, latency = random.choice(["12MBps", "100MBps"]), random.choice(["0s", "1ms"])
    SubElement(world, "link", id="cable", bandwidth=bandwidth, latency=latency)
    route = SubElement(world, "zoneRoute", src="cell", dst="room", gw_src="access", gw_dst="server")
    SubElement(route, "link_ctn", id="cable")
    setup = [f"station air {host} {random.randint(0, 1)}" for host in ("access", *stations)]
    return ["access", "server", *stations], {PLATFORM: platform_text(root)}, setup


def _platform() -> Element:
    return Element("platform", version="4.1")
