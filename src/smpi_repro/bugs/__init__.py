"""SimGrid's known bugs, by area. Each is defined once, and docs/known-bugs.md is made from them."""

from smpi_repro.bugs import (
    arrivals,
    bmf,
    calls,
    collectives,
    flows,
    lost_data,
    matching,
    models,
    platforms,
    selectors,
    topology,
    usage,
)
from smpi_repro.bugs.bug import KnownBug, RootCause

__all__ = ["KNOWN_BUGS", "KnownBug", "RootCause", "cases_cured_by"]

# The first that is confirmed is taken.
KNOWN_BUGS = (
    *usage.BUGS,
    *calls.BUGS,
    *selectors.BUGS,
    *arrivals.BUGS,
    *collectives.BUGS,
    *lost_data.BUGS,
    *models.BUGS,
    *bmf.BUGS,
    *matching.BUGS,
    *flows.BUGS,
    *platforms.BUGS,
    *topology.BUGS,
)


def cases_cured_by(fix: str) -> list[str]:
    return list(
        dict.fromkeys(case for bug in KNOWN_BUGS if bug.root.fix == fix for case in bug.cases)
    )
