from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree


def without_latency_profiles(case: Case) -> Case | None:
    tree = PlatformTree(case)
    varying = [link for link in tree.elements("link") if link.get("latency_file")]
    for link in varying:
        del link.attrib["latency_file"]
    return tree.case() if varying else None
