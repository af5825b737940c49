from smpi_repro.bugs.signs import Symptom
from smpi_repro.invariants.matches_model import difference
from smpi_repro.simgrid import log

_ITERATIONS, _DEFAULT_ITERATIONS = "bmf/max-iterations", 1000


def never_settles(symptom: Symptom) -> bool:
    """A search that settles gives the same rates with one iteration less to spare."""
    replay = symptom.replay
    if _ITERATIONS in replay.options:
        return False
    wrong = difference(replay)
    if wrong is None:
        return False
    case = replay.case.with_options({_ITERATIONS: str(_DEFAULT_ITERATIONS - 1)})
    hurried = replay.solver_of(case)
    execution = hurried.execution
    if "Unable to find a BMF allocation" in (log.fatal_message(hurried.log) or ""):
        return (execution.reached or 0) <= wrong.onset
    rank, action = wrong.seen.place
    ends, hurried_ends = (it.solver.action_ends[rank][: action + 1] for it in (replay, hurried))
    return bool(ends[-1] != hurried_ends[-1])
