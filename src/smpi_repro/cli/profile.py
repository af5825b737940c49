"""`profile`."""

from __future__ import annotations

import sys

import click

from smpi_repro.base.errors import Problem, SmpiReproError
from smpi_repro.cli import common
from smpi_repro.cli.common import COUNT
from smpi_repro.cli.output import reading_progress, show, warn


@click.command()
@common.trace_argument
@click.option(
    "--clusters", type=COUNT, default=3, metavar="K", help="At most this many groups of ranks."
)
@click.option(
    "--frames",
    type=click.IntRange(1, 10_000),
    default=1,
    metavar="N",
    help="Also profile each of N slices of time.",
)
@click.option(
    "--bins", type=click.IntRange(1, 1000), default=10, metavar="N", help="Of each histogram."
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Of the clustering."
)
@common.json_option
@click.option("--csv", is_flag=True, help="Write CSV to standard output.")
def profile(
    trace: str, clusters: int, frames: int, bins: int, seed: int, json: bool, csv: bool
) -> None:
    """Compare the ranks of a trace: statistics, histograms and clusters."""
    from smpi_repro.paje.reader import read_events
    from smpi_repro.report import profile as report
    from smpi_repro.report.statistics import profile_of

    if json and csv:
        raise SmpiReproError("choose one of --json and --csv")
    with reading_progress() as update:
        file = read_events(trace, {"states"}, on_progress=update)
    for finding in file.findings:
        warn(Problem(file.name, finding.line, finding.message, "warning"))
    found = profile_of(file, clusters=clusters, frames=frames, bins=bins, seed=seed)
    if found is None:
        raise SmpiReproError(f"{file.name} has no states to profile; trace with `smpirun -trace`")
    if json or csv:
        sys.stdout.write(report.to_json(found, file.name) if json else report.to_csv(found))
    else:
        show(*report.to_text(found))
