"""Make a case by running an MPI program under `smpirun -trace-ti`."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt, suggestion
from smpi_repro.base.files import (
    require_unused_folder,
    scratch_folder,
    write_files,
    write_new_folder,
)
from smpi_repro.case import star
from smpi_repro.case.deployment import Deployment, deployment_of
from smpi_repro.case.hostfile import hostfile_text
from smpi_repro.case.launch_settings import options_of, variables_of
from smpi_repro.case.launcher import parse_command
from smpi_repro.case.launcher_options import Meaning
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.model import case_from_files
from smpi_repro.case.placement import Placement, place
from smpi_repro.case.platform import Platform, read_platform, read_platform_file
from smpi_repro.case.reading import Reader
from smpi_repro.case.staging import case_files
from smpi_repro.lint import lint
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.inventory import take_inventory
from smpi_repro.simgrid.recorder import record_program

# A recording does not show these calls, so we look among the functions that the program links to.
_UNFAITHFUL = {
    r"Comm_split(?:_type)?|Comm_create(?:_group)?|Cart_sub|Intercomm_create": (
        "collectives on sub-communicators replay on the world communicator"
    ),
    r"Win_create|Win_allocate|Win_create_dynamic": "one-sided communication is not replayed",
    r"File_open": "MPI-IO is not replayed",
    r"Waitany|Waitsome|Testany|Testsome|Testall|Iprobe": (
        "the replay does not make the same run-time choices"
    ),
    r"Type_commit": "derived datatypes are recorded without their size",
}


@dataclass(frozen=True)
class Recording:
    ranks: int
    output: str  # the program's own
    warnings: Sequence[str]


def record(
    folder: Path, words: Sequence[str], build: Build, *, platform_path: Path | None, timeout: float
) -> Recording:
    require_unused_folder(folder)
    line = parse_command(words)
    if line.last(Meaning.REPLAY) or not line.program:
        raise SmpiReproError(
            "the command names no program; for a replay's command line, use `smpi-repro import`"
        )
    program, arguments = _program(line.program[0]), line.program[1:]
    deployment = deployment_of(line)
    config, notes = options_of(line)
    variables, variable_notes = variables_of(line)
    if deployment.ranks is None:
        raise SmpiReproError(
            "how many ranks? The command, the allocation and a hostfile do not say; "
            "add -n N before the program"
        )

    speed = config.pop("smpi/host-speed", star.SPEED)
    # Those of the tracer and of the host model are for the replay alone.
    options = {
        name: value for name, value in config.items() if not name.startswith(("tracing", "host/"))
    }
    options["smpi/host-speed"] = speed

    if given_platform := platform_path or line.last(Meaning.PLATFORM):
        platform, placement = _on_given_platform(
            Path(given_platform), deployment, deployment.ranks, build
        )
    else:
        platform, placement = _on_star(deployment, deployment.ranks)
        config = star.OPTIONS | config
    hosts = placement.hosts
    platform_files = {"platform.xml": platform.text, **platform.attachments}
    with scratch_folder() as scratch:
        write_files(scratch, {**platform_files, "hostfile": hostfile_text(hosts).encode()})
        command: list[Path | str] = [program, *arguments]
        traces, output = record_program(
            build, scratch, command, len(hosts), options, timeout, variables
        )

    title = f"Recorded from {' '.join([program.name, *arguments])} on {len(hosts)} ranks"
    files = case_files(Manifest(title=title, config=config), platform_files, hosts, traces)
    problems = lint(case_from_files(str(folder), files), build).problems
    write_new_folder(folder, files)
    warnings = [
        *line.notes,
        *notes,
        *variable_notes,
        *placement.notes,
        f"flops are this machine's compute times at smpi/host-speed:{speed}, "
        "so they vary between recordings",
        *_unfaithful_calls(program.read_bytes()),
        *(f"{problem.file}:{problem.line}: {problem.message}" for problem in problems),
    ]
    return Recording(len(hosts), output, warnings)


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


def _on_given_platform(
    path: Path, deployment: Deployment, ranks: int, build: Build
) -> tuple[Platform, Placement]:
    """The platform, and the ranks on the command's hosts, or else on the platform's."""
    platform = read_platform_file(path)
    inventory = take_inventory(build, platform)
    known = sorted(inventory.hosts) if inventory else [slot.host for slot in deployment.slots]
    if not known:
        raise SmpiReproError(f"found no host in {path}; name the hosts with -hostfile")
    placement = place(deployment, ranks, known)
    if unknown := set(placement.hosts) - set(known):
        host = min(unknown)
        remedy = suggestion(host, known, "name its own")
        raise SmpiReproError(f"{path} has no host {excerpt(host)}; {remedy}")
    return platform, placement


def _unfaithful_calls(code: bytes) -> Iterator[str]:
    for pattern, effect in _UNFAITHFUL.items():
        if found := re.search(rf"MPI_(?:{pattern})(?=\0)".encode(), code):
            yield f"the program can call {found[0].decode()}: {effect}"
