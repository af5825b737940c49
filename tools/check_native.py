"""Compile the C and C++ with warnings as errors, and check their format. Takes a scratch folder."""

import shutil
import subprocess
import sys
from pathlib import Path

from smpi_repro.intake.real_mpi.library import INTERPOSER, PING_PONG
from smpi_repro.intake.recorder import pmpi
from smpi_repro.intake.recorder.handlers import NATIVE
from smpi_repro.simgrid import replayer
from smpi_repro.simgrid.build.installed import find_build

build, output = find_build(), Path(sys.argv[1], "program")
folders = ("examples", "tests/data/programs", "tools/proof")
programs = sorted(program for folder in folders for program in Path(folder).glob("*.c"))
# As system headers, SimGrid's own are not held to our warnings.
headers = build.prefix / "include"
strict = ["-Wall", "-Wextra", "-Werror", "-isystem", headers / "smpi", "-o", output]
if headers.resolve() != Path("/usr/include"):
    strict += ["-isystem", headers]

libraries = [replayer.CODE, pmpi.CODE]
sources = [source for code in libraries for source in code.sources]
real_sources = [INTERPOSER.main, PING_PONG.main, Path("tests/data/programs/real/scenarios.c")]
sources += [*real_sources, *INTERPOSER.main.parent.glob("*.hpp")]
includes = ["-I", NATIVE, "-I", replayer.CODE.folder]
real_strict = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I", NATIVE]
commands = [
    ["clang-format", "--dry-run", "--Werror", *programs, *sources],
    *(
        [build.tool("smpicxx"), *strict, *code.flags, "-I", code.folder, *includes, code.main]
        for code in libraries
    ),
    *([build.tool("smpicc"), *strict, "-O2", program] for program in programs),
    *(
        [mpicc, *real_strict, "-I", source.parent, source]
        for mpicc in filter(shutil.which, ["mpicc.openmpi", "mpicc.mpich"])
        for source in real_sources
    ),
]
sys.exit(max(subprocess.run(command).returncode for command in commands))
