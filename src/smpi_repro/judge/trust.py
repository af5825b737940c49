"""Whether a replay's figures can be given as right."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto

import numpy as np

from smpi_repro.analysis.measuring import overloaded, true_usage, with_other_loads
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import Unchecked, listed
from smpi_repro.base.records import record
from smpi_repro.base.units import quantity
from smpi_repro.bugs.causes import Cause, find_causes
from smpi_repro.case.profile_targets import EVERY_CONNECTION, FILE_PERIODICITY
from smpi_repro.evidence.capacity import HOST, LINK
from smpi_repro.evidence.delivery import first_shortfall
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.timing import timing_of
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.matches_model import action_at, matches_model
from smpi_repro.invariants.possible import time_possible
from smpi_repro.invariants.registry import Invariant
from smpi_repro.invariants.solver import solver_capacity
from smpi_repro.model.prediction import Prediction
from smpi_repro.mpi.actions import Place
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.tokens import Floats

NEGLIGIBLE = 1e-3  # of a time, or of a capacity

# The effort that showing it may take. A longer replay is stopped once it is seen to be wrong.
MOST_TASKS, _MOST_RATES = 100_000, 1_000_000


class Shown(Enum):
    """What a command shows, and so what an error must not move."""

    TABLE = auto()  # the simulated time, and shares of capacities
    TIMES = auto()  # also when each task ends
    DURATIONS = auto()  # also how long each call takes
    CAUSES = auto()  # the same, and what each waits for, from the activity log alone


@record
class Flaw:
    """Something that SimGrid got wrong, so that the replay's figures are wrong too."""

    what: str
    witness: Invariant | None = None  # by which a known bug may be named


def first_flaw(replay: SolverReplay) -> Flaw | None:
    return next(_flaws(replay), None)


def misread_profiles(replay: SolverReplay) -> dict[str, str]:
    """What SimGrid ignores in the platform, by the name of our fix."""
    platform, fixes = replay.case.platform, replay.build.fixes
    assert platform
    return {
        fix: f"{platform.file}:{found[0].line}: {found[0].cause}"
        for fix in (EVERY_CONNECTION, FILE_PERIODICITY)
        if fix not in fixes and (found := platform.ignored_until_fixed.get(fix))
    }


def known_causes(flaw: Flaw, replay: SolverReplay) -> list[Cause]:
    if flaw.witness is None:
        return []
    causes = find_causes({flaw.witness.id: evaluate(flaw.witness, replay)}, replay)
    return [cause for cause in causes if cause.known]


def is_negligible(replay: SolverReplay, shown: Shown) -> bool:
    """Whether the model, left to itself, gives the same figures."""
    if shown in (Shown.DURATIONS, Shown.CAUSES):
        return False  # that of a brief wait may change wholly, however little its ends move
    log = replay.activity
    if log.is_cut_short or len(log.computations) + len(log.transfers) > MOST_TASKS:
        return False
    if any(flaw.witness is not matches_model for flaw in _flaws(replay)):
        return False
    try:
        prediction, ends = timing_of(replay).predict(_MOST_RATES)
    except Unchecked:
        return False
    usage = true_usage(replay)
    times = [(prediction.end, usage.simulated_time)]
    if shown is Shown.TIMES:
        times += [(prediction.task_ends.get(task, math.inf), end) for task, end in ends.items()]
    if not all(math.isclose(*pair, rel_tol=NEGLIGIBLE) for pair in times):
        return False
    right = with_other_loads(usage, _loads(replay, prediction), prediction.end)
    return bool((np.abs(_shares(right) - _shares(usage)) < NEGLIGIBLE).all())


def _flaws(replay: SolverReplay) -> Iterator[Flaw]:
    yield from map(Flaw, misread_profiles(replay).values())
    timing = evaluate(matches_model, replay)
    if timing.violations:
        yield Flaw(timing.violations[0].message, matches_model)
    elif timing.status != "holds":
        yield from _seen_without_the_model(replay)
    if not replay.activity.is_cut_short:
        with suppress(Unchecked):
            yield from _of_the_collectives(replay)


def _seen_without_the_model(replay: SolverReplay) -> Iterator[Flaw]:
    if names := overloaded(true_usage(replay)):
        yield Flaw(f"it loads {listed(names, 5)} beyond the capacity", solver_capacity)
    doubts = replay.activity.doubts
    for start in doubts["start"][doubts["is_clear"] != 0][:1].tolist():
        yield Flaw(f"from {quantity(start, 's')} its rates are not fair shares")


def _of_the_collectives(replay: SolverReplay) -> Iterator[Flaw]:
    """Only an algorithm that is chosen by name, or by a selector, is known to lose data."""
    if replay.options.has_default_algorithms:
        return
    if short := first_shortfall(replay):
        call = action_at(replay, Place(short.rank, short.action))
        received, owed = quantity(short.received, "B"), quantity(short.owed, "B")
        yield Flaw(f"{call} receives {received} of {owed}", time_possible)


def _loads(replay: SolverReplay, prediction: Prediction) -> dict[tuple[str, str], Steps]:
    loads = {}
    for number, is_link in enumerate(timing_of(replay).log.resources["is_link"]):
        if changes := prediction.loads.get(timing_of(replay).resource(number)):
            times, values = np.array(changes).T
            name = timing_of(replay).log.names[number]
            loads[(LINK if is_link else HOST).noun, name] = Steps.from_changes(times, values)
    return loads


def _shares(usage: Usage) -> Floats:
    """NaN where one is not known. Totals do not depend on the timing."""
    rows = sorted(usage.rows, key=lambda row: (row.kind, row.name))
    return np.array([(row.mean, row.peak, row.saturated) for row in rows], np.float64)
