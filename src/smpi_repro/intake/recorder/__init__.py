"""Run an MPI program under `smpirun`, and get a trace for each of its ranks."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from packaging.version import Version

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.intake.recorder import pmpi, stock
from smpi_repro.intake.recorder.job import Job, Recorded, prepare

Recorder = Literal["pmpi", "simgrid"]


def record_program(job: Job, recorder: Recorder = "pmpi") -> Recorded:
    """Where our recorder cannot be used, SimGrid's is, with a warning."""
    _require_same_release(job)
    prepare(job)
    if recorder == "simgrid":
        return stock.record(job)
    input_start = None
    with suppress(OSError):  # a pipe or a terminal has no position
        input_start = os.lseek(job.stdin, 0, os.SEEK_CUR)
    try:
        return pmpi.record(job)
    except pmpi.Unavailable as error:
        reason = str(error)
    except pmpi.Bypassed:
        reason = "the program's MPI calls bypassed ours, so it was run a second time"
        if input_start is None:
            reason += ", with what the first run left of its standard input"
        else:
            os.lseek(job.stdin, input_start, os.SEEK_SET)
    recorded = stock.record(job)
    warning = f"SimGrid's recorder was used, which loses more than ours: {reason}"
    return replace(recorded, warnings=[warning, *recorded.warnings])


def _require_same_release(job: Job) -> None:
    """Two releases of the library in one process crash, in ways that do not name the cause."""
    build = job.build
    needed = re.search(rb"\0libsimgrid\.so\.(\d+(?:\.\d+)+)\0", job.program.read_bytes())
    if needed and Version(release := needed[1].decode()) != build.version:
        raise SmpiReproError(
            f"{job.program.name} was built for SimGrid {release}, and this is {build.name}; "
            f"rebuild it with {build.tool('smpicc')} or the smpicxx beside it, "
            f"or pass --simgrid {release}"
        )
