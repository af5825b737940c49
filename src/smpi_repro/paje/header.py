"""The `%EventDef` lines, which give each event number its meaning and its fields."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Literal

from smpi_repro.base.errors import excerpt, suggestion
from smpi_repro.base.records import record

Family = Literal["variables", "states", "links", "events"]
FAMILIES: frozenset[Family] = frozenset({"variables", "states", "links", "events"})
# What the format calls one of each, as in PajeDefineStateType and in pj_dump's rows.
NOUNS = {
    "containers": "Container",
    "variables": "Variable",
    "states": "State",
    "events": "Event",
    "links": "Link",
}


class BadLine(Exception):
    """A line that cannot be understood."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause


class Op(IntEnum):
    SET = 0
    ADD = 1
    SUB = 2
    PUSH = 3
    POP = 4
    RESET = 5
    START = 6
    END = 7
    NEW = 8


@record
class EventKind:
    """A kind of event. Those with no family build the hierarchy of types and containers."""

    required: tuple[str, ...]
    family: Family | None = None
    op: Op = Op.NEW


_TYPE = ("Type", "Name")
_PLACE = ("Time", "Type", "Container")
KINDS = {
    "PajeDefineContainerType": EventKind(_TYPE),
    "PajeDefineVariableType": EventKind(_TYPE),
    "PajeDefineStateType": EventKind(_TYPE),
    "PajeDefineEventType": EventKind(_TYPE),
    "PajeDefineLinkType": EventKind((*_TYPE, "StartContainerType", "EndContainerType")),
    "PajeDefineEntityValue": EventKind(_TYPE),
    "PajeCreateContainer": EventKind((*_PLACE, "Name")),
    "PajeDestroyContainer": EventKind(("Time", *_TYPE)),
    "PajeSetVariable": EventKind((*_PLACE, "Value"), "variables", Op.SET),
    "PajeAddVariable": EventKind((*_PLACE, "Value"), "variables", Op.ADD),
    "PajeSubVariable": EventKind((*_PLACE, "Value"), "variables", Op.SUB),
    "PajeSetState": EventKind((*_PLACE, "Value"), "states", Op.SET),
    "PajePushState": EventKind((*_PLACE, "Value"), "states", Op.PUSH),
    "PajePopState": EventKind(_PLACE, "states", Op.POP),
    "PajeResetState": EventKind(_PLACE, "states", Op.RESET),
    "PajeStartLink": EventKind((*_PLACE, "Value", "StartContainer", "Key"), "links", Op.START),
    "PajeEndLink": EventKind((*_PLACE, "Value", "EndContainer", "Key"), "links", Op.END),
    "PajeNewEvent": EventKind((*_PLACE, "Value"), "events", Op.NEW),
    "PajeTraceFile": EventKind(("Container", "Type", "Filename")),
}
_OLD_FIELD_NAMES = {
    "ContainerType": "Type",
    "EntityType": "Type",
    "SourceContainerType": "StartContainerType",
    "DestContainerType": "EndContainerType",
    "SourceContainer": "StartContainer",
    "DestContainer": "EndContainer",
}
_FIELD_TYPES = ("date", "int", "float", "double", "hex", "string", "color")
_HEADER_LINE = re.compile(rb"^[ \t]*%(.*)", re.MULTILINE)
_NOT_HEADER = "this is not a Paje header line"

_Line = tuple[int, tuple[str, ...]]  # its number and its words


@record
class Definition:
    name: str
    line: int
    fields: tuple[str, ...] = ()

    @cached_property
    def kind(self) -> EventKind:
        return KINDS[self.name]

    @cached_property
    def needed(self) -> int:
        """How many fields a line must have for its meaning to be known."""
        vital = (*self.kind.required, "Alias")
        return max(index for index, field in enumerate(self.fields, 1) if field in vital)

    @cached_property
    def extra_fields(self) -> tuple[str, ...]:
        """The user-defined ones."""
        standard = (*self.kind.required, "Alias", "Color")
        return tuple(field for field in dict.fromkeys(self.fields) if field not in standard)

    def position(self, field: str) -> int:
        """Where a field is on a line. The event's number, at 0, stands for an absent field."""
        return self.fields.index(field) + 1 if field in self.fields else 0

    def position_of_required(self, fields: Sequence[str]) -> int:
        """Where the one of these fields that this kind of event requires is. 0 if it is none."""
        for field in fields:
            if field in self.kind.required:
                return self.position(field)
        return 0


@record
class Header:
    definitions: Mapping[str, Definition]  # by event number
    unfinished: tuple[str, Definition] | None = None  # one whose %EndEventDef is yet to come

    def extended(self, block: bytes, first_line: int) -> Header:
        """With the definitions in a block. They may stand anywhere before their first use."""
        if b"%" not in block:
            return self
        lines = tuple(_header_lines(block, first_line))
        is_new = not self.definitions and not self.unfinished
        return _header_of(lines) if is_new else self._with(lines)

    def _with(self, lines: Sequence[_Line]) -> Header:
        definitions, current = dict(self.definitions), self.unfinished
        for line, words in lines:
            match words, current:
                case [], _:
                    pass
                case ["EventDef", name, number], None:
                    if name not in KINDS:
                        remedy = suggestion(name, KINDS, "use one of the format's events")
                        raise BadLine(line, f"{excerpt(name)} is not a Paje event; {remedy}")
                    if number in definitions:
                        cause = f"event number {number} is defined twice; give it another"
                        raise BadLine(line, cause)
                    current = number, Definition(name, line)
                case ["EndEventDef"], (number, definition):
                    definitions[number] = _completed(definition, line)
                    current = None
                case [field, field_type], (number, definition) if field_type in _FIELD_TYPES:
                    fields = (*definition.fields, _OLD_FIELD_NAMES.get(field, field))
                    current = number, replace(definition, fields=fields)
                case _, None:
                    raise BadLine(line, f"{_NOT_HEADER}; expected `%EventDef NAME NUMBER`")
                case _:
                    raise BadLine(line, f"{_NOT_HEADER}; expected `% NAME TYPE` or `%EndEventDef`")
        return Header(definitions, current)


@lru_cache(maxsize=16)
def _header_of(lines: tuple[_Line, ...]) -> Header:
    """The traces of a suite all have the same."""
    return Header({})._with(lines)


def _completed(definition: Definition, line: int) -> Definition:
    if definition.name == "PajeDestroyContainer" and "Name" not in definition.fields:
        # Old producers call that field Container.
        fields = ("Name" if field == "Container" else field for field in definition.fields)
        definition = replace(definition, fields=tuple(fields))
    for field in definition.kind.required:
        if field not in definition.fields:
            raise BadLine(line, f"{definition.name} has no {field} field; add it")
    return definition


def _header_lines(block: bytes, first_line: int) -> Iterator[_Line]:
    """The number and the words of each line that starts with %."""
    # The search is slow, so it stops at the last line that has a % at all.
    end = block.index(b"\n", block.rindex(b"%"))
    line, counted_up_to = first_line, 0
    for found in _HEADER_LINE.finditer(block, 0, end):
        line += block.count(b"\n", counted_up_to, found.start())
        counted_up_to = found.start()
        yield line, _words(found[1])


@lru_cache(maxsize=256)
def _words(text: bytes) -> tuple[str, ...]:
    words = re.findall(r'"[^"]*"|#.*|\S+', text.decode(errors="replace"))
    return tuple(word.strip('"') for word in words if not word.startswith("#"))
