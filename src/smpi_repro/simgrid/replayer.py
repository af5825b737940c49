"""Replay with our own replayer, whose source is in native/, and which writes a true trace."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import atomic_output, cache_folder, locked, scratch_folder
from smpi_repro.base.processes import capture
from smpi_repro.case.options import is_l07
from smpi_repro.mpi.actions import SIGNATURES
from smpi_repro.simgrid import dialect, machine
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.outages import SWITCHES_FILE
from smpi_repro.simgrid.smpirun import Execution, Launch, environment, execute

SOURCES = Path(__file__).with_name("native")
COMPILER_FLAGS = ["-std=gnu++17", "-O2", "-DSMPI_NO_OVERRIDE_MALLOC"]
SOLVER_FILE = "solver.paje"
MARKER = "# Written by smpi-repro from the solver of SimGrid"
NO_HOST_LOAD = "with cpu/optim:TI SimGrid keeps no load for hosts; use cpu/optim:Lazy"

_CANNOT_WRITE = 74  # the replayer's exit status
# The ranks share one writer, so they may neither each have a copy of it nor run at the same time.
OPTIONS = ["--cfg=smpi/privatization:no", "--cfg=contexts/nthreads:1"]
_INSTALL_ONE = "install one, on Debian or Ubuntu with `sudo apt-get install g++`"


class ReplayerUnavailable(SmpiReproError):
    """This machine cannot build the replayer."""


def hosts_have_a_load(options: Mapping[str, str]) -> bool:
    """The trace-integration model of processors has no solver."""
    return is_l07(options) or options.get("cpu/optim") != "TI"


def caveats(options: Mapping[str, str]) -> list[str]:
    """What a trace made with these options does not tell."""
    found = []
    if not is_l07(options):
        found.append(
            "In this model bandwidth_used is what the solver reserves, not the traffic: "
            "it has cross-traffic, and lacks the bandwidth factor."
        )
    if not hosts_have_a_load(options):
        found.append(f"There is no speed_used, and speed ignores profiles: {NO_HOST_LOAD}.")
    return found


def is_our_trace(comments: Sequence[str]) -> bool:
    return any(comment.startswith(MARKER) for comment in comments)


def replay_from_solver(
    build: Build,
    folder: Path,
    launch: Launch,
    options: Mapping[str, str],
    *,
    whole_platform: bool = False,
    note_switches: bool = False,
) -> Execution:
    """Write SOLVER_FILE in `folder`. `options` are all that apply, the platform's included."""
    (folder / "tmp").mkdir(exist_ok=True)
    # smpirun splits paths at spaces, and the cache's may have some.
    shutil.copy(compiled(build), folder / "tmp/replayer")
    variables = settings(build, options, whole_platform=whole_platform)
    variables["SMPI_REPRO_SWITCHES"] = SWITCHES_FILE if note_switches else ""
    own_launch = replace(launch.untraced(*OPTIONS, "./tmp/replayer"), variables=variables)
    execution = execute(build, folder, own_launch)
    if execution.status == _CANNOT_WRITE:
        raise machine.no_room(folder)
    return execution


def settings(build: Build, options: Mapping[str, str], *, whole_platform: bool) -> dict[str, str]:
    """The environment variables that replayer.cpp reads."""
    return {
        "SMPI_REPRO_OUTPUT": SOLVER_FILE,
        "SMPI_REPRO_COMMENTS": _comments(build, options),
        "SMPI_REPRO_ACTIONS": " ".join(SIGNATURES),
        "SMPI_REPRO_DATATYPE_SIZES": " ".join(map(str, dialect.datatype_sizes(build))),
        "SMPI_REPRO_WHOLE_PLATFORM": "yes" if whole_platform else "no",
        "SMPI_REPRO_HOST_LOAD": "yes" if hosts_have_a_load(options) else "no",
    }


def end_time(trace: Path) -> float:
    """Of a whole trace of ours, without reading it: its last line destroys a container."""
    with trace.open("rb") as file:
        file.seek(max(0, trace.stat().st_size - 200))
        return float(file.readlines()[-1].split()[1])


def _comments(build: Build, options: Mapping[str, str]) -> str:
    """The second line has the form of SimGrid's own, from which `check` learns the options."""
    flags = [
        f"--cfg={name}:{value}" for name, value in options.items() if not name.startswith("tracing")
    ]
    lines = [
        f"{MARKER} {build.name}",
        f"#[{' '.join(flags)} ]",
        "# Where is_fatpipe is 1, bandwidth_used is the fastest flow, not the sum of the flows.",
        "# Where is_wifi is 1, it is the share of the air time, times the bandwidth.",
        *(f"# {caveat}" for caveat in caveats(options)),
    ]
    return "".join(f"{line}\n" for line in lines)


def compiled(build: Build) -> Path:
    """The replayer for this build, compiled into the cache unless it is there."""
    program = cache_folder() / "replayers" / f"{build.id}-{_source_digest()}"
    try:
        if not program.exists():
            with locked(program.with_name(f"{program.name}.lock")):
                # Another process may have compiled it while this one waited.
                if not program.exists() and (failure := _failure_to_compile(build, program)):
                    raise ReplayerUnavailable(failure)
    except OSError as error:
        raise ReplayerUnavailable(
            f"our replayer cannot be kept in {program.parent} ({error.strerror}); "
            "set SMPI_REPRO_CACHE to a folder that you can write to"
        ) from None
    return program


@cache
def _source_digest() -> str:
    content = b"".join(path.read_bytes() for path in sorted(SOURCES.iterdir()))
    return hashlib.sha256(content + " ".join(COMPILER_FLAGS).encode()).hexdigest()[:12]


@cache
def _failure_to_compile(build: Build, program: Path) -> str | None:
    """Cached, so that a suite does not try again for every case."""
    smpicxx = build.tool("smpicxx")
    if not smpicxx.is_file():
        return f"our replayer needs a compiler, SimGrid's smpicxx, and there is no {smpicxx}"
    # smpicxx wraps the compiler that SimGrid was built with, which this machine may lack.
    script = smpicxx.read_text(encoding="utf-8", errors="replace")
    for compiler in re.findall(r'^CXX="?([^\s"$]+)', script, re.MULTILINE):
        if not shutil.which(compiler):
            return f"our replayer needs a C++ compiler, and there is no {compiler}; {_INSTALL_ONE}"

    with scratch_folder() as folder:
        (folder / "tmp").mkdir()
        for source in SOURCES.iterdir():
            shutil.copyfile(source, folder / source.name)
        status, output = capture(
            [smpicxx, *COMPILER_FLAGS, "-w", "replayer.cpp", "-o", "replayer"],
            cwd=folder,
            env=environment(),
            timeout=600,
        )
        if status == 0:
            with atomic_output(program, replace=True) as draft:
                shutil.copy(folder / "replayer", draft)
            return None
    log = program.with_name(f"{program.name}.log")
    log.write_text(output, encoding="utf-8")
    return (
        f"our replayer does not compile with {smpicxx}. It needs a C++17 compiler and Boost's "
        f"headers (on Debian or Ubuntu: `sudo apt-get install g++ libboost-dev`); see {log}"
    )
