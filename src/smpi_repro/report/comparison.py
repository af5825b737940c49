"""Results side by side, as text, JSON or CSV."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice

from rich.text import Text

from smpi_repro.base.errors import counted, listed
from smpi_repro.base.text import as_csv
from smpi_repro.base.units import quantity
from smpi_repro.invariants.completion import completes
from smpi_repro.judge.result import Result
from smpi_repro.report.json_report import json_document
from smpi_repro.report.terminal import table_lines
from smpi_repro.report.usage import percent
from smpi_repro.report.wording import Table, known_bug, on_the_recording
from smpi_repro.search.compare import Change, Row, balance, by_case, with_changes
from smpi_repro.simgrid.outages import describe_outages

_NONE = "-"
_MOST_NAMED = 20
_MERELY_UNSEEN = {"holds", "unchecked"}


def to_text(rows: Sequence[Row]) -> Iterator[Text | str]:
    settings = [_setting_cells(row) for row in rows]
    varying = [name for name in settings[0] if len({cells[name] for cells in settings}) > 1]
    figures = ["model", "outcome", "time", "peak", "traced peak", "busiest"]
    headings = ["case", *varying, *figures, "changed"]
    cells = [
        [
            row.result.case if row.setting == rows[0].setting else "",
            *(_setting_cells(row)[name] for name in varying),
            *_figure_cells(row),
            _described(changed),
        ]
        for row, changed in with_changes(rows)
    ]
    # The cases share one heading, and each has its notes under its own rows.
    lines = table_lines(Table(headings, cells, left=len(headings)))
    yield next(lines)
    for number, own in enumerate(by_case(rows).values()):
        if number:
            yield ""
        yield from islice(lines, len(own))
        yield from (f"  {note}" for note in _notes_on_a_case(own, varying))
    yield from _balance_lines(rows)


def _notes_on_a_case(rows: Sequence[Row], varying: Sequence[str]) -> Iterator[str]:
    """Each once, with the settings that it is about unless it is about all."""
    about: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for note in _why_it_failed(row.result):
            about[note].append(row)
    for note, some in about.items():
        settings = [" ".join(_setting_cells(row)[name] for name in varying) for row in some]
        yield note if len(some) == len(rows) else f"{listed(settings, _MOST_NAMED)}: {note}"
    yield from on_the_recording(rows[0].result.approximations)


def _setting_cells(row: Row) -> dict[str, str]:
    setting = row.setting
    return {
        "simgrid": setting.simgrid or "",
        "platform": str(setting.platform or ""),
        **dict(setting.options),
    }


def _figure_cells(row: Row) -> list[str]:
    time, figures = row.simulated_time, row.figures
    peaks = figures.peak, figures.traced_peak
    return [
        row.result.model or _NONE,
        _outcome(row),
        _NONE if time is None else quantity(time, "s"),
        *(_NONE if peak is None else percent(peak) for peak in peaks),
        figures.busiest or _NONE,
    ]


def _outcome(row: Row) -> str:
    if row.result.outages:
        return "outage"
    return "tracer crash" if row.result.tracer_crashed else row.result.outcome or row.result.verdict


def _described(found: Sequence[Change]) -> str:
    """Such as "violated → holds: host-capacity, time-ordered"."""
    if any(change.invariant == completes.id for change in found):
        # It goes without saying that a replay that fails leaves the rest unchecked.
        found = [change for change in found if {change.before, change.after} != _MERELY_UNSEEN]
    by_turn: dict[str, list[str]] = defaultdict(list)
    for change in found:
        by_turn[f"{change.before} → {change.after}"].append(change.invariant)
    return "; ".join(f"{turn}: {listed(names, 3)}" for turn, names in by_turn.items())


def _why_it_failed(result: Result) -> list[str]:
    """Why there was no replay, or no whole one."""
    if result.outcome is None:
        errors = [str(problem) for problem in result.problems if problem.severity == "error"]
        return [*errors, *result.reasons]
    if result.outages:
        return [describe_outages(result.outages)]
    if not result.failure:
        return []
    bugs = [known_bug(cause) for cause in result.causes if completes.id in cause.invariants]
    return [result.failure, *(f"known bug: {bug}" for bug in bugs if bug)]


def _balance_lines(rows: Sequence[Row]) -> Iterator[str]:
    found = balance(rows)
    if found is None:
        return
    if len(by_case(rows)) > 1:
        yield ""
    if found.broke:
        yield f"Broken: {listed(found.broke, _MOST_NAMED)}."
    first, second = (row.setting.simgrid for row in rows[:2])
    left_out = f", of which {len(found.not_compared)} not compared" if found.not_compared else ""
    yield (
        f"Against {first}, {second} fixed {len(found.fixed)}, broke {len(found.broke)}, "
        f"changed the time of {len(found.changed_time)} "
        f"({counted(len(by_case(rows)), 'case')}{left_out})."
    )


def _record(row: Row) -> dict[str, object]:
    """The fields that JSON and CSV share."""
    result, figures = row.result, row.figures
    return {
        "case": result.case,
        "simgrid": result.simgrid,
        "label": result.simgrid_label,
        "build": result.build,
        "platform": str(row.setting.platform) if row.setting.platform else None,
        "verdict": result.verdict,
        "outcome": result.outcome,
        "tracer_crashed": result.tracer_crashed,
        "simulated_time": row.simulated_time,
        "peak": figures.peak,
        "traced_peak": figures.traced_peak,
        "bottleneck": figures.busiest,  # the name by which users' scripts know it
    }


def to_json(rows: Sequence[Row]) -> str:
    results = [
        {
            **_record(row),
            "model": row.result.model,
            "approximations": row.result.approximations,
            "options": dict(row.setting.options),
            "invariants": {name: it.status for name, it in row.result.invariants.items()},
            "changed": list(map(asdict, changed)),
            "notes": _why_it_failed(row.result),
        }
        for row, changed in with_changes(rows)
    ]
    found = balance(rows)
    return json_document(results=results, balance=asdict(found) if found else None)


def to_csv(rows: Sequence[Row]) -> str:
    records = [
        {
            **_record(row),
            **dict(row.setting.options),
            "changed": "; ".join(f"{it.invariant}: {it.before} to {it.after}" for it in changed),
            "model": row.result.model,
            "notes": "; ".join(_why_it_failed(row.result)),
        }
        for row, changed in with_changes(rows)
    ]
    return as_csv([records[0].keys(), *(record.values() for record in records)])
