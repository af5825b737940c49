"""`report` and `bundle`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from smpi_repro.base import files
from smpi_repro.cli import common
from smpi_repro.cli.figures import opened
from smpi_repro.cli.output import show, warn
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.judge.result import Result
from smpi_repro.report import filing
from smpi_repro.report.page.rendering import MARKER
from smpi_repro.report.summaries import of_a_bundle
from smpi_repro.report.wording import known_bug, on_the_recording, under

probe_option = click.option(
    "--probe/--no-probe",
    default=None,
    help=(
        "Also judge the solver's own load, or do not replay a second time for it. "
        "Default: use it for the diagnosis, the plots and the profile."
    ),
)


def _with_probe(request: Request, probe: bool | None) -> Request:
    return replace(
        request,
        probe=bool(probe),
        diagnose=Diagnose.ALWAYS if probe is None else Diagnose.WITH_PROBE,
        may_replay_again=probe is not False,
    )


def _announce(out: Path, result: Result) -> None:
    if result.verdict == "invalid":
        warn(f"smpi-repro: {'; '.join(result.reasons)}")
    if result.causes and (bug := known_bug(result.causes_in_order[0])):
        show(f"Known bug: {bug}")
    if result.diagnosis:
        show(result.diagnosis)
    show(*on_the_recording(result.approximations))
    show(f"Wrote {out} (verdict: {result.verdict}{under(result.model)}).")


@click.command()
@click.argument("path", type=common.PATH, metavar="CASE|BUNDLE|TRACE")
@common.out_option("FILE", "The HTML page to write.")
@common.resource_option
@common.request_options(
    "platform", "config", "invariants", "plugins", "tracer", "relations", "timeout"
)
@probe_option
@common.simgrid_option
def report(
    path: Path,
    out: Path,
    resource: tuple[str, ...],
    request: Request,
    probe: bool | None,
    simgrid: str | None,
) -> None:
    files.require_unused_or_ours(out, MARKER)
    with opened(path, _with_probe(request, probe), simgrid) as source:
        result, page = filing.report(source, resource)
    warn(*(f"{path}: warning: {warning}" for warning in page.warnings))
    files.write_report(out, page.html, MARKER)
    _announce(out, result)


@click.command()
@common.case_argument
@common.out_option("FILE", "A new .tar.gz or .zip file.")
@common.request_options("config", "invariants", "plugins", "relations", "repeat")
@probe_option
@click.option(
    "--patch/--no-patch",
    default=True,
    help="Add the fix of a known bug, for which SimGrid's source is downloaded once. Default: yes.",
)
@common.simgrid_option
def bundle(
    case: Path, out: Path, request: Request, probe: bool | None, patch: bool, simgrid: str | None
) -> None:
    files.require_unused_file(out)
    with opened(case, _with_probe(request, probe), simgrid) as source:
        result, dossier, archive = filing.bundle(
            source, as_zip=out.suffix == ".zip", with_patch=patch
        )
    files.write_new_file(out, archive)
    _announce(out, result)
    if patch and dossier.no_patch:
        warn(f"smpi-repro: the bundle has no patch, since {dossier.no_patch}")
    show(*of_a_bundle(result, dossier))
