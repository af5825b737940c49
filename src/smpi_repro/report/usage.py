"""A usage table as text, JSON or CSV."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rich.text import Text

from smpi_repro.analysis.usage import COLUMNS, ResourceUsage, Usage
from smpi_repro.base.errors import counted, listed
from smpi_repro.base.text import as_csv
from smpi_repro.base.units import rounded
from smpi_repro.evidence.capacity import KINDS
from smpi_repro.evidence.writers import Measure
from smpi_repro.report.json_report import json_document
from smpi_repro.report.terminal import table_lines
from smpi_repro.report.wording import Table, left_out, on_the_recording, under

UNKNOWN = "?"
_MOST_UNUSED = 8  # a large cluster may have many thousands

_MEASURE_NOTES: dict[Measure, str] = {
    "fastest-flow": (
        "A FATPIPE or a loopback bounds each flow, so mean and peak are the fastest flow's."
    ),
    "all-flows": "A FATPIPE bounds each flow, so the sum of its flows may pass 100%.",
    "reserved": (
        "Mean and peak are what this model reserves: the payload, and the overhead of its "
        "cross-traffic and bandwidth factors."
    ),
    "air-time": "For a WIFI link, mean and peak are shares of the air time.",
}
_KINDS_BY_NOUN = {kind.noun: kind for kind in KINDS}


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:,.1%}".replace(".0%", "%")


def usage_table(usage: Usage, most: int | None = None) -> Table:
    in_use = usage.rows[:most]
    shown = [*in_use, *usage.unused[:_MOST_UNUSED]][:most]
    has_overheads = any(row.overhead is not None for row in usage.rows)
    overhead = ["overhead"] if has_overheads else []
    headings = ["resource", "kind", "capacity", "total", *overhead, "mean", "peak", "full for"]
    rows = [_cells(row, has_overheads) for row in shown]
    if any(row.energy is not None for row in shown):
        headings.append("energy")
        for cells, row in zip(rows, shown, strict=True):
            cells.append("" if row.energy is None else rounded(row.energy, "J"))
    notes = left_out(len(usage.rows) - len(in_use), "resource", "usage")
    if hidden := usage.unused[len(shown) - len(in_use) :]:
        notes.append(_on_the_unused(hidden))
    notes += [*_notes(usage), *usage.warnings]
    if usage.total_energy is not None:
        notes.append(_on_the_energy(usage.total_energy, usage.simulated_time))
    if usage.bottleneck:
        notes.append(_on_the_busiest(usage.bottleneck))
    return Table(headings if rows else (), rows, notes, left=2)


def _cells(row: ResourceUsage, has_overheads: bool) -> list[str]:
    kind = _KINDS_BY_NOUN[row.kind]
    overhead = "" if row.overhead is None else rounded(row.overhead, kind.work_unit)
    return [
        row.name,
        row.kind,
        UNKNOWN if row.capacity is None else rounded(row.capacity, kind.unit),
        UNKNOWN if row.total is None else rounded(row.total, kind.work_unit),
        *([overhead] if has_overheads else []),
        *map(percent, (row.mean, row.peak, row.saturated)),
    ]


def _notes(usage: Usage) -> list[str]:
    """What the figures are, for each resource whose figures are not simply its work or traffic."""
    found = []
    for measure, note in _MEASURE_NOTES.items():
        if rows := [row for row in usage.rows if row.measure == measure]:
            is_known = all(row.total is not None for row in rows)
            total = "Total is the payload." if is_known else "For the total, give the case."
            of_total = "" if measure == "all-flows" else f" {total}"
            found.append(f"{listed([row.name for row in rows], 3)}: {note}{of_total}")
    if names := [row.name for row in usage.rows if row.capacity_varies]:
        found.append(f"{listed(names, 3)}: The capacity varies, and this is its mean.")
    if names := [row.name for row in usage.rows if row.mean is None]:
        found.append(f"{listed(names, 3)}: The trace states no capacity; give --platform.")
    if names := [row.name for row in usage.rows if row.mean is not None and row.peak is None]:
        found.append(f"{listed(names, 3)}: It is in use while it has no capacity, so has no peak.")
    return [*found, usage.remark] if usage.remark else found


def _on_the_unused(rows: Sequence[ResourceUsage]) -> str:
    known = [row.energy for row in rows if row.energy is not None]
    energy = f", with {rounded(sum(known), 'J')}" if len(known) == len(rows) else ""
    return f"And {len(rows):,} never in use{energy}; `smpi-repro usage --csv` gives them all."


def _on_the_energy(joules: float, seconds: float) -> str:
    power = f", or {rounded(joules / seconds, 'W')} on average" if seconds else ""
    return f"Energy: {rounded(joules, 'J')}{power}, for all that state a wattage."


def _on_the_busiest(busiest: ResourceUsage) -> str:
    sentence = f"Busiest: {busiest.kind} {busiest.name}, at {percent(busiest.mean)} on average"
    if busiest.usable < 1:
        share = percent((busiest.mean or 0) / busiest.usable)
        return f"{sentence}, which is {share} of what its ranks can use at one core each."
    if busiest.saturated:
        return f"{sentence}, and full for {percent(busiest.saturated)} of the run."
    return f"{sentence}, and never full."


def to_text(name: str, usage: Usage, explain: str | None = None) -> Iterator[Text | str]:
    """`explain` is that command for the same run, if it is of a case."""
    resources = counted(len(usage.all_rows), "resource")
    claim = "the trace claims " if usage.is_claim else ""
    time = rounded(usage.simulated_time, "s")
    yield f"{name}: {claim}{resources} over {time}{under(usage.model)}"
    yield from table_lines(usage_table(replace(usage, warnings=())))  # they go to standard error
    yield from on_the_recording(usage.approximations)
    if explain:
        yield f"For what holds the run back: {explain}"


def usage_record(usage: Usage) -> dict[str, object]:
    """The fields that `usage` and `profile` share."""
    return {
        "bottleneck": usage.bottleneck and usage.bottleneck.name,
        "resources": [row.as_record() for row in usage.all_rows],
        "total_energy": usage.total_energy,
        "notes": _notes(usage),
        "warnings": usage.warnings,
    }


def to_json(usages: Mapping[str, Usage]) -> str:
    results = [
        {
            "case": name,
            "model": usage.model,
            "simulated_time": usage.simulated_time,
            "is_claim": usage.is_claim,
            "timing": usage.timing,
            "approximations": usage.approximations,
            **usage_record(usage),
        }
        for name, usage in usages.items()
    ]
    return json_document(results=results)


def to_csv(usages: Mapping[str, Usage]) -> str:
    *oldest, overhead, energy = COLUMNS
    columns = [*oldest, "case", overhead, "model", energy]  # scripts count the columns
    records = (
        {**row.as_record(), "case": name, "model": usage.model}
        for name, usage in usages.items()
        for row in usage.all_rows
    )
    return as_csv([columns, *([record[column] for column in columns] for record in records)])
