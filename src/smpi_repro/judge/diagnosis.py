"""Whose fault it is, the tracer's or the solver's, in a sentence or two."""

from __future__ import annotations

from smpi_repro.base.errors import listed
from smpi_repro.base.units import ratio_text, rounded
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing
from smpi_repro.evidence.of_replay import ReplayEvidence
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.solver import solver_capacity, trace_matches_solver
from smpi_repro.invariants.work import work_conserved
from smpi_repro.simgrid import log
from smpi_repro.simgrid.native_code import CannotCompile

_MOST_NAMES = 200


def tracer_crashed(evidence: ReplayEvidence) -> bool:
    """By SimGrid's own replayer, so that tracing is the one thing that differs."""
    execution = evidence.execution
    if evidence.is_from_solver or execution.outcome != "crash":
        return False
    if log.corruption(execution.output):
        return False  # any change at all may move damage to memory out of sight
    untraced = evidence.workspace.untraced
    if not untraced.completed or untraced.reached is None:
        return False
    try:
        return evidence.from_solver().execution.completed  # or the first may have been luck
    except CannotCompile:
        return True


def other_ending(evidence: ReplayEvidence) -> str | None:
    """After a crash that is not the tracer's, how an untraced replay ends, if otherwise."""
    if evidence.is_from_solver or evidence.execution.outcome != "crash":
        return None
    untraced = evidence.workspace.untraced
    return (
        None if evidence.execution.ends_like(untraced) else f"with tracing off: {untraced.ending}"
    )


def time_without_the_tracer(evidence: ReplayEvidence) -> float | None:
    """Our trace has all its digits, and the log six decimals."""
    from_solver = evidence.from_solver().end_time
    return evidence.workspace.untraced.reached if isinstance(from_solver, Missing) else from_solver


def diagnose_crash(evidence: ReplayEvidence) -> str:
    time = rounded(time_without_the_tracer(evidence) or 0, "s")
    return (
        f"SimGrid's tracer is at fault: with tracing off the replay completes at {time}. "
        f"{_of_the_solver(evidence)} {_of_the_timing(evidence)} "
        "With --tracer solver, smpi-repro does without that tracer."
    )


def diagnose(evidence: ReplayEvidence) -> str | None:
    if evaluate(solver_capacity, evidence).status == "unchecked":
        return None
    load = _of_the_solver(evidence) if evidence.is_from_solver else _of_both_traces(evidence)
    return f"{load} {_of_the_timing(evidence)}"


def solver_shows_a_fault(evidence: ReplayEvidence) -> bool:
    """In the load, in the timing or in SimGrid's trace: what --probe puts in the verdict."""
    checks = [solver_capacity, matches_model]
    if not evidence.is_from_solver:
        checks.append(trace_matches_solver)
    return any(evaluate(check, evidence).status == "violated" for check in checks)


def _of_both_traces(evidence: Evidence) -> str:
    capacity = evaluate(solver_capacity, evidence)
    match = evaluate(trace_matches_solver, evidence)
    misreported = f"the trace misreports it on {_resources(match)}"
    if capacity.violations:
        also = f" Besides, {misreported}." if match.violations else ""
        return _overload(capacity) + also
    if match.violations:
        return f"The tracer is wrong: the solver's load stays within capacity, and {misreported}."
    if match.status == "holds":
        return "The solver stays within capacity, and the trace agrees with it."
    return "The solver stays within capacity; the trace could not be compared with it."


def _of_the_solver(evidence: Evidence) -> str:
    """What our trace shows, and no more."""
    capacity = evaluate(solver_capacity, evidence)
    if capacity.violations:
        return _overload(capacity)
    if capacity.status != "holds":
        return f"The solver's load is unchecked: {capacity.reason}."
    work = evaluate(work_conserved, evidence.from_solver())
    if work.violations:
        return (
            "The solver stays within capacity, but its work is not what the ranks ask for on "
            f"{_resources(work)}."
        )
    if work.status == "holds":
        return "The solver stays within capacity, and does the work that the ranks ask for."
    return "The solver stays within capacity."


def _of_the_timing(evidence: Evidence) -> str:
    """A load within capacity can still be shared wrongly."""
    timing = evaluate(matches_model, evidence)
    if timing.status == "holds":
        return "Every action ends when it does in our model."
    if not timing.violations:
        return f"The timing was not held against our model: {timing.reason}."
    resource = timing.violations[0].resource
    where = f", first on {resource}" if resource else ""
    return f"The timing is wrong: the replay departs from our model{where}."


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
