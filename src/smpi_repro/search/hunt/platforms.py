"""Random small platforms.

A seed must go on giving the same case, so keep the order in which numbers are drawn.
"""

from __future__ import annotations

from itertools import combinations
from random import Random

from smpi_repro.case.platform import PROLOGUE

_PLATFORM = """\
<platform version="4.1">
  <zone id="world" routing="Full">
{elements}  </zone>
</platform>
"""
_BACKBONE = "backbone"


def random_platform(random: Random) -> tuple[list[str], dict[str, bytes]]:
    """The hosts' names, and platform.xml with its profiles."""
    hosts = [f"n{index}" for index in range(random.randint(2, 4))]
    zone = _RandomZone(random)
    if random.random() < 0.12:
        zone.add_cluster(len(hosts))
    else:
        zone.add_routed_hosts(hosts)
    elements = "".join(f"    {element}\n" for element in zone.elements)
    text = PROLOGUE + _PLATFORM.format(elements=elements)
    return hosts, {"platform.xml": text.encode(), **zone.profiles}


class _RandomZone:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.elements: list[str] = []
        self.profiles: dict[str, bytes] = {}  # by file name

    def add_cluster(self, size: int) -> None:
        policy = self.random.choice([None, "SHARED", "SHARED", "FATPIPE"])
        attributes = [
            f'id="c" prefix="n" suffix="" radical="0-{size - 1}"',
            'speed="1Gf" bw="100MBps" lat="10us"',
            f'sharing_policy="{policy}"' if policy else "",
            self.random.choice(["", 'core="2"']),
            self.random.choice(["", 'bb_bw="200MBps" bb_lat="1us"']),
            self.random.choice(["", 'loopback_bw="1GBps" loopback_lat="0s"']),
        ]
        self.elements.append(f"<cluster {' '.join(filter(None, attributes))}/>")

    def add_routed_hosts(self, hosts: list[str]) -> None:
        """Every route crosses one backbone, and some cross their hosts' own links too."""
        for host in hosts:
            self._add_host(host)
        backbone = self._add_link(_BACKBONE)
        own_links = {host: self._add_link(f"{host}-link") for host in hosts}
        for source, destination in combinations(hosts, 2):
            steps = backbone
            for host in (source, destination):
                if self.random.random() < 0.4:
                    steps += own_links[host]
            self.elements.append(f'<route src="{source}" dst="{destination}">{steps}</route>')

    def _add_host(self, name: str) -> None:
        speed = self._weighted_choice(
            {
                'speed="1Gf"': 8,
                'speed="2Gf"': 4,
                'speed="466.1665Gf"': 1,
                'speed="1Gf,500Mf" pstate="1"': 1,
            }
        )
        cores = self.random.choice([1, 1, 1, 2, 4])
        profile = self._maybe_profile("speed_file", ["0.25", "0.5", "1"])
        self.elements.append(f'<host id="{name}" {speed} core="{cores}"{profile}/>')

    def _add_link(self, name: str) -> str:
        """Returns the element by which a route crosses it."""
        policy = self._weighted_choice(
            {"SHARED": 12, "FATPIPE": 12 if name == _BACKBONE else 2, "SPLITDUPLEX": 0.4}
        )
        bandwidth = self.random.choice([50, 100, 100, 200])
        latency = self.random.choice(["0s", "0s", "10us", "1ms"])
        profile = self._maybe_profile("bandwidth_file", ["5e7", "1e8", "2e8"])
        self.elements.append(
            f'<link id="{name}" bandwidth="{bandwidth}MBps" latency="{latency}" '
            f'sharing_policy="{policy}"{profile}/>'
        )
        direction = ' direction="UP"' if policy == "SPLITDUPLEX" else ""
        return f'<link_ctn id="{name}"{direction}/>'

    def _maybe_profile(self, attribute: str, values: list[str]) -> str:
        """Now and then, add a profile of two steps, and return the attribute that names it."""
        if self.random.random() >= 0.08:
            return ""
        name = f"profile-{len(self.profiles)}.txt"
        times = sorted(self.random.sample([0.25, 0.5, 1, 1.5, 2], 2))
        loop = self.random.choice(["", "", "LOOPAFTER 1\n"])
        steps = "".join(f"{time} {self.random.choice(values)}\n" for time in times)
        self.profiles[name] = (steps + loop).encode()
        return f' {attribute}="{name}"'

    def _weighted_choice(self, weights: dict[str, float]) -> str:
        return self.random.choices(list(weights), list(weights.values()))[0]
