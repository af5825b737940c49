"""Read a Paje file in blocks, keeping only the families of events that are wanted."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from smpi_repro.base.errors import InputError, Problem, excerpt, refusal
from smpi_repro.base.lazy import lazy
from smpi_repro.base.numbers import number
from smpi_repro.base.processes import available_cores, computed_ahead
from smpi_repro.base.records import record
from smpi_repro.paje.grouping import group_rows
from smpi_repro.paje.header import FAMILIES, BadLine, Definition, Family, Header, Op
from smpi_repro.paje.hierarchy import Container, Destruction, Hierarchy, Type
from smpi_repro.paje.namesakes import tell_apart
from smpi_repro.paje.scan import Defect, Extra, Rows, ScannedBlock, merged, scan
from smpi_repro.paje.segments import Segments, in_batches
from smpi_repro.paje.source import OnProgress, Source
from smpi_repro.paje.spool import Columns, Spool
from smpi_repro.paje.tokens import Column, Floats, Ints, Mask

_SCANNERS = min(available_cores(), 4)


class MalformedEvent(InputError):
    """The file is Paje, but one of its events cannot be understood."""


Place = tuple[Container, Type]


@record
class Batch:
    """The events of some places. Each place's are a segment, in the order of the file."""

    places: Sequence[Place]
    ends: Floats  # of each place's container
    segments: Segments
    line: Ints
    op: Ints
    time: Floats
    value: Floats  # for states and events, an index into `PajeFile.texts`

    @property
    def names(self) -> list[str]:
        """Of each place's container."""
        return [container.name for container, _ in self.places]

    def only(self, chosen: Mask) -> Batch:
        """At least one place must be chosen."""
        if chosen.all():
            return self
        rows = self.segments.spread(chosen)
        columns = (column[rows] for column in (self.line, self.op, self.time, self.value))
        places, sizes = list(compress(self.places, chosen)), self.segments.sizes[chosen]
        return Batch(places, self.ends[chosen], Segments(sizes), *columns)


class Series(Batch):
    """Those of one place."""

    @property
    def container(self) -> Container:
        return self.places[0][0]

    @property
    def type(self) -> Type:
        return self.places[0][1]

    @property
    def end(self) -> float:
        return float(self.ends[0])


class PajeFile:
    def __init__(self, name: str) -> None:
        self.name = name
        self.comments: list[str] = []  # those at the top
        self.definitions: list[Definition] = []
        self.hierarchy = Hierarchy()
        self.places: dict[Place, int] = {}  # numbers the series
        self.texts: dict[str, int] = {}  # numbers the values of states, events and links
        self.value_uses: dict[tuple[Type, str], int] = {}  # the first line with each such value
        self.link_halves: list[Columns] = []  # line, op, time, value, place, peer, key
        self.extras: list[Extra] = []
        self.lines = 0
        self.end = -math.inf
        self.decimals: int | None = None  # the most seen in a time
        self._defects: list[Defect] = []
        self._endings: list[Destruction | None] = []  # by container
        self._spool = Spool()
        self._state_types: dict[Type, None] = {}  # those in use, in the order of the file

    @property
    def is_empty(self) -> bool:
        return self.end == -math.inf

    @property
    def is_cut_off(self) -> bool:
        return any(defect.kind in ("cut-off", "maybe-cut-off") for defect in self._defects)

    @property
    def findings(self) -> list[Defect]:
        return merged(self._defects)

    def places_of(self, family: Family, names: Collection[str] | None = None) -> list[Place]:
        """All of a family, or those whose types have one of these names."""
        types = {
            type_
            for type_ in self.hierarchy.types
            if type_.family == family and (names is None or type_.name in names)
        }
        return [place for place in self.places if place[1] in types] if types else []

    def batches(self, family: Family, names: Collection[str] | None = None) -> Iterator[Batch]:
        return self.batches_at(self.places_of(family, names))

    def batches_at(self, places: Sequence[Place]) -> Iterator[Batch]:
        """One at a time, so that a long trace is never all in memory."""
        numbers = np.array([self.places[place] for place in places], np.int64)
        ends = self._ends[[container.number for container, _ in places]]
        sizes = self._spool.sizes[numbers]
        for some in in_batches(sizes):
            columns = self._spool.gather(numbers[some])
            yield Batch(places[some], ends[some], Segments(sizes[some]), *columns)

    def series(self, family: Family, names: Collection[str] | None = None) -> Iterator[Series]:
        return (self.series_at(*place) for place in self.places_of(family, names))

    def states_of(self, container: Container, name: str) -> Series | None:
        for type_ in self._state_types:
            if type_.name == name and (container, type_) in self.places:
                return self.series_at(container, type_)
        return None

    def series_at(self, container: Container, type_: Type) -> Series:
        number = np.array([self.places[container, type_]])
        end, segments = self._ends[[container.number]], Segments(self._spool.sizes[number])
        return Series([(container, type_)], end, segments, *self._spool.gather(number))

    def end_of(self, container: Container) -> float:
        """A container ends when it, an ancestor or the trace does."""
        ending = self._endings[container.number]
        return ending.time if ending else max(self.end, 0)

    def last_line_of(self, container: Container) -> float:
        """The line that ends a container. Infinite if none does."""
        ending = self._endings[container.number]
        return ending.line if ending else math.inf

    @lazy
    def _ends(self) -> Floats:
        return np.array([self.end_of(one) for one in self.hierarchy.containers], np.float64)

    def add(self, block: ScannedBlock) -> None:
        for definition, fields, line in block.declarations:
            self.hierarchy.declare(definition, fields, line)
        for rows in block.rows:
            self._add_rows(rows)
        declared_times = {fields.get("Time") for _, fields, _ in block.declarations}
        for text in {*declared_times, block.last_time}:
            self._note_time(text)
        self.extras += block.extras
        self._defects += block.defects

    def finish(self, header: Header) -> None:
        self.definitions = list(header.definitions.values())
        self._spool.finish()
        tell_apart(self.hierarchy)
        self._endings = self.hierarchy.endings()

    def report(self, defect: Defect) -> None:
        self._defects.append(defect)

    def _note_time(self, text: str | None) -> None:
        if text and math.isfinite(time := number(text)):
            self.end = max(self.end, time)
            mantissa, _, _ = text.lower().partition("e")
            _, _, fraction = mantissa.partition(".")
            self.decimals = max(self.decimals or 0, len(fraction))

    def _add_rows(self, rows: Rows) -> None:
        """A block numbers its own places and texts. Give each row the file's numbers instead."""
        self.end = max(self.end, float(rows.time.max()))
        places = [self._place(rows.family, *use) for use in rows.places]
        place_numbers = [self.places.setdefault(place, len(self.places)) for place in places]
        place = np.array(place_numbers, np.int32).take(rows.place)
        if isinstance(rows.value, Column):
            self._note_values(rows, rows.value, [type_ for _, type_ in places])
            value = self._text_numbers(rows.value)
        else:
            value = rows.value
        columns: Columns = [rows.line, rows.op, rows.time, value]
        if rows.peer and rows.key:
            peer = self._container_numbers(rows.peer, rows.line)
            key = rows.key.texts.take(rows.key.codes)
            self.link_halves.append([*columns, place, peer, key])
        else:
            self._spool.add(place, columns)

    def _note_values(self, rows: Rows, values: Column, type_of_place: list[Type]) -> None:
        numbers: dict[Type, int] = {}
        type_numbers = np.array([numbers.setdefault(one, len(numbers)) for one in type_of_place])
        valued = np.flatnonzero((rows.op != Op.POP) & (rows.op != Op.RESET))
        pairs = values.codes[valued] * len(numbers) + type_numbers[rows.place[valued]]
        firsts = valued[group_rows([pairs.view(np.uint64)])[0]]
        places, lines = rows.place[firsts].tolist(), rows.line[firsts].tolist()
        for place, text, line in zip(places, values.at(firsts), lines, strict=True):
            self.value_uses.setdefault((type_of_place[place], text), line)

    def _text_numbers(self, column: Column) -> Floats:
        numbers = [self.texts.setdefault(text, len(self.texts)) for text in column.strings()]
        return np.array(numbers, np.float64).take(column.codes)

    def _container_numbers(self, column: Column, line: Ints) -> Ints:
        first_lines = line[column.first_rows].tolist()
        containers = map(self.hierarchy.container, column.strings(), first_lines)
        return np.array([container.number for container in containers]).take(column.codes)

    def _place(self, family: Family, type_name: str, container_name: str, line: int) -> Place:
        type_ = self.hierarchy.type(type_name, family, line)
        container = self.hierarchy.container(container_name, line)
        if (container, type_) not in self.places:
            if family == "states":
                self._state_types[type_] = None
            if type_.parent is not container.type:
                name, owner = type_.name, container.type.name
                message = f"type {excerpt(name)} is not declared for a {excerpt(owner)}"
                self.report(Defect("misplaced-type", line, message, subject=(name, owner)))
        return container, type_


def read_events(
    path: str | Path,
    families: Set[Family] = FAMILIES,
    *,
    extras: bool = False,
    on_progress: OnProgress | None = None,
) -> PajeFile:
    """Read a file, or standard input for the string "-"."""
    source = Source(path, on_progress)
    file, header = PajeFile(source.name), Header({})

    def scans() -> Iterator[Callable[[], ScannedBlock]]:
        nonlocal header
        for line, block in source.blocks():
            if line == 1:
                file.comments = _top_comments(block)
            try:
                header = header.extended(block, line)
            except BadLine as error:
                raise refusal(source.name, error.line, error.cause) from None
            yield partial(scan, block, line, header, families, extras)

    try:
        for scanned in computed_ahead(scans(), _SCANNERS):
            file.add(scanned)
    except BadLine as error:
        # With no header at all, that is the fault to report, below.
        if header.definitions:
            raise MalformedEvent(Problem(source.name, error.line, error.cause)) from None
    if not header.definitions:
        is_empty = not source.lines and not source.unfinished_line
        cause = "it is empty" if is_empty else "it has no %EventDef header"
        raise refusal(source.name, None, f"not a Paje trace: {cause}. `smpirun -trace` writes one")
    _finish_last_line(file, source, header)
    file.lines = source.lines
    file.finish(header)
    return file


def _top_comments(block: bytes) -> list[str]:
    top = re.match(rb"(?:\s*#.*\n)*", block)
    return top[0].decode(errors="replace").splitlines() if top else []


def _finish_last_line(file: PajeFile, source: Source, header: Header) -> None:
    """A line with no newline may have lost digits, so it counts only if no figure is at stake."""
    text, line = source.unfinished_line.strip(), source.lines + 1
    is_blank_or_comment = not text or text.startswith(b"#")
    is_whole = (
        text == b"%EndEventDef"
        or (is_blank_or_comment and not header.unfinished)
        or _add_if_destruction(file, text, line, header)
    )
    if source.broken_off or not is_whole:
        file.report(Defect("cut-off", line, "the file is cut off here, and this line was left out"))


def _add_if_destruction(file: PajeFile, text: bytes, line: int, header: Header) -> bool:
    """Whether the line is a whole PajeDestroyContainer, which is how traces end."""
    try:
        block = scan(text + b"\n", line, header, FAMILIES, extras=False)
        events = [definition.name for definition, _, _ in block.declarations]
        if block.defects or "PajeDestroyContainer" not in events:
            return False
        file.add(block)
    except BadLine:
        return False
    return True
