from smpi_repro.bugs.signs import Symptom


def crashes_when_asked_for_a_route(symptom: Symptom) -> bool:
    """With no message sent, as we list the platform's routes."""
    return bool(symptom.replay.inventory.crashes_on)
