from smpi_repro.bugs.signs import Symptom
from smpi_repro.evidence.capacity import HOST, LINK


def no_link_has_a_bandwidth(symptom: Symptom) -> bool:
    """Though hosts have their speed, so the platform was meant to be traced."""
    stated = symptom.evidence.type_names
    return stated.isdisjoint(LINK.capacity) and not stated.isdisjoint(HOST.capacity)
