"""The lines of a trace in which a violation shows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from smpi_repro.evidence.capacity import HOST, LINK
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.registry import Need, named
from smpi_repro.invariants.stated import capacity_traced
from smpi_repro.judge.result import Result
from smpi_repro.paje.header import Op

_MOST_A_VIOLATION = 8
_MOST = 24


def offending_lines(result: Result, evidence: Replay) -> list[str]:
    """Those of each invariant's worst violation, in order, with their numbers and meanings."""
    if not evidence.has_trace:
        return []
    meanings: dict[int, str] = {}
    for name, finding in result.invariants.items():
        invariant = named(name)
        if finding.status != "violated" or not invariant.families:
            continue
        worst = finding.violations[0]
        if worst.line:
            meanings.setdefault(worst.line, name)
        if Need.VARIABLES in invariant.needs and worst.start is not None:
            variables = (worst.kind,) if invariant is capacity_traced else usage_variables(worst)
            meanings |= islice(_changes(worst, variables, evidence), _MOST_A_VIOLATION)
    wanted = sorted(meanings)[:_MOST]
    with evidence.trace_path.open(encoding="utf-8", errors="replace") as trace:
        return [
            f"{number}: {line.rstrip()}    # {meanings[number]}"
            for number, line in enumerate(islice(trace, max(wanted, default=0)), 1)
            if number in wanted
        ]


def usage_variables(violation: Violation) -> tuple[str, ...]:
    """The names that the usage of its resource may have in a trace."""
    return (HOST if violation.unit in (HOST.unit, HOST.work_unit) else LINK).usage


def _changes(
    violation: Violation, variables: tuple[str, ...], evidence: Replay
) -> Iterator[tuple[int, str]]:
    """The events that give the resource its wrong level, and that end it."""
    start, end = violation.start or 0, violation.end or 0
    for series in evidence.variables_of(violation.resource, variables):
        since = series.time[series.time <= start].max(initial=0)
        for row in np.flatnonzero((series.time >= since) & (series.time <= end)):
            operation = Op(series.op[row]).name.lower()
            yield int(series.line[row]), f"{operation}: {series.type.name} of {violation.resource}"
