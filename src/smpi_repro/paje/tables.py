"""A trace as Polars frames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from smpi_repro.base.errors import counted, excerpt
from smpi_repro.paje import timelines
from smpi_repro.paje.header import Family
from smpi_repro.paje.reader import PajeFile, Series
from smpi_repro.paje.scan import Defect
from smpi_repro.paje.tokens import group_rows

_SPAN = {"start": pl.Float64, "end": pl.Float64}
_PLACE = {"container": pl.String, "type": pl.String}
SCHEMAS: dict[str, dict[str, Any]] = {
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

Arrays = dict[str, NDArray[Any]]
# Chooses some rows of one series, given their starts and ends.
Selection = Callable[[NDArray[np.float64], NDArray[np.float64]], NDArray[np.bool_]]


@dataclass(frozen=True)
class Trace:
    """docs/python.md lists the columns."""

    containers: pl.DataFrame
    states: pl.DataFrame
    variables: pl.DataFrame
    links: pl.DataFrame
    events: pl.DataFrame
    findings: tuple[Defect, ...]


class Tables:
    """Gives a family's rows in batches, and gathers the findings met on the way."""

    def __init__(self, file: PajeFile, select: Selection | None = None) -> None:
        self.file, self.findings = file, list(file.findings)
        self._select = select
        self._names = pl.Series([each.name for each in file.hierarchy.containers], dtype=pl.String)
        self._place_container = self._names.gather(
            [container.number for container, _ in file.places]
        )
        self._place_type = pl.Series([type_.name for _, type_ in file.places], dtype=pl.String)
        self._texts = list(file.texts)
        self._types = [type_ for _, type_ in file.places]

    def containers(self) -> pl.DataFrame:
        rows = [
            (
                each.name,
                each.type.name,
                each.parent and each.parent.name,
                each.start,
                self.file.end_of(each),
            )
            for each in self.file.hierarchy.containers
        ]
        return pl.DataFrame(
            rows, {"name": pl.String, "type": pl.String, "parent": pl.String, **_SPAN}, orient="row"
        )

    def batches(self, family: Family) -> Iterator[pl.DataFrame]:
        waiting, size = list[Arrays](), 0
        for arrays in (
            self._links() if family == "links" else map(self._rows, self.file.series(family))
        ):
            if self._select:
                start = arrays["time" if family == "events" else "start"]
                chosen = self._select(start, arrays.get("end", start))
                arrays = {name: column[chosen] for name, column in arrays.items()}
            for at in range(0, len(arrays["line"]), _BATCH):
                waiting.append({name: column[at : at + _BATCH] for name, column in arrays.items()})
                size += len(waiting[-1]["line"])
                if size >= _BATCH:
                    yield self._frame(family, waiting)
                    waiting, size = [], 0
        if waiting:
            yield self._frame(family, waiting)

    def _rows(self, series: Series) -> Arrays:
        self.findings += timelines.disorder(series)
        rows: Arrays
        if series.type.family == "variables":
            rows = dict(vars(timelines.levels(series)))
        elif series.type.family == "states":
            rows = dict(vars(timelines.states(series)))
            self.findings += rows.pop("findings")
            rows["last_line"] = rows.pop("pop_line")
        else:
            rows = {"time": series.time, "value": series.value, "line": series.line}
        rows.setdefault("last_line", np.zeros_like(rows["line"]))
        return rows | {
            "place": np.full(len(rows["line"]), self.file.places[series.container, series.type])
        }

    def _links(self) -> Iterator[Arrays]:
        links = timelines.links(self.file)
        if links is None:
            return
        if len(links.lone):
            key = excerpt(links.key.at(links.lone[:1])[0])
            message = f"{counted(len(links.lone), 'link event')} with no other half, first the one with key {key}"
            self.findings.append(
                Defect("unpaired-link", int(links.line[links.lone[0]]), message, len(links.lone))
            )
        order = np.lexsort((links.time[links.starts], links.place[links.starts]))
        order_by_place = np.split(
            order, np.flatnonzero(np.diff(links.place[links.starts][order])) + 1
        )
        for rows in order_by_place:
            starts, ends = links.starts[rows], links.ends[rows]
            yield {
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

    def _frame(self, family: Family, pieces: list[Arrays]) -> pl.DataFrame:
        arrays = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        place = arrays.pop("place")
        columns: dict[str, Any] = dict(arrays)
        columns |= {
            "container": self._place_container.gather(place),
            "type": self._place_type.gather(place),
        }
        if family != "variables":
            columns["value"] = self._value_names(place, arrays["value"].astype(np.int64))
        if family == "links":
            columns |= {end: self._names.gather(arrays[end]) for end in ("source", "destination")}
            columns["key"] = _strings(arrays["key"])
        schema = SCHEMAS[family] | LINES
        return pl.DataFrame({name: columns[name] for name in schema}, schema)

    def _value_names(self, place: NDArray[np.int64], text: NDArray[np.int64]) -> pl.Series:
        rows, codes = group_rows([place.view(np.uint64), text.view(np.uint64)])
        pairs = zip(place[rows].tolist(), text[rows].tolist(), strict=True)
        names = [
            self.file.hierarchy.value_name(self._types[place], self._texts[text])
            for place, text in pairs
        ]
        return pl.Series(names, dtype=pl.String).gather(codes)

    @cached_property
    def extra_fields(self) -> dict[str, pl.DataFrame]:
        """For each user-defined field, the `line` and `text` of its every use."""
        uses = defaultdict(list)
        for extra in self.file.extras:
            text = pl.Series(extra.texts.strings(), dtype=pl.String).gather(extra.texts.codes)
            uses[extra.name].append(
                pl.DataFrame({"line": extra.line, "text": text, "position": extra.position})
            )
        return {name: pl.concat(frames) for name, frames in uses.items()}

    def _with_extras(self, family: Family) -> pl.DataFrame:
        """One frame, with a column for each user-defined field that it has."""
        frame = pl.concat([pl.DataFrame(schema=SCHEMAS[family] | LINES), *self.batches(family)])
        for name, uses in self.extra_fields.items():
            found = (
                pl.col(line).replace_strict(uses["line"], uses["text"], default=None)
                for line in LINES
            )
            column = frame.select(pl.coalesce(found).cast(pl.String)).to_series()
            if column.null_count() < len(column):
                frame = frame.with_columns(column.alias(_free(name, frame)))
        return frame.drop(*LINES)

    def whole(self) -> Trace:
        families: tuple[Family, ...] = ("states", "variables", "links", "events")
        states, variables, links, events = map(self._with_extras, families)
        containers, extras = (
            self.containers(),
            [dict(each.extra) for each in self.file.hierarchy.containers],
        )
        for name in dict.fromkeys(name for extra in extras for name in extra):
            containers = containers.with_columns(
                pl.Series(_free(name, containers), [each.get(name) for each in extras])
            )
        findings = tuple(sorted(self.findings, key=lambda each: each.line))
        return Trace(containers, states, variables, links, events, findings)


def _strings(texts: NDArray[Any]) -> pl.Series:
    try:
        return pl.Series(texts.tolist(), dtype=pl.Binary).cast(pl.String)
    except pl.exceptions.PolarsError:
        return pl.Series([text.decode(errors="replace") for text in texts.tolist()])


def _free(name: str, frame: pl.DataFrame) -> str:
    return name if name not in frame.columns else _free(f"{name}_", frame)
