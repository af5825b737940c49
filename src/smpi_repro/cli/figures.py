"""`trace`, `usage` and `profile`."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import require_unused_folder, require_unused_or_ours, write_report
from smpi_repro.base.units import rounded
from smpi_repro.cli import common
from smpi_repro.cli.common import COUNT, PATH
from smpi_repro.cli.output import (
    WRONG_FIGURES,
    reading_progress,
    replay_progress,
    report_failure,
    show,
    warn,
)
from smpi_repro.judge.commands import command_line
from smpi_repro.judge.request import Request
from smpi_repro.judge.trust import Shown
from smpi_repro.report import usage as usage_report
from smpi_repro.report.kept import TRACE_MARKER, keep_trace
from smpi_repro.report.profile import export, text
from smpi_repro.report.profile.tau import write_tau
from smpi_repro.report.wording import on_the_recording, under
from smpi_repro.search.source import Source
from smpi_repro.search.suite import collect
from smpi_repro.simgrid.replayer import caveats

request_options = common.request_options("platform", "config", "timeout")


@contextmanager
def opened(path: str | Path, request: Request, simgrid: str | None) -> Iterator[Source]:
    """With its warnings and progress on the terminal, and this command as it was typed."""
    context = click.get_current_context()
    own_flags = {
        option.name: context.params[option.name]
        for option in context.command.params
        if isinstance(option, click.Option)
        and option.name not in (None, "simgrid", *common.REQUEST_OPTIONS)
        and context.get_parameter_source(option.name) is click.core.ParameterSource.COMMANDLINE
    }
    command = command_line(context.info_name or "", path, request, **own_flags)
    source = Source(str(path), request, simgrid, command, warn)
    with replay_progress() if source.is_case else reading_progress() as update:
        yield replace(source, on_progress=update)


@click.command()
@common.case_argument
@common.out_option("FILE", "The Paje file to write; .gz compresses it, and - is standard output.")
@request_options
@common.simgrid_option
def trace(case: Path, out: Path, request: Request, simgrid: str | None) -> None:
    """SimGrid's own tracer stays off."""
    to_stdout = str(out) == "-"
    if not to_stdout:
        require_unused_or_ours(out, TRACE_MARKER)
    with opened(case, request, simgrid) as source, source.observed(Shown.TIMES) as seen:
        replay = seen.evidence
        end = rounded(replay.simulated_time, "s", 7)
        if to_stdout:
            with replay.trace_path.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
        else:
            keep_trace(replay.trace_path, out)
    warn(*caveats(replay.options), seen.remark)
    warn(*on_the_recording(seen.asked.case.manifest.approximations, source.name))
    if not to_stdout:
        on_what = f"SimGrid {replay.build.label}{under(replay.options.model_name)}"
        show(f"Wrote {out} (completed at {end}, {on_what}).")


@click.command()
@click.argument("sources", nargs=-1, required=True, type=PATH, metavar="CASE|TRACE...")
@common.resource_option
@common.json_option
@common.csv_option
@click.option("--plot", type=PATH, metavar="FILE", help="Draw a heat map: a .png, .svg or .pdf.")
@request_options
@common.simgrid_option
def usage(
    sources: tuple[Path, ...],
    resource: tuple[str, ...],
    json: bool,
    csv: bool,
    plot: Path | None,
    request: Request,
    simgrid: str | None,
) -> None:
    """Of a case, these are the true figures. Of a Paje file, they are what it states."""
    paths = collect(sources)
    if plot:
        from smpi_repro.report import figures, heatmap  # they load Matplotlib

        if len(paths) > 1:
            raise SmpiReproError(f"--plot draws one case or trace, and {len(paths)} were given")
        picture_format = figures.format_of(plot)
        require_unused_or_ours(plot, heatmap.MARKER)
    usages: dict[str, Usage] = {}
    status = 0
    for path in paths:
        try:
            with opened(path, request, simgrid) as source:
                chosen = source.usage().matching(resource)
        except SmpiReproError as error:
            status = max(status, report_failure(error))
            continue
        warn(*(f"{path}: warning: {warning}" for warning in chosen.warnings))
        if chosen.is_refuted:
            status = WRONG_FIGURES
        if csv:  # they have no column
            warn(chosen.remark and f"{path}: {chosen.remark}")
            warn(*on_the_recording(chosen.approximations, str(path)))
        if not (json or csv):
            explain = command_line("explain", path, request, simgrid=simgrid)
            lines = usage_report.to_text(str(path), chosen, explain if source.is_case else None)
            show(*([""] if usages else []), *lines)
        usages[str(path)] = chosen
    if usages and (json or csv):
        sys.stdout.write(usage_report.to_json(usages) if json else usage_report.to_csv(usages))
    if usages and plot:
        write_report(plot, heatmap.heat_map(chosen, picture_format), heatmap.MARKER)
    sys.exit(status)


@click.command()
@click.argument("path", metavar="CASE|BUNDLE|TRACE")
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
@request_options
@common.simgrid_option
def profile(
    path: str,
    json: bool,
    csv: bool,
    tau: Path | None,
    request: Request,
    simgrid: str | None,
    **settings: int,
) -> None:
    """Ranks that behave alike are grouped, so that odd ones stand out."""
    if tau:
        require_unused_folder(tau)
    with opened(path, request, simgrid) as source:
        found, its_usage, file = source.profile(**settings)
    if tau:
        write_tau(tau, file, found.whole.clusters)
        warn(f"Wrote {tau}: TAU profiles of the ranks, of their mean and of each cluster.")
    if json:
        sys.stdout.write(export.to_json(found, its_usage, source.name))
    elif csv:
        # They have no column, and the figures would mislead without them.
        of_the_usage = [*its_usage.warnings, its_usage.remark] if its_usage else ()
        warn(*(f"{source.name}: {note}" for note in (*found.notes, *of_the_usage) if note))
        warn(*on_the_recording(found.approximations, source.name))
        sys.stdout.write(export.to_csv(found, its_usage))
    else:
        show(*text.to_text(found, its_usage))
