"""A plain platform, for recordings that come without one."""

from __future__ import annotations

from collections.abc import Sequence

from smpi_repro.case.platform import PROLOGUE, quoted

SPEED = "1Gf"
# Drawing the topology takes time that is quadratic in the hosts, and on some releases it crashes in this zone.
OPTIONS = {"tracing/platform/topology": "no"}


def star_platform(hosts: Sequence[str]) -> bytes:
    """Each host on its own link to one switch. Not a <cluster> or a <router>, which 4.1 cannot trace."""
    names = [(quoted(host), quoted(f"{host}-link")) for host in hosts]
    lines = [
        *(f'<host id={host} speed="{SPEED}"/>' for host, _ in names),
        f'<host id="the-switch" speed="{SPEED}"/>',
        *(f'<link id={link} bandwidth="1.25GBps" latency="1us"/>' for _, link in names),
        *(
            f'<route src={host} dst="the-switch"><link_ctn id={link}/></route>'
            for host, link in names
        ),
    ]
    body = "".join(f"    {line}\n" for line in lines)
    zone = f'  <zone id="star" routing="DijkstraCache">\n{body}  </zone>\n'
    return f'{PROLOGUE}<platform version="4.1">\n{zone}</platform>\n'.encode()
