from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree

_LOOPBACK = {"loopback_bw": "10GBps", "loopback_lat": "0s"}  # as SimGrid's other zones have it


def with_loopbacks(case: Case) -> Case | None:
    tree = PlatformTree(case)
    tori = [cluster for cluster in tree.elements("cluster") if cluster.get("topology") == "TORUS"]
    lacking = [torus for torus in tori if "loopback_bw" not in torus.attrib]
    for torus in lacking:
        torus.attrib |= _LOOPBACK
    return tree.case() if lacking else None
