"""Which MPI the program of a command is linked to."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.otf2 import refuse_otf2
from smpi_repro.intake.launchers.launcher import CommandLine
from smpi_repro.intake.launchers.settings import variables_of
from smpi_repro.intake.real_mpi.library import Library, Lookup


def program_of(line: CommandLine) -> Path | Library:
    """The path of one for SMPI, or else its real library. A wrapper may come before that one."""
    name = line.program[0]
    path = Path(name if Path(name).is_file() else shutil.which(name) or name)
    content = path.read_bytes() if path.is_file() else None
    if content and b"libsimgrid" in content:
        return path.absolute()

    lookup = Lookup.of(line, {**os.environ, **variables_of(line)})
    for word in line.program:
        if library := lookup.library_of(word):
            if line.launcher.is_simulated:
                raise SmpiReproError(
                    f"{word} uses {library.file.name}, and smpirun needs a program built with "
                    "smpicc; record it through its own mpirun"
                )
            return library

    refuse_otf2(path)
    if not line.launcher.is_simulated and (found := lookup.executable(name)):
        content = found.read_bytes()
    if content is None:
        raise SmpiReproError(f"no program {name}; give its path")
    if content.startswith(b"#!"):
        raise SmpiReproError(
            f"{name} is a script, which does not show its MPI library; give the MPI program as "
            "one of its arguments, or for Python write `python3 SCRIPT`"
        )
    if b"MPI_Init" in content:
        raise SmpiReproError(
            f"{name} has MPI linked in statically, or uses a library other than Open MPI and "
            "MPICH, so its calls cannot be seen; link it dynamically, or build it with smpicc"
        )
    raise SmpiReproError(
        f"{name} is linked to no MPI library; build it with mpicc or smpicc, "
        "or for Python install mpi4py"
    )
