"""The solver's own load, which tells a wrong simulation from a wrong trace."""

from __future__ import annotations

import numpy as np

from smpi_repro.evidence.capacity import KINDS, LINK, variables
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.active_ranks import with_ranks
from smpi_repro.invariants.capacity import tally_excess
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_replay
from smpi_repro.invariants.stretches import worst_of
from smpi_repro.invariants.work import STEADY_RATE, VARYING_RATE
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Series
from smpi_repro.paje.steps import Steps, Stretches, apart, rounding_slack, stretches
from smpi_repro.paje.timelines import Levels, levels
from smpi_repro.simgrid.inventory import Resource
from smpi_repro.simgrid.replayer import NO_HOST_LOAD

_NO_LOAD = "the solver never loads a host or a link"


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
        traced = variables(trace, kind.usage)
        solved = variables(solver, kind.usage)
        loaded = {name for name, series in solved.items() if series.value.any()}
        for name in sorted((loaded | traced.keys()) & resources.keys()):
            if reason := _why_incomparable(replay, resources[name], is_link=kind is LINK):
                tally.does_not_apply(name, reason)
            elif name not in traced:
                tally.lacks_evidence(name, "the solver loads it, and the trace has no usage for it")
            else:
                load = Steps.of(levels(solved[name])) if name in solved else Steps.constant(0)
                wrong = _differences(replay, traced[name], load)
                varies = _rate_may_vary(replay, traced[name], load, resources[name])
                worst = worst_of(
                    wrong,
                    name,
                    kind=VARYING_RATE if varies else STEADY_RATE,
                    unit=kind.unit,
                    phrase="the trace gives {value} where the solver has {limit}",
                )
                tally.checked(worst, len(wrong))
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


def _differences(replay: Replay, traced: Series, load: Steps) -> Stretches:
    usage = levels(traced)
    # From time zero, or what the trace leaves out before its first event would go unseen.
    from_zero = Levels(
        start=np.append(min(0, usage.start[0]), usage.start),
        end=np.append(usage.start[0], usage.end),
        value=np.append(0, usage.value),
        line=np.append(0, usage.line),
    )
    differs = apart(rounding_slack(traced, replay.tick))
    wrong = stretches(from_zero, load, differs, replay.tick)
    # The two traces round an instant differently, which leaves a sliver at each change. Next to a
    # real difference it would count as part of it, and its ratio would hide the real one.
    return wrong.longer_than(max(replay.tick, replay.options.timing_precision))


def _rate_may_vary(replay: Replay, traced: Series, load: Steps, resource: Resource) -> bool:
    options = replay.options
    # The lazy update books an activity anew at any event on its resource, even at the same rate.
    is_lazy = not options.is_l07 and options.cpu_update == "Lazy"
    several_activities = int(np.count_nonzero(traced.op == Op.ADD)) > 1
    several_rates = len(np.unique(load.value[load.value > 0])) > 1
    return is_lazy or resource.profile is not None or several_activities or several_rates
