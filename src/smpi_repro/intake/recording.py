"""Make a case by running an MPI program, and see that it replays as the program ran."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.errors import Problem, SmpiReproError, counted, excerpt, has_errors, suggestion
from smpi_repro.base.files import (
    require_unused_folder,
    scratch_folder,
    write_files,
    write_new_folder,
)
from smpi_repro.case.case import Case, case_from_files
from smpi_repro.case.hostfile import hostfile_text
from smpi_repro.case.manifest import FILE_NAME, Manifest
from smpi_repro.case.options import PTASK_L07
from smpi_repro.case.platform import Platform, read_platform, read_platform_file
from smpi_repro.case.reading import Reader
from smpi_repro.case.staging import case_files
from smpi_repro.evidence.replay import replaying
from smpi_repro.intake import fidelity, star
from smpi_repro.intake.fidelity import Fidelity
from smpi_repro.intake.launchers.command_line import parse_command
from smpi_repro.intake.launchers.deployment import Deployment, deployment_of
from smpi_repro.intake.launchers.options import Meaning
from smpi_repro.intake.launchers.placement import Placement, place
from smpi_repro.intake.launchers.settings import input_of, options_of, variables_of
from smpi_repro.intake.recorder import Recorder, losses, record_program
from smpi_repro.intake.recorder.job import Job, Recorded
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.inventory import take_inventory
from smpi_repro.simgrid.options import Options

_SPEED, _COMPUTATION = "smpi/host-speed", "smpi/simulate-computation"
_OUR_INPUT = 0


@dataclass(frozen=True)
class Recording:
    ranks: int
    output: str  # the program's own
    warnings: Sequence[str]
    manifest: Manifest
    is_refused: bool  # by lint
    fidelity: Fidelity | None  # None if it is refused, or SimGrid told no online time


def record(
    folder: Path,
    words: Sequence[str],
    build: Build,
    *,
    platform_path: Path | None,
    timeout: float,
    recorder: Recorder = "pmpi",
) -> Recording:
    require_unused_folder(folder)
    line = parse_command(words)
    if line.last(Meaning.REPLAY) or not line.program:
        raise SmpiReproError(
            "the command names no program; for a replay's command line, use `smpi-repro import`"
        )
    program, arguments = _program(line.program[0]), line.program[1:]
    path = platform_path or line.last(Meaning.PLATFORM)
    given_platform = read_platform_file(Path(path)) if path else None
    deployment = deployment_of(line, platform=given_platform)
    config, notes = options_of(line)
    variables, variable_notes = variables_of(line)
    input_file, input_notes = input_of(line)
    if deployment.ranks is None:
        raise SmpiReproError(
            "how many ranks? The command, the allocation and a hostfile do not say; "
            "add -n N before the program"
        )

    if given_platform:
        platform = given_platform
        placement = _placed_on(platform, deployment, deployment.ranks, build)
    else:
        platform, placement = _on_star(deployment, deployment.ranks)
        config = star.OPTIONS | config
    hosts = placement.hosts
    platform_files = {"platform.xml": platform.text, **platform.attachments}
    command = " ".join([program.name, *arguments])
    title = f"Recorded from {command} on {counted(len(hosts), 'rank')}"
    manifest = Manifest(title=title, config=_for_the_case(config, platform))

    with scratch_folder() as scratch, _opened(input_file) as stdin:
        write_files(scratch, {**platform_files, "hostfile": hostfile_text(hosts).encode()})
        job = Job(
            build=build,
            folder=scratch,
            program=program,
            arguments=arguments,
            ranks=len(hosts),
            options=_for_the_program(config, platform),
            platform_options=Options(platform.config),
            timeout=timeout,
            stdin=stdin,
            environment=variables,
        )
        recorded = record_program(job, recorder)
        files = case_files(manifest, platform_files, hosts, recorded.traces)
        problems, measured = _checked(case_from_files(str(folder), files), job, recorded)

    if recorded.online_time is not None and not recorded.other_options:
        manifest = fidelity.stating(manifest, measured or Fidelity(recorded.online_time))
    write_new_folder(folder, files | {FILE_NAME: manifest.to_toml().encode()})
    warnings = [
        *line.notes,
        *notes,
        *variable_notes,
        *input_notes,
        *placement.notes,
        *_caveats(job, recorded),
        *(f"{problem.file}:{problem.line}: {problem.message}" for problem in problems),
    ]
    return Recording(
        len(hosts), recorded.output, warnings, manifest, has_errors(problems), measured
    )


def _checked(case: Case, job: Job, recorded: Recorded) -> tuple[Sequence[Problem], Fidelity | None]:
    with replaying(case.with_options(recorded.other_options), job.build) as evidence:
        workspace, online = evidence.workspace, recorded.online_time
        problems = workspace.linted.problems
        if online is None or has_errors(problems):
            return problems, None
        return problems, fidelity.measure(workspace, recorded, online, job.timeout)


def _for_the_program(config: Mapping[str, str], platform: Platform) -> Options:
    """The options that the case will replay with, but for the tracer's."""
    defaults = {"host/model": PTASK_L07, _SPEED: star.SPEED}
    options = {name: platform.config.get(name, value) for name, value in defaults.items()}
    options |= Options(config).untraced()
    if options["host/model"] == "default":
        del options["host/model"]
    return Options(options)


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
    if recorded.status:
        yield (
            f"the program finished MPI and then exited with status {recorded.status}; "
            "its recording is kept"
        )
    if job.options_in_force.simulates_computation:
        yield (
            f"flops are this machine's compute times at {_SPEED}:{job.options[_SPEED]}, "
            "so they vary between recordings"
        )
    yield from recorded.warnings
    yield from losses.described(recorded.approximations)


def _program(name: str) -> Path:
    path = Path(name)
    if not path.is_file():
        path = Path(shutil.which(name) or name)
    if not path.is_file():
        raise SmpiReproError(f"no program {name}; build it with smpicc, and give its path")
    if b"libsimgrid" not in path.read_bytes():
        raise SmpiReproError(
            f"{name} is not linked to SimGrid; build it again with smpicc or smpicxx"
        )
    return path.absolute()


def _on_star(deployment: Deployment, ranks: int) -> tuple[Platform, Placement]:
    """A platform made for the command's hosts, and the ranks on it."""
    placement = place(deployment, ranks, [f"node-{number}" for number in range(ranks)])
    text = star.star_platform(list(dict.fromkeys(placement.hosts)))
    reader = Reader("", {"platform.xml": text}.get)
    reader.find(["platform.xml"])
    return read_platform("platform.xml", reader), placement


def _placed_on(platform: Platform, deployment: Deployment, ranks: int, build: Build) -> Placement:
    """On the command's hosts, or else on the platform's."""
    inventory = take_inventory(build, platform)
    known = sorted(inventory.hosts) if inventory else [slot.host for slot in deployment.slots]
    if not known:
        raise SmpiReproError(f"found no host in {platform.file}; name the hosts with -hostfile")
    placement = place(deployment, ranks, known)
    if unknown := set(placement.hosts) - set(known):
        host = min(unknown)
        remedy = suggestion(host, known, "name its own")
        raise SmpiReproError(f"{platform.file} has no host {excerpt(host)}; {remedy}")
    return placement
