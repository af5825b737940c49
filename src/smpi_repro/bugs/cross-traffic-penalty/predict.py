from smpi_repro.bugs.flow_faults import FlowFault, left_without_a_penalty
from smpi_repro.bugs.signs import Symptom
from smpi_repro.bugs.timing_faults import timed_with
from smpi_repro.bugs.weights import one_uses_the_link
from smpi_repro.evidence.replay import Replay
from smpi_repro.mpi.actions import COLLECTIVES

times_fit = timed_with(FlowFault.CROSS_TRAFFIC_WEIGHED)


def advances_with_no_load(symptom: Symptom) -> bool:
    """The solver drops a message with no penalty, and a lazy update leaves its end where it was."""
    return one_uses_the_link(symptom, left_without_a_penalty)


def has_no_collective(replay: Replay) -> bool:
    return replay.demand.actions.isdisjoint(COLLECTIVES)
