"""Make a case by running an MPI program, and see that it replays as the program ran."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from smpi_repro.base.errors import Problem, SmpiReproError, excerpt, has_errors, suggestion
from smpi_repro.base.files import (
    require_unused_folder,
    scratch_folder,
    write_files,
)
from smpi_repro.case.case import Case
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.platform import LIBRARY_FILE, Platform
from smpi_repro.case.platform_reading import read_platform_file
from smpi_repro.evidence.head_start import lint_beside
from smpi_repro.evidence.replaying import replaying
from smpi_repro.intake import real_mpi, replay_check
from smpi_repro.intake.launchers.command_line import parse_command
from smpi_repro.intake.launchers.deployment import deployment_of, place
from smpi_repro.intake.launchers.launcher import CommandLine, Deployment, Meaning
from smpi_repro.intake.launchers.settings import input_of, options_of, variables_of
from smpi_repro.intake.new_case import (
    DEFAULT_PLATFORMS_OPTIONS,
    DEFAULT_SPEED,
    NewCase,
    default_platform,
    notes_on,
    with_its_model,
)
from smpi_repro.intake.program import program_of
from smpi_repro.intake.real_mpi.library import Lookup
from smpi_repro.intake.recorded_case import Recording, as_warnings, late_failure, tie, title
from smpi_repro.intake.recorder import Recorder, record_program
from smpi_repro.intake.recorder.job import Job, Recorded
from smpi_repro.intake.replay_check import ReplayCheck
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.inventory import take_inventory
from smpi_repro.simgrid.options import Options

__all__ = ["Recording", "read_command", "record"]

_SPEED, _COMPUTATION = Options.host_speed.name, Options.simulates_computation.name
_OUR_INPUT = 0
_SECONDS_UNDER_SMPI = 3600  # a real job has its own limits


def read_command(words: Sequence[str]) -> CommandLine:
    return parse_command(words, lambda line, word: Lookup.of(line).is_real_program(word))


def record(
    folder: Path,
    line: CommandLine,
    build: Build,
    *,
    platform_path: Path | None,
    timeout: float | None,
    recorder: Recorder = "pmpi",
) -> Recording:
    """Under SMPI or under a real library, whichever the program is linked to."""
    require_unused_folder(folder)
    if line.last(Meaning.REPLAY) or not line.program:
        raise SmpiReproError(
            "the command names no program; for a replay's command line, use `smpi-repro import`"
        )
    path = platform_path or line.last(Meaning.PLATFORM)
    platform = read_platform_file(Path(path)) if path else None
    program = program_of(line)
    if isinstance(program, Path):
        return _under_smpi(
            folder, line, program, build, platform, timeout or _SECONDS_UNDER_SMPI, recorder
        )
    if recorder != "pmpi":
        raise SmpiReproError("SimGrid's recorder needs a program built with smpicc; use ours")
    return real_mpi.record(folder, line, program, build, platform=platform, timeout=timeout)


def _under_smpi(
    folder: Path,
    line: CommandLine,
    program: Path,
    build: Build,
    platform: Platform | None,
    timeout: float,
    recorder: Recorder,
) -> Recording:
    deployment = deployment_of(line, platform=platform)
    config, variables, input_file = options_of(line), variables_of(line), input_of(line)
    if deployment.ranks is None:
        raise SmpiReproError(
            "how many ranks? The command, the allocation and a hostfile do not say; "
            "add -n N before the program"
        )

    if platform:
        hosts = _placed_on(platform, deployment, deployment.ranks, build, timeout)
    else:
        spare_hosts = [f"node-{number}" for number in range(deployment.ranks)]
        hosts = place(deployment, deployment.ranks, spare_hosts)
        platform, config = default_platform(hosts), DEFAULT_PLATFORMS_OPTIONS | config
    config = with_its_model(config, platform)
    manifest = Manifest(
        title=title(line.program, len(hosts)), config=_for_the_case(config, platform)
    )
    case = NewCase(manifest, platform, hosts)

    with scratch_folder() as scratch, _opened(input_file) as stdin:
        write_files(scratch, case.files())
        if platform.library:
            write_files(scratch, {LIBRARY_FILE: platform.library})
        job = Job(
            build=build,
            folder=scratch,
            program=program,
            arguments=line.program[1:],
            ranks=len(hosts),
            options=_for_the_program(config, platform),
            platform_options=Options(platform.config),
            timeout=timeout,
            stdin=stdin,
            environment=variables,
            platform=LIBRARY_FILE if platform.library else "platform.xml",
        )
        recorded = record_program(job, recorder)
        ties = tie(recorded.seconds_tied, recorded.online_time, replay_check.TOLERANCE)
        recorded = replace(recorded, approximations=[*recorded.approximations, *ties])
        manifest = case.manifest.changed(approximation=list(recorded.approximations))
        manifest = manifest.changed(old_recorder=recorded.is_by_old_recorder)
        case = replace(case, manifest=manifest, traces=recorded.traces)
        problems, check = _checked(case.loaded(str(folder)), job, recorded)

    if recorded.online_time is not None and not recorded.other_options:
        measured = check or ReplayCheck(recorded.online_time)
        case = replace(case, manifest=replay_check.with_online_time(case.manifest, measured))
    case.write(folder)
    warnings = [
        *line.notes,
        *deployment.notes,
        *notes_on(platform),
        *_caveats(job, recorded),
        *as_warnings(problems),
    ]
    summary = list(replay_check.described(check)) if check else []
    return Recording(
        len(hosts), warnings, case.manifest, has_errors(problems), check, summary, recorded.output
    )


def _checked(
    case: Case, job: Job, recorded: Recorded
) -> tuple[Sequence[Problem], ReplayCheck | None]:
    with replaying(case.with_options(recorded.other_options), job.build) as evidence:
        workspace, online = evidence.workspace, recorded.online_time
        if online is None:
            return workspace.linted.problems, None
        replayed = cache(lambda: replay_check.timed_replay(workspace, online, job.timeout))
        lint_beside(workspace, replayed)
        problems = workspace.linted.problems
        if has_errors(problems):
            return problems, None
        return problems, replay_check.explained(replayed(), workspace, recorded)


def _for_the_program(config: Mapping[str, str], platform: Platform) -> Options:
    """The options that the case will replay with, but for the tracer's."""
    defaults = {_SPEED: DEFAULT_SPEED, Options.host_model.name: Options.host_model.default}
    stated = {name: platform.config.get(name, value) for name, value in defaults.items()}
    return Options(stated) | Options(config).untraced()


def _for_the_case(config: Mapping[str, str], platform: Platform) -> dict[str, str]:
    """Online, these two say how to time computations. A replay would skip its own under "no"."""
    options = {name: value for name, value in config.items() if name not in (_SPEED, _COMPUTATION)}
    if not Options(platform.config).simulates_computation:
        options[_COMPUTATION] = "yes"
    return options


@contextmanager
def _opened(input_file: Path | None) -> Iterator[int]:
    if input_file is None:
        yield _OUR_INPUT
        return
    try:
        file = input_file.open("rb")
    except OSError as error:
        raise SmpiReproError(
            f"cannot read {input_file} ({error.strerror}); give the program's input file"
        ) from None
    with file:
        yield file.fileno()


def _caveats(job: Job, recorded: Recorded) -> Iterator[str]:
    yield from late_failure(recorded.status)
    if job.options_in_force.simulates_computation:
        yield (
            f"flops are this machine's compute times at {_SPEED}:{job.options.host_speed}, "
            "so they vary between recordings"
        )
    yield from recorded.warnings
    yield from map(str, recorded.approximations)


def _placed_on(
    platform: Platform, deployment: Deployment, ranks: int, build: Build, timeout: float
) -> list[str]:
    """On the command's hosts, or else on the platform's."""
    inventory = take_inventory(build, platform, timeout=timeout)
    known = sorted(inventory.hosts) if inventory else deployment.hosts
    if not known:
        raise SmpiReproError(f"found no host in {platform.file}; name the hosts with -hostfile")
    hosts = place(deployment, ranks, known)
    if unknown := set(hosts) - set(known):
        host = min(unknown)
        remedy = suggestion(host, known, "name its own")
        raise SmpiReproError(f"{platform.file} has no host {excerpt(host)}; {remedy}")
    return hosts
