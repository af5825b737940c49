"""Replay a recording, and hold its time against that of the run that it was made from."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from smpi_repro.base.units import rounded
from smpi_repro.case.manifest import Manifest
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.intake.recorder.divergence import PRECISE_LOG, Divergence, first_divergence
from smpi_repro.intake.recorder.job import Recorded
from smpi_repro.simgrid.smpirun import execute
from smpi_repro.simgrid.watchdog import Limits

TOLERANCE = 0.01
_LATENCIES = 3  # by which a tiny run may differ, whatever share of its time that is
_SHARE_OF_THE_GAP = 0.01  # a smaller difference on the way is not where the two diverge
_SOLVER_PRECISION = 2e-9
_TRACING_SLOWS_BY = 20  # at most


@dataclass(frozen=True)
class ReplayCheck:
    online: float
    replayed: float | None = None
    failure: str = ""  # why the replay has no time
    allowed_gap: float = 0  # in seconds
    divergence: Divergence | None = None
    follows_an_approximation: bool = False
    wall_seconds: float = 0  # of the replay

    @property
    def gap(self) -> float:
        return 0 if self.replayed is None else self.replayed - self.online

    @property
    def agrees(self) -> bool:
        return self.replayed is not None and abs(self.gap) <= self.allowed_gap


def check_replay(
    workspace: Workspace, recorded: Recorded, online: float, timeout: float
) -> ReplayCheck:
    """By SimGrid's own replayer, as a maintainer would run it."""
    build, folder = workspace.build, workspace.folder
    launch = replace(workspace.launch, limits=Limits(timeout))
    started = time.monotonic()
    execution = execute(build, folder, launch.untraced(PRECISE_LOG))
    if not execution.completed or execution.reached is None:
        return ReplayCheck(online, failure=execution.message or "a rank never reached its end")
    inventory = workspace.linted.inventory
    latency = max(inventory.latencies.values(), default=0) if inventory else 0
    check = ReplayCheck(
        online,
        execution.reached,
        allowed_gap=max(TOLERANCE * online, _LATENCIES * latency, _SOLVER_PRECISION),
        wall_seconds=time.monotonic() - started,
    )
    if check.agrees:
        return check
    least_gap = max(_SHARE_OF_THE_GAP * abs(check.gap), _SOLVER_PRECISION)
    divergence = first_divergence(build, folder, launch, recorded, least_gap)
    diverged_at = divergence.online if divergence else online
    follows = any(one.since <= diverged_at for one in recorded.approximations)
    return replace(check, divergence=divergence, follows_an_approximation=follows)


def with_online_time(manifest: Manifest, check: ReplayCheck) -> Manifest:
    """With the online time, to which `run` then holds the replay.

    A gap that our own approximation opened is no fault of SimGrid's, so the tolerance takes it in.
    """
    tolerance = TOLERANCE
    if check.online and (check.agrees or check.follows_an_approximation):
        share = abs(check.gap) / check.online
        if share > TOLERANCE:
            tolerance = math.ceil(100 * (share + TOLERANCE)) / 100
    return manifest.changed(
        simulated_time=float(f"{check.online:.12g}"),
        time_tolerance=tolerance,
        timeout=max(manifest.timeout, math.ceil(_TRACING_SLOWS_BY * check.wall_seconds)),
    )


def described(check: ReplayCheck, manifest: Manifest) -> Iterator[str]:
    online = _seconds(check.online)
    if check.replayed is None:
        yield f"The program ran in {online}. Its replay did not complete: {check.failure}"
        return
    difference = _seconds(abs(round(check.gap, 11)))
    if check.online:
        difference += f" ({round(100 * check.gap / check.online, 2) + 0:+.2f}%)"
    replayed = _seconds(check.replayed)
    yield f"The program ran in {online}, and replays in {replayed}: a difference of {difference}."
    if check.agrees:
        return
    if first := check.divergence:
        call = f"the computation before {first.call}" if first.is_before_call else first.call
        yield (
            f"They first part at rank {first.rank}, in {call} "
            f"(traces/rank-{first.rank}.txt:{first.line}), which ends at "
            f"{_seconds(first.online)} in the program and {_seconds(first.replayed)} replayed."
        )
    else:
        yield "The recording has no times of calls that show where they part."
    if manifest.time_tolerance is None:
        return
    if check.follows_an_approximation:
        yield (
            "That follows an approximation named above, "
            f"so the case allows {manifest.time_tolerance:.0%}."
        )
    else:
        yield f"The case allows {manifest.time_tolerance:.0%}, so `run` will report the difference."


def _seconds(value: float) -> str:
    return rounded(value, "s", digits=7)
