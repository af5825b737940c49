"""Replay with our own replayer, whose source is in native/, and which writes a true trace."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from smpi_repro.case.options import is_l07
from smpi_repro.mpi.actions import SIGNATURES
from smpi_repro.simgrid import dialect, machine, native_code
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.outages import SWITCHES_FILE
from smpi_repro.simgrid.smpirun import Execution, Launch, execute

CODE = native_code.NativeCode(
    "replayer",
    Path(__file__).with_name("native"),
    ("-std=gnu++17", "-O2", "-DSMPI_NO_OVERRIDE_MALLOC"),
)
SOLVER_FILE = "solver.paje"
MARKER = "# Written by smpi-repro from the solver of SimGrid"
NO_HOST_LOAD = "with cpu/optim:TI SimGrid keeps no load for hosts; use cpu/optim:Lazy"

_CANNOT_WRITE = 74  # the replayer's exit status
# The ranks share one writer, so they may neither each have a copy of it nor run at the same time.
OPTIONS = ["--cfg=smpi/privatization:no", "--cfg=contexts/nthreads:1"]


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
    return native_code.compiled(CODE, build)
