from smpi_repro.bugs.flow_faults import FlowFault
from smpi_repro.bugs.timing_faults import timed_with

times_fit = timed_with(FlowFault.PAUSE_IGNORED)
