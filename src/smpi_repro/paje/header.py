"""The `%EventDef` lines, which give each event number its meaning and its fields."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Literal

from smpi_repro.base.errors import excerpt, suggestion

Family = Literal["variables", "states", "links", "events"]
FAMILIES: frozenset[Family] = frozenset({"variables", "states", "links", "events"})


class BadLine(Exception):
    """A line that cannot be understood: its number, then the cause."""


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


@dataclass(frozen=True)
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
}
_OLD_FIELD_NAMES = {
    "ContainerType": "Type",
    "EntityType": "Type",
    "SourceContainerType": "StartContainerType",
    "DestContainerType": "EndContainerType",
    "SourceContainer": "StartContainer",
    "DestContainer": "EndContainer",
}
_FIELD_TYPES = ("date", "int", "double", "hex", "string", "color")
_HEADER_LINE = re.compile(rb"^[ \t]*%(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Definition:
    name: str
    line: int
    fields: tuple[str, ...] = ()

    @property
    def kind(self) -> EventKind:
        return KINDS[self.name]

    @cached_property
    def needed(self) -> int:
        """How many fields a line must have for its meaning to be known."""
        vital = (*self.kind.required, "Alias")
        return max(index for index, field in enumerate(self.fields, 1) if field in vital)

    @cached_property
    def extra_fields(self) -> tuple[str, ...]:
        return tuple(
            field for field in self.fields if field not in (*self.kind.required, "Alias", "Color")
        )

    def position(self, field: str) -> int:
        """Where a field is on a line. The event's number, at 0, stands for an absent field."""
        return self.fields.index(field) + 1 if field in self.fields else 0


@dataclass(frozen=True)
class Header:
    definitions: Mapping[str, Definition]  # by event number
    unfinished: tuple[str, Definition] | None = None

    def extended(self, block: bytes, first_line: int) -> Header:
        """With the definitions in a block. They may stand anywhere before their first use."""
        if b"%" not in block:
            return self
        definitions, current = dict(self.definitions), self.unfinished
        line, position = first_line, 0
        for found in _HEADER_LINE.finditer(block, 0, block.index(b"\n", block.rindex(b"%"))):
            line, position = line + block.count(b"\n", position, found.start()), found.start()
            match _words(found[1]), current:
                case [], _:
                    pass
                case ["EventDef", name, number], None:
                    if name not in KINDS:
                        remedy = suggestion(name, KINDS, "use one of the format's 18 events")
                        raise BadLine(line, f"{excerpt(name)} is not a Paje event; {remedy}")
                    if number in definitions:
                        raise BadLine(
                            line, f"event number {number} is defined twice; give it another"
                        )
                    current = number, Definition(name, line)
                case ["EndEventDef"], (number, definition):
                    for field in definition.kind.required:
                        if field not in definition.fields:
                            raise BadLine(line, f"{definition.name} has no {field} field; add it")
                    definitions[number], current = definition, None
                case [field, field_type], (number, definition) if field_type in _FIELD_TYPES:
                    fields = (*definition.fields, _OLD_FIELD_NAMES.get(field, field))
                    current = number, Definition(definition.name, definition.line, fields)
                case _:
                    expected = (
                        "`% NAME TYPE` or `%EndEventDef`" if current else "`%EventDef NAME NUMBER`"
                    )
                    raise BadLine(line, f"this is not a Paje header line; expected {expected}")
        return Header(definitions, current)


@lru_cache(maxsize=256)
def _words(text: bytes) -> list[str]:
    words = re.findall(r'"[^"]*"|#.*|\S+', text.decode(errors="replace"))
    return [word.strip('"') for word in words if not word.startswith("#")]
