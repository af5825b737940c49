"""Ways to make the platform of a case smaller. Lint turns down what they break.

A candidate edits a fresh copy of the platform, so it names elements by their index in the document.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from smpi_repro.base.numbers import WITH_UNIT
from smpi_repro.case.draft import Draft
from smpi_repro.case.platform_tree import platform_text
from smpi_repro.search.reduce.passes import Candidates, chunks, shortened

_REMOVABLE = {
    *("host", "link", "router", "route", "zone", "AS", "cluster", "peer"),
    *("prop", "config", "disk", "trace"),
}
_OPTIONAL = re.compile(
    r"core|pstate|sharing_policy|latency|.*_file|bb_.*|loopback_.*|limiter_link|topo.*|router_id"
)
_RATES = ("speed", "bandwidth", "latency", "bw", "lat", "bb_bw", "bb_lat")


class _AttributeChange(NamedTuple):
    element: int
    name: str
    value: str | None  # None drops the attribute


def _elements(draft: Draft) -> list[Element]:
    """A fresh copy of each, in document order, so the root first."""
    return list(ElementTree.fromstring(draft.platform).iter())


def _with_platform(draft: Draft, root: Element) -> Draft:
    return replace(draft, platform=platform_text(root))


def drop_elements(draft: Draft) -> Candidates:
    """Drop all the hosts that run no rank, then any elements but the hosts that do."""
    idle_hosts, removable = [], []
    for index, element in enumerate(_elements(draft)):
        if element.tag == "host":
            if element.get("id") in draft.hosts:
                continue
            idle_hosts.append(index)
        if element.tag in _REMOVABLE:
            removable.append(index)
    yield partial(_without_elements, draft, idle_hosts)
    for chunk in chunks(removable):
        yield partial(_without_elements, draft, chunk)


def _without_elements(draft: Draft, indices: Sequence[int]) -> Draft:
    """The routes that name them go too, and then the links that no route needs."""
    elements = _elements(draft)
    doomed = {elements[index] for index in indices}
    doomed_names = {
        part.get("id")
        for element in doomed
        for part in element.iter()
        if part.tag in _REMOVABLE and "id" in part.attrib
    }
    needed_links: set[str | None] = set()
    routes = [element for element in elements if element.tag.lower().endswith("route")]
    for route in routes:
        links = {step.get("id") for step in route}
        if doomed_names & {*links, *route.attrib.values()}:
            doomed.add(route)
        elif route not in doomed:
            needed_links |= links
    # A <host_link> uses links without any route.
    if not any(element.tag == "host_link" for element in elements):
        for element in elements:
            if element.tag == "link" and element.get("id") not in needed_links:
                doomed.add(element)
    for parent in elements:
        parent[:] = [child for child in parent if child not in doomed]
    return _with_platform(draft, elements[0])


def narrow_clusters(draft: Draft) -> Candidates:
    """Keep only the hosts that run a rank: radical="0-99" may become "3-5" or "3,7"."""
    for index, element in enumerate(_elements(draft)):
        if element.tag == "cluster":
            change = _AttributeChange(index, "radical", _radical_in_use(element, draft.hosts))
            yield partial(_with_attributes, draft, [change])


def _radical_in_use(cluster: Element, hosts: Sequence[str]) -> str:
    prefix = re.escape(cluster.get("prefix", ""))
    suffix = re.escape(cluster.get("suffix", ""))
    matches = (re.fullmatch(rf"{prefix}(\d+){suffix}", host) for host in hosts)
    used = sorted({int(match[1]) for match in matches if match})
    if not used:
        return "0"
    first, last = used[0], used[-1]
    if first < last and len(used) == last - first + 1:
        return f"{first}-{last}"
    return ",".join(map(str, used))


def simplify_attributes(draft: Draft) -> Candidates:
    """Drop the optional attributes and the other pstates, then round "466.17Gf" to "5e2Gf"."""
    optional, other_pstates, figures = [], [], []
    for index, element in enumerate(_elements(draft)):
        for name, value in element.attrib.items():
            if _OPTIONAL.fullmatch(name):
                optional.append(_AttributeChange(index, name, None))
            if name == "speed" and "," in value:
                other_pstates.append(_AttributeChange(index, name, value.partition(",")[0]))
            if name in _RATES and (shorter := _with_rounded_figures(value)) != value:
                figures.append(_AttributeChange(index, name, shorter))
    for changes in (optional + other_pstates, figures):
        for chunk in chunks(changes):
            yield partial(_with_attributes, draft, chunk)


def _with_rounded_figures(text: str) -> str:
    return WITH_UNIT.sub(lambda figure: shortened(figure["number"], 1) + figure["unit"], text)


def _with_attributes(draft: Draft, changes: Sequence[_AttributeChange]) -> Draft:
    elements = _elements(draft)
    for index, name, value in changes:
        if value is None:
            del elements[index].attrib[name]
        else:
            elements[index].set(name, value)
    return _with_platform(draft, elements[0])
