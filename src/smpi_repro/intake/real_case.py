"""Make a case of the events of a real run, and hold its replay against the real time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.errors import has_errors
from smpi_repro.base.records import record
from smpi_repro.base.units import rounded
from smpi_repro.case.manifest import Approximation, Manifest
from smpi_repro.case.platform import Platform
from smpi_repro.evidence.replaying import replaying
from smpi_repro.intake import machine, replay_check
from smpi_repro.intake.events.conversion import convert
from smpi_repro.intake.machine import Machine
from smpi_repro.intake.new_case import DEFAULT_SPEED, NewCase, notes_on, with_its_model
from smpi_repro.intake.recorded_case import Recording, as_warnings, tie
from smpi_repro.intake.replay_check import ReplayCheck
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Options

_ACCURACY = 0.1  # about the best to expect of the replay of a real run
_CROWDED = 0.05


@record
class RealRun:
    title: str
    events: Path  # the folder
    machine: Machine
    approximations: Sequence[Approximation] = ()  # beyond those that the events tell
    time_without_a_core: float = 0  # the longest of any rank


def write_case(
    folder: Path, run: RealRun, build: Build, *, platform: Platform | None, timeout: float
) -> Recording:
    """With no platform it gets the machine's. The timeout is for the replay.

    The case states no time: the real one is noisy, and `run` would hold SimGrid to it.
    """
    ranks = len(run.machine.hosts)
    converted = convert(run.events, ranks, run.machine.shares)
    real_time = converted.end_time
    ties = list(tie(converted.seconds_tied, real_time, _ACCURACY))
    losses = [*converted.approximations, *run.approximations, *ties]
    case = _case_on(platform, run, build)
    manifest = case.manifest.changed(approximation=[_as_real(real_time), *losses])
    case = replace(case, manifest=manifest, traces=converted.traces)

    check = None
    try:
        with replaying(case.loaded(str(folder)), build) as evidence:
            problems = evidence.workspace.linted.problems
            if not has_errors(problems):
                check = replay_check.timed_replay(evidence.workspace, real_time, timeout)
    except KeyboardInterrupt as interrupt:
        # The run may have taken hours, and is whole.
        case.write(folder)
        interrupt.add_note(f"Wrote {folder}, which was not replayed.")
        raise
    if check:
        manifest = replay_check.with_time_to_replay(manifest, check)
        if ties and check.replayed is not None:
            # Only a stated time tells the platform that a case is tied to from the others.
            manifest = manifest.changed(simulated_time=float(f"{check.replayed:.12g}"))
    replace(case, manifest=manifest).write(folder)

    warnings = [*notes_on(case.platform), *converted.warnings, *map(str, losses)]
    summary = [] if platform else [f"The platform has {run.machine}."]
    summary += _compared(check, is_elsewhere=platform is not None) if check else []
    if not platform and real_time and (share := run.time_without_a_core / real_time) > _CROWDED:
        summary.append(
            f"A rank waited for a core for {share:.0%} of the run. A replay has no other "
            "processes, and its ranks do not spin while they wait."
        )
    return Recording(
        ranks, [*warnings, *as_warnings(problems)], manifest, has_errors(problems), check, summary
    )


def _case_on(platform: Platform | None, run: RealRun, build: Build) -> NewCase:
    config: dict[str, str] = {}
    if platform:
        hosts = run.machine.placed_on(platform, build)
        if not Options(platform.config).simulates_computation:
            config[Options.simulates_computation.name] = "yes"
    else:
        platform, hosts, config = run.machine.platform, list(run.machine.hosts), machine.OPTIONS
    config = with_its_model(config, platform)
    return NewCase(Manifest(title=run.title, config=config, old_recorder=False), platform, hosts)


def _as_real(seconds: float) -> Approximation:
    return Approximation(
        effect=f"they come from one real run, of {rounded(seconds, 's')}, whose processor time is "
        f"taken as {DEFAULT_SPEED}lop/s, and whose collectives get SimGrid's algorithms"
    )


def _compared(check: ReplayCheck, *, is_elsewhere: bool) -> Iterator[str]:
    yield replay_check.both_times(check, digits=4)
    if check.replayed is not None and is_elsewhere:
        yield "The replay is on your platform, so the two need not agree."
    elif check.replayed is not None:
        yield "A real run is noisy and this platform is coarse, so that is no fault of SimGrid's."
