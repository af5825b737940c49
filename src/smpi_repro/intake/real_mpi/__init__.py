"""Record an unchanged program under its own MPI library, through the user's own launcher."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.base.files import NO_ROOM, require_writable, safe_name
from smpi_repro.case import manifest
from smpi_repro.case.platform import Platform
from smpi_repro.intake.launchers.launcher import CommandLine
from smpi_repro.intake.machine import cores_by_host
from smpi_repro.intake.real_case import RealRun, write_case
from smpi_repro.intake.real_mpi.launch import Launch
from smpi_repro.intake.real_mpi.library import Library
from smpi_repro.intake.real_mpi.outcome import (
    Unrecorded,
    machine_of_a_whole_run,
    time_without_a_core,
)
from smpi_repro.intake.recorded_case import Recording, late_failure, title
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import Build

_SECONDS_TO_REPLAY = 3600


def record(
    folder: Path,
    line: CommandLine,
    library: Library,
    build: Build,
    *,
    platform: Platform | None,
    timeout: float | None,
) -> Recording:
    # What can be refused is refused now, since the run may take hours.
    if lacking := dialect.lacking_action(build, "sleep"):
        raise SmpiReproError(f"a real run cannot be replayed here: {lacking}")
    if line.shell_syntax:
        raise SmpiReproError(
            f"no shell reads the quoted command, so its {excerpt(line.shell_syntax)} would not "
            "work; leave the quotes out"
        )
    if platform:
        cores_by_host(platform, build)

    with _shared_folder(folder) as events:
        launch = Launch(line, library, events, timeout)
        within, between = (None, None) if platform else launch.ping_pong()
        status = launch.program(replayer_has_scans=not dialect.lacking_action(build, "scan"))
        machine = replace(machine_of_a_whole_run(events, status), within=within, between=between)
        name = title(line.typed_program, len(machine.hosts))
        run = RealRun(name, events, machine, time_without_a_core=time_without_a_core(events))
        recording = write_case(folder, run, build, platform=platform, timeout=_SECONDS_TO_REPLAY)
    warnings = [*late_failure(status), *recording.warnings]
    return replace(recording, warnings=warnings, status=status)


@contextmanager
def _shared_folder(case: Path) -> Iterator[Path]:
    """Beside the case, as the nodes do not share a scratch folder. A failure leaves its events."""
    case = case.resolve()
    require_writable(case.parent)
    case.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{safe_name(case.name)}.partial-", dir=case.parent))
    try:
        with _naming_a_full_disk(case.parent):
            yield folder
    except BaseException as error:
        kept = f"No case was made. What the ranks had recorded is kept in {folder}"
        if (case / manifest.FILE_NAME).exists() or not any(folder.glob("*.events")):
            shutil.rmtree(folder, ignore_errors=True)
        elif isinstance(error, SmpiReproError):
            status = error.status if isinstance(error, Unrecorded) else 0
            raise Unrecorded(f"{error}\n{kept}", status) from None
        else:
            error.add_note(kept)
        raise
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _naming_a_full_disk(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        places = f"{place}, or in {tempfile.gettempdir()}"
        raise SmpiReproError(f"cannot write in {places} ({error.strerror}); make room") from None
