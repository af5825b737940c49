"""The trees of containers and of types, in the layout and the order of `pj_dump`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from smpi_repro.paje.header import NOUNS
from smpi_repro.paje.hierarchy import Entry, Hierarchy, Type
from smpi_repro.paje.reader import PajeFile

TYPES_HEADER = b"Parent, Name, Nature\n"


def containers(hierarchy: Hierarchy) -> bytes:
    lines = []
    for container, depth, _ in _depth_first(hierarchy.containers):
        name, indent = container.written_name, "| "[:depth].rjust(depth)
        lines.append(f"reportContainer |{indent}{name} ({name})\n")
    return "".join(lines).encode()


def types(file: PajeFile) -> bytes:
    """Each type, and then its values, whether they are declared or only used."""
    aliases: dict[Type, set[str]] = defaultdict(set)
    for value in file.hierarchy.values:
        aliases[value.type].add(value.alias)
    for type_, alias in file.value_uses:
        aliases[type_].add(alias)

    lines = []
    for parent, _, children in _depth_first(file.hierarchy.types):
        for type_ in reversed(children):
            lines.append(f"{parent.name}, {type_.name}, {NOUNS[type_.family]}\n")
            for alias in sorted(aliases[type_]):
                lines.append(f"{type_.name}, {file.hierarchy.value_name(type_, alias)}, Value\n")
    return TYPES_HEADER + "".join(lines).encode()


def _depth_first(entries: Sequence[Entry]) -> Iterator[tuple[Entry, int, list[Entry]]]:
    """From the root, each entry with its depth and its children, which come by alias."""
    children: dict[Entry | None, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.alias):
        children[entry.parent].append(entry)
    waiting = [(entries[0], 0)]
    while waiting:
        entry, depth = waiting.pop()
        yield entry, depth, children[entry]
        waiting += [(child, depth + 1) for child in reversed(children[entry])]
