from copy import copy

from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree


def with_a_fatpipe_each(case: Case) -> Case | None:
    """Not those with a profile, which a copy would lack or could not read again."""
    tree = PlatformTree(case)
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
    return tree.case() if steps else None
