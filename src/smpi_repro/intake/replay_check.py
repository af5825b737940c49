"""Replay a recording, and hold its time against that of the run that it was made from."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.records import record
from smpi_repro.base.units import rounded
from smpi_repro.case.manifest import Approximation, Manifest
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.intake.recorder.divergence import Divergence, first_divergence
from smpi_repro.intake.recorder.job import Recorded
from smpi_repro.simgrid.native_code import CannotCompile
from smpi_repro.simgrid.smpirun import execute
from smpi_repro.simgrid.watchdog import Limits

TOLERANCE = 0.01
PRECISE_LOG = "--log=smpi_replay.fmt:[%.12r]%e[%c/%p]%e%m%n"  # SimGrid's own has six decimals
_SHARE_OF_THE_GAP = 0.01  # a smaller difference on the way is not where the two diverge
_SOLVER_PRECISION = 2e-9
_TRACING_SLOWS_BY = 20  # at most


@record
class ReplayCheck:
    online: float
    replayed: float | None = None
    failure: str = ""  # why the replay has no time
    seconds_of_polling: float = 0  # that the traces have as waits
    divergence: Divergence | None = None
    wall_seconds: float = 0  # of the replay

    @property
    def gap(self) -> float:
        return 0 if self.replayed is None else self.replayed - self.online

    @property
    def agrees(self) -> bool:
        return self.replayed is not None and abs(self.gap) <= self._allowed_gap

    @property
    def is_spared_polls(self) -> bool:
        """SMPI sleeps longer after each poll that fails, so its run learns late of a message."""
        return not self.agrees and 0 < -self.gap <= self.seconds_of_polling + self._allowed_gap

    @property
    def _allowed_gap(self) -> float:
        return max(TOLERANCE * self.online, _SOLVER_PRECISION)


def timed_replay(workspace: Workspace, online: float, timeout: float) -> ReplayCheck:
    """By SimGrid's own replayer, as a maintainer would run it."""
    build, folder = workspace.build, workspace.folder
    launch = replace(workspace.launch, limits=Limits(timeout))
    started = time.monotonic()
    execution = execute(build, folder, launch.untraced(PRECISE_LOG))
    if not execution.completed or execution.reached is None:
        return ReplayCheck(online, failure=execution.message or "a rank never reached its end")
    return ReplayCheck(online, execution.reached, wall_seconds=time.monotonic() - started)


def explained(check: ReplayCheck, workspace: Workspace, recorded: Recorded) -> ReplayCheck:
    """With why a replay differs from its run under SMPI, which it should match."""
    if check.replayed is None:
        return check
    check = replace(check, seconds_of_polling=recorded.seconds_of_polling)
    if check.agrees or check.is_spared_polls or not recorded.call_logs:
        return check
    least_gap = max(_SHARE_OF_THE_GAP * abs(check.gap), _SOLVER_PRECISION)
    with suppress(Unchecked, CannotCompile):
        ends = SolverReplay(workspace).action_ends
        return replace(check, divergence=first_divergence(recorded, ends, least_gap))
    return check


def with_time_to_replay(manifest: Manifest, check: ReplayCheck) -> Manifest:
    timeout = max(manifest.timeout, math.ceil(_TRACING_SLOWS_BY * check.wall_seconds))
    return manifest.changed(timeout=timeout)


def with_online_time(manifest: Manifest, check: ReplayCheck) -> Manifest:
    """With the online time, to which `run` then holds the replay, and with any difference."""
    manifest = with_time_to_replay(manifest, check)
    if check.is_spared_polls:
        return manifest
    approximations = list(manifest.approximation)
    if check.replayed is not None and not check.agrees:
        online, replayed = _seconds(check.online), _seconds(check.replayed)
        effect = f"the program ran in {online}, and its recording replayed in {replayed}"
        approximations.append(Approximation(effect=effect, ties_the_case=True))
    return manifest.changed(
        simulated_time=float(f"{check.online:.12g}"),
        time_tolerance=TOLERANCE,
        approximation=approximations,
    )


def both_times(check: ReplayCheck, digits: int = 7) -> str:
    online = _seconds(check.online, digits)
    if check.replayed is None:
        return f"The program ran in {online}. Its replay did not complete: {check.failure}"
    difference = _seconds(abs(round(check.gap, 11)), digits)
    if check.online:
        difference += f" ({round(100 * check.gap / check.online, 2) + 0:+.2f}%)"
    replayed = _seconds(check.replayed, digits)
    return f"The program ran in {online}, and replays in {replayed}: a difference of {difference}."


def described(check: ReplayCheck) -> Iterator[str]:
    yield both_times(check)
    if check.replayed is None or check.agrees:
        return
    if check.is_spared_polls:
        yield (
            "SMPI sleeps longer after each failed poll, so the program learnt of messages late. "
            "The case waits for them instead, and states no time."
        )
    elif first := check.divergence:
        call = f"the computation before {first.call}" if first.is_before_call else first.call
        yield (
            f"They first part at rank {first.rank}, in {call} "
            f"(traces/rank-{first.rank}.txt:{first.line}), which ends at "
            f"{_seconds(first.online)} in the program and {_seconds(first.replayed)} replayed."
        )
    else:
        yield "The recording has no times of calls that show where they part."


def _seconds(value: float, digits: int = 7) -> str:
    return rounded(value, "s", digits)
