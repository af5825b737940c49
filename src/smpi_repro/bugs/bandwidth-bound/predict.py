import numpy as np

from smpi_repro.bugs.flow_faults import FlowFault
from smpi_repro.bugs.signs import Symptom
from smpi_repro.bugs.timing_faults import timed_with
from smpi_repro.evidence.capacity import LINK, variables
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.timelines import levels

times_fit = timed_with(FlowFault.FIXED_BOUND)


def stays_at_the_old_bandwidth(symptom: Symptom) -> bool:
    """Once a link is faster, its load is still that of whole flows at the stated bandwidth."""
    [violation] = symptom.violations
    # Cross-traffic adds to the loads, and its own bug can hide this one.
    plain = {"network/crosstraffic": "no"}
    if (violation.ratio or 1) > 1:
        # A flow may lose to the one that the peak frees, but also by the bugs of the weights.
        plain["network/weight-S"] = "0"
    replay = symptom.replay.variant(plain)
    if not symptom.shows_in(replay):
        return False
    links = replay.inventory.links
    for name, series in variables(replay.solver.paje, LINK.usage).items():
        if not (link := links.get(name)) or not link.profile:
            continue
        times, bandwidths = np.array(link.profile.times), np.array(link.profile.values)
        loads = Steps.of(levels(series)).at(times)
        flows = loads / link.peak
        if ((loads > 0) & (loads < bandwidths) & np.isclose(flows, flows.round())).any():
            return True
    return False
