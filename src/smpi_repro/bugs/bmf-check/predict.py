import math

from smpi_repro.bugs.signs import Symptom
from smpi_repro.bugs.timing_faults import is_held_to_a_true_time
from smpi_repro.evidence.capacity import HOST, LINK
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.capacity import FATPIPE
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.matches_model import difference, matches_model
from smpi_repro.invariants.solver import solver_capacity

_ROUNDING = 1e-9


def a_task_passes_its_ceiling(symptom: Symptom) -> bool:
    return is_held_to_a_true_time(symptom) and any(
        explains(symptom.replay, first)
        for first in evaluate(matches_model, symptom.replay).violations
        for explains in (_outruns_a_core, _outruns_the_window, _meets_an_excess)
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
