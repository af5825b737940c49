"""`profile`."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import Problem, SmpiReproError
from smpi_repro.base.lazy import if_known
from smpi_repro.cli import common
from smpi_repro.cli.common import COUNT, PATH
from smpi_repro.cli.output import reading_progress, replay_progress, show, warn, warn_of_its_files

if TYPE_CHECKING:
    from smpi_repro.analysis.usage import Usage
    from smpi_repro.evidence.file import FileEvidence
    from smpi_repro.judge.request import Request
    from smpi_repro.paje.header import Family

_FAMILIES: set[Family] = {"states", "links", "variables"}


@click.command()
@click.argument("source", metavar="CASE|BUNDLE|TRACE")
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
@common.csv_option
@click.option("--tau", type=PATH, metavar="DIR", help="Also write TAU profiles, to a new folder.")
@common.simgrid_option
@common.cfg_option
@common.timeout_option
def profile(
    source: str,
    clusters: int,
    frames: int,
    bins: int,
    seed: int,
    json: bool,
    csv: bool,
    tau: Path | None,
    simgrid: str | None,
    cfg: tuple[str, ...],
    timeout: float | None,
) -> None:
    """Show where the ranks' time goes, what they send, and which of them differ."""
    common.prepare_for_a_long_trace()
    from smpi_repro.analysis.profile.statistics import profile_of
    from smpi_repro.base.files import require_unused_folder
    from smpi_repro.case import options
    from smpi_repro.judge.profile_usage import usage_in
    from smpi_repro.judge.request import Request
    from smpi_repro.report.profile import export, text
    from smpi_repro.report.profile.tau import write_tau

    common.require_one_format(json, csv)
    if tau:
        require_unused_folder(tau)
    evidence, true_usage = _read(
        source, Request(options=options.parse(cfg), timeout=timeout), simgrid
    )
    name = "<stdin>" if source == "-" else source
    file, found = if_known(lambda: evidence.paje), None
    if file:
        for defect in file.findings:
            warn(Problem(name, defect.line, defect.message, "warning"))
        found = profile_of(file, clusters=clusters, frames=frames, bins=bins, seed=seed)
    if file is None or found is None:
        remedy = "; trace with `smpirun -trace`" if evidence.is_from_simgrid else ""
        raise SmpiReproError(f"{name} has no states to profile{remedy}")

    usage = true_usage or usage_in(evidence)
    if tau:
        write_tau(tau, file, found.whole.clusters)
        warn(f"Wrote {tau}: TAU profiles of the ranks, of their mean and of each cluster.")
    if json:
        sys.stdout.write(export.to_json(found, usage, name))
    elif csv:
        # They have no column, and the figures would mislead without them.
        of_the_usage = filter(None, [*usage.warnings, usage.remark]) if usage else ()
        for note in (*found.notes, *of_the_usage):
            warn(f"{name}: {note}")
        sys.stdout.write(export.to_csv(found, usage))
    else:
        show(*text.to_text(found, usage))


def _read(source: str, request: Request, simgrid: str | None) -> tuple[FileEvidence, Usage | None]:
    """A Paje file; or a case's true trace, with its true usage."""
    from smpi_repro.evidence.file import FileEvidence
    from smpi_repro.judge.observing import observing
    from smpi_repro.judge.trust import Shown
    from smpi_repro.paje.reader import MalformedEvent
    from smpi_repro.search.suite import holds_a_case, open_case

    if not holds_a_case(Path(source)):
        with reading_progress() as update:
            evidence = FileEvidence(source, options=request.options, on_progress=update)
            try:
                evidence.read(_FAMILIES, extras=True)
            except MalformedEvent as error:
                if source == "-":  # it cannot be read again
                    raise
                # The states may be sound though a variable or a link is not.
                evidence.read({"states"})
                warn(f"{replace(error.problems[0], severity='warning')}; only states are profiled")
        return evidence, None
    case, command = open_case(Path(source)).case, common.this_command(source)
    with (
        replay_progress() as update,
        observing(
            case, simgrid, request, Shown.DURATIONS, command=command, on_progress=update
        ) as seen,
    ):
        warn_of_its_files(seen.asked)
        # As a file, so that one reading gives the states and the sizes of messages.
        evidence = FileEvidence(seen.evidence.trace_path, options=seen.evidence.options)
        evidence.read({"states", "links"}, extras=True)
        return evidence, seen.usage if seen.usage.rows else None
