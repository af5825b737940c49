"""What is right, for each violation, in the terms of check_bug.py."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import field
from typing import Any

import numpy as np

from smpi_repro.base.records import record
from smpi_repro.base.units import quantity
from smpi_repro.case.case import case_from_files
from smpi_repro.evidence.capacity import KINDS
from smpi_repro.evidence.replay import LAST_DIGIT_OF_THE_LOG, Replay
from smpi_repro.invariants import capacity, solver, stated, structure, timing, tracing
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import VARIANTS_FOLDER, Violation
from smpi_repro.invariants.matches_model import difference, matches_model
from smpi_repro.invariants.possible import time_possible
from smpi_repro.invariants.registry import Invariant
from smpi_repro.invariants.relations import relations_hold
from smpi_repro.invariants.relations.table import RELATIONS
from smpi_repro.invariants.traffic import bytes_conserved
from smpi_repro.invariants.work import work_conserved
from smpi_repro.report.offending import usage_variables
from smpi_repro.report.tesh import check_bug
from smpi_repro.simgrid.script import timing_files
from smpi_repro.simgrid.traces import rank_number

TIMES_SCRIPT = "times.sh"
_LAST = -1
_SLACK = LAST_DIGIT_OF_THE_LOG


@record
class Check:
    claim: str  # what is right, as a sentence
    function: Callable[..., object]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)  # that it needs in the bundle


def checks_of(invariant: Invariant, evidence: Replay) -> Iterator[Check]:
    """For its worst violation, if a script can see that with only SimGrid."""
    finding = evaluate(invariant, evidence)
    if finding.status != "violated":
        return
    if invariant in _OF_THE_TIMES:
        yield from _OF_THE_TIMES[invariant](finding.violations[0], evidence)
    elif invariant in _OF_THE_TRACE and evidence.writer.is_foreign:
        yield from _OF_THE_TRACE[invariant](finding.violations[0], evidence)
    elif invariant in _OF_THE_LOAD:
        # Only our replayer sees the solver's load, but too much of it ends something too soon.
        for witness in (matches_model, time_possible, *_OF_THE_LOAD[1:]):
            if witness in _OF_THE_TIMES or evidence.writer.is_foreign:
                yield from checks_of(witness, evidence)


def _about(due: float, evidence: Replay, slack: float = 0) -> dict[str, float]:
    margin = abs(due) * evidence.case.manifest.tolerance + slack
    return {"least": due - margin, "most": due + margin}


def _variable(wrong: Violation, names: tuple[str, ...] | None = None) -> dict[str, Any]:
    return {"container": wrong.resource, "variables": list(names or usage_variables(wrong))}


def _at_its_middle(
    wrong: Violation, variable: dict[str, Any], relation: str, bounds: Mapping[str, float | None]
) -> Check:
    time = ((wrong.start or 0) + (wrong.end or 0)) / 2
    claim = (
        f"At {quantity(time, 's')}, the {variable['variables'][0]} of {wrong.resource} "
        f"is {relation}{quantity(wrong.limit or 0, wrong.unit)}"
    )
    return Check(claim, check_bug.value, {**variable, "time": time, **bounds})


def _within_capacity(wrong: Violation, evidence: Replay) -> Iterator[Check]:
    bounds = {**_about(wrong.limit or 0, evidence), "least": None}
    yield _at_its_middle(wrong, _variable(wrong), "at most ", bounds)


def _as_solved(wrong: Violation, evidence: Replay) -> Iterator[Check]:
    yield _at_its_middle(wrong, _variable(wrong), "", _about(wrong.limit or 0, evidence, _SLACK))


def _as_in_the_platform(wrong: Violation, evidence: Replay) -> Iterator[Check]:
    bounds = _about(wrong.limit or 0, evidence)
    yield _at_its_middle(wrong, _variable(wrong, (wrong.kind,)), "", bounds)


def _all_the_work(wrong: Violation, evidence: Replay) -> Iterator[Check]:
    work = wrong.limit or 0
    variable = _variable(wrong)
    claim = (
        f"The {variable['variables'][0]} of {wrong.resource} "
        f"adds up to {quantity(work, wrong.unit)}"
    )
    yield Check(claim, check_bug.integral, {**variable, **_about(work, evidence)})


def _has_a_capacity(wrong: Violation, _: Replay) -> Iterator[Check]:
    [names] = [kind.capacity for kind in KINDS if kind.noun == wrong.kind]
    claim = f"The trace gives the {names[0]} of {wrong.resource}"
    yield Check(claim, check_bug.levels, _variable(wrong, names))


def _named_calls(wrong: Violation, evidence: Replay) -> Iterator[Check]:
    actions = evidence.case.traces[rank_number(wrong.resource or "") or 0].distinct
    calls = sorted({action.name for action in actions} & tracing.CALLS)
    claim = f"The states of {wrong.resource} are named after its calls: {', '.join(calls)}"
    yield Check(claim, check_bug.calls_named, {"container": wrong.resource, "calls": calls})


def _flushed(_: Violation, evidence: Replay) -> Iterator[Check]:
    times = np.concatenate([series.time for series in evidence.states_by_rank.values()])
    first = float(times[times > 0].min())
    claim = f"The events of {quantity(first, 's')} are written before any rank ends"
    yield Check(claim, check_bug.written_before, {"time": first})


def _always(claim: str, function: Callable[[], None]) -> _Translation:
    return lambda _violation, _evidence: iter([Check(claim, function)])


def _timed(
    claim: str, evidence: Replay, ranks: tuple[int, ...] | None, index: int, **bounds: Any
) -> Check:
    arguments = {"script": TIMES_SCRIPT, "ranks": ranks, "index": index, **bounds}
    return Check(claim, check_bug.ends, arguments, _times_script(evidence))


def _times_script(
    evidence: Replay, name: str = TIMES_SCRIPT, folder: str = "case"
) -> dict[str, bytes]:
    return timing_files(evidence.execution, evidence.build.name, name=name, folder=folder)


def _ends_as_stated(wrong: Violation, evidence: Replay) -> Iterator[Check]:
    due = wrong.limit or 0
    margin = due * evidence.case.manifest.tolerance_on_time + _SLACK
    claim = f"The last action ends at {quantity(due, 's')}"
    yield _timed(claim, evidence, None, _LAST, least=due - margin, most=due + margin)


def _ends_no_sooner(wrong: Violation, evidence: Replay) -> Iterator[Check]:
    due = wrong.limit or 0
    who = f"Rank {' or '.join(map(str, wrong.ranks))}" if wrong.ranks else "The run"
    claim = f"{who} takes at least {quantity(due, 's')}"
    least = _about(due, evidence)["least"]
    yield _timed(claim, evidence, wrong.ranks, _LAST, least=least, most=None)


def _ends_as_modelled(_: Violation, evidence: Replay) -> Iterator[Check]:
    found = difference(evidence)
    if found is None or not found.seen.ends_its_action:  # SimGrid logs only the ends of actions
        return
    rank, index = found.seen.place
    *earlier, action = evidence.case.traces[rank].actions[: index + 1]
    if found.predicted == math.inf:
        return
    claim = f"With fair shares, `{action}` ends at {quantity(found.predicted, 's')}"
    # The case's tolerance may be wider than the difference that the reference model found.
    margin = abs(found.observed - found.predicted) / 2
    least, most = found.predicted - margin, found.predicted + margin
    index_in_the_log = sum(other.name != "init" for other in earlier)
    yield _timed(claim, evidence, (rank,), index_in_the_log, least=least, most=most)


def _same_in_a_variant(wrong: Violation, evidence: Replay) -> Iterator[Check]:
    outcomes = evaluate(relations_hold, evidence).relations
    [relation] = [each for each in RELATIONS if outcomes[each.name].violation == wrong]
    folder, script = f"{VARIANTS_FOLDER}/{relation.name}", f"times-{relation.name}.sh"
    variant = evidence.solver_of(case_from_files(folder, outcomes[relation.name].variant))
    arguments = {
        "script": TIMES_SCRIPT,
        "variant": script,
        "speedup": relation.speedup,
        "tolerance": evidence.case.manifest.tolerance,
        "slack": _SLACK,
    }
    sooner = "" if relation.speedup == 1 else f", divided by {relation.speedup:g}"
    claim = f"{variant.case.manifest.title}, has the same times{sooner}"
    scripts = _times_script(evidence) | _times_script(variant, script, folder)
    yield Check(claim, check_bug.same_times, arguments, scripts)


_Translation = Callable[[Violation, Replay], Iterator[Check]]

_OF_THE_TRACE: dict[Invariant, _Translation] = {
    capacity.host_capacity: _within_capacity,
    capacity.link_capacity: _within_capacity,
    work_conserved: _all_the_work,
    bytes_conserved: _all_the_work,
    solver.trace_matches_solver: _as_solved,
    stated.capacity_traced: _as_in_the_platform,
    stated.capacity_present: _has_a_capacity,
    tracing.calls_named: _named_calls,
    tracing.trace_flushed: _flushed,
    structure.time_ordered: _always("Events are in the order of time", check_bug.ordered),
    structure.messages_paired: _always("Each message has one start and one end", check_bug.paired),
    structure.well_formed: _always("Events are as they were declared", check_bug.as_declared),
}
_OF_THE_TIMES: dict[Invariant, _Translation] = {
    timing.simulated_time: _ends_as_stated,
    time_possible: _ends_no_sooner,
    matches_model: _ends_as_modelled,
    relations_hold: _same_in_a_variant,
}
_OF_THE_LOAD = (solver.solver_capacity, capacity.host_capacity, capacity.link_capacity)
