import numpy as np

from smpi_repro.bugs.cures import with_full_updates
from smpi_repro.bugs.flow_faults import FlowFault
from smpi_repro.bugs.signs import Symptom
from smpi_repro.bugs.timing_faults import timed_with
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.relations.table import RELATIONS
from smpi_repro.invariants.solver import solver_capacity

times_fit = timed_with(FlowFault.LINKS_LEFT_OUT)


def changes_the_times(symptom: Symptom) -> bool:
    """The selective update alone, which should only save work."""
    replay = symptom.replay
    if all(symptom.kind != relation.name for relation in RELATIONS):
        return False  # the variant did not end, so there are no times to compare
    selective, whole = (
        np.concatenate(replay.action_ends) for replay in _with_and_without_selection(replay)
    )
    return not np.allclose(selective, whole, rtol=replay.case.manifest.tolerance)


def overloads_the_link(symptom: Symptom) -> bool:
    """The solver has the excess too, and the selective update alone brings it about."""
    replay = symptom.replay

    def is_overloaded(replay: Replay) -> bool:
        return bool(evaluate(solver_capacity, replay).violations_on(symptom.resource))

    if not is_overloaded(replay):
        return False
    selective, whole = _with_and_without_selection(replay)
    _ = whole.paje
    return is_overloaded(selective) and not is_overloaded(whole)


def _with_and_without_selection(replay: Replay) -> list[SolverReplay]:
    cases = [with_full_updates(replay.case, choice) for choice in ("yes", "no")]
    return [replay.solver_of(case) for case in cases]
