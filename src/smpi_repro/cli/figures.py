"""`trace` and `usage`."""

from __future__ import annotations

import gzip
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH
from smpi_repro.cli.output import (
    WRONG_FIGURES,
    reading_progress,
    replay_progress,
    report_failure,
    show,
    warn,
    warn_of_its_files,
)

if TYPE_CHECKING:
    from smpi_repro.analysis.usage import Usage
    from smpi_repro.judge.request import Request


@click.command()
@common.case_argument
@click.option(
    "--out",
    required=True,
    type=PATH,
    metavar="FILE",
    help="The Paje file to write; .gz compresses it, and - is standard output.",
)
@common.simgrid_option
@common.cfg_option
@common.timeout_option
def trace(
    case: Path, out: Path, simgrid: str | None, cfg: tuple[str, ...], timeout: float | None
) -> None:
    """Write a case's true Paje trace, from SimGrid's solver and with its tracer off."""
    from smpi_repro.base.files import require_unused_or_ours
    from smpi_repro.base.units import rounded
    from smpi_repro.case import options
    from smpi_repro.judge.observing import observing
    from smpi_repro.judge.request import Request
    from smpi_repro.judge.trust import Shown
    from smpi_repro.search.suite import open_case
    from smpi_repro.simgrid import replayer

    to_stdout = str(out) == "-"
    if not to_stdout:
        require_unused_or_ours(out, replayer.MARKER.encode())
    request = Request(options=options.parse(cfg), timeout=timeout)
    opened, shown = open_case(case).case, Shown.TIMES
    command = common.this_command(case)
    with (
        replay_progress() as update,
        observing(opened, simgrid, request, shown, command=command, on_progress=update) as seen,
    ):
        warn_of_its_files(seen.asked)
        evidence = seen.evidence
        end, build = evidence.simulated_time, evidence.build
        if to_stdout:
            with evidence.trace_path.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
        else:
            _move_trace(evidence.trace_path, out)
    for remark in filter(None, [*replayer.caveats(evidence.options), seen.remark]):
        warn(remark)
    if not to_stdout:
        show(f"Wrote {out} (completed at {rounded(end, 's', 7)}, SimGrid {build.label}).")


def _move_trace(written: Path, out: Path) -> None:
    from smpi_repro.base.files import atomic_output, require_unused_or_ours
    from smpi_repro.simgrid.replayer import MARKER

    with atomic_output(out, replace=True) as draft:
        if out.suffix == ".gz":
            with written.open("rb") as plain, gzip.open(draft, "wb", compresslevel=1) as packed:
                shutil.copyfileobj(plain, packed)
        else:
            shutil.move(written, draft)
        require_unused_or_ours(out, MARKER.encode())  # it may have appeared during the replay


@click.command()
@click.argument("sources", nargs=-1, required=True, type=PATH, metavar="CASE|TRACE...")
@common.resource_option
@common.json_option
@common.csv_option
@click.option("--plot", type=PATH, metavar="FILE", help="Draw a heat map: a .png, .svg or .pdf.")
@click.option(
    "--platform",
    type=PATH,
    metavar="FILE",
    help="The platform that a trace was made on, or another one for a case.",
)
@common.simgrid_option
@common.cfg_option
@common.timeout_option
def usage(
    sources: tuple[Path, ...],
    resource: tuple[str, ...],
    json: bool,
    csv: bool,
    plot: Path | None,
    platform: Path | None,
    simgrid: str | None,
    cfg: tuple[str, ...],
    timeout: float | None,
) -> None:
    """Show how much each host and link is used: truly in a case, or as a Paje file states it."""
    common.prepare_for_a_long_trace()
    from smpi_repro.case import options
    from smpi_repro.judge.request import Request
    from smpi_repro.report import usage as report
    from smpi_repro.search.suite import collect

    common.require_one_format(json, csv)
    paths = collect(sources)
    if plot:
        _reserve_plot(plot, len(paths))
    request = Request(options=options.parse(cfg), timeout=timeout)
    usages: dict[str, Usage] = {}
    status = 0
    for path in paths:
        try:
            chosen = _usage_of(path, request, platform, simgrid).matching(resource)
        except SmpiReproError as error:
            status = max(status, report_failure(error))
            continue
        for warning in chosen.warnings:
            warn(f"{path}: warning: {warning}")
        if chosen.is_refuted:
            status = WRONG_FIGURES
        if csv and chosen.remark:  # it has no column
            warn(f"{path}: {chosen.remark}")
        if not (json or csv):
            if usages:
                show("")
            show(*report.to_text(str(path), chosen))
        usages[str(path)] = chosen
    if not usages:
        sys.exit(status)
    if json or csv:
        sys.stdout.write(report.to_json(usages) if json else report.to_csv(usages))
    if plot:
        _write_plot(plot, chosen)
    sys.exit(status)


def _usage_of(path: Path, request: Request, platform: Path | None, simgrid: str | None) -> Usage:
    from smpi_repro.case.case import on_platform
    from smpi_repro.evidence.file import FileEvidence
    from smpi_repro.judge.observing import observing
    from smpi_repro.judge.stated_usage import stated_usage
    from smpi_repro.judge.trust import Shown
    from smpi_repro.search.suite import holds_a_case, open_case

    if not holds_a_case(path):
        with reading_progress() as update:
            file = FileEvidence(
                common.trace_source(path),
                platform=platform,
                options=request.options,
                simgrid=simgrid,
                on_progress=update,
            )
            return stated_usage(file)
    case, shown = open_case(path).case, Shown.TABLE
    if platform:
        case = on_platform(case, platform)
    command = common.this_command(path)
    with (
        replay_progress() as update,
        observing(case, simgrid, request, shown, command=command, on_progress=update) as seen,
    ):
        warn_of_its_files(seen.asked)
        return seen.usage


def _reserve_plot(path: Path, sources: int) -> None:
    from smpi_repro.base.files import require_unused_or_ours
    from smpi_repro.report.heatmap import FORMATS, MARKER

    if sources > 1:
        raise SmpiReproError(f"--plot draws one case or trace, and {sources} were given")
    if path.suffix.lower().removeprefix(".") not in FORMATS:
        raise SmpiReproError(f"--plot {path}: end the name in .png, .svg or .pdf")
    require_unused_or_ours(path, MARKER)


def _write_plot(path: Path, chosen: Usage) -> None:
    from smpi_repro.base.files import write_report
    from smpi_repro.report.heatmap import MARKER, heat_map

    write_report(path, heat_map(chosen, path.suffix.lower().removeprefix(".")), MARKER)
