"""Record with our own recorder, a library that stands between the program and SimGrid."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.numbers import leading_number
from smpi_repro.base.units import PREFIXES
from smpi_repro.intake.events.conversion import convert
from smpi_repro.intake.events.summary import read_summaries
from smpi_repro.intake.recorder.handlers import HANDLERS, NATIVE
from smpi_repro.intake.recorder.job import (
    Job,
    Recorded,
    failure,
    require_finished,
    run,
    too_few_traces,
)
from smpi_repro.simgrid import dialect, machine, replayer
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.native_code import CannotCompile, NativeCode, compiled
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.watchdog import Watched

CODE = NativeCode(
    "recorder",
    NATIVE / "smpi",
    ("-std=gnu++17", "-Og", "-DSMPI_NO_OVERRIDE_MALLOC"),
    headers=(replayer.CODE.folder / "requests.hpp", *HANDLERS),
)
# The recorder times computations and charges probes itself. All ranks share its one copy.
OPTIONS = {
    Options.simulates_computation.name: "no",
    Options.probe_seconds.name: "0",
    Options.threads.name: "1",
    Options.is_traced.name: "no",
}
_CANNOT_WRITE = 74  # the recorder's exit status


class Unavailable(Exception):
    """Our recorder cannot be used here, and the program has not run."""


class Bypassed(Exception):
    """The program ran, and its calls never came to our recorder."""


def record(job: Job) -> Recorded:
    if lacking := dialect.lacking_action(job.build, "sleep"):
        raise Unavailable(lacking)
    folder = job.folder / "ranks"
    folder.mkdir()
    variables = settings(job, folder)
    watched = run(job, OPTIONS, wrapper=wrapper(job), variables=variables)
    _require_whole(job, folder, watched)
    converted = convert(folder, job.ranks)
    return Recorded(
        traces=converted.traces,
        output=watched.output,
        status=watched.status,
        online_time=converted.end_time,
        warnings=converted.warnings,
        approximations=converted.approximations,
        seconds_of_polling=converted.seconds_of_polling,
        seconds_tied=converted.seconds_tied,
        call_logs=[folder / f"{rank}.calls" for rank in range(job.ranks)],
        dropped_lines=converted.dropped_lines,
        added_lines=converted.added_lines,
    )


def wrapper(job: Job) -> list[str]:
    """The words that load the recorder into the simulator, and not into smpirun's own shell."""
    preloads = filter(None, [*_libraries(job), _other_preloads(job)])
    return ["env", f"LD_PRELOAD={':'.join(preloads)}"]


def library_for(build: Build) -> Path:
    """The recorder, which bears the name of SimGrid's library where that is known.

    Some releases load a program with RTLD_DEEPBIND, which looks in the libraries that it names
    before the preloaded ones. Under that name, the recorder is the one that it names.
    """
    flags = CODE.flags
    if build.library:
        flags += (f"-Wl,-soname,{build.library.resolve().name}",)
    return compiled(replace(CODE, flags=flags), build)


def _libraries(job: Job) -> list[str]:
    """The recorder, then SimGrid's library, which nothing would load by name any more."""
    try:
        # The loader splits paths at spaces, and the cache's may have some.
        recorder = shutil.copy(library_for(job.build), job.folder / "tmp/recorder.so")
    except CannotCompile as error:
        raise Unavailable(str(error)) from None
    return [str(path) for path in (recorder, job.build.library) if path]


def _other_preloads(job: Job) -> str:
    preloads = job.environment.get("LD_PRELOAD", os.getenv("LD_PRELOAD", ""))
    return ":".join(preloads.split())


def settings(job: Job, folder: Path) -> dict[str, str]:
    """The environment variables that settings.hpp reads."""
    measures = job.options_in_force.simulates_computation
    return {
        "SMPI_REPRO_FOLDER": str(folder),
        "SMPI_REPRO_MEASURE_COMPUTATION": "yes" if measures else "no",
        "SMPI_REPRO_SCANS": "no" if dialect.lacking_action(job.build, "scan") else "yes",
        "SMPI_REPRO_HOST_SPEED": repr(_flops_per_second(job.options.host_speed)),
        "SMPI_REPRO_PROBE_SECONDS": repr(job.options_in_force.probe_seconds),
        "SMPI_REPRO_TEST_SECONDS": repr(job.options_in_force.test_seconds),
        "SMPI_REPRO_OTHER_PRELOADS": _other_preloads(job),
        # OpenMP's idle threads would spin, and that would count as work.
        "OMP_WAIT_POLICY": "passive",
    }


def _flops_per_second(speed: str) -> float:
    figure, unit = leading_number(speed)
    powers = {prefix: power for power, prefix in PREFIXES.items() if power >= 0}
    power = powers.get(unit.removesuffix("f"))
    if figure is None or power is None:
        raise Unavailable(f"ours needs an {Options.host_speed.name} such as 2.5Gf, not {speed}")
    return figure * 1000.0**power


def _require_whole(job: Job, folder: Path, watched: Watched) -> None:
    if aborted := min(folder.glob("*.aborted"), default=None):
        code = aborted.read_text(encoding="ascii").split()[0]
        raise failure(watched, f"called MPI_Abort with code {code}")
    summaries = read_summaries(folder, job.ranks).values()
    finalized = sum(summary.has_finalized for summary in summaries)
    if watched.status == _CANNOT_WRITE and finalized < job.ranks:
        machine.require_room(folder)
    require_finished(job, watched, finalized)
    if not summaries:
        raise Bypassed
    if len(summaries) < job.ranks:
        raise too_few_traces(watched, len(summaries), job)
