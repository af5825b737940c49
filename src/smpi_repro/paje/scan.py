"""One block of lines to arrays. It needs the header alone, so blocks are scanned in parallel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from smpi_repro.base.errors import excerpt
from smpi_repro.base.records import record
from smpi_repro.paje.header import BadLine, Definition, Family, Header
from smpi_repro.paje.tokens import Column, Floats, Ints, Tokens

DefectKind = Literal[
    "after-end",
    "bad-color",
    "cut-off",
    "maybe-cut-off",
    "disorder",
    "field-count",
    "link-end-type",
    "link-values",
    "misplaced-container",
    "misplaced-type",
    "misplaced-value",
    "open-state",
    "redefined-value",
    "repeated-field",
    "reserved-name",
    "reused-key",
    "stray-pop",
    "unpaired-link",
    "unreturned-usage",
    "unset-variable",
    "wrong-destruction",
]
# A line that declares a type, a value or a container: its definition, its fields and its number.
Declaration = tuple[Definition, dict[str, str], int]


@record
class Defect:
    """A fault that does not stop a trace from being read: its first line, and how often it is."""

    kind: DefectKind
    line: int
    message: str
    count: int = 1
    # Defects of one kind and subject are `merged`.
    subject: tuple[object, ...] = field(default=(), repr=False, compare=False)
    container: str | None = field(default=None, repr=False, compare=False)  # whose series has it


@record
class Rows:
    """The events of one family. A place is a type in a container."""

    family: Family
    line: Ints
    op: NDArray[np.int8]
    time: Floats
    value: Floats | Column
    place: Ints  # an index into `places`
    places: list[tuple[str, str, int]]  # type, container, and the first line that uses the pair
    peer: Column | None  # for links, like `key`
    key: Column | None


@record
class Extra:
    """A user-defined field, on the lines of one event definition."""

    family: Family
    name: str
    position: int
    line: Ints
    texts: Column


@record
class ScannedBlock:
    declarations: list[Declaration]
    rows: list[Rows]
    extras: list[Extra]
    defects: list[Defect]
    last_time: str | None  # as written


def merged(defects: Iterable[Defect]) -> list[Defect]:
    """One defect for each kind and subject: the first, with the count of them all."""
    firsts: dict[object, Defect] = {}
    counts: Counter[object] = Counter()
    for defect in defects:
        key = (defect.kind, defect.subject)
        firsts.setdefault(key, defect)
        counts[key] += defect.count
    return [replace(first, count=counts[key]) for key, first in firsts.items()]


def scan(
    block: bytes, first_line: int, header: Header, families: Set[Family], extras: bool
) -> ScannedBlock:
    lines = _EventLines(block, first_line, header)
    defects = lines.check_field_counts()
    present = {definition.kind.family for definition in lines.definitions}
    return ScannedBlock(
        declarations=lines.declarations() if None in present else [],
        rows=[lines.rows(family) for family in sorted(families) if family in present],
        extras=list(lines.extras(families)) if extras else [],
        defects=defects,
        last_time=lines.last_time(),
    )


class _EventLines:
    """The lines of a block that hold an event. A row is an index into them."""

    def __init__(self, block: bytes, first_line: int, header: Header) -> None:
        self._tokens = tokens = Tokens(block)
        self._first_line = first_line
        # For each row: which line of the block it is, the number of its first field, and how
        # many fields follow that one. Most blocks hold nothing but events, and need no copy.
        self._index = np.flatnonzero(tokens.count)
        events = slice(None) if len(self._index) == len(tokens.count) else self._index
        self._first = tokens.first[events]
        self._given = tokens.count[events] - 1

        # The first field is the event's number. `_code` gives each row's index in `definitions`.
        numbers = tokens.column(self._first)
        self._code = numbers.codes
        self.definitions: list[Definition] = []
        for number, row in zip(numbers.strings(), numbers.first_rows.tolist(), strict=True):
            definition, line = header.definitions.get(number), self._line(row)
            if definition is None or definition.line > line:
                raise BadLine(line, f"no %EventDef defines the event {excerpt(number)}")
            self.definitions.append(definition)

    def check_field_counts(self) -> list[Defect]:
        """A line with too few fields to be understood raises. Other wrong counts are defects."""
        defined = _by_row([len(definition.fields) for definition in self.definitions], self._code)
        misfits = np.flatnonzero(self._given != defined)
        if not len(misfits):
            return []
        codes = self._code[misfits]
        needed = _by_row([definition.needed for definition in self.definitions], codes)
        too_short = misfits[self._given[misfits] < needed]
        if len(too_short):
            first = self._misfit(too_short[0], len(too_short))
            raise BadLine(first.line, first.message)
        # One defect for each definition, at its first misfit.
        _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        return list(map(self._misfit, misfits[firsts].tolist(), counts.tolist()))

    def _misfit(self, row: int, count: int) -> Defect:
        definition, given = self._definition(row), int(self._given[row])
        message = (
            f"{definition.name} is defined with {len(definition.fields)} fields "
            f"({' '.join(definition.fields)}) and written with {given}"
        )
        subject = (definition.name, definition.fields, given)
        return Defect("field-count", self._line(row), message, count, subject)

    def declarations(self) -> list[Declaration]:
        rows = self._rows_of(None)
        indices = self._index[rows]
        definitions = [self.definitions[code] for code in self._code[rows].tolist()]
        lines = (indices + self._first_line).tolist()
        texts = self._tokens.lines(indices)
        return [
            (definition, dict(zip(definition.fields, words[1:], strict=False)), line)
            for definition, words, line in zip(definitions, texts, lines, strict=True)
        ]

    def rows(self, family: Family) -> Rows:
        rows = self._rows_of(family)
        first, codes = self._first.take(rows), self._code.take(rows)
        line = self._index.take(rows) + self._first_line

        def fields(*names: str) -> Ints:
            return first + self._positions(family, names, codes)

        def column(*names: str) -> Column:
            return self._tokens.column(fields(*names))

        type_fields, container_fields = fields("Type"), fields("Container")
        first_uses, place = self._tokens.group_pairs(type_fields, container_fields)
        types = self._tokens.strings(type_fields[first_uses])
        containers = self._tokens.strings(container_fields[first_uses])
        ops = np.array([definition.kind.op for definition in self.definitions], np.int8)
        value = column("Value")
        return Rows(
            family,
            line,
            op=ops.take(codes),
            time=_finite(column("Time"), line, "time"),
            value=_finite(value, line, "value") if family == "variables" else value,
            place=place,
            places=list(zip(types, containers, line[first_uses].tolist(), strict=True)),
            peer=column("StartContainer", "EndContainer") if family == "links" else None,
            key=column("Key") if family == "links" else None,
        )

    def _positions(self, family: Family, names: Sequence[str], codes: Ints) -> Ints | int:
        """Where each row has whichever of the named fields its kind of event requires."""
        positions = [definition.position_of_required(names) for definition in self.definitions]
        in_family = {
            position
            for position, definition in zip(positions, self.definitions, strict=True)
            if definition.kind.family == family
        }
        # A family's definitions mostly agree, which saves a pass over the rows.
        return in_family.pop() if len(in_family) == 1 else _by_row(positions, codes)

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

    def last_time(self) -> str | None:
        for row in reversed(range(len(self._code))):
            if position := self._definition(row).position_of_required(["Time"]):
                return self._tokens.strings(self._first[[row]] + position)[0]
        return None

    def _rows_of(self, family: Family | None) -> Ints:
        wanted = np.array([definition.kind.family == family for definition in self.definitions])
        return np.flatnonzero(wanted.take(self._code))

    def _line(self, row: int) -> int:
        return self._first_line + int(self._index[row])

    def _definition(self, row: int) -> Definition:
        return self.definitions[int(self._code[row])]


def _by_row(by_definition: list[int], codes: Ints) -> Ints:
    return np.array(by_definition, np.int64).take(codes)


def _finite(column: Column, line: Ints, noun: str) -> Floats:
    numbers = column.numbers()
    if np.isfinite(numbers).all():
        return numbers
    bad_rows = np.flatnonzero(~np.isfinite(numbers))
    [text] = column.at(bad_rows[:1])
    raise BadLine(int(line[bad_rows[0]]), f"the {noun} {excerpt(text)} is not a number")
