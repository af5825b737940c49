"""The other machines on which a case is replayed, to see what each would gain."""

from __future__ import annotations

from typing import NamedTuple

from smpi_repro.analysis.explain.critical_path import Part
from smpi_repro.evidence.rescaling import Scaling


class WhatIf(NamedTuple):
    name: str
    change: str
    scaling: Scaling


SPEED = WhatIf("speed", "hosts twice as fast", Scaling(speed=2))
BANDWIDTH = WhatIf("bandwidth", "twice the bandwidth", Scaling(bandwidth=2))
LATENCY = WhatIf("latency", "half the latency", Scaling(latency=0.5))
# SimGrid takes no infinite bandwidth. At this one no transfer outlasts the clock's precision, so
# how its solver shares the links cannot matter.
IDEAL = WhatIf("ideal", "an ideal network", Scaling(bandwidth=2**60, latency=0, overheads=0))

# By the part of the critical path that each shortens.
UPGRADES = {Part.COMPUTE: SPEED, Part.TRANSFER: BANDWIDTH, Part.LATENCY: LATENCY}
WHAT_IFS = (*UPGRADES.values(), IDEAL)
