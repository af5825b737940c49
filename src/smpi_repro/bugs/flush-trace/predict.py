from smpi_repro.bugs.signs import Symptom


def nothing_is_written_before_a_rank_ends(symptom: Symptom) -> bool:
    violation = symptom.violations[0]
    return violation.value == violation.limit
