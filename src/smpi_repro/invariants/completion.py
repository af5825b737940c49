"""The replay ends."""

from __future__ import annotations

from smpi_repro.base.errors import Unchecked
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.registry import of_a_replay
from smpi_repro.simgrid.log import without_particulars

_MOST_WAITING_RANKS = 16


@of_a_replay("completes", "the replay ends normally")
def completes(replay: Replay) -> Finding:
    execution = replay.execution
    if execution.completed:
        if execution.reached is None:
            raise Unchecked("smpirun exited 0, but SimGrid never reported the simulation's end")
        return Finding("holds")
    if execution.outcome == "timeout" and replay.slowness:
        raise Unchecked(
            f"the replay is too slow: it {execution.message}, but {replay.slowness}; "
            "to give it longer, raise `timeout` in case.toml or pass --timeout SECONDS"
        )
    is_crash = execution.outcome == "crash"
    kind = without_particulars(execution.message) if is_crash else execution.outcome
    message = "; ".join([execution.message, *execution.waiting[:_MOST_WAITING_RANKS]])
    return Finding("violated", 1, (Violation(kind, message, start=execution.reached),))
