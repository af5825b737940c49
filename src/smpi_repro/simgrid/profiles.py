"""Profiles of speed and bandwidth, read as SimGrid reads them."""

from __future__ import annotations

import math
from dataclasses import dataclass

from smpi_repro.case.platform import ProfileSource
from smpi_repro.mpi.actions import number


@dataclass(frozen=True)
class CapacityProfile:
    times: tuple[float, ...]
    values: tuple[float, ...]
    period: float | None


def parse_profile(source: ProfileSource, *, periodicity_is_a_pause: bool) -> CapacityProfile | None:
    """None for a profile whose values cannot be known, such as a stochastic one."""
    times, values = [], []
    loop_keyword, loop_length = "PERIODICITY", number(source.periodicity)
    for line in source.text.splitlines():
        words = line.split()
        if not words or words[0].startswith(("#", "%")):
            continue
        if len(words) < 2 or not math.isfinite(value := number(words[1])):
            return None
        if words[0] in ("PERIODICITY", "LOOPAFTER"):
            loop_keyword, loop_length = words[0], value
        elif math.isfinite(time := number(words[0])):
            times.append(time)
            values.append(value)
        else:
            return None

    if not times:
        period = None
    elif periodicity_is_a_pause:
        # In these releases both keywords set one variable, and 0 turns the loop off.
        period = times[-1] + loop_length if loop_length > 0 else None
    elif loop_keyword == "LOOPAFTER":
        period = times[-1] + loop_length
    else:
        period = loop_length if loop_length > 0 else None
    return CapacityProfile(tuple(times), tuple(values), period or None)
