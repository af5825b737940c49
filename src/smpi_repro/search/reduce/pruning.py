"""Passes on the platform. Lint turns down what they break."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from smpi_repro.case.editing import Draft
from smpi_repro.case.platform import PROLOGUE
from smpi_repro.search.reduce.passes import Candidates, chunks, rounded

_REMOVABLE = (
    "host",
    "link",
    "router",
    "route",
    "zone",
    "AS",
    "cluster",
    "peer",
    "prop",
    "config",
    "disk",
    "trace",
)
_OPTIONAL = re.compile(
    r"core|pstate|sharing_policy|latency|.*_file|bb_.*|loopback_.*|limiter_link|topo.*|router_id"
)
_FIGURE = re.compile(r"(\d+\.?\d*(?:[eE][+-]?\d+)?)([A-Za-z]*)")
_RATES = ("speed", "bandwidth", "latency", "bw", "lat", "bb_bw", "bb_lat")

# Changes the elements of a fresh copy of the platform, in document order.
Edit = Callable[[list[Element]], None]


def _edited(draft: Draft, edit: Edit) -> Draft:
    root = ElementTree.fromstring(draft.platform)
    edit(list(root.iter()))
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode").replace(" />", "/>")
    return replace(draft, platform=f"{PROLOGUE}{text}\n".encode())


def _elements(draft: Draft) -> Iterator[tuple[int, Element]]:
    return enumerate(ElementTree.fromstring(draft.platform).iter())


def drop_elements(draft: Draft) -> Candidates:
    unused = [
        (index, element.tag)
        for index, element in _elements(draft)
        if element.tag in _REMOVABLE
        and not (element.tag == "host" and element.get("id") in draft.hosts)
    ]
    yield partial(
        _edited, draft, partial(_remove, [index for index, tag in unused if tag == "host"])
    )
    for chunk in chunks([index for index, _ in unused]):
        yield partial(_edited, draft, partial(_remove, chunk))


def _remove(indices: Sequence[int], elements: list[Element]) -> None:
    """With the routes that name what is removed, and then the links that no route needs."""
    doomed = {elements[index] for index in indices}
    names = {
        each.get("id") for element in doomed for each in element.iter() if each.tag in _REMOVABLE
    } - {None}
    routes = [element for element in elements if element.tag.lower().endswith("route")]
    for route in routes:
        if names & {*route.attrib.values(), *(step.get("id") for step in route)}:
            doomed.add(route)
    needed = {step.get("id") for route in routes if route not in doomed for step in route}
    if not any(element.tag == "host_link" for element in elements):
        doomed |= {
            element
            for element in elements
            if element.tag == "link" and element.get("id") not in needed
        }
    for parent in elements:
        parent[:] = [child for child in parent if child not in doomed]


def narrow_clusters(draft: Draft) -> Candidates:
    def narrow(index: int, elements: list[Element]) -> None:
        cluster = elements[index]
        pattern = (
            re.escape(cluster.get("prefix", "")) + r"(\d+)" + re.escape(cluster.get("suffix", ""))
        )
        used = sorted(
            {int(found[1]) for host in draft.hosts if (found := re.fullmatch(pattern, host))}
        )
        whole_range = len(used) > 1 and used[-1] - used[0] == len(used) - 1
        cluster.set(
            "radical", f"{used[0]}-{used[-1]}" if whole_range else ",".join(map(str, used or [0]))
        )

    for index, element in _elements(draft):
        if element.tag == "cluster":
            yield partial(_edited, draft, partial(narrow, index))


def simplify_attributes(draft: Draft) -> Candidates:
    """Drop the optional ones and the other pstates, then round the figures."""

    def change(changes: Sequence[tuple[int, str, str | None]], elements: list[Element]) -> None:
        for index, name, value in changes:
            if value is None:
                del elements[index].attrib[name]
            else:
                elements[index].set(name, value)

    attributes = [
        (index, *item) for index, element in _elements(draft) for item in element.attrib.items()
    ]
    dropped: list[tuple[int, str, str | None]] = [
        (index, name, None) for index, name, _ in attributes if _OPTIONAL.fullmatch(name)
    ]
    shortened: list[tuple[int, str, str | None]] = [
        (index, name, short)
        for index, name, value in attributes
        if name in _RATES
        and (short := _FIGURE.sub(lambda found: rounded(found[1], 1) + found[2], value)) != value
    ]
    dropped += [
        (index, name, value.partition(",")[0])
        for index, name, value in attributes
        if name == "speed" and "," in value
    ]
    for chunk in (*chunks(dropped), *chunks(shortened)):
        yield partial(_edited, draft, partial(change, chunk))
