"""Record with SimGrid's own recorder, `smpirun -trace-ti`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.numbers import DECIMAL, number
from smpi_repro.case.manifest import Approximation
from smpi_repro.intake.recorder.job import (
    Job,
    Recorded,
    require_finished,
    run,
    too_few_traces,
)
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.options import Options

# Its traces do not show these calls, so we look among the functions that the program links to.
_CHANGING_THE_TRAFFIC = {
    r"Comm_split(?:_type)?|Comm_create(?:_group)?|Cart_sub|Intercomm_create": (
        "collectives on sub-communicators replay on the world communicator"
    ),
    r"Win_create|Win_allocate|Win_create_dynamic": "one-sided communication is not replayed",
    r"File_open": "MPI-IO is not replayed",
    r"Type_commit": "derived datatypes are recorded without their size",
}
_CHANGING_THE_WAITS = {
    r"Waitall": "it replays as a wait for all pending requests",
    r"Waitany|Waitsome|Testany|Testsome|Testall|Iprobe": (
        "the replay does not make the same run-time choices"
    ),
}


def record(job: Job) -> Recorded:
    warnings = []
    other_options = {}
    if job.options.is_l07:
        other_options = {Options.host_model.name: Options.host_model.default}
        others = {
            name: value for name, value in job.options.items() if not name.startswith("host/")
        }
        job = replace(job, options=Options(others | other_options))
        warnings.append(
            "under ptask_L07 SimGrid's recorder writes every computation as 1 flop, "
            "so both times are the default model's, and the case states none"
        )
    options = {Options.displays_timing.name: "yes"}
    if not dialect.lacking_action(job.build, "sleep"):
        options[Options.traces_sleeping.name] = "yes"
    watched = run(job, options, flags=["-trace-ti", "-trace-file", job.folder / "recorded"])
    by_rank = _traces_by_rank(job.folder / "recorded_files")
    finalized = sum(trace.endswith(b" finalize\n") for trace in by_rank.values())
    require_finished(job, watched, finalized)
    if sorted(by_rank) != list(range(job.ranks)):
        raise too_few_traces(watched, len(by_rank), job)
    timing = re.search(rf"INFO\] Simulated time: ({DECIMAL}) seconds", watched.output)
    return Recorded(
        traces=[by_rank[rank] for rank in range(job.ranks)],
        output=watched.output,
        status=watched.status,
        # No option takes a replay back from a model that its platform chooses.
        online_time=number(timing[1]) if timing and not job.platform_options.is_l07 else None,
        warnings=warnings,
        approximations=list(_unfaithful_calls(job.program.read_bytes())),
        other_options=other_options,
        is_by_old_recorder=dialect.has_the_old_recorder(job.build),
    )


def _traces_by_rank(folder: Path) -> dict[int, bytes]:
    # SimGrid names the files by process id, which is not the rank. Their lines have the rank.
    by_rank = {}
    for path in folder.glob("*"):
        content = path.read_bytes().replace(b" \n", b"\n")
        if rank := re.match(rb"\d+", content):
            by_rank[int(rank[0])] = content
    return by_rank


def _unfaithful_calls(code: bytes) -> Iterator[Approximation]:
    for pattern, effect in (_CHANGING_THE_TRAFFIC | _CHANGING_THE_WAITS).items():
        if found := re.search(rf"MPI_(?:{pattern})(?=\0)".encode(), code):
            yield Approximation(
                calls=f"the program can call {found[0].decode()}",
                effect=effect,
                only_elsewhere=pattern in _CHANGING_THE_WAITS,
            )
