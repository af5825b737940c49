"""`report` and `bundle`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH
from smpi_repro.cli.output import reading_progress, replay_progress, show
from smpi_repro.report.commands import command_line

if TYPE_CHECKING:
    from smpi_repro.judge.request import Request
    from smpi_repro.judge.result import Result

probe_option = click.option(
    "--probe/--no-probe",
    default=None,
    help="Also judge the solver's load, or do not record it. Default: use it for the diagnosis and the plots.",
)


def _request(cfg: tuple[str, ...], invariant: tuple[str, ...], probe: bool | None) -> Request:
    from smpi_repro.case import options
    from smpi_repro.invariants.registry import require_known
    from smpi_repro.judge.request import Diagnose, Request

    named, given = require_known(invariant), options.parse(cfg)
    return Request(
        invariants=named,
        options=given,
        probe=bool(probe),
        diagnose=Diagnose.ALWAYS if probe is None else Diagnose.WITH_PROBE,
    )


def _announce(out: Path, result: Result) -> None:
    show(*filter(None, [result.diagnosis]), f"Wrote {out} (verdict: {result.verdict}).")


@click.command()
@click.argument("source", type=PATH, metavar="CASE|BUNDLE|TRACE")
@click.option("--out", required=True, type=PATH, metavar="FILE", help="The HTML page to write.")
@common.platform_option
@common.cfg_option
@common.invariants_option
@common.plugin_option()
@probe_option
@common.simgrid_option
def report(
    source: Path,
    out: Path,
    platform: Path | None,
    cfg: tuple[str, ...],
    invariant: tuple[str, ...],
    probe: bool | None,
    simgrid: str | None,
) -> None:
    """Write one self-contained HTML page on a case or a trace."""
    from smpi_repro.base.files import require_unused_or_ours, write_report
    from smpi_repro.evidence.of_file import FileEvidence
    from smpi_repro.judge.pipeline import judge_file
    from smpi_repro.judge.result import require_valid
    from smpi_repro.report import filing
    from smpi_repro.report.html import MARKER
    from smpi_repro.search.suite import holds_a_case, open_case
    from smpi_repro.simgrid.builds import find_build

    require_unused_or_ours(out, MARKER)
    request = _request(cfg, invariant, probe)
    flags = {"cfg": cfg, "invariant": invariant, "simgrid": simgrid}
    if holds_a_case(source):
        if platform:
            raise SmpiReproError("a case has its own platform; --platform is for a Paje file")
        case, build = open_case(source).case, find_build(simgrid)
        rerun = command_line(["run", str(source)], {**flags, "probe": probe})
        with replay_progress() as update:
            result, page = filing.report_case(case, build, request, rerun, update)
    else:
        with reading_progress() as update:
            evidence = FileEvidence(
                common.trace_source(source),
                platform=platform,
                options=request.options,
                simgrid=simgrid,
                on_progress=update,
            )
            evidence.read(extras=True, accept_malformed=True)
        result = judge_file(evidence, request)
        require_valid(result)
        rerun = command_line(["check", str(source)], {"platform": platform, **flags})
        page = filing.page(result, evidence, rerun)
    write_report(out, page, MARKER)
    _announce(out, result)


@click.command()
@common.case_argument
@click.option("--out", required=True, type=PATH, metavar="FILE", help="A new .tar.gz or .zip file.")
@common.cfg_option
@common.invariants_option
@common.plugin_option()
@probe_option
@common.repeat_option
@common.simgrid_option
def bundle(
    case: Path,
    out: Path,
    cfg: tuple[str, ...],
    invariant: tuple[str, ...],
    probe: bool | None,
    repeat: int,
    simgrid: str | None,
) -> None:
    """Write one archive for a bug tracker."""
    from dataclasses import replace

    from smpi_repro.base.files import require_unused, write_new_file
    from smpi_repro.report import filing
    from smpi_repro.search.suite import open_case
    from smpi_repro.simgrid.builds import find_build

    require_unused(out)
    request = replace(_request(cfg, invariant, probe), repeat=repeat)
    with replay_progress() as update:
        result, archive = filing.bundle(
            open_case(case).case, find_build(simgrid), request, out, update
        )
    write_new_file(out, archive)
    _announce(out, result)
    show("Paste its report.md into the tracker, and attach the archive.")
