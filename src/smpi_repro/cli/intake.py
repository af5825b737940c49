"""`import` and `record`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from smpi_repro.base.otf2 import refuse_otf2
from smpi_repro.case.platform_reading import read_compiled_platform
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH, POSITIVE
from smpi_repro.cli.output import report_failure, show, warn
from smpi_repro.intake.importing import import_archive, import_command
from smpi_repro.intake.launchers.command_line import parse_command
from smpi_repro.intake.launchers.launcher import Meaning
from smpi_repro.intake.real_mpi.outcome import Unrecorded
from smpi_repro.intake.recorder import Recorder
from smpi_repro.intake.recording import read_command
from smpi_repro.intake.recording import record as record_program
from smpi_repro.judge.commands import command_line
from smpi_repro.report.summaries import of_a_recording
from smpi_repro.simgrid.build.installed import find_build

folder_argument = click.argument("folder", type=PATH, metavar="DIR")
command_argument = click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")


def _if_compiled(path: Path | str | None) -> str | None:
    """A compiled platform, which no case holds, so that each later command must name it."""
    return str(path) if path and read_compiled_platform(Path(path)) else None


@contextmanager
def _telling_what_is_kept() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        warn(*getattr(interrupt, "__notes__", ()))
        raise


@click.command("import")
@folder_argument
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--otf2", type=PATH, metavar="FILE", help="An archive's anchor, such as traces.otf2.")
@click.option(
    "--platform", type=PATH, metavar="FILE", help="With --otf2. Default: the archive's hosts."
)
@common.simgrid_option
@click.option(
    "--timeout", type=POSITIVE, metavar="SECONDS", help="For the archive's replay. Default: 3600."
)
def import_(
    folder: Path,
    command: tuple[str, ...],
    otf2: Path | None,
    platform: Path | None,
    simgrid: str | None,
    timeout: float | None,
) -> None:
    """Give the command line, as words or as one string, or else --otf2."""
    if bool(command) == bool(otf2):
        refuse_otf2(folder)
        raise click.UsageError("Give either `-- COMMAND...` or `--otf2 FILE`.")
    if not otf2:
        if platform or simgrid or timeout:
            raise click.UsageError("--platform, --simgrid and --timeout go only with --otf2.")
        warn(*(f"warning: {note}" for note in import_command(folder, command)))
        code = _if_compiled(parse_command(command).last(Meaning.PLATFORM))
        show(f"Wrote {folder}. Next: {command_line('usage', folder, platform=code)}")
        return
    build = find_build(simgrid)
    with _telling_what_is_kept():
        made = import_archive(folder, otf2, build, platform_path=platform, timeout=timeout or 3600)
    warn(*(f"warning: {warning}" for warning in made.warnings))
    show(*made.summary, of_a_recording(made, folder, simgrid, _if_compiled(platform)))


@click.command()
@folder_argument
@command_argument
@click.option("--platform", type=PATH, metavar="FILE", help="The case's. Default: a generated one.")
@common.simgrid_option
@click.option(
    "--timeout",
    type=POSITIVE,
    metavar="SECONDS",
    help="For the program. Default: 3600 under SMPI, else none.",
)
@click.option(
    "--recorder",
    type=click.Choice(["pmpi", "simgrid"]),
    default="pmpi",
    help="Ours, by default, or that of smpirun -trace-ti.",
)
def record(
    folder: Path,
    command: tuple[str, ...],
    platform: Path | None,
    simgrid: str | None,
    timeout: float | None,
    recorder: Recorder,
) -> None:
    """A program of Open MPI or MPICH runs as it is, and one built with smpicc under SMPI."""
    line = read_command(command)
    simgrid = simgrid or line.smpirun
    build = find_build(simgrid)
    try:
        with _telling_what_is_kept():
            recording = record_program(
                folder, line, build, platform_path=platform, timeout=timeout, recorder=recorder
            )
    except Unrecorded as error:
        ours = report_failure(error)
        sys.exit(error.status or ours)
    show(*recording.output.splitlines())
    warn(*(f"warning: {warning}" for warning in recording.warnings))
    code = _if_compiled(platform or line.last(Meaning.PLATFORM))
    show(*recording.summary, of_a_recording(recording, folder, simgrid, code))
    sys.exit(recording.status)
