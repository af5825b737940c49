"""The trace is sound as a Paje file."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from smpi_repro.base.errors import excerpt
from smpi_repro.base.units import quantity
from smpi_repro.evidence.evidence import Evidence, Malformed, Unchecked, need
from smpi_repro.invariants.finding import LISTED, Finding, Tally, Violation
from smpi_repro.paje import scan, timelines
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import PajeFile


def is_cut_off(trace: PajeFile) -> bool:
    return any(finding.kind == "cut-off" for finding in trace.findings)


def _in_file_order() -> Tally:
    return Tally(badness=lambda violation: -(violation.line or 0))


def _add(
    tally: Tally, findings: Iterable[scan.Defect], resource: str | None = None, family: str = ""
) -> None:
    tally.checked()
    for each in findings:
        more = f" (and {each.count - 1:,} more)" if each.count > 1 else ""
        kind = f"{family}-{each.kind}" if family else each.kind
        tally.checked(
            [Violation(kind, f"line {each.line}: {each.message}{more}", resource, line=each.line)],
            each.count,
        )


def well_formed(evidence: Evidence) -> Finding:
    tally = _in_file_order()
    if isinstance(evidence.trace, Malformed):
        tally.checked([Violation("malformed", evidence.trace.reason, line=evidence.trace.line)])
        return tally.finding("")
    trace = need(evidence.trace)
    _add(tally, trace.findings)
    for series in () if is_cut_off(trace) else trace.series("states"):
        _add(tally, timelines.states(series).findings, series.container.name)
    return tally.finding("")


def time_ordered(evidence: Evidence) -> Finding:
    trace, tally = need(evidence.trace), _in_file_order()
    for series in (each for family in ("variables", "states") for each in trace.series(family)):
        _add(tally, timelines.disorder(series), series.container.name, series.type.family)
    return tally.finding("the trace has no variable and no state")


def messages_paired(evidence: Evidence) -> Finding:
    trace, links, tally = need(evidence.trace), evidence.links, _in_file_order()
    if is_cut_off(trace):
        raise Unchecked("the trace is cut off, and the other halves may be in what is lost")
    # SimGrid also draws the platform's topology with links.
    is_message = links.value != trace.texts.get("topology", -1) if links else np.empty(0, bool)
    if links is None or not is_message.any():
        raise Unchecked("the trace has no point-to-point message")

    def violation(row: int, kind: str, fault: str) -> Violation:
        name, line = trace.hierarchy.containers[links.peer[row]].name, int(links.line[row])
        message = (
            f"line {line}: message {excerpt(links.key.at(np.array([row]))[0])} of {name} {fault}"
        )
        return Violation(kind, message, name, start=float(links.time[row]), line=line)

    for op, kind, fault in (
        (Op.START, "no-end", "starts and never ends"),
        (Op.END, "no-start", "ends with no start"),
    ):
        lone = links.lone[is_message[links.lone] & (links.op[links.lone] == op)]
        tally.checked([violation(row, kind, fault) for row in lone[:LISTED]], len(lone))
    lead = links.time[links.starts] - links.time[links.ends]
    early = np.flatnonzero(lead > 0)
    acausal = [
        violation(
            links.starts[index], "acausal", f"ends {quantity(lead[index], 's')} before it starts"
        )
        for index in early[:LISTED]
    ]
    tally.checked(acausal, len(early))
    return tally.finding("")
