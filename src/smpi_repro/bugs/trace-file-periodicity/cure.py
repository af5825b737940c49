from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree


def with_inline_traces(case: Case) -> Case | None:
    tree = PlatformTree(case)
    with_a_file = [trace for trace in tree.elements("trace") if trace.get("file")]
    for trace in with_a_file:
        trace.text = tree.files[trace.attrib.pop("file")].decode()
    return tree.case() if with_a_file else None
