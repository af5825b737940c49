"""The rules of the format that a file can break and still be read. `pj_dump` holds it to most."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from smpi_repro.base.errors import counted, excerpt
from smpi_repro.paje.grouping import stable_order
from smpi_repro.paje.header import Op
from smpi_repro.paje.hierarchy import Container, Type, Value
from smpi_repro.paje.reader import Batch, PajeFile
from smpi_repro.paje.scan import Defect, DefectKind, merged
from smpi_repro.paje.timelines import Links, defects_at
from smpi_repro.paje.tokens import Ints, Mask

_HALVES = {Op.START: "start", Op.END: "end"}


def of_declarations(file: PajeFile) -> list[Defect]:
    checks = (_definitions, _types, _values, _redefinitions, _containers, _destructions)
    return merged(chain.from_iterable(check(file) for check in checks))


def _definitions(file: PajeFile) -> Iterator[Defect]:
    for definition in file.definitions:
        for field, count in Counter(definition.fields).items():
            if count > 1:
                message = f"{definition.name} is defined with the field {excerpt(field)} twice"
                yield Defect("repeated-field", definition.line, message)


def _types(file: PajeFile) -> Iterator[Defect]:
    for type_ in file.hierarchy.types[1:]:
        if type_.family == "containers" and type_.name == "0":
            yield Defect("reserved-name", type_.line, "only the root's type may be named '0'")
        if type_.family == "variables":
            yield from _color(type_)
        for half, wanted in type_.link_ends.items():
            if wanted is None:
                message = f"links of type {excerpt(type_.name)} {_HALVES[half]} at an unknown type"
                yield Defect("link-end-type", type_.line, message)


def _values(file: PajeFile) -> Iterator[Defect]:
    for value in file.hierarchy.values:
        yield from _color(value)
        if value.type.family in ("containers", "variables"):
            name, family = excerpt(value.type.name), value.type.family
            message = f"type {name} is for {family}, which have no named values"
            yield Defect("misplaced-value", value.line, message, subject=(value.type,))


def _color(owner: Type | Value) -> Iterator[Defect]:
    if owner.color and len(re.findall("[^, ]+", owner.color)) not in (3, 4):
        message = f"the color {excerpt(owner.color)} is not three or four numbers"
        yield Defect("bad-color", owner.line, message)


def _redefinitions(file: PajeFile) -> Iterator[Defect]:
    """A value exists from its definition or from its first use."""
    defined: dict[tuple[Type, str], Value] = {}
    for value in file.hierarchy.values:
        earlier = defined.get((value.type, value.alias))
        if earlier and earlier.name == value.name:
            continue  # EZTrace repeats definitions, which changes nothing
        for text in dict.fromkeys([value.alias, value.name]):
            key = (value.type, text)
            since = defined[key].line if key in defined else file.value_uses.get(key, value.line)
            if since < value.line:
                name = excerpt(value.type.name)
                message = f"value {excerpt(text)} of {name} exists since line {since}"
                yield Defect("redefined-value", value.line, message, subject=(value.type,))
        defined.setdefault((value.type, value.alias), value)


def _containers(file: PajeFile) -> Iterator[Defect]:
    for container in file.hierarchy.containers:
        if (parent := container.parent) is None:
            continue
        if container.type.parent is not parent.type:
            message = (
                f"{_described(container)} is created in {_described(parent)}, "
                "for which its type is not declared"
            )
            subject = (container.type, parent.type)
            yield Defect("misplaced-container", container.line, message, subject=subject)
        if container.start > file.end_of(parent) or container.line > file.last_line_of(parent):
            message = f"{excerpt(container.name)} is created after {excerpt(parent.name)} has ended"
            yield Defect("after-end", container.line, message, subject=(parent,))


def _destructions(file: PajeFile) -> Iterator[Defect]:
    for destruction in file.hierarchy.destructions:
        container = destruction.container
        end = file.end_of(container)
        if destruction.stated_type is not container.type:
            fault, subject = f"as a {excerpt(destruction.stated_type.name)}", "type"
        elif destruction.time != end:
            line = file.last_line_of(container)
            fault = f"at {destruction.time:.12g}, though line {line} has ended it at {end:.12g}"
            subject = "again"
        elif end < container.start:
            fault, subject = "before it is created", "early"
        else:
            continue
        message = f"{_described(container)} is destroyed {fault}"
        yield Defect("wrong-destruction", destruction.line, message, subject=(subject,))


def _described(container: Container) -> str:
    if container.parent is None:
        return "the root"
    return f"the {excerpt(container.type.name)} {excerpt(container.name)}"


def of_series(file: PajeFile, batch: Batch) -> Iterator[Defect]:
    """An event is too late by its time, or by its place in the file: pj_dump drops the latter."""
    segments = batch.segments
    last_lines = np.array([file.last_line_of(container) for container, _ in batch.places])
    end = segments.spread(batch.ends)
    late = np.flatnonzero((batch.time > end) | (batch.line > segments.spread(last_lines)))

    def fault(row: int) -> str:
        return f"has an event after the container's end, at {end[row]:.12g}"

    return defects_at("after-end", batch, late, fault)


def of_links(file: PajeFile, links: Links) -> list[Defect]:
    return [
        *_late_halves(file, links),
        *_wrong_ends(file, links),
        *_differing_values(file, links),
        *_link_defect("reused-key", links, links.repeats, lambda _: "takes a key that is in use"),
    ]


def _late_halves(file: PajeFile, links: Links) -> list[Defect]:
    owners = [container for container, _ in file.places]
    ends = np.array([file.end_of(owner) for owner in owners])
    last_lines = np.array([file.last_line_of(owner) for owner in owners])
    is_late = (links.time > ends[links.place]) | (links.line > last_lines[links.place])

    def fault(row: int) -> str:
        return (
            f"has an event after the end of its container {excerpt(owners[links.place[row]].name)}"
        )

    return _link_defect("after-end", links, np.flatnonzero(is_late), fault)


def _wrong_ends(file: PajeFile, links: Links) -> Iterator[Defect]:
    containers, link_types = file.hierarchy.containers, [type_ for _, type_ in file.places]
    number = {type_: index for index, type_ in enumerate(file.hierarchy.types)}
    found = np.array([number[container.type] for container in containers])[links.peer]

    def fault(row: int) -> str:
        half, peer = Op(links.op[row]), containers[links.peer[row]]
        wanted = link_types[links.place[row]].link_ends[half]
        assert wanted
        return (
            f"{_HALVES[half]}s at {_described(peer)}, and its type wants a {excerpt(wanted.name)}"
        )

    for half in _HALVES:
        # An unknown type is a defect of the declaration already.
        ends = (type_.link_ends.get(half) for type_ in link_types)
        wanted = np.array([number[end] if end else -1 for end in ends])[links.place]
        is_wrong: Mask = (links.op == half) & (wanted >= 0) & (found != wanted)
        yield from _link_defect("link-end-type", links, np.flatnonzero(is_wrong), fault)


def _differing_values(file: PajeFile, links: Links) -> list[Defect]:
    differs = links.value[links.starts] != links.value[links.ends]
    starts, ends = links.starts[differs], links.ends[differs]

    def fault(end: int) -> str:
        texts, [start] = list(file.texts), starts[ends == end]
        first, last = (excerpt(texts[int(links.value[row])]) for row in (start, end))
        return f"starts with the value {first} and ends with {last}"

    return _link_defect("link-values", links, ends, fault)


def link_disorder(links: Links) -> list[Defect]:
    """In each place, a link's second half may not be stamped before the link completed last."""
    is_second = np.zeros(len(links.line), bool)
    second_halves = np.maximum(links.starts, links.ends)
    is_second[second_halves] = True
    latest = np.empty_like(links.time)
    latest[second_halves] = np.maximum(links.time[links.starts], links.time[links.ends])

    rows = np.flatnonzero(is_second)
    rows = rows[stable_order(links.place[rows])]
    before, after = rows[:-1], rows[1:]
    is_early = (links.place[before] == links.place[after]) & (links.time[after] < latest[before])

    def fault(row: int) -> str:
        [previous] = latest[before[after == row]]
        return f"goes back from {previous:.12g} to {links.time[row]:.12g}"

    return _link_defect("disorder", links, after[is_early], fault)


def unpaired(links: Links, lone: Ints) -> Defect:
    [key] = links.key.at(lone[:1])
    halves = counted(len(lone), "link event")
    message = f"{halves} with no other half, first the one with key {excerpt(key)}"
    return Defect("unpaired-link", int(links.line[lone[0]]), message, len(lone))


def _link_defect(
    kind: DefectKind, links: Links, rows: Ints, fault: Callable[[int], str]
) -> list[Defect]:
    """One defect for all the rows, if there are any, in the words of the first."""
    if not len(rows):
        return []
    first = int(rows.min())
    [key] = links.key.at(np.array([first]))
    return [Defect(kind, int(links.line[first]), f"link {excerpt(key)} {fault(first)}", len(rows))]
