"""The solver's own load, which tells a wrong simulation from a wrong trace."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from smpi_repro.evidence.capacity import KINDS, LINK, ResourceKind
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.active_ranks import with_ranks
from smpi_repro.invariants.capacity import tally_excess
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_replay
from smpi_repro.invariants.stretches import Wording, worst_of
from smpi_repro.invariants.work import STEADY_RATE, VARYING_RATE
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Batch, PajeFile
from smpi_repro.paje.segments import Segments
from smpi_repro.paje.steps import Steps, StepsOfEach, Stretches, apart, rounding_slack, stretches
from smpi_repro.paje.timelines import Levels, levels
from smpi_repro.paje.tokens import Mask
from smpi_repro.simgrid.inventory import Resource
from smpi_repro.simgrid.replayer import NO_HOST_LOAD

_NO_LOAD = "the solver never loads a host or a link"
_DIFFERS = "the trace gives {value} where the solver has {limit}"


@of_a_replay("solver-capacity", "the solver loads nothing beyond its capacity", Need.SOLVER)
def solver_capacity(replay: Replay) -> Finding:
    solver, tally = replay.solver, Tally()
    _ = solver.paje
    _ = solver.inventory
    for kind in KINDS:
        tally_excess(solver, kind, tally)
    return with_ranks(tally.finding(_NO_LOAD), solver)


@of_a_replay(
    "trace-matches-solver",
    "traced usage is the solver's own load",
    Need.SOLVER | Need.VARIABLES | Need.FOREIGN_WRITER,
    limit_name="solver",
)
def trace_matches_solver(replay: Replay) -> Finding:
    solver, trace = replay.solver.paje, replay.paje
    tally = Tally(badness=_relative_difference)
    for kind in KINDS:
        resources = kind.of(replay.inventory)
        traced = {place[0].name: place for place in trace.places_of("variables", kind.usage)}
        loads = _loads(solver, kind)
        loaded = {name for name, load in loads.items() if load.value.any()}
        comparable = []
        for name in sorted((loaded | traced.keys()) & resources.keys()):
            if reason := _why_incomparable(replay, resources[name], is_link=kind is LINK):
                tally.does_not_apply(name, reason)
            elif name not in traced:
                tally.lacks_evidence(name, "the solver loads it, and the trace has no usage for it")
            else:
                comparable.append(traced[name])
        for batch in trace.batches_at(comparable):
            solved = StepsOfEach.of([loads.get(name, Steps.constant(0)) for name in batch.names])
            varies = _rate_may_vary(replay, batch, solved, resources).tolist()
            steady, varying = (
                Wording(it, kind.unit, _DIFFERS) for it in (STEADY_RATE, VARYING_RATE)
            )
            wordings = [varying if it else steady for it in varies]
            for worst, count in worst_of(
                _differences(replay, batch, solved), batch.names, wordings
            ):
                tally.checked(worst, count)
    return tally.finding(_NO_LOAD)


def _relative_difference(violation: Violation) -> float:
    traced, solved = violation.value or 0, violation.limit or 0
    return abs(traced - solved) / max(abs(traced), solved)


def _why_incomparable(replay: Replay, resource: Resource, *, is_link: bool) -> str | None:
    if resource.fatpipe:
        return "for a FATPIPE, the solver gives the fastest flow and the trace the sum"
    if is_link and replay.solver.writer.of_a_link != replay.writer.of_a_link:
        return "this model traces rates after its factors, and solves them before"
    if not is_link and not replay.solver.writer.has_host_load:
        return NO_HOST_LOAD
    return None


def _loads(solver: PajeFile, kind: ResourceKind) -> dict[str, Steps]:
    loads: dict[str, Steps] = {}
    for batch in solver.batches("variables", kind.usage):
        solved = _from_zero(levels(batch))
        solved.start[solved.segments.firsts] = -np.inf
        each = StepsOfEach(solved.start, solved.value, solved.segments).each()
        loads |= dict(zip(batch.names, each, strict=True))
    return loads


def _from_zero(usage: Levels) -> Levels:
    """With a level of 0 from time zero to each series' first."""
    firsts = usage.segments.firsts
    return Levels(
        start=np.insert(usage.start, firsts, np.minimum(0, usage.start[firsts])),
        end=np.insert(usage.end, firsts, usage.start[firsts]),
        value=np.insert(usage.value, firsts, 0),
        line=np.insert(usage.line, firsts, 0),
        segments=Segments(usage.segments.sizes + 1),
    )


def _differences(replay: Replay, traced: Batch, loads: StepsOfEach) -> Stretches:
    # From time zero, or what the trace leaves out before its first event would go unseen.
    usage, slack = _from_zero(levels(traced)), rounding_slack(traced, replay.tick)
    wrong = stretches(usage, loads, apart, slack, replay.tick)
    # The two traces round an instant differently, which leaves a sliver at each change. Next to a
    # real difference it would count as part of it, and its ratio would hide the real one.
    return wrong.longer_than(max(replay.tick, replay.options.timing_precision))


def _rate_may_vary(
    replay: Replay, traced: Batch, loads: StepsOfEach, resources: Mapping[str, Resource]
) -> Mask:
    options = replay.options
    # The lazy update books an activity anew at any event on its resource, even at the same rate.
    is_lazy = not options.is_l07 and options.cpu_update == "Lazy"
    has_profile = np.array([resources[name].profile is not None for name in traced.names])
    several_activities = traced.segments.kept(traced.op == Op.ADD).sizes > 1
    is_lower = loads.value < loads.segments.spread(loads.highest)
    several_rates = loads.segments.any(is_lower & (loads.value > 0))
    may_vary: Mask = is_lazy | has_profile | several_activities | several_rates
    return may_vary
