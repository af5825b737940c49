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
    points, repeat = [], ("PERIODICITY", number(source.periodicity))
    for words in map(str.split, source.text.splitlines()):
        if not words or words[0][0] in "#%":
            continue
        if len(words) < 2 or not math.isfinite(value := number(words[1])):
            return None
        if words[0] in ("PERIODICITY", "LOOPAFTER"):
            repeat = words[0], value
        elif math.isfinite(time := number(words[0])):
            points.append((time, value))
        else:
            return None
    times, values = zip(*points, strict=True) if points else ((), ())
    keyword, length = repeat
    # Where PERIODICITY is a pause, both keywords share one variable, and 0 turns the loop off.
    loops = length > 0 or (keyword == "LOOPAFTER" and not periodicity_is_a_pause)
    if not times or not loops:
        return CapacityProfile(times, values, None)
    is_pause = keyword == "LOOPAFTER" or periodicity_is_a_pause
    return CapacityProfile(times, values, (times[-1] if is_pause else 0) + length or None)
