import math

from smpi_repro.bugs.signs import Symptom
from smpi_repro.invariants.tracing import state_names


def calls_are_named_kernel(symptom: Symptom) -> bool:
    """The rank has a state of that name for each call that has none of its own."""
    trace = symptom.evidence.paje
    states = symptom.evidence.series_of(symptom.resource, "states")
    named_kernel = sum(state_names(trace, series).count("kernel") for series in states)
    return named_kernel >= (symptom.violations[0].value or math.inf)
