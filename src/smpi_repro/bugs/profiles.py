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


def a_link_stops(replay: Replay) -> bool:
    links = replay.inventory.links.values()
    return any(link.profile and 0 in link.profile.values for link in links)


def with_some_speed(case: Case) -> Case | None:
    return _without_zeros(case, "host", "speed_file", "1e-12")


def with_some_bandwidth(case: Case) -> Case | None:
    return _without_zeros(case, "link", "bandwidth_file", "1")


def _without_zeros(case: Case, tag: str, attribute: str, instead: str) -> Case | None:
    tree = PlatformTree(case)
    varying = [element for element in tree.elements(tag) if element.get(attribute)]
    for element in varying:
        profile = tree.files[element.attrib[attribute]].decode("utf-8", "replace")
        tree.attach(element, attribute, _EVENT_OF_ZERO.sub(rf"\g<1>{instead}", profile))
    return tree.case() if varying else None
