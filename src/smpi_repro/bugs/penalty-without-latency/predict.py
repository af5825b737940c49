from smpi_repro.bugs.flow_faults import FlowFault
from smpi_repro.bugs.signs import Symptom
from smpi_repro.bugs.timing_faults import timed_with
from smpi_repro.bugs.weights import some_route_has_latency

times_fit = timed_with(FlowFault.CONSTANT_PENALTY)


def remains_with_no_latency_and_no_cross_traffic(symptom: Symptom) -> bool:
    """Either would bring another bug of the weights."""
    if some_route_has_latency(symptom.replay):
        return False
    plain = symptom.replay.variant({"network/crosstraffic": "no"})
    return symptom.shows_in(plain)
