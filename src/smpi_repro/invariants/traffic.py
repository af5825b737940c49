"""A link's traced usage adds up to the bytes that crossed it."""

from __future__ import annotations

import numpy as np

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.evidence.capacity import LINK
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.timing import timing_of
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_replay
from smpi_repro.invariants.totals import require_usage, traced_totals
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.paje.steps import RELATIVE_SLACK
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.activity import ActivityLog
from smpi_repro.simgrid.library_server import LOOPBACK
from smpi_repro.simgrid.options import Model
from smpi_repro.simgrid.replayer import NO_LINK_LOAD

# The kinds of violation.
TOO_FEW, TOO_MANY = "too-few", "too-many"


@of_a_replay(
    "bytes-conserved",
    "a link's traced usage adds up to the bytes that cross it",
    Need.VARIABLES | Need.ACTIVITY,
    limit_name="crossed",
)
def bytes_conserved(replay: Replay) -> Finding:
    trace, demand, tally = replay.paje, replay.demand, Tally()
    require_usage(replay)
    if not demand.messages and not demand.actions & COLLECTIVES:
        raise Unchecked("no rank sends a message")  # which spares the second replay
    if replay.options.model is Model.NS_3:
        raise Unchecked(NO_LINK_LOAD)
    log, traced = replay.solver.activity, traced_totals(replay, LINK)
    loads = _loads(replay, log)
    due, under_way = (_on_links(log, loads * (log.have_arrived == it)) for it in (True, False))
    for number in np.flatnonzero(log.resources["is_link"]).tolist():
        name, total = log.names[number], traced.get(log.names[number])
        if not due[number] and not (total and total.amount):
            continue
        if reason := _why_incomparable(replay, log, number):
            tally.does_not_apply(name, reason)
            continue
        if total is None:
            tally.lacks_evidence(name, "messages cross it, and the trace has no usage for it")
            continue
        total = total.blurred_by(float(log.solver_rates[number].value.max()), under_way[number])
        if abs(total.amount - due[number]) > total.uncertainty + RELATIVE_SLACK * due[number]:
            payload = float(log.link_bytes[number])
            tally.checked([_violation(name, total.amount, float(due[number]), payload, trace.end)])
        elif total.is_too_coarse_for(due[number]):
            tally.lacks_evidence(name, total.why_too_coarse)
        else:
            tally.checked()
    return tally.finding("no message crosses a link")


def _loads(replay: Replay, log: ActivityLog) -> Floats:
    """What each transfer adds to a link's integral. Our trace has the solver's own units."""
    if replay.writer.of_a_link == "traffic":
        return log.sizes
    return log.sizes / timing_of(replay).rules.bandwidth_factors.of_each(log.sizes)


def _on_links(log: ActivityLog, amounts: Floats) -> Floats:
    uses = log.uses
    on_routes = log.by_route(amounts)[uses["route"]]
    return np.bincount(uses["link"], on_routes * uses["weight"], len(log.names)).astype(float)


def _why_incomparable(replay: Replay, log: ActivityLog, link: int) -> str | None:
    if log.resources["is_wifi"][link]:
        return "a WIFI link's usage is air time"
    if log.resources["is_fatpipe"][link] and replay.writer.of_a_fatpipe == "fastest-flow":
        return "for a FATPIPE, the solver gives only the fastest flow"
    if log.names[link] == LOOPBACK:
        return "SimGrid never traces the implicit loopback"
    return None


def _violation(link: str, traced: float, due: float, payload: float, end: float) -> Violation:
    ratio = traced / due if due else None
    message = (
        f"{link}: bandwidth_used adds up to {quantity(traced, 'B')}, "
        f"and {quantity(payload, 'B')} cross it"
    )
    if not np.isclose(due, payload, rtol=RELATIVE_SLACK):
        message += f", which is {quantity(due, 'B')} with the model's overheads"
    if ratio:
        message += f" (ratio {ratio_text(ratio)})"
    kind = TOO_FEW if traced < due else TOO_MANY
    return Violation(kind, message, link, 0.0, end, traced, due, ratio, LINK.work_unit)
