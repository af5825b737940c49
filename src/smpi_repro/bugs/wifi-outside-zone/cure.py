from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree


def with_wired_links(case: Case) -> Case | None:
    tree = PlatformTree(case)
    links = [
        link
        for zone in tree.elements("zone", "AS")
        if zone.get("routing", "").lower() != "wifi"
        for link in zone.findall("link[@sharing_policy='WIFI']")
    ]
    for link in links:
        link.set("sharing_policy", "SHARED")
    return tree.case() if links else None
