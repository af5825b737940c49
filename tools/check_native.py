"""Compile the C and C++ with warnings as errors, and check their format. Takes a scratch folder."""

import shutil
import subprocess
import sys
from pathlib import Path

from smpi_repro.intake.real_mpi.library import INTERPOSER, PING_PONG
from smpi_repro.intake.recorder import pmpi
from smpi_repro.intake.recorder.handlers import NATIVE
from smpi_repro.simgrid import replayer
from smpi_repro.simgrid.build.commits import SHARED_BY_TESTS
from smpi_repro.simgrid.build.download import unpack
from smpi_repro.simgrid.build.fixes import BUGS_FOLDER, WRITTEN_FOR
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.build.releases import find_release

build, output = find_build(), Path(sys.argv[1], "program")
folders = ("examples", "tests/data/programs")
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

# The tests of our fixes need the headers of their release. Those that CMake writes are the build's.
release = unpack(find_release(WRITTEN_FOR), output.parent / "release")
release_strict = ["-std=c++17", "-fsyntax-only", "-isystem", release / "include", *strict]
scenarios = [SHARED_BY_TESTS / "scenario.cpp", Path("tools/differences/driver.cpp")]
programs += [*SHARED_BY_TESTS.glob("*.c"), *BUGS_FOLDER.glob("*/test.c")]
sources += [*scenarios, SHARED_BY_TESTS / "scenario.hpp"]
simgrids_style = f"--style=file:{SHARED_BY_TESTS / '.clang-format'}"
for_simgrid = [path for path in programs if path.is_relative_to(BUGS_FOLDER)]
commands = [
    ["clang-format", "--dry-run", "--Werror", *sorted({*programs, *sources} - {*for_simgrid})],
    ["clang-format", "--dry-run", "--Werror", simgrids_style, *for_simgrid],
    *(["c++", *release_strict, "-I", SHARED_BY_TESTS, scenario] for scenario in scenarios),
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
