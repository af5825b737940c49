"""The machine of a real run, as a platform, or its ranks on the user's own platform."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from smpi_repro.base.errors import SmpiReproError, counted
from smpi_repro.base.records import record
from smpi_repro.base.units import rounded
from smpi_repro.case.platform import Platform, quoted
from smpi_repro.intake.new_case import DEFAULT_PLATFORMS_OPTIONS, DEFAULT_SPEED, SWITCH, star
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.inventory import take_inventory
from smpi_repro.simgrid.options import Options

# The platform's figures are what a message really gets. SMPI's default factors, which were fitted
# to one Ethernet cluster, would multiply the latency by 2 to 12.
OPTIONS = {
    **DEFAULT_PLATFORMS_OPTIONS,
    "network/model": "CM02",
    Options.has_cross_traffic.name: "no",
}


class Network(NamedTuple):
    """From one rank to another."""

    latency: float  # seconds
    bandwidth: float  # bytes a second

    def __str__(self) -> str:
        return f"{rounded(self.latency, 's', 3)} and {rounded(self.bandwidth, 'B/s', 3)}"


_ASSUMED_WITHIN, _ASSUMED_BETWEEN = Network(5e-7, 5e9), Network(2e-6, 1.25e9)


@record
class Machine:
    hosts: Sequence[str]  # by rank
    cores: Mapping[str, int]  # by host
    within: Network | None = None  # a node; None if it was not measured
    between: Network | None = None
    shares: Mapping[int, float] | None = None  # by rank, of its host's cores, if that is known

    @property
    def platform(self) -> Platform:
        """Each host has a link to one switch and a link back, and a loopback that is not shared."""
        within, between = self.within or _ASSUMED_WITHIN, self.between or _ASSUMED_BETWEEN
        half_way = between._replace(latency=between.latency / 2)
        hosts, links, routes = [], [], []
        for name, cores in self.cores.items():
            host = quoted(name)
            hosts.append(f'<host id={host} speed="{DEFAULT_SPEED}" core="{cores}"/>')
            ways = [("loopback", host, host, within, "FATPIPE")]
            if len(self.cores) > 1:
                ways += [("up", host, SWITCH, half_way, "SHARED")]
                ways += [("down", SWITCH, host, half_way, "SHARED")]
            for way, source, destination, network, policy in ways:
                link = quoted(f"{name}-{way}")
                links.append(
                    f'<link id={link} bandwidth="{network.bandwidth / 1e6:.4g}MBps" '
                    f'latency="{network.latency * 1e6:.4g}us" sharing_policy="{policy}"/>'
                )
                routes.append(
                    f'<route src={source} dst={destination} symmetrical="NO">'
                    f"<link_ctn id={link}/></route>"
                )
        if len(self.cores) > 1:
            hosts.append(f'<host id={SWITCH} speed="{DEFAULT_SPEED}"/>')
        return star([*hosts, *links, *routes])

    def __str__(self) -> str:
        cores = counted(sum(self.cores.values()), "core")
        parts = [f"{counted(len(self.cores), 'host')} with {cores}"]
        if len(self.cores) < len(self.hosts):
            parts.append(_told(self.within, _ASSUMED_WITHIN, "within a host"))
        if len(self.cores) > 1:
            parts.append(_told(self.between, _ASSUMED_BETWEEN, "between hosts"))
        return "; ".join(parts)

    def placed_on(self, platform: Platform, build: Build) -> list[str]:
        """By name; or else host for host, if those have the cores; or else core by core."""
        cores = cores_by_host(platform, build)
        if set(self.hosts) <= cores.keys():
            return list(self.hosts)
        ranks_on = Counter(self.hosts)
        stand_ins = dict(zip(ranks_on, cores, strict=False))
        if all(it in stand_ins and cores[stand_ins[it]] >= n for it, n in ranks_on.items()):
            return [stand_ins[host] for host in self.hosts]
        slots = (name for name, count in cores.items() for _ in range(count))
        return list(islice(cycle(slots), len(self.hosts)))


def cores_by_host(platform: Platform, build: Build) -> dict[str, int]:
    """In order of name. Raises if SimGrid refuses the platform, or finds no host in it."""
    inventory = take_inventory(build, platform)
    if not inventory or not inventory.hosts:
        raise SmpiReproError(f"found no host in {platform.file}; leave --platform out")
    return {name: inventory.hosts[name].cores for name in sorted(inventory.hosts)}


def _told(measured: Network | None, assumed: Network, where: str) -> str:
    return f"{measured} {where}" if measured else f"{assumed} {where} (assumed, not measured)"
