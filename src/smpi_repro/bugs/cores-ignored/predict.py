import math

import numpy as np

from smpi_repro.bugs.bookings import CLOSE, end_at_equal_shares, rounding_of
from smpi_repro.bugs.signs import Symptom
from smpi_repro.bugs.timing_faults import Fault, timed_with
from smpi_repro.evidence.capacity import HOST
from smpi_repro.paje.steps import StepsOfEach

times_fit = timed_with(Fault.ONE_CORE)


def ranks_share_one_core(symptom: Symptom) -> bool:
    """Some host's rates are shares of one core, and the cores that it lost cover the delay."""
    evidence = symptom.evidence
    hosts, rounding = evidence.inventory.hosts, rounding_of(evidence)
    delay = symptom.violations[0].ratio or math.inf
    for batch in evidence.paje.batches("variables", HOST.usage):
        cores = np.array([hosts[name].cores for name in batch.names], float)
        speeds = StepsOfEach.constant(np.array([hosts[name].peak for name in batch.names]))
        fits_one_core = end_at_equal_shares(batch, speeds, np.ones_like(cores), rounding, CLOSE)
        fits_all_cores = end_at_equal_shares(batch, speeds, cores, rounding, CLOSE)
        if (fits_one_core & ~fits_all_cores & (delay <= cores * (1 + CLOSE))).any():
            return True
    return False
