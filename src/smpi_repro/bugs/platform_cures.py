"""Changes to a case's platform that make a known bug vanish."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import TYPE_CHECKING

from smpi_repro.bugs.cures import Cure
from smpi_repro.case.platform_tree import PlatformTree

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_LOOPBACK = {"loopback_bw": "10GBps", "loopback_lat": "0s"}  # as SimGrid's other zones have it


def _editing(edit: Callable[[PlatformTree], bool]) -> Callable[[Case], Case | None]:
    """`edit` tells whether it found anything to change."""

    def apply(case: Case) -> Case | None:
        tree = PlatformTree(case)
        return tree.case() if edit(tree) else None

    return apply


def _copy_shared_traces(tree: PlatformTree) -> bool:
    traces = {trace.get("id"): trace for trace in tree.elements("trace")}
    parents = {child: parent for parent in tree.root.iter() for child in parent}
    taken, copies = set(), 0
    for connection in tree.elements("trace_connect"):
        name, kind = connection.get("trace"), connection.get("kind")
        if name in traces and (name, kind) in taken:
            copies += 1
            own, parent = copy(traces[name]), parents[connection]
            own.attrib = own.attrib | {"id": f"{name}-copy-{copies}"}
            if file := own.get("file"):  # SimGrid reads no file twice
                tree.attach(own, "file", tree.files[file].decode())
            parent.insert(list(parent).index(connection), own)
            connection.set("trace", own.attrib["id"])
        taken.add((name, kind))
    return copies > 0


def _inline_traces(tree: PlatformTree) -> bool:
    with_a_file = [trace for trace in tree.elements("trace") if trace.get("file")]
    for trace in with_a_file:
        trace.text = tree.files[trace.attrib.pop("file")].decode()
    return bool(with_a_file)


def _copy_fatpipes(tree: PlatformTree) -> bool:
    """Not those with a profile, which a copy would lack or could not read again."""
    connected = {connection.get("element") for connection in tree.elements("trace_connect")}
    fatpipes = {
        link.get("id"): link
        for link in tree.elements("link")
        if link.get("sharing_policy") == "FATPIPE"
        and link.get("id") not in connected
        and not any(name.endswith("_file") for name in link.attrib)
    }
    parents = {child: parent for parent in tree.root.iter() for child in parent}
    steps = [step for step in tree.elements("link_ctn") if step.get("id") in fatpipes]
    for number, step in enumerate(steps):
        link = fatpipes[step.get("id")]
        own, zone = copy(link), parents[link]
        own.attrib = own.attrib | {"id": f"{link.get('id')}-copy-{number}"}
        zone.insert(list(zone).index(link), own)
        step.set("id", own.attrib["id"])
    return bool(steps)


def _drop_latency_profiles(tree: PlatformTree) -> bool:
    varying = [link for link in tree.elements("link") if link.get("latency_file")]
    for link in varying:
        del link.attrib["latency_file"]
    return bool(varying)


def _add_torus_loopbacks(tree: PlatformTree) -> bool:
    tori = [cluster for cluster in tree.elements("cluster") if cluster.get("topology") == "TORUS"]
    lacking = [torus for torus in tori if "loopback_bw" not in torus.attrib]
    for torus in lacking:
        torus.attrib |= _LOOPBACK
    return bool(lacking)


A_TRACE_EACH = Cure("a copy of the trace for each", _editing(_copy_shared_traces))
INLINE_TRACES = Cure("the file's text inside the element", _editing(_inline_traces))
A_FATPIPE_EACH = Cure("a copy of the FATPIPE for each route", _editing(_copy_fatpipes))
STEADY_LATENCIES = Cure("no `latency_file`", _editing(_drop_latency_profiles))
TORUS_LOOPBACKS = Cure("`loopback_bw` on the cluster", _editing(_add_torus_loopbacks))
