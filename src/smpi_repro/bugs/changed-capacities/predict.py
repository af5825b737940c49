import numpy as np

from smpi_repro.bugs.bookings import CLOSE
from smpi_repro.bugs.signs import Symptom

_LV08_FACTOR = 0.97


def speed_is_cores_times_scale(symptom: Symptom) -> bool:
    host = symptom.evidence.inventory.hosts[symptom.resource or ""]
    scales = [(violation.limit or 0) / host.peak for violation in symptom.violations]
    traced = [violation.value or 0 for violation in symptom.violations]
    predicted = np.multiply(scales, host.cores)
    return bool(np.allclose(traced, predicted, rtol=CLOSE, atol=symptom.evidence.tick))


def bandwidth_is_scaled_by_lv08(symptom: Symptom) -> bool:
    ratios = [violation.ratio or 0 for violation in symptom.violations]
    return bool(np.allclose(ratios, _LV08_FACTOR, rtol=CLOSE))
