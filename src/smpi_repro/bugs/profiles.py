"""What the profiles of a case do to its hosts and links."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from smpi_repro.case.platform_tree import PlatformTree
from smpi_repro.evidence.replay import Replay

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_EVENT_OF_ZERO = re.compile(r"^([ \t]*[\d.]\S*[ \t]+)[0.]+(?=\s|$)", re.MULTILINE)


def a_bandwidth_changes(replay: Replay) -> bool:
    return any(link.profile or link.unknowable for link in replay.inventory.links.values())


def a_host_pauses(replay: Replay) -> bool:
    """Its profile stops it, and lets it go on. A stop for good is a true deadlock."""
    profiles = (replay.inventory.hosts[name].profile for name in set(replay.case.hosts))
    return any(
        profile and 0 in profile.values and (profile.period or profile.values[-1] > 0)
        for profile in profiles
    )


def with_some_speed(case: Case) -> Case | None:
    tree = PlatformTree(case)
    hosts = [host for host in tree.elements("host") if host.get("speed_file")]
    for host in hosts:
        profile = tree.files[host.attrib["speed_file"]].decode("utf-8", "replace")
        tree.attach(host, "speed_file", _EVENT_OF_ZERO.sub(r"\g<1>1e-12", profile))
    return tree.case() if hosts else None
