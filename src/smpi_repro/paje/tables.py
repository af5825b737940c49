"""A trace as Polars frames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from smpi_repro.paje import conformance, timelines
from smpi_repro.paje.grouping import group_rows
from smpi_repro.paje.header import Family
from smpi_repro.paje.namesakes import unique_names
from smpi_repro.paje.reader import Batch, PajeFile
from smpi_repro.paje.scan import Defect
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.tokens import Floats, Ints, Mask

_SPAN = {"start": pl.Float64, "end": pl.Float64}
_PLACE = {"container": pl.String, "type": pl.String}
SCHEMAS: dict[Family, dict[str, Any]] = {
    "states": {**_PLACE, **_SPAN, "depth": pl.Int64, "value": pl.String},
    "variables": {**_PLACE, **_SPAN, "value": pl.Float64},
    "links": {
        **_PLACE,
        **_SPAN,
        **dict.fromkeys(("value", "source", "destination", "key"), pl.String),
    },
    "events": {**_PLACE, "time": pl.Float64, "value": pl.String},
}
# The lines that open and close a row, by which user-defined fields find it.
LINES = {"line": pl.Int64, "last_line": pl.Int64}
_BATCH = 50_000  # rows

Arrays = dict[str, NDArray[Any]]  # some rows, by column, with numbers in place of names
# Chooses some rows, given their starts and ends, and which are of one series.
Selection = Callable[[Floats, Floats, Segments], Mask]


@dataclass(frozen=True)
class Trace:
    """docs/scripting.md lists the columns."""

    containers: pl.DataFrame
    states: pl.DataFrame
    variables: pl.DataFrame
    links: pl.DataFrame
    events: pl.DataFrame
    findings: tuple[Defect, ...]


class Tables:
    """Gives a family's rows in batches, and gathers the findings met on the way."""

    def __init__(
        self, file: PajeFile, select: Selection | None = None, *, as_written: bool = False
    ) -> None:
        """With `as_written`, containers that share a name are not told apart."""
        self.file = file
        self.findings = [*file.findings, *conformance.of_declarations(file)]
        self._select = select
        # What the numbers in the arrays stand for.
        self._texts = list(file.texts)
        containers = file.hierarchy.containers
        self.names = (
            [one.written_name for one in containers] if as_written else unique_names(containers)
        )
        self._container_names = _names(self.names)
        self._place_types = [type_ for _, type_ in file.places]
        self._place_type_names = _names(type_.name for type_ in self._place_types)
        self._place_container_names = _names(self.names[one.number] for one, _ in file.places)

    def whole(self) -> Trace:
        return Trace(
            containers=self._containers(),
            states=self._with_extras("states"),
            variables=self._with_extras("variables"),
            links=self._with_extras("links"),
            events=self._with_extras("events"),
            # Last, since making the frames finds some.
            findings=tuple(sorted(self.findings, key=lambda defect: defect.line)),
        )

    def gather_findings(self) -> None:
        """For a caller that wants no rows."""
        for family in SCHEMAS:
            for _ in self._rows_by_place(family):
                pass

    def batches(self, family: Family, *, cut: bool = True) -> Iterator[pl.DataFrame]:
        """Short series are joined and long ones `cut`, so that frames are of a like size."""
        waiting: list[Arrays] = []
        size = 0
        for rows in self._rows_by_place(family):
            longest = _BATCH if cut else max(len(rows["line"]), 1)
            for first in range(0, len(rows["line"]), longest):
                piece = _subset(rows, slice(first, first + longest))
                waiting.append(piece)
                size += len(piece["line"])
                if size >= _BATCH:
                    yield self._frame(family, waiting)
                    waiting, size = [], 0
        if waiting:
            yield self._frame(family, waiting)

    @cached_property
    def extra_fields(self) -> dict[str, pl.DataFrame]:
        """For each user-defined field, the `line`, `text` and `position` of its every use."""
        uses = defaultdict(list)
        for extra in self.file.extras:
            text = _names(extra.texts.strings()).gather(extra.texts.codes)
            columns = {"line": extra.line, "text": text, "position": extra.position}
            uses[extra.name].append(pl.DataFrame(columns))
        return {name: pl.concat(frames) for name, frames in uses.items()}

    def _rows_by_place(self, family: Family) -> Iterator[Arrays]:
        if family == "links":
            places = self._link_rows()
        else:
            places = (self._series_rows(family, batch) for batch in self.file.batches(family))
        for rows, segments in places:
            if self._select:
                yield _subset(rows, self._select(rows["start"], rows["end"], segments))
            else:
                yield rows

    def _series_rows(self, family: Family, batch: Batch) -> tuple[Arrays, Segments]:
        self.findings += timelines.disorder(batch)
        self.findings += conformance.of_series(self.file, batch)
        rows: dict[str, Any]
        if family == "variables":
            rows = dict(vars(timelines.levels(batch)))
        elif family == "states":
            rows = dict(vars(timelines.states(batch)))
            self.findings += rows.pop("findings")
            rows["last_line"] = rows.pop("pop_line")
        else:
            rows = dict.fromkeys(("time", "start", "end"), batch.time)
            rows |= {"value": batch.value, "line": batch.line, "segments": batch.segments}
        segments: Segments = rows.pop("segments")
        rows.setdefault("last_line", np.zeros_like(rows["line"]))
        rows["place"] = np.repeat([self.file.places[it] for it in batch.places], segments.sizes)
        return rows, segments

    def _link_rows(self) -> Iterator[tuple[Arrays, Segments]]:
        links = timelines.links(self.file)
        if links is None:
            return
        if len(links.lone):
            self.findings.append(conformance.unpaired(links, links.lone))
        self.findings += conformance.of_links(self.file, links)
        self.findings += conformance.link_disorder(links)
        # Sort the links by place and then by start, and cut wherever the place changes.
        place = links.place[links.starts]
        order = np.lexsort((links.time[links.starts], place))
        cuts = np.flatnonzero(np.diff(place[order])) + 1
        for in_one_place in np.split(order, cuts):
            starts, ends = links.starts[in_one_place], links.ends[in_one_place]
            rows = {
                "place": links.place[starts].astype(np.int64),
                "start": links.time[starts],
                "end": links.time[ends],
                "value": links.value[starts],
                "source": links.peer[starts],
                "destination": links.peer[ends],
                "key": links.key.texts[links.key.codes[starts]],
                "line": np.minimum(links.line[starts], links.line[ends]),
                "last_line": np.maximum(links.line[starts], links.line[ends]),
            }
            yield rows, Segments.of([starts])

    def _frame(self, family: Family, pieces: list[Arrays]) -> pl.DataFrame:
        """Join the pieces, and put names in place of their numbers."""
        columns: dict[str, Any] = {
            name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]
        }
        place = columns["place"]
        columns["container"] = self._place_container_names.gather(place)
        columns["type"] = self._place_type_names.gather(place)
        if family != "variables":
            columns["value"] = self._value_names(place, columns["value"].astype(np.int64))
        if family == "links":
            columns["source"] = self._container_names.gather(columns["source"])
            columns["destination"] = self._container_names.gather(columns["destination"])
            columns["key"] = _decoded(columns["key"])
        schema = SCHEMAS[family] | LINES
        return pl.DataFrame({name: columns[name] for name in schema}, schema)

    def _value_names(self, places: Ints, texts: Ints) -> pl.Series:
        """A value's name depends on its type, so look each distinct pair up once."""
        first_rows, pair_of_row = group_rows([places.view(np.uint64), texts.view(np.uint64)])
        pairs = zip(places[first_rows].tolist(), texts[first_rows].tolist(), strict=True)
        names = _names(
            self.file.hierarchy.value_name(self._place_types[place], self._texts[text])
            for place, text in pairs
        )
        return names.gather(pair_of_row)

    def _with_extras(self, family: Family) -> pl.DataFrame:
        """One frame, with a column for each user-defined field that it has."""
        empty = pl.DataFrame(schema=SCHEMAS[family] | LINES)
        frame = pl.concat([empty, *self.batches(family)])
        for name, uses in self.extra_fields.items():
            # The field may be on the line that opens a row, or else on the one that closes it.
            texts = [
                pl.col(line).replace_strict(uses["line"], uses["text"], default=None)
                for line in LINES
            ]
            column = frame.select(pl.coalesce(texts).cast(pl.String)).to_series()
            if column.null_count() < len(column):
                frame = frame.with_columns(column.alias(_unused_name(name, frame)))
        return frame.drop(*LINES)

    def _containers(self) -> pl.DataFrame:
        containers = self.file.hierarchy.containers
        columns = {
            "name": self._container_names,
            "type": [container.type.name for container in containers],
            "parent": [one.parent and self.names[one.parent.number] for one in containers],
            "start": [container.start for container in containers],
            "end": [float(self.file.end_of(container)) for container in containers],
        }
        schema = {"name": pl.String, "type": pl.String, "parent": pl.String, **_SPAN}
        frame = pl.DataFrame(columns, schema)
        extras = [dict(container.extra) for container in containers]
        for name in dict.fromkeys(name for extra in extras for name in extra):
            texts = [extra.get(name) for extra in extras]
            frame = frame.with_columns(pl.Series(_unused_name(name, frame), texts))
        return frame


def _subset(rows: Arrays, chosen: Mask | slice) -> Arrays:
    return {name: column[chosen] for name, column in rows.items()}


def _names(names: Iterable[str]) -> pl.Series:
    return pl.Series(list(names), dtype=pl.String)


def _decoded(texts: NDArray[Any]) -> pl.Series:
    try:
        return pl.Series(texts.tolist(), dtype=pl.Binary).cast(pl.String)
    except pl.exceptions.PolarsError:  # some are not UTF-8
        return _names(text.decode(errors="replace") for text in texts.tolist())


def _unused_name(name: str, frame: pl.DataFrame) -> str:
    while name in frame.columns:
        name += "_"
    return name
