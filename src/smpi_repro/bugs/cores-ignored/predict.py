import math

from smpi_repro.bugs.bookings import CLOSE, Bookings, rounding_of
from smpi_repro.bugs.signs import Symptom
from smpi_repro.bugs.timing_faults import Fault, timed_with
from smpi_repro.evidence.capacity import HOST
from smpi_repro.paje.steps import Steps

times_fit = timed_with(Fault.ONE_CORE)


def ranks_share_one_core(symptom: Symptom) -> bool:
    """Some host's rates are shares of one core, and the cores that it lost cover the delay."""
    evidence = symptom.evidence
    hosts, rounding = evidence.inventory.hosts, rounding_of(evidence)
    for series in evidence.paje.series("variables", HOST.usage):
        host, bookings = hosts[series.container.name], Bookings.of(series)
        if not bookings or (symptom.violations[0].ratio or math.inf) > host.cores * (1 + CLOSE):
            continue
        speed = Steps.constant(host.peak)
        fits_one_core = bookings.end_at_equal_shares(speed, 1, rounding, CLOSE)
        if fits_one_core and not bookings.end_at_equal_shares(speed, host.cores, rounding, CLOSE):
            return True
    return False
