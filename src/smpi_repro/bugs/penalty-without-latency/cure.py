import re

from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree

_ZERO = re.compile(r"[0.]+[a-z]*")  # with any unit


def with_some_latency(case: Case) -> Case | None:
    tree = PlatformTree(case)
    links = tree.elements("link")
    instant = [link for link in links if _ZERO.fullmatch(link.get("latency", "0"))]
    for link in instant:
        link.set("latency", "1ns")
    return tree.case() if instant else None
