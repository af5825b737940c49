"""The replay ends."""

from __future__ import annotations

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Unchecked, need
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.registry import Need, built_in
from smpi_repro.simgrid.log import without_particulars

_MOST_WAITING_RANKS = 16


@built_in("completes", Need.REPLAY)
def completes(evidence: Evidence) -> Finding:
    execution = need(evidence.execution)
    if execution.completed:
        if execution.reached is None:
            raise Unchecked("smpirun exited 0, but SimGrid never reported the simulation's end")
        return Finding("holds")
    is_crash = execution.outcome == "crash"
    kind = without_particulars(execution.message) if is_crash else execution.outcome
    message = "; ".join([execution.message, *execution.waiting[:_MOST_WAITING_RANKS]])
    return Finding("violated", 1, (Violation(kind, message, start=execution.reached),))
