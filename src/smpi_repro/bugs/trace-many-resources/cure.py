from copy import copy

from smpi_repro.case.case import Case
from smpi_repro.case.platform_tree import PlatformTree


def with_a_trace_each(case: Case) -> Case | None:
    tree = PlatformTree(case)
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
    return tree.case() if copies else None
