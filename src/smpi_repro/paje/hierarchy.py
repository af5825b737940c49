"""The types, containers and named values that a trace declares."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from smpi_repro.base.errors import excerpt
from smpi_repro.base.numbers import number
from smpi_repro.paje.header import NOUNS, BadLine, Definition, Op

_DEFINED_FAMILIES = {f"PajeDefine{noun}Type": family for family, noun in NOUNS.items()}
_number = lru_cache(16)(number)  # thousands of containers start, or end, at one time
_LINK_END_FIELDS = {Op.START: "StartContainerType", Op.END: "EndContainerType"}


@dataclass(eq=False)
class Type:
    name: str
    alias: str
    line: int
    family: str
    parent: Type | None
    color: str = ""
    # For links, the type of container that each half wants. None if that is not declared.
    link_ends: dict[Op, Type | None] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Container:
    name: str  # `written_name`, unless `namesakes.tell_apart` changes it
    written_name: str
    alias: str
    line: int
    number: int  # its index in `Hierarchy.containers`
    type: Type
    parent: Container | None
    start: float
    destroyed: float | None = None
    extra: tuple[tuple[str, str], ...] = ()  # user-defined fields: name and text


@dataclass(frozen=True, slots=True)
class Value:
    name: str
    alias: str
    line: int
    type: Type
    color: str


class Destruction(NamedTuple):
    container: Container
    stated_type: Type
    time: float
    line: int


Entry = TypeVar("Entry", Type, Container)


class _Registry(Generic[Entry]):
    """Events refer to an entry by its alias or, even where it has one, by its name."""

    def __init__(self, noun: str, root: Entry) -> None:
        self._noun = noun
        self._by_alias: dict[str, Entry] = {"0": root}
        self._by_name: dict[str, Entry] = {"/": root}

    def add(self, entry: Entry) -> None:
        if earlier := self._by_alias.get(entry.alias):
            cause = f"{self._noun} {excerpt(entry.alias)} exists since line {earlier.line}"
            raise BadLine(entry.line, f"{cause}; use a new alias")
        self._by_alias[entry.alias] = entry
        self._by_name.setdefault(entry.name, entry)

    def get(self, reference: str, line: int) -> Entry | None:
        entry = self._by_alias.get(reference)
        if entry is None or entry.line >= line:
            entry = self._by_name.get(reference)
        return entry if entry is not None and entry.line < line else None

    def find(self, reference: str, line: int) -> Entry:
        if entry := self.get(reference, line):
            return entry
        cause = f"unknown {self._noun} {excerpt(reference)}; declare it before this line"
        raise BadLine(line, cause)


class Hierarchy:
    """Each list is in the order of the file, so a parent comes before its children."""

    def __init__(self) -> None:
        root_type = Type("0", "0", line=0, family="containers", parent=None)
        root = Container("0", "0", "0", line=0, number=0, type=root_type, parent=None, start=0.0)
        self.types = [root_type]
        self.containers = [root]
        self.values: list[Value] = []
        self.destructions: list[Destruction] = []
        self._types = _Registry("type", root_type)
        self._containers = _Registry("container", root)
        self._value_names: dict[tuple[Type, str], str] = {}

    def declare(self, definition: Definition, fields: Mapping[str, str], line: int) -> None:
        match definition.name:
            case "PajeCreateContainer":
                self._create(fields, definition.extra_fields, line)
            case "PajeDestroyContainer":
                self._destroy(fields, line)
            case "PajeDefineEntityValue":
                self._define_value(fields, line)
            case "PajeTraceFile":
                pass  # it names another file, which pj_dump does not read either
            case name:
                self._define_type(_DEFINED_FAMILIES[name], fields, line)

    def _define_type(self, family: str, fields: Mapping[str, str], line: int) -> None:
        parent = self.type(fields["Type"], "containers", line)
        type_ = Type(fields["Name"], _alias(fields), line, family, parent, fields.get("Color", ""))
        if family == "links":
            for half, name in _LINK_END_FIELDS.items():
                type_.link_ends[half] = self._types.get(fields[name], line)
        self._types.add(type_)
        self.types.append(type_)

    def _define_value(self, fields: Mapping[str, str], line: int) -> None:
        type_ = self._types.find(fields["Type"], line)
        value = Value(fields["Name"], _alias(fields), line, type_, fields.get("Color", ""))
        self._value_names.setdefault((type_, value.alias), value.name)
        self.values.append(value)

    def _create(self, fields: Mapping[str, str], extra_fields: tuple[str, ...], line: int) -> None:
        type_, time = self.type(fields["Type"], "containers", line), _time(fields, line)
        parent = self.container(fields["Container"], line)
        name, number = fields["Name"], len(self.containers)
        container = Container(name, name, _alias(fields), line, number, type_, parent, time)
        if extra_fields:
            given = [extra for extra in extra_fields if extra in fields]
            container.extra = tuple((extra, fields[extra]) for extra in given)
        self._containers.add(container)
        self.containers.append(container)

    def _destroy(self, fields: Mapping[str, str], line: int) -> None:
        type_, time = self.type(fields["Type"], "containers", line), _time(fields, line)
        container = self.container(fields["Name"], line)
        if container.destroyed is None:
            container.destroyed = time
        self.destructions.append(Destruction(container, type_, time, line))

    def endings(self) -> list[Destruction | None]:
        """For each container, the first destruction in the file of itself or of an ancestor."""
        first_own = {one.container: one for one in reversed(self.destructions)}
        endings: list[Destruction | None] = []
        for container in self.containers:
            inherited = endings[container.parent.number] if container.parent else None
            own = first_own.get(container)
            endings.append(
                inherited if inherited and (not own or inherited.line < own.line) else own
            )
        return endings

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


def _alias(fields: Mapping[str, str]) -> str:
    return fields.get("Alias") or fields["Name"]


def _time(fields: Mapping[str, str], line: int) -> float:
    time = _number(fields["Time"])
    if not math.isfinite(time):
        raise BadLine(line, f"the time {excerpt(fields['Time'])} is not a number")
    return time
