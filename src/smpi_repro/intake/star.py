"""A plain platform, for recordings that come without one."""

from __future__ import annotations

from collections.abc import Sequence

from smpi_repro.case.platform import PROLOGUE, quoted

SPEED = "1Gf"
# Drawing the topology takes time that is quadratic in the hosts, and on some releases it crashes
# in this zone.
OPTIONS = {"tracing/platform/topology": "no"}
_SWITCH = quoted("the-switch")


def star_platform(hosts: Sequence[str]) -> bytes:
    """Each host on its own link to one switch, a host: 4.1 cannot trace <cluster> or <router>."""
    links = {quoted(host): quoted(f"{host}-link") for host in hosts}
    lines = [f'<host id={host} speed="{SPEED}"/>' for host in [*links, _SWITCH]]
    lines += [f'<link id={link} bandwidth="1.25GBps" latency="1us"/>' for link in links.values()]
    for host, link in links.items():
        lines.append(f"<route src={host} dst={_SWITCH}><link_ctn id={link}/></route>")
    body = "".join(f"    {line}\n" for line in lines)
    zone = f'  <zone id="star" routing="DijkstraCache">\n{body}  </zone>\n'
    return f'{PROLOGUE}<platform version="4.1">\n{zone}</platform>\n'.encode()
