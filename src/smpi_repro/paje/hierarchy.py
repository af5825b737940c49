"""The types, containers and named values that a trace declares."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from smpi_repro.base.errors import excerpt
from smpi_repro.paje.header import BadLine, Definition
from smpi_repro.paje.tokens import number_or_nan

_DEFINED_FAMILIES = {
    "PajeDefineContainerType": "containers",
    "PajeDefineVariableType": "variables",
    "PajeDefineStateType": "states",
    "PajeDefineEventType": "events",
    "PajeDefineLinkType": "links",
}


@dataclass(eq=False)
class Type:
    name: str
    line: int
    family: str
    parent: Type | None


@dataclass(eq=False, slots=True)
class Container:
    name: str
    line: int
    number: int  # its index in `Hierarchy.containers`
    type: Type
    parent: Container | None
    start: float
    destroyed: float | None = None
    extra: tuple[tuple[str, str], ...] = ()  # user-defined fields: name and text


Entry = TypeVar("Entry", Type, Container)


class _Registry(Generic[Entry]):
    """Events refer to an entry by its alias or, even where it has one, by its name."""

    def __init__(self, noun: str, root: Entry) -> None:
        self._noun = noun
        self._by_alias: dict[str, Entry] = {"0": root}
        self._by_name: dict[str, Entry] = {"/": root}

    def add(self, alias: str, entry: Entry) -> None:
        if earlier := self._by_alias.get(alias):
            cause = f"{self._noun} {excerpt(alias)} exists since line {earlier.line}"
            raise BadLine(entry.line, f"{cause}; use a new alias")
        self._by_alias[alias] = entry
        self._by_name.setdefault(entry.name, entry)

    def find(self, reference: str, line: int) -> Entry:
        for entries in (self._by_alias, self._by_name):
            entry = entries.get(reference)
            if entry and entry.line < line:
                return entry
        cause = f"unknown {self._noun} {excerpt(reference)}; declare it before this line"
        raise BadLine(line, cause)


class Hierarchy:
    def __init__(self) -> None:
        root_type = Type("0", line=0, family="containers", parent=None)
        root = Container("0", line=0, number=0, type=root_type, parent=None, start=0.0)
        self.containers = [root]
        self._types = _Registry("type", root_type)
        self._containers = _Registry("container", root)
        self._value_names: dict[tuple[Type, str], str] = {}

    def declare(self, definition: Definition, fields: Mapping[str, str], line: int) -> None:
        name = fields["Name"]
        alias = fields.get("Alias") or name
        if definition.name == "PajeDefineEntityValue":
            type_ = self._types.find(fields["Type"], line)
            self._value_names.setdefault((type_, alias), name)  # EZTrace defines some twice
            return
        container_type = self.type(fields["Type"], "containers", line)
        if family := _DEFINED_FAMILIES.get(definition.name):
            self._types.add(alias, Type(name, line, family, container_type))
            return

        time = number_or_nan(fields["Time"])
        if not math.isfinite(time):
            raise BadLine(line, f"the time {excerpt(fields['Time'])} is not a number")
        if definition.name == "PajeDestroyContainer":
            self.container(name, line).destroyed = time
            return
        parent = self.container(fields["Container"], line)
        container = Container(name, line, len(self.containers), container_type, parent, time)
        if definition.extra_fields:
            given = [field for field in definition.extra_fields if field in fields]
            container.extra = tuple((field, fields[field]) for field in given)
        self._containers.add(alias, container)
        self.containers.append(container)

    def type(self, reference: str, family: str, line: int) -> Type:
        found = self._types.find(reference, line)
        if found.family != family:
            cause = f"type {excerpt(found.name)} is for {found.family}, not for {family}"
            raise BadLine(line, cause)
        return found

    def container(self, reference: str, line: int) -> Container:
        return self._containers.find(reference, line)

    def value_name(self, type_: Type, reference: str) -> str:
        """Values need no declaration: an undeclared one is its own name."""
        return self._value_names.get((type_, reference), reference)
