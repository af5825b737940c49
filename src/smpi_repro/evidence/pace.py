"""Whether a replay that timed out is only slow, or hangs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from smpi_repro.case.zones import Zones
from smpi_repro.simgrid import log
from smpi_repro.simgrid.native_code import CannotCompile

if TYPE_CHECKING:
    from smpi_repro.evidence.replay import Replay

_LEAST_TO_SHOW_A_HANG = 1  # seconds; SimGrid may take most of that to start
_SHARE_OF_A_SLOW_LOADING = 0.25  # of the timeout


def why_it_is_no_hang(replay: Replay) -> str | None:
    """None for a hang: no rank advanced in the second half of the time."""
    execution, timeout = replay.execution, replay.case.manifest.timeout
    if execution.is_advancing:
        return "it was still advancing"
    if _meets_a_routing_loop(replay):
        return None
    if timeout < _LEAST_TO_SHOW_A_HANG:
        return "that is too short to show a hang"
    is_slow_to_load = replay.workspace.linted.loading_seconds > _SHARE_OF_A_SLOW_LOADING * timeout
    if is_slow_to_load and not log.ranks_started(execution.output):
        return "SimGrid was still loading the platform"
    return None if replay.tracer == "solver" else _by_our_replayer(replay)


def _by_our_replayer(replay: Replay) -> str | None:
    """SimGrid's own shows only how much of the traces it has read, some kilobytes at a time."""
    try:
        own = replay.solver.execution
    except CannotCompile:
        return "its clock had moved" if replay.execution.reached else None
    if own.completed:
        return "it completes without SimGrid's tracer (--tracer solver)"
    if own.outcome != "timeout":
        return f"without SimGrid's tracer it goes on, and ends so: {own.ending}"
    return "a second replay was still advancing" if own.is_advancing else None


def _meets_a_routing_loop(replay: Replay) -> bool:
    """The tracer asks for every route to draw the topology, and so for those that are missing."""
    platform, inventory = replay.case.platform, replay.known_inventory
    if inventory and inventory.loops_on:
        return True
    draws = replay.tracer == "simgrid" and replay.options.draws_topology
    if not (platform and draws) or log.ranks_started(replay.log):
        return False
    return Zones(platform).has_split_dijkstra_zone
