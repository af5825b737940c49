"""Record the solver's own load, with a replayer of ours that is compiled once for each build."""

from __future__ import annotations

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.files import atomic_output, cache_folder, locked, scratch_folder
from smpi_repro.base.processes import capture
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.smpirun import Execution, Launch, environment, execute

SOURCE = Path(__file__).with_name("probe.cpp")
LOAD_FILE = "solver.paje"

_failures: dict[Build, str] = {}


class ProbeUnavailable(Exception):
    pass


@dataclass(frozen=True)
class Probing:
    execution: Execution
    load: Path


def run_probe(build: Build, folder: Path, launch: Launch) -> Probing:
    """With tracing off, so that it also works where the tracer crashes."""
    shutil.copy(_compiled(build), folder / "tmp/probe")
    execution = execute(build, folder, launch.untraced("./tmp/probe"))
    if execution.outcome != "completed":
        raise ProbeUnavailable(f"the replay with the probe did not complete: {execution.message}")
    return Probing(execution, folder / LOAD_FILE)


def _compiled(build: Build) -> Path:
    identity = f"{build.smpirun}{build.stamp}".encode() + SOURCE.read_bytes()
    program = (
        cache_folder() / "probes" / f"{build.name}-{hashlib.sha256(identity).hexdigest()[:16]}"
    )
    try:
        if not program.exists():
            with locked(program.parent / "lock"):
                if not program.exists() and build not in _failures:
                    _compile(build, program)
    except OSError as error:
        raise ProbeUnavailable(
            f"the probe cannot be built: {error}; see SMPI_REPRO_CACHE"
        ) from None
    if not program.exists():
        raise ProbeUnavailable(_failures.get(build, "the probe was removed from the cache"))
    return program


def _compile(build: Build, program: Path) -> None:
    smpicxx = build.tool("smpicxx")
    if not smpicxx.is_file():
        _failures[build] = f"the probe needs a compiler, and there is no {smpicxx}"
        return
    with scratch_folder() as folder:
        (folder / "tmp").mkdir()
        shutil.copy(SOURCE, folder)
        for home in range(3):
            # `nodelete` keeps our callback loaded after rank 0 ends.
            flags = [
                "-std=gnu++17",
                "-w",
                "-DSMPI_NO_OVERRIDE_MALLOC",
                f"-DCLOCK_SIGNAL={home}",
                "-Wl,-z,nodelete",
            ]
            command = [str(smpicxx), *flags, SOURCE.name, "-o", "probe"]
            status, output = capture(command, cwd=folder, env=environment(), timeout=600)
            if status == 0:
                with atomic_output(program, replace=True) as draft:
                    shutil.copy(folder / "probe", draft)
                return
            if "on_time_advance" not in output:
                break
    lines = output.strip().splitlines() or ["no message"]
    cause = next((line for line in lines if "error" in line), lines[-1])
    _failures[build] = f"the probe needs a working C++ compiler, and smpicxx failed: {cause[:300]}"
