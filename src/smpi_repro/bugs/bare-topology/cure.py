from xml.etree.ElementTree import Element

from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree


def within_a_zone(case: Case) -> Case | None:
    tree = PlatformTree(case)
    bare = [
        (position, child)
        for position, child in enumerate(tree.root)
        if child.tag == "cluster" and child.get("topology", "FLAT") != "FLAT"
    ]
    for position, cluster in bare:
        zone = Element("zone", id=f"around-{cluster.get('id')}", routing="Full")
        zone.append(cluster)
        tree.root[position] = zone
    return tree.case() if bare else None
