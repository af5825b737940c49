"""`import` and `record`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import counted
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH, POSITIVE
from smpi_repro.cli.output import show, warn
from smpi_repro.report.commands import command_line

if TYPE_CHECKING:
    from smpi_repro.intake.recorder import Recorder

folder_argument = click.argument("folder", type=PATH, metavar="DIR")
command_argument = click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")


@click.command("import")
@folder_argument
@command_argument
def import_(folder: Path, command: tuple[str, ...]) -> None:
    """Make a case from an `smpirun -replay` command line, given as words or as one string."""
    from smpi_repro.intake.importing import import_command

    for note in import_command(folder, command):
        warn(f"warning: {note}")
    show(f"Wrote {folder}. Next: {command_line(['run', str(folder)], {})}")


@click.command()
@folder_argument
@command_argument
@click.option("--platform", type=PATH, metavar="FILE", help="Default: a generated one.")
@common.simgrid_option
@click.option("--timeout", type=POSITIVE, default=3600, metavar="SECONDS", help="For the program.")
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
    timeout: float,
    recorder: Recorder,
) -> None:
    """Make a case by running a program that was built with smpicc."""
    from smpi_repro.intake.recording import record
    from smpi_repro.simgrid.build.installed import find_build

    recording = record(
        folder,
        command,
        find_build(simgrid),
        platform_path=platform,
        timeout=timeout,
        recorder=recorder,
    )
    show(*recording.output.splitlines())
    for warning in recording.warnings:
        warn(f"warning: {warning}")
    show(*recording.summary)
    wrote = f"Wrote {folder}, with {counted(recording.ranks, 'rank')}"
    if recording.is_refused:
        check = command_line(["lint", str(folder)], {"simgrid": simgrid})
        show(f"{wrote}, but it cannot be replayed. Mend the lines above, and check with {check}")
    else:
        show(f"{wrote}. Next: {command_line(['run', str(folder)], {'simgrid': simgrid})}")
