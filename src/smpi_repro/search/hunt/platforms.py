"""Random small platforms."""

from __future__ import annotations

from itertools import combinations
from random import Random

from smpi_repro.case.platform import PROLOGUE


def random_platform(random: Random) -> tuple[list[str], dict[str, bytes]]:
    """The hosts' names, and platform.xml with its profiles."""
    hosts, profiles = [f"n{index}" for index in range(random.randint(2, 4))], dict[str, bytes]()
    lines = (
        [_cluster(random, len(hosts))]
        if random.random() < 0.12
        else _explicit(random, hosts, profiles)
    )
    body = "".join(f"    {line}\n" for line in lines)
    text = f'{PROLOGUE}<platform version="4.1">\n  <zone id="world" routing="Full">\n{body}  </zone>\n</platform>\n'
    return hosts, {"platform.xml": text.encode(), **profiles}


def _cluster(random: Random, size: int) -> str:
    extras = [
        random.choice(
            ["", 'sharing_policy="SHARED"', 'sharing_policy="SHARED"', 'sharing_policy="FATPIPE"']
        ),
        random.choice(["", 'core="2"']),
        random.choice(["", 'bb_bw="200MBps" bb_lat="1us"']),
        random.choice(["", 'loopback_bw="1GBps" loopback_lat="0s"']),
    ]
    common = (
        f'id="c" prefix="n" suffix="" radical="0-{size - 1}" speed="1Gf" bw="100MBps" lat="10us"'
    )
    return f"<cluster {' '.join(filter(None, [common, *extras]))}/>"


def _explicit(random: Random, hosts: list[str], profiles: dict[str, bytes]) -> list[str]:
    def profile(attribute: str, values: list[str]) -> str:
        if random.random() >= 0.08:
            return ""
        name = f"profile-{len(profiles)}.txt"
        first, second = sorted(random.sample([0.25, 0.5, 1, 1.5, 2], 2))
        loop = random.choice(["", "", "LOOPAFTER 1\n"])
        profiles[name] = (
            f"{first} {random.choice(values)}\n{second} {random.choice(values)}\n{loop}".encode()
        )
        return f' {attribute}="{name}"'

    lines = []
    for host in hosts:
        speed = random.choices(
            ['"1Gf"', '"2Gf"', '"466.1665Gf"', '"1Gf,500Mf" pstate="1"'], [8, 4, 1, 1]
        )[0]
        cores = random.choice([1, 1, 1, 2, 4])
        lines.append(
            f'<host id="{host}" speed={speed} core="{cores}"{profile("speed_file", ["0.25", "0.5", "1"])}/>'
        )
    steps = {}
    for link in ["backbone", *(f"{host}-link" for host in hosts)]:
        fatpipes = 12 if link == "backbone" else 2
        policy = random.choices(["SHARED", "FATPIPE", "SPLITDUPLEX"], [12, fatpipes, 0.4])[0]
        bandwidth, latency = (
            random.choice([50, 100, 100, 200]),
            random.choice(["0s", "0s", "10us", "1ms"]),
        )
        lines.append(
            f'<link id="{link}" bandwidth="{bandwidth}MBps" latency="{latency}" sharing_policy="{policy}"'
            f"{profile('bandwidth_file', ['5e7', '1e8', '2e8'])}/>"
        )
        direction = ' direction="UP"' if policy == "SPLITDUPLEX" else ""
        steps[link] = f'<link_ctn id="{link}"{direction}/>'
    for source, destination in combinations(hosts, 2):
        route = [
            "backbone",
            *(f"{host}-link" for host in (source, destination) if random.random() < 0.4),
        ]
        lines.append(
            f'<route src="{source}" dst="{destination}">{"".join(map(steps.__getitem__, route))}</route>'
        )
    return lines
