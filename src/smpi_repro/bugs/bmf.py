"""Bugs in the solver that `host/solver:bmf` chooses."""

import math

from smpi_repro.bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.bugs.crashes import complains
from smpi_repro.bugs.predictions import Symptom, complains_of
from smpi_repro.evidence.capacity import HOST, LINK
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.capacity import FATPIPE, link_capacity
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.matches_model import difference, matches_model, predicted_time
from smpi_repro.invariants.possible import time_possible
from smpi_repro.invariants.solver import solver_capacity
from smpi_repro.invariants.timing import is_stated_time, simulated_time
from smpi_repro.simgrid.log import Complaint

_FILE = "src/kernel/lmm/bmf.cpp"
_ROUNDING = 1e-9
_ITERATIONS, _DEFAULT_ITERATIONS = "bmf/max-iterations", 1000


def _lets_a_task_pass_its_ceiling(symptom: Symptom) -> bool:
    replay = symptom.replay
    if replay.options.host_solver != "bmf":
        return False
    if symptom.kind == FATPIPE:
        return True
    is_stated = symptom.invariant is simulated_time
    if is_stated and not is_stated_time(replay, predicted_time(replay)):
        return False  # no bug explains a stated time that is itself wrong
    return any(
        _outruns_a_core(replay, first)
        or _outruns_the_window(replay, first)
        or _meets_an_excess(replay, first)
        for first in evaluate(matches_model, replay).violations
    )


def _outruns_a_core(replay: Replay, wrong: Violation) -> bool:
    host = replay.inventory.hosts.get(wrong.resource or "")
    if host is None or wrong.unit != HOST.unit or wrong.value is None:
        return False
    # With a core to itself, its fair share is the core's speed, whatever the profile.
    ranks_there = replay.case.hosts.count(wrong.resource or "")
    speed = wrong.limit if ranks_there <= host.cores and wrong.limit else host.peak
    return wrong.value > speed * (1 + _ROUNDING)


def _outruns_the_window(replay: Replay, wrong: Violation) -> bool:
    found = difference(replay)
    window_rate = found.seen.task.window_rate if found else math.inf
    return (wrong.value or 0) > window_rate * (1 + _ROUNDING)


def _meets_an_excess(replay: Replay, wrong: Violation) -> bool:
    """Whether some flow crosses a FATPIPE too fast while the wrongly timed one is under way."""
    if wrong.start is None or wrong.end is None or wrong.unit != LINK.unit:
        return False
    return any(
        excess.kind == FATPIPE
        and (excess.start or 0) < wrong.end
        and wrong.start < (excess.end or 0)
        for excess in evaluate(solver_capacity, replay).violations
    )


def _never_settles(symptom: Symptom) -> bool:
    """A search that settles gives the same rates with one iteration less to spare."""
    replay = symptom.replay
    if replay.options.host_solver != "bmf" or _ITERATIONS in replay.options:
        return False
    wrong = difference(replay)
    if wrong is None:
        return False
    case = replay.case.with_options({_ITERATIONS: str(_DEFAULT_ITERATIONS - 1)})
    hurried = replay.solver_of(case)
    execution = hurried.execution
    if complains(hurried, Complaint.NO_BMF_ALLOCATION):
        return (execution.reached or 0) <= wrong.onset
    rank, action = wrong.seen.place
    ends, hurried_ends = (it.solver.action_ends[rank][: action + 1] for it in (replay, hurried))
    return bool(ends[-1] != hurried_ends[-1])


BUGS = (
    KnownBug(
        cases=("bmf-too-fast",),
        root=RootCause(
            "BmfSolver::is_bmf",
            _FILE,
            "It checks no rate against a FATPIPE, or against its bound.",
            fix="bmf-check",
        ),
        explanation="The BMF solver lets a flow pass a FATPIPE's bandwidth, "
        "or a computation its core's speed.",
        violates={
            solver_capacity: [FATPIPE],
            link_capacity: [FATPIPE],
            matches_model: ANY_KIND,
            simulated_time: ANY_KIND,
            time_possible: ["chain"],
        },
        predicts=_lets_a_task_pass_its_ceiling,
    ),
    KnownBug(
        cases=("bmf-starves",),
        root=RootCause(
            "BmfSolver::is_bmf",
            _FILE,
            "It takes any FATPIPE for saturated, and so an unused one for every task's bottleneck.",
            fix="bmf-check",
        ),
        explanation="Where its search does not settle, the BMF solver can give some tasks nothing.",
        violates={matches_model: ANY_KIND},
        predicts=_never_settles,
    ),
    KnownBug(
        cases=("bmf-gives-up",),
        root=RootCause(
            "BmfSolver::solve",
            _FILE,
            "Its search can settle on an unfair allocation, as when it splits a FATPIPE.",
            fix="bmf-filling",
        ),
        explanation="The BMF solver aborts on flows that have a max-min fair allocation.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NO_BMF_ALLOCATION),
    ),
)
