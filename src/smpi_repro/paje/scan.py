"""One block of lines to arrays. It needs the header alone, so blocks are scanned in parallel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smpi_repro.base.errors import excerpt
from smpi_repro.paje.header import BadLine, Definition, Family, Header
from smpi_repro.paje.tokens import Column, Floats, Ints, Tokens


@dataclass(frozen=True)
class Defect:
    """A defect that does not stop a trace from being read: its first line, and how often it occurs."""

    kind: str
    line: int
    message: str
    count: int = 1


@dataclass(frozen=True)
class Rows:
    """The events of one family."""

    family: Family
    line: Ints
    op: NDArray[np.int8]
    time: Floats
    value: Floats | Column
    place: Ints  # an index into `places`
    places: list[tuple[str, str, int]]  # type, container, and the first line that uses the pair
    peer: Column | None  # for links, like `key`
    key: Column | None


@dataclass(frozen=True)
class Extra:
    """A user-defined field, on the lines of one event definition."""

    family: Family
    name: str
    position: int
    line: Ints
    texts: Column


@dataclass(frozen=True)
class ScannedBlock:
    declarations: list[tuple[Definition, dict[str, str], int]]
    rows: list[Rows]
    extras: list[Extra]
    findings: list[Defect]
    last_time: str | None  # as written


def scan(
    block: bytes, first_line: int, header: Header, families: Set[Family], extras: bool
) -> ScannedBlock:
    lines = _Lines(block, first_line, header)
    findings = list(lines.check_field_counts())
    declarations = [
        (lines.definition(row), lines.fields(row), lines.number_of(row))
        for row in lines.where(lambda definition: definition.kind.family is None).tolist()
    ]
    present = {definition.kind.family for definition in lines.definitions}
    rows = [lines.rows(family) for family in sorted(families) if family in present]
    found_extras = list(lines.extras(families)) if extras else []
    return ScannedBlock(declarations, rows, found_extras, findings, lines.last_time())


class _Lines:
    """The lines of a block that hold an event. A row is an index into them."""

    def __init__(self, block: bytes, first_line: int, header: Header) -> None:
        self._tokens, self._first_line = Tokens(block), first_line
        self._index = np.flatnonzero(self._tokens.count)
        every = slice(None) if len(self._index) == len(self._tokens.count) else self._index
        self._first, self._given = self._tokens.first[every], self._tokens.count[every] - 1
        numbers = self._tokens.column(self._first)
        self._code = numbers.codes
        self.definitions: list[Definition] = []
        for number, row in zip(numbers.strings(), numbers.first_rows.tolist(), strict=True):
            definition = header.definitions.get(number)
            if definition is None or definition.line > self.number_of(row):
                raise BadLine(
                    self.number_of(row), f"no %EventDef defines the event {excerpt(number)}"
                )
            self.definitions.append(definition)

    def number_of(self, row: int) -> int:
        return self._first_line + int(self._index[row])

    def definition(self, row: int) -> Definition:
        return self.definitions[int(self._code[row])]

    def fields(self, row: int) -> dict[str, str]:
        return dict(
            zip(self.definition(row).fields, self._tokens.line(self._index[row])[1:], strict=False)
        )

    def last_time(self) -> str | None:
        timed = (
            row
            for row in reversed(range(len(self._code)))
            if "Time" in self.definition(row).kind.required
        )
        return next((self.fields(row)["Time"] for row in timed), None)

    def where(self, wanted: Callable[[Definition], bool]) -> Ints:
        chosen = np.array([wanted(each) for each in self.definitions], bool)
        return np.flatnonzero(chosen.take(self._code) if chosen.any() else False)

    def _each(self, attribute: Callable[[Definition], int], code: Ints) -> Ints:
        return np.array([attribute(each) for each in self.definitions], np.int64).take(code)

    def check_field_counts(self) -> Iterator[Defect]:
        misfits = np.flatnonzero(
            self._given != self._each(lambda each: len(each.fields), self._code)
        )
        if not len(misfits):
            return
        code = self._code[misfits]
        for row in misfits[self._given[misfits] < self._each(lambda each: each.needed, code)][:1]:
            raise BadLine(self.number_of(row), self._describe_misfit(row))
        _, firsts, counts = np.unique(code, return_index=True, return_counts=True)
        for row, count in zip(misfits[firsts], counts.tolist(), strict=True):
            yield Defect("field-count", self.number_of(row), self._describe_misfit(row), count)

    def _describe_misfit(self, row: int) -> str:
        definition = self.definition(row)
        return (
            f"{definition.name} is defined with {len(definition.fields)} fields "
            f"({' '.join(definition.fields)}) and written with {self._given[row]}"
        )

    def rows(self, family: Family) -> Rows:
        rows = self.where(lambda definition: definition.kind.family == family)
        first, code = self._first.take(rows), self._code.take(rows)
        line = self._index.take(rows) + self._first_line

        present = [each for each in self.definitions if each.kind.family == family]

        def fields(*names: str) -> Ints:
            def position(each: Definition) -> int:
                return sum(each.position(name) for name in names if name in each.kind.required)

            alike = len(set(map(position, present))) == 1
            return first + (position(present[0]) if alike else self._each(position, code))

        def column(*names: str) -> Column:
            return self._tokens.column(fields(*names))

        types, containers, first_rows, place = self._tokens.pairs(
            fields("Type"), fields("Container")
        )
        places = zip(types, containers, line[first_rows].tolist(), strict=True)
        value = column("Value")
        return Rows(
            family,
            line,
            op=np.array([each.kind.op for each in self.definitions], np.int8).take(code),
            time=_finite(column("Time"), line, "time"),
            value=_finite(value, line, "value") if family == "variables" else value,
            place=place,
            places=list(places),
            peer=column("StartContainer", "EndContainer") if family == "links" else None,
            key=column("Key") if family == "links" else None,
        )

    def extras(self, families: Set[Family]) -> Iterator[Extra]:
        for code, definition in enumerate(self.definitions):
            family = definition.kind.family
            if family is None or family not in families:
                continue
            for name in definition.extra_fields:
                position = definition.position(name)
                rows = np.flatnonzero((self._code == code) & (self._given >= position))
                texts = self._tokens.column(self._first[rows] + position)
                yield Extra(family, name, position, self._index[rows] + self._first_line, texts)


def _finite(column: Column, line: Ints, noun: str) -> Floats:
    numbers = column.numbers()
    if not np.isfinite(numbers).all():
        rows = np.flatnonzero(~np.isfinite(numbers))[:1]
        raise BadLine(
            int(line[rows[0]]), f"the {noun} {excerpt(column.at(rows)[0])} is not a number"
        )
    return numbers
