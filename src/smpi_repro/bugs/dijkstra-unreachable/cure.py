from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree


def with_floyd(case: Case) -> Case:
    tree = PlatformTree(case)
    for zone in tree.elements("zone", "AS"):
        if zone.get("routing", "").startswith("Dijkstra"):
            zone.set("routing", "Floyd")
    return tree.case()
