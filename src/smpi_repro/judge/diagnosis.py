"""Whose fault it is, the tracer's or the solver's, in a sentence or two."""

from __future__ import annotations

from collections.abc import Sequence

from smpi_repro.base.errors import listed
from smpi_repro.base.lazy import if_known, lack_of
from smpi_repro.base.units import ratio_text, rounded
from smpi_repro.bugs.causes import Cause
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.tracer_replay import NoReplayer, TracerReplay
from smpi_repro.invariants.evaluation import evaluate, evaluate_all
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.possible import time_possible
from smpi_repro.invariants.registry import Invariant, named
from smpi_repro.invariants.relations import relations_hold
from smpi_repro.invariants.solver import solver_capacity, trace_matches_solver
from smpi_repro.invariants.work import work_conserved
from smpi_repro.simgrid import log
from smpi_repro.simgrid.native_code import CannotCompile

_MOST_NAMES = 200


def tracer_crashed(replay: TracerReplay) -> bool:
    """By SimGrid's own replayer, so that tracing is the one thing that differs."""
    execution = replay.execution
    if execution.outcome != "crash":
        return False
    if log.corruption(execution.output):
        return False  # any change at all may move damage to memory out of sight
    untraced = replay.workspace.untraced
    if not untraced.completed or untraced.reached is None:
        return False
    try:
        return replay.solver.execution.completed  # or the first may have been luck
    except CannotCompile:
        return True


def time_without_the_tracer(replay: Replay) -> float | None:
    """Our trace has all its digits, and the log six decimals."""
    return if_known(lambda: replay.solver.simulated_time) or replay.workspace.untraced.reached


def lack_of_a_replayer(replay: Replay) -> str | None:
    lack = lack_of(lambda: replay.solver.paje)
    return str(lack) if isinstance(lack, NoReplayer) else None


def diagnose_crash(replay: Replay) -> str:
    time = rounded(time_without_the_tracer(replay) or 0, "s")
    return (
        f"SimGrid's tracer is at fault: with tracing off the replay completes at {time}. "
        f"{_of_the_solver(replay)} {_of_the_timing(replay)} "
        "With --tracer solver, smpi-repro does without that tracer."
    )


def diagnose(replay: Replay, causes: Sequence[Cause] = ()) -> str | None:
    """It begins with what bears on the first of the causes."""
    capacity = evaluate(solver_capacity, replay)
    if capacity.status == "unchecked":
        return None
    found = [named(name) for cause in causes for name in cause.invariants]
    is_of_the_trace = not causes or any(named(name).families for name in causes[0].invariants)
    is_foreign = replay.writer.is_foreign
    load = _of_both_traces(replay, is_of_the_trace) if is_foreign else _of_the_solver(replay)
    timing = _of_the_timing(replay, found)
    return f"{load} {timing}" if is_of_the_trace or capacity.violations else f"{timing} {load}"


def probe_findings(replay: Replay) -> dict[str, Finding]:
    """Of the load, the timing and SimGrid's trace: what --probe puts in the verdict."""
    checks = (solver_capacity, matches_model, trace_matches_solver)
    return evaluate_all([check for check in checks if check.bears_on(replay)], replay)


def _of_both_traces(replay: Replay, is_of_the_trace: bool) -> str:
    capacity = evaluate(solver_capacity, replay)
    match = evaluate(trace_matches_solver, replay)
    misreported = f"the trace misreports it on {_resources(match)}"
    if capacity.violations:
        also = f" Besides, {misreported}." if match.violations else ""
        return _overload(capacity) + also
    if match.violations and not is_of_the_trace:
        return f"The solver's load stays within capacity. Besides, {misreported}."
    if match.violations:
        return f"The tracer is wrong: the solver's load stays within capacity, and {misreported}."
    if match.status == "holds":
        return "The solver stays within capacity, and the trace agrees with it."
    return "The solver stays within capacity; the trace could not be compared with it."


def _of_the_solver(replay: Replay) -> str:
    """What our trace shows, and no more."""
    capacity = evaluate(solver_capacity, replay)
    if capacity.violations:
        return _overload(capacity)
    if capacity.status != "holds":
        return f"The solver's load is unchecked: {capacity.reason}."
    work = evaluate(work_conserved, replay.solver)
    if work.violations:
        return (
            "The solver stays within capacity, but its work is not what the ranks ask for on "
            f"{_resources(work)}."
        )
    if work.status == "holds":
        return "The solver stays within capacity, and does the work that the ranks ask for."
    return "The solver stays within capacity."


def _of_the_timing(replay: Replay, violated: Sequence[Invariant] = ()) -> str:
    """A load within capacity can still be shared wrongly."""
    timing = evaluate(matches_model, replay)
    if relations_hold in violated and not timing.violations:
        return "The timing is wrong, here or in a variant: a change that cannot matter alters it."
    if time_possible in violated and not timing.violations:
        return "The timing is wrong: a rank ends sooner than its work and messages allow."
    if timing.status == "holds":
        return "Every action ends when it does in the reference model."
    if not timing.violations:
        return f"The timing was not held against the reference model: {timing.reason}."
    resource = timing.violations[0].resource
    where = f", first on {resource}" if resource else ""
    return f"The timing is wrong: the replay departs from the reference model{where}."


def _overload(capacity: Finding) -> str:
    worst = capacity.violations[0]
    extent = f"up to {ratio_text(worst.ratio)} times" if worst.ratio else "more than"
    return (
        f"The solver is wrong: it loads {_resources(capacity)} with {extent} the capacity, "
        "so simulated time is wrong too."
    )


def _resources(finding: Finding) -> str:
    names = {violation.resource or "" for violation in finding.violations}
    return listed(sorted(names), _MOST_NAMES)
