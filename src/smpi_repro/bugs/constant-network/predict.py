from smpi_repro.bugs.signs import Symptom
from smpi_repro.evidence.replay import Replay


def is_traced_with_no_routes(replay: Replay) -> bool:
    return replay.tracer != "solver" and not replay.options.has_routes


def our_replayer_completes(symptom: Symptom) -> bool:
    return symptom.replay.solver.execution.completed
