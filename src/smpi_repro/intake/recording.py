"""Make a case by running an MPI program under `smpirun -trace-ti`."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt, suggestion
from smpi_repro.base.files import require_unused, scratch_folder, write_files, write_new_folder
from smpi_repro.case import star
from smpi_repro.case.deployment import Deployment, deployment_of, options_of
from smpi_repro.case.hostfile import hostfile_text
from smpi_repro.case.launcher import parse_command
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.model import case_from_files
from smpi_repro.case.platform import Platform, read_platform, read_platform_file
from smpi_repro.case.reading import Reader
from smpi_repro.case.staging import case_files
from smpi_repro.lint import lint
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.inventory import take_inventory
from smpi_repro.simgrid.recorder import record_program

# A recording keeps no sign of these, so we look for them among the functions that the program links to.
_UNFAITHFUL = {
    r"Comm_split(?:_type)?|Comm_create(?:_group)?|Cart_sub|Intercomm_create": (
        "collectives on sub-communicators replay on the world communicator"
    ),
    r"Win_create|Win_allocate|Win_create_dynamic": "one-sided communication is not replayed",
    r"File_open": "MPI-IO is not replayed",
    r"Waitany|Waitsome|Testany|Testsome|Testall|Iprobe": "the replay does not make the same run-time choices",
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
    require_unused(folder)
    line = parse_command(words)
    if line.last("replay") or not line.program:
        raise SmpiReproError(
            "the command names no program; for a replay's command line, use `smpi-repro import`"
        )
    program, arguments = _program(line.program[0]), line.program[1:]
    deployment, (config, notes) = deployment_of(line), options_of(line)
    if deployment.ranks is None:
        raise SmpiReproError(
            "how many ranks? The command, the allocation and a hostfile do not say; add -n N before the program"
        )
    stated = platform_path or line.last("platform")
    platform, hosts = _placed(Path(stated) if stated else None, deployment, build)
    files = {"platform.xml": platform.text, **platform.attachments}
    speed = config.pop("smpi/host-speed", star.SPEED)
    with scratch_folder() as scratch:
        write_files(scratch, {**files, "hostfile": hostfile_text(hosts).encode()})
        options = {
            name: value for name, value in config.items() if not re.match("tracing|host/", name)
        }
        traces, output = record_program(
            build,
            scratch,
            [program, *arguments],
            len(hosts),
            options | {"smpi/host-speed": speed},
            timeout,
        )
    title = f"Recorded from {' '.join([program.name, *arguments])} on {len(hosts)} ranks"
    files = case_files(
        Manifest(title=title, config=config if stated else star.OPTIONS | config),
        files,
        hosts,
        traces,
    )
    problems = lint(case_from_files(str(folder), files), build).problems
    write_new_folder(folder, files)
    warnings = [
        *line.notes,
        *notes,
        f"flops are this machine's compute times at smpi/host-speed:{speed}, so they vary between recordings",
        *_unfaithful_calls(program.read_bytes()),
        *(f"{each.file}:{each.line}: {each.message}" for each in problems),
    ]
    return Recording(len(hosts), output, warnings)


def _program(name: str) -> Path:
    path = Path(name if Path(name).is_file() else shutil.which(name) or name)
    if not path.is_file():
        raise SmpiReproError(f"no program {name}; build it with smpicc, and give its path")
    if b"libsimgrid" not in path.read_bytes():
        raise SmpiReproError(
            f"{name} is not linked to SimGrid; build it again with smpicc or smpicxx"
        )
    return path.absolute()


def _placed(path: Path | None, deployment: Deployment, build: Build) -> tuple[Platform, list[str]]:
    """The platform, and each rank's host."""
    ranks, per_node, slots = deployment.ranks or 0, deployment.per_node or 1, deployment.slots
    if path is None:
        slots = slots or [f"node-{rank // per_node}" for rank in range(ranks)]
        reader = Reader("", {"platform.xml": star.star_platform(list(dict.fromkeys(slots)))}.get)
        platform = read_platform(reader.find(["platform.xml"]) or "", reader)
    else:
        platform = read_platform_file(path)
        inventory = take_inventory(build, platform)
        known = list(inventory.hosts) if inventory else slots
        slots = slots or [host for host in known for _ in range(per_node)]
        for host in sorted(set(slots) - set(known)):
            raise SmpiReproError(
                f"{path} has no host {excerpt(host)}; {suggestion(host, known, 'name its own')}"
            )
        if not slots:
            raise SmpiReproError(f"found no host in {path}; name the hosts with -hostfile")
    return platform, [slots[rank % len(slots)] for rank in range(ranks)]


def _unfaithful_calls(code: bytes) -> Iterator[str]:
    for pattern, effect in _UNFAITHFUL.items():
        if found := re.search(rf"MPI_(?:{pattern})(?=\0)".encode(), code):
            yield f"the program can call {found[0].decode()}: {effect}"
