"""Read a Paje file in blocks, keeping only the families of events that are wanted."""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Collection, Iterator, Set
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from smpi_repro.base.errors import InputError, excerpt, refusal
from smpi_repro.base.processes import available_cores
from smpi_repro.paje.header import FAMILIES, BadLine, Family, Header
from smpi_repro.paje.hierarchy import Container, Hierarchy, Type
from smpi_repro.paje.scan import Defect, Extra, Rows, ScannedBlock, scan
from smpi_repro.paje.source import OnProgress, Source
from smpi_repro.paje.spool import Columns, Spool
from smpi_repro.paje.tokens import Column, Floats, Ints, number_or_nan

_SCANNERS = min(available_cores(), 4)


class MalformedEvent(InputError):
    """The file is Paje, but one of its events cannot be understood."""


@dataclass(frozen=True)
class Series:
    """The events of one type in one container, in the order of the file."""

    container: Container
    type: Type
    end: float  # that of the container
    line: Ints
    op: Ints
    time: Floats
    value: Floats  # for states and events, an index into `PajeFile.texts`


class PajeFile:
    def __init__(self, name: str) -> None:
        self.name = name
        self.comments: list[str] = []  # those at the top
        self.hierarchy = Hierarchy()
        self.places: dict[tuple[Container, Type], int] = {}  # numbers the series
        self.texts: dict[str, int] = {}
        self.link_halves: list[Columns] = []  # line, op, time, value, place, peer, key
        self.extras: list[Extra] = []
        self.findings: list[Defect] = []
        self.end = -math.inf
        self.decimals: int | None = None  # the most seen in a time
        self._spool = Spool()
        self._types_used: set[Type] = set()

    @property
    def is_empty(self) -> bool:
        return self.end == -math.inf

    def series(self, family: Family, names: Collection[str] | None = None) -> Iterator[Series]:
        for (container, type_), number in self.places.items():
            if type_.family == family and (names is None or type_.name in names):
                yield Series(container, type_, self.end_of(container), *self._spool[number])

    def one_series(self, container: Container, name: str) -> Series | None:
        for type_ in self._types_used:
            if type_.name == name and (number := self.places.get((container, type_))) is not None:
                return Series(container, type_, self.end_of(container), *self._spool[number])
        return None

    def end_of(self, container: Container) -> float:
        """A container ends when it, an ancestor or the trace does."""
        ancestor: Container | None = container
        while ancestor and ancestor.destroyed is None:
            ancestor = ancestor.parent
        return (
            ancestor.destroyed if ancestor and ancestor.destroyed is not None else max(self.end, 0)
        )

    def add(self, block: ScannedBlock) -> None:
        for definition, fields, line in block.declarations:
            self.hierarchy.declare(definition, fields, line)
            self._note_time(fields.get("Time"))
        for rows in block.rows:
            self._add_rows(rows)
        self._note_time(block.last_time)
        self.extras += block.extras
        for finding in block.findings:
            self.report(finding)

    def finish(self) -> None:
        self._spool.finish()

    def report(self, finding: Defect) -> None:
        for index, earlier in enumerate(self.findings):
            if earlier.message == finding.message:
                self.findings[index] = replace(earlier, count=earlier.count + finding.count)
                return
        self.findings.append(finding)

    def _note_time(self, text: str | None) -> None:
        if text and math.isfinite(time := number_or_nan(text)):
            self.end = max(self.end, time)
            self.decimals = max(
                self.decimals or 0, len(text.lower().partition("e")[0].partition(".")[2])
            )

    def _add_rows(self, rows: Rows) -> None:
        self.end = max(self.end, float(rows.time.max()))
        place = np.array([self._place(rows.family, *each) for each in rows.places], np.int32).take(
            rows.place
        )
        value = rows.value
        if isinstance(value, Column):
            numbers = [self.texts.setdefault(text, len(self.texts)) for text in value.strings()]
            value = np.array(numbers, np.float64).take(value.codes)
        columns: Columns = [rows.line, rows.op, rows.time, value]
        if rows.peer and rows.key:
            uses = zip(rows.peer.strings(), rows.line[rows.peer.first_rows].tolist(), strict=True)
            peer = np.array([self.hierarchy.container(*use).number for use in uses]).take(
                rows.peer.codes
            )
            self.link_halves.append([*columns, place, peer, rows.key.texts.take(rows.key.codes)])
        else:
            self._spool.add(place, columns)

    def _place(self, family: Family, type_name: str, container_name: str, line: int) -> int:
        type_ = self.hierarchy.type(type_name, family, line)
        container = self.hierarchy.container(container_name, line)
        if (
            (container, type_) not in self.places
            and family != "links"
            and type_.parent is not container.type
        ):
            message = (
                f"type {excerpt(type_.name)} is not declared for a {excerpt(container.type.name)}"
            )
            self.report(Defect("misplaced-type", line, message))
        if family != "links":
            self._types_used.add(type_)
        return self.places.setdefault((container, type_), len(self.places))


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
    # Once glibc has freed a block this large it stops returning each block's arrays to the kernel.
    np.empty(30 << 20, np.uint8)
    scanning: deque[Future[ScannedBlock]] = deque()
    try:
        with ThreadPoolExecutor(_SCANNERS) as pool:
            for line, block in source.blocks():
                if line == 1:
                    file.comments = _top_comments(block)
                header = _extend(header, block, line, source.name)
                scanning.append(pool.submit(scan, block, line, header, families, extras))
                if len(scanning) > _SCANNERS:
                    file.add(scanning.popleft().result())
            for future in scanning:
                file.add(future.result())
    except BadLine as error:
        if header.definitions:
            raise MalformedEvent(*refusal(source.name, *error.args).problems) from None
    if not header.definitions:
        cause = (
            "it has no %EventDef header"
            if source.lines or source.unfinished_line
            else "it is empty"
        )
        raise refusal(source.name, None, f"not a Paje trace: {cause}. `smpirun -trace` writes one")
    _finish_last_line(file, source, header)
    file.finish()
    return file


def _top_comments(block: bytes) -> list[str]:
    top = re.match(rb"(?:\s*#.*\n)*", block)
    return top[0].decode(errors="replace").splitlines() if top else []


def _extend(header: Header, block: bytes, line: int, name: str) -> Header:
    try:
        return header.extended(block, line)
    except BadLine as error:
        raise refusal(name, *error.args) from None


def _finish_last_line(file: PajeFile, source: Source, header: Header) -> None:
    """A line with no newline may have lost digits, so it counts only where no figure can be at stake."""
    text, line = source.unfinished_line.strip(), source.lines + 1
    if text == b"%EndEventDef" or (not header.unfinished and text[:1] in b"#"):
        whole = True
    else:
        whole = _add_if_whole(file, text, line, header)
    if source.broken_off or not whole:
        file.report(Defect("cut-off", line, "the file is cut off here, and this line was left out"))


def _add_if_whole(file: PajeFile, text: bytes, line: int, header: Header) -> bool:
    try:
        block = scan(text + b"\n", line, header, FAMILIES, False)
        destroys = [
            each for each, _, _ in block.declarations if each.name == "PajeDestroyContainer"
        ]
        if block.findings or not destroys:
            return False
        file.add(block)
    except BadLine:
        return False
    return True
