"""Variants of a case must give the times that follow from its own."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.units import told_apart
from smpi_repro.case.platform import NO_XML
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.replaying import TRACED_BY
from smpi_repro.evidence.rescaling import CannotScale
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.finding import Finding, RelationOutcome, Violation, by_ratio
from smpi_repro.invariants.registry import Need, of_a_replay
from smpi_repro.invariants.relations.races import first_race
from smpi_repro.invariants.relations.relation import DoesNotApply, Relation, Variant
from smpi_repro.invariants.relations.table import RELATIONS
from smpi_repro.invariants.relations.timeline import Difference, first_difference
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.simgrid import log
from smpi_repro.simgrid.native_code import CannotCompile

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

# Events within the clock's precision may merge, and one collective holds many events.
_PRECISIONS_OF_SLACK = 1000


@of_a_replay(
    "relations-hold",
    "a change that cannot matter leaves the times alone",
    Need.SOLVER | Need.REQUEST,
)
def relations_hold(replay: Replay) -> Finding:
    """A violation's kind is the relation's name, with the outcome of a variant that fails."""
    if replay.workspace.is_compiled:
        raise Unchecked(f"the variants are made from the platform's XML, and {NO_XML}")
    original = _untraced(replay)
    outcomes, violations = {}, []
    for relation in RELATIONS:
        try:
            variant = relation.vary(original)
            violation = _violation(relation, original, variant)
        except (DoesNotApply, CannotScale) as reason:
            outcomes[relation.name] = RelationOutcome("inapplicable", str(reason))
        except Unchecked as reason:
            outcomes[relation.name] = RelationOutcome("unchecked", str(reason))
        else:
            if violation:
                violations.append(violation)
                files = _files(variant, original.simulated_time / relation.speedup)
                outcomes[relation.name] = RelationOutcome("violated", None, files, violation)
            else:
                outcomes[relation.name] = RelationOutcome("holds")

    if violations:
        violations.sort(key=by_ratio, reverse=True)
        return Finding("violated", len(violations), tuple(violations), relations=outcomes)
    for name, outcome in outcomes.items():
        if outcome.status == "unchecked":
            return Finding("unchecked", reason=f"{name}: {outcome.reason}", relations=outcomes)
    if all(outcome.status == "inapplicable" for outcome in outcomes.values()):
        return Finding("unchecked", reason="no relation applies", relations=outcomes)
    return Finding("holds", relations=outcomes)


def _untraced(replay: Replay) -> SolverReplay:
    """The case as its variants are replayed: repaired, and by our tracer, which times actions."""
    if (outcome := replay.execution.outcome) in ("deadlock", "timeout"):
        raise Unchecked(f"the replay did not complete ({outcome})")
    case = replay.case
    manifest = case.manifest.changed(tracer="solver", verbatim=False)
    original = replay.solver_of(replace(case, manifest=manifest))
    _ = original.inventory
    try:
        _ = original.action_ends
    except CannotCompile as error:
        raise Unchecked(str(error)) from None
    return original


def _violation(relation: Relation, original: SolverReplay, variant: Variant) -> Violation | None:
    replayed = TRACED_BY[variant.case.manifest.tracer](original.workspace_for(variant.case))
    if not replayed.execution.completed:
        return _failure(relation, original, variant, replayed)

    slack = _PRECISIONS_OF_SLACK * original.options.timing_precision + replayed.tick
    tolerance = variant.case.manifest.tolerance
    difference = first_difference(original, replayed, relation.speedup, tolerance, slack)
    if difference is None:
        return None
    _require_no_race(relation, original, until=min(difference.due, difference.actual) + slack)
    due, actual = difference.due / relation.speedup, difference.actual / relation.speedup
    as_it_is, must, does = told_apart([difference.due, due, actual], "s")
    rule = "cannot move it" if relation.speedup == 1 else f"must give {must}"
    message = (
        f"{relation.name}: one of two times is wrong: {_subject(original.case, difference)} "
        f"ends at {as_it_is}, but at {does} {variant.change}, which {rule}"
    )
    return Violation(
        relation.name,
        message,
        value=actual,
        limit=due,
        ratio=actual / due if due else None,
        unit="s",
        ranks=(difference.rank,),
    )


def _failure(
    relation: Relation, original: SolverReplay, variant: Variant, replayed: Replay
) -> Violation:
    """The original completes, and the variant does not."""
    execution = replayed.execution
    if replayed.tracer == "simgrid":
        raise DoesNotApply("SimGrid's tracer does not get through this case")
    if execution.outcome == "timeout":
        raise Unchecked(f"its variant {execution.message}; pass a longer --timeout")
    if option := log.refused_option(execution.output, variant.case.options):
        raise DoesNotApply(f"this release does not take {option}")
    _ = replayed.inventory  # or SimGrid refuses the platform that we wrote
    _require_no_race(relation, original, until=original.simulated_time)
    message = f"{relation.name}: {variant.change}, the replay fails: {execution.message}"
    return Violation(f"{relation.name}: {execution.outcome}", message)


def _require_no_race(relation: Relation, original: SolverReplay, until: float) -> None:
    race = None if relation.is_exact else first_race(original)
    if race and race.start <= until:
        raise DoesNotApply(f"its variant differs only after {race.what}, where a tie can decide")


def _subject(case: Case, difference: Difference) -> str:
    if difference.index is None:
        return f"rank {difference.rank}"
    trace = case.traces[difference.rank]
    action, line = trace.actions[difference.index], trace.lines[difference.index]
    return f"rank {difference.rank}'s {action.name} at line {line}"


def _files(variant: Variant, due: float) -> dict[str, bytes]:
    """A case of its own, which states the time at which it should end."""
    # Here, since it loads pydantic's core, which `check` does without.
    from smpi_repro.case.staging import stage

    manifest = variant.case.manifest.changed(
        title=f"A variant, {variant.change}",
        invariants=[simulated_time.id],
        simulated_time=due,
        time_tolerance=None,
        ignore=[],
        expect=[],
    )
    return stage(replace(variant.case, manifest=manifest))
