from smpi_repro.bugs.timing_faults import Fault, timed_with

times_fit = timed_with(Fault.FATPIPE_UNDERCHARGED)
