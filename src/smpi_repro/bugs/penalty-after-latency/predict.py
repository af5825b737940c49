from smpi_repro.bugs.cures import with_full_updates
from smpi_repro.bugs.flow_faults import FlowFault, cut_short
from smpi_repro.bugs.signs import Symptom
from smpi_repro.bugs.timing_faults import timed_with
from smpi_repro.bugs.weights import one_uses_the_link
from smpi_repro.evidence.timing import Timing, timing_of
from smpi_repro.model.tasks import Task, Uncovered

times_fit = timed_with(FlowFault.LATENCY_CUT_SHORT)


def cuts_a_latency_short(symptom: Symptom) -> bool:
    """A deadlock leaves no log. With full updates the run is the same that far, and goes on."""
    whole = symptom.replay.solver_of(with_full_updates(symptom.replay.case))
    if not whole.execution.completed:
        return False
    try:
        return bool(_all_cut_short(timing_of(whole)))
    except Uncovered:
        return True


def loads_the_link_within_a_latency(symptom: Symptom) -> bool:
    """With lazy updates, the solver gives such a message a rate at which it does not advance."""
    return one_uses_the_link(symptom, _all_cut_short)


def _all_cut_short(timing: Timing) -> list[Task]:
    return cut_short(timing, timing.whole_run(), timing.log.end)
