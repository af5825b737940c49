"""A usage table as text, JSON or CSV."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from smpi_repro.base.errors import counted, listed
from smpi_repro.base.text import as_csv
from smpi_repro.base.units import rounded
from smpi_repro.evidence.capacity import KINDS
from smpi_repro.evidence.usage import COLUMNS, MEASURE_NOTES, ResourceUsage, Usage
from smpi_repro.report.json_report import json_document
from smpi_repro.report.terminal import table

if TYPE_CHECKING:
    from rich.text import Text

HEADINGS = ["resource", "kind", "capacity", "total", "mean", "peak", "full for"]
UNKNOWN = "?"

_KINDS_BY_NOUN = {kind.noun: kind for kind in KINDS}


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:,.1%}".replace(".0%", "%")


def cells(row: ResourceUsage) -> list[str]:
    kind = _KINDS_BY_NOUN[row.kind]
    return [
        row.name,
        row.kind,
        UNKNOWN if row.capacity is None else rounded(row.capacity, kind.unit),
        UNKNOWN if row.total is None else rounded(row.total, kind.work_unit),
        *map(percent, (row.mean, row.peak, row.saturated)),
    ]


def notes(usage: Usage) -> list[str]:
    """What the figures are, for each resource whose figures are not simply its work or traffic."""
    found = []
    for measure, note in MEASURE_NOTES.items():
        if names := [row.name for row in usage.rows if row.measure == measure]:
            found.append(f"{listed(names, 3)}: {note}")
    if names := [row.name for row in usage.rows if row.capacity_varies]:
        found.append(f"{listed(names, 3)}: The capacity varies, and this is its mean.")
    if names := [row.name for row in usage.rows if row.capacity is None]:
        found.append(f"{listed(names, 3)}: The trace states no capacity; give --platform.")
    return found


def bottleneck_sentence(usage: Usage) -> str | None:
    busiest = usage.bottleneck
    if busiest is None:
        return None
    sentence = f"Bottleneck: {busiest.kind} {busiest.name}, at {percent(busiest.mean)} on average"
    if busiest.usable < 1:
        share = percent((busiest.mean or 0) / busiest.usable)
        return f"{sentence}, which is {share} of what its ranks can use at one core each."
    if busiest.saturated:
        return f"{sentence}, and full for {percent(busiest.saturated)} of the run."
    return f"{sentence}. It is never full, so latency or waiting may be what sets the pace."


def to_text(name: str, usage: Usage) -> Iterator[Text | str]:
    resources = counted(len(usage.rows), "resource")
    yield f"{name}: {resources} over {rounded(usage.simulated_time, 's')}"
    if usage.rows:
        yield from table(HEADINGS, [cells(row) for row in usage.rows], left=2)
    yield from notes(usage)
    if sentence := bottleneck_sentence(usage):
        yield sentence


def to_json(usages: Mapping[str, Usage]) -> str:
    results = [
        {
            "case": name,
            "simulated_time": usage.simulated_time,
            "bottleneck": usage.bottleneck and usage.bottleneck.name,
            "resources": [row.as_record() for row in usage.rows],
            "notes": notes(usage),
            "warnings": usage.warnings,
        }
        for name, usage in usages.items()
    ]
    return json_document(results=results)


def to_csv(usages: Mapping[str, Usage]) -> str:
    rows = [
        [*row.as_record().values(), name] for name, usage in usages.items() for row in usage.rows
    ]
    return as_csv([[*COLUMNS, "case"], *rows])
