"""What a trace's figures mean, which depends on who wrote it."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Literal

from smpi_repro.base.records import record
from smpi_repro.paje.steps import TICKS_OF_ROUNDING
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.traces import DEFAULT_DECIMALS

# What a resource's usage is a figure of.
Measure = Literal["work", "traffic", "fastest-flow", "all-flows", "reserved", "air-time"]


@record
class Writer:
    _: KW_ONLY
    is_foreign: bool  # then its figures are only a claim, and the file itself is worth a test
    tick: float  # the last digit, in times and in values
    limit_of_digits: str  # what sets the tick, in a user's words
    sliver: float  # a peak that is no longer is only the rounding of times
    has_usage: bool
    has_host_load: bool
    has_computing_states: bool
    states_true_capacities: bool
    lists_idle_resources: bool
    of_a_link: Measure
    of_a_fatpipe: Measure
    of_a_wifi_link: Measure

    def link_measure(self, *, is_fatpipe: bool, is_wifi: bool = False) -> Measure:
        if is_wifi:
            return self.of_a_wifi_link
        return self.of_a_fatpipe if is_fatpipe else self.of_a_link


def foreign_writer(options: Options, decimals_seen: int | None) -> Writer:
    """SimGrid's tracer, or another tool."""
    decimals = options.trace_decimals
    if not decimals >= 0:
        # A round figure such as 2.0 is taken as exact, not as rounded to a tenth.
        decimals = max(decimals_seen or 0, DEFAULT_DECIMALS)
    tick = float(10.0**-decimals)
    return Writer(
        is_foreign=True,
        tick=tick,
        limit_of_digits="this tracing/precision",
        sliver=TICKS_OF_ROUNDING * tick,
        has_usage=options.traces_usage,
        has_host_load=True,
        has_computing_states=options.traces_computing,
        states_true_capacities=False,
        lists_idle_resources=False,
        of_a_link="traffic",
        of_a_fatpipe="all-flows",
        of_a_wifi_link="traffic",
    )


def our_writer(options: Options) -> Writer:
    """Our replayer, which writes what the solver holds, with all the digits that there are."""
    return Writer(
        is_foreign=False,
        tick=options.timing_precision,
        limit_of_digits="the clock's precision",
        sliver=0,
        has_usage=True,
        has_host_load=options.hosts_have_a_load,
        has_computing_states=True,
        states_true_capacities=True,
        lists_idle_resources=True,
        of_a_link="traffic" if options.is_l07 else "reserved",
        of_a_fatpipe="fastest-flow",
        of_a_wifi_link="air-time",
    )
