"""Make a self-contained case from an `smpirun -replay` command line."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError, excerpt
from smpi_repro.base.files import require_unused, write_new_folder
from smpi_repro.case.deployment import deployment_of, options_of
from smpi_repro.case.launcher import parse_command
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.model import load_case
from smpi_repro.case.reading import fetch_from
from smpi_repro.case.staging import case_files, platform_files
from smpi_repro.simgrid.builds import find_build
from smpi_repro.simgrid.inventory import take_inventory

_HOSTFILE = "<the command's hosts>"


def import_command(folder: Path, words: Sequence[str]) -> list[str]:
    """Returns what the user should know. Paths in the command are taken from the working directory."""
    require_unused(folder)
    line = parse_command(words)
    traces, platform = line.last("replay"), line.last("platform")
    if not traces:
        raise SmpiReproError(
            "the command has no -replay LIST; for an MPI program, use `smpi-repro record`"
        )
    if not platform:
        raise SmpiReproError("the command has no -platform FILE; add the one that it was run with")
    for path in (traces, platform):
        if not Path(path).is_file():
            raise SmpiReproError(
                f"no file {path}; run this from the folder that the command was run in"
            )
    deployment, (config, notes) = deployment_of(line), options_of(line)
    if line.launcher != "smpirun":
        notes.append(f"{line.launcher} has no -replay, so the command was read as smpirun's")
    if line.program:
        if not (Path(line.program[0]).is_file() and os.access(line.program[0], os.X_OK)):
            raise SmpiReproError(
                f"smpirun would take {excerpt(line.program[0])} for a program, and there is none of that name; "
                "look for a missing space or dash before it, or remove it"
            )
        notes.append(f"{line.program[0]} is left out: a case is replayed by SimGrid's own replayer")

    # The hosts are already known, so the case is read with a stand-in for its hostfile.
    manifest, on_disk = (
        Manifest(platform=platform, hostfile=_HOSTFILE, traces=traces, ranks=deployment.ranks),
        fetch_from(Path()),
    )
    case = load_case("", lambda name: b"host\n" if name == _HOSTFILE else on_disk(name), manifest)
    if case.problems or not case.platform:
        raise InputError(*case.problems)
    hosts = deployment.slots
    if not hosts:
        inventory = take_inventory(find_build(), case.platform)
        if inventory is None:
            raise SmpiReproError(
                "the command has no -hostfile, and the platform's hosts cannot be listed; add one"
            )
        hosts = sorted(inventory.hosts)[: case.ranks]
    if "host/model" not in config | dict(case.platform.config):
        config["host/model"] = "default"
        notes.append(
            "the command does not choose ptask_L07, so the case keeps SMPI's default model"
        )
    imported = Manifest(title="Imported from a command line", ranks=case.ranks, config=config)
    originals = [case.originals[name] for name in dict.fromkeys(case.trace_files)]
    write_new_folder(folder, case_files(imported, platform_files(case), hosts, originals))
    return [*line.notes, *notes]
