"""The trace is sound as a Paje file."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from smpi_repro.base.errors import Unchecked, excerpt
from smpi_repro.base.units import quantity
from smpi_repro.evidence.capacity import KINDS
from smpi_repro.evidence.evidence import Evidence, Malformed
from smpi_repro.invariants.finding import LISTED, Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_trace
from smpi_repro.paje import conformance, timelines
from smpi_repro.paje.header import Family, Op
from smpi_repro.paje.reader import Batch, PajeFile
from smpi_repro.paje.scan import Defect
from smpi_repro.paje.steps import rounding_slack
from smpi_repro.simgrid.options import Options

_IN_SERIES: tuple[Family, ...] = ("variables", "states", "events")
_USAGE = {name for kind in KINDS for name in kind.usage}
_DESTROYS = (
    f"the trace was not made with {Options.keeps_containers.name}; if it was, say so with --cfg"
)


@of_a_trace("well-formed", "the trace is valid Paje", Need.TRACE | Need.FOREIGN_WRITER)
def well_formed(evidence: Evidence) -> Finding:
    tally = _in_file_order()
    try:
        trace = evidence.paje
    except Malformed as fault:
        tally.checked([Violation("malformed", str(fault), line=fault.line)])
        return tally.finding()
    _add(tally, trace.findings)
    _add(tally, conformance.of_declarations(trace))
    is_whole = not trace.is_cut_off  # or every open state would be one more violation
    for family in _IN_SERIES:
        for batch in trace.batches(family):
            _add(tally, conformance.of_series(trace, batch))
            if family == "variables" and is_whole:
                _add(tally, _unreturned(batch, evidence.tick))
            if family == "states" and is_whole:
                _add(tally, timelines.stack_defects(batch))
    if links := evidence.links:
        _add(tally, conformance.of_links(trace, links))
        # The other lone halves are those of messages, and so for `messages-paired`.
        lone = links.lone[links.value[links.lone] == _topology(trace)]
        if len(lone) and is_whole:
            _add(tally, [conformance.unpaired(links, lone)])
    return tally.finding()


@of_a_trace("time-ordered", "events are in the order of time", Need.TRACE | Need.FOREIGN_WRITER)
def time_ordered(evidence: Evidence) -> Finding:
    trace, tally = evidence.paje, _in_file_order()
    for family in _IN_SERIES:
        for batch in trace.batches(family):
            _add(tally, timelines.disorder(batch), kind_prefix=f"{family}-")
    if evidence.links and (disorder := conformance.link_disorder(evidence.links)):
        _add(tally, disorder, kind_prefix="links-")
    return tally.finding("the trace has no variable and no state")


@of_a_trace(
    "messages-paired", "each message has one start and one end", Need.LINKS | Need.FOREIGN_WRITER
)
def messages_paired(evidence: Evidence) -> Finding:
    trace, links, tally = evidence.paje, evidence.links, _in_file_order()
    if trace.is_cut_off:
        raise Unchecked("the trace is cut off, and the other halves may be in what is lost")
    topology = _topology(trace)
    if links is None or (links.value == topology).all():
        raise Unchecked("the trace has no point-to-point message")

    def violation(row: int, kind: str, fault: str) -> Violation:
        rank, line = trace.hierarchy.containers[links.peer[row]].name, int(links.line[row])
        [key] = links.key.at(np.array([row]))
        message = f"line {line}: message {excerpt(key)} of {rank} {fault}"
        return Violation(kind, message, rank, start=float(links.time[row]), line=line)

    lone = links.lone[links.value[links.lone] != topology]
    for op, kind, fault in (
        (Op.START, "no-end", "starts and never ends"),
        (Op.END, "no-start", "ends with no start"),
    ):
        rows = lone[links.op[lone] == op]
        tally.checked([violation(row, kind, fault) for row in rows[:LISTED]], len(rows))

    lead = links.time[links.starts] - links.time[links.ends]
    early = np.flatnonzero(lead > 0)
    acausal = [
        violation(
            links.starts[pair], "acausal", f"ends {quantity(lead[pair], 's')} before it starts"
        )
        for pair in early[:LISTED]
    ]
    tally.checked(acausal, len(early))
    return tally.finding()


def _topology(trace: PajeFile) -> int:
    """The value of the links with which SimGrid draws the platform."""
    return trace.texts.get("topology", -1)


def _unreturned(batch: Batch, tick: float) -> Iterable[Defect]:
    """What each activity adds to a usage, it takes off again."""
    is_usage = np.array([type_.name in _USAGE for _, type_ in batch.places])
    is_summed = is_usage & batch.segments.any(batch.op != Op.SET)
    if not is_summed.any():
        return ()
    usage = batch.only(is_summed)
    used = timelines.levels(usage)
    left = used.value[used.segments.lasts]
    last_events = usage.segments.lasts[np.abs(left) > rounding_slack(usage, tick)]

    def fault(row: int) -> str:
        return f"never returns to zero, but stays at {left[usage.segments.owner[row]]:.12g}"

    return timelines.defects_at("unreturned-usage", usage, last_events, fault)


def _in_file_order() -> Tally:
    return Tally(badness=lambda violation: -(violation.line or 0))


def _add(tally: Tally, defects: Iterable[Defect], kind_prefix: str = "") -> None:
    tally.checked()
    for defect in defects:
        message = f"line {defect.line}: {defect.message}"
        if defect.count > 1:
            message += f" (and {defect.count - 1:,} more)"
        violation = Violation(
            kind_prefix + defect.kind, message, defect.container, line=defect.line
        )
        assuming = [_DESTROYS] if defect.kind == "maybe-cut-off" else []
        tally.checked([violation], defect.count, assuming)
