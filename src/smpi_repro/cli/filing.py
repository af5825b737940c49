"""`report` and `bundle`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH
from smpi_repro.cli.output import reading_progress, replay_progress, show, warn
from smpi_repro.report.commands import command_line

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Tracer
    from smpi_repro.judge.request import Request
    from smpi_repro.judge.result import Result

probe_option = click.option(
    "--probe/--no-probe",
    default=None,
    help=(
        "Also judge the solver's load, or do not replay a second time for it. "
        "Default: use it for the diagnosis, the plots and the profile."
    ),
)


def _request(cfg: tuple[str, ...], invariant: tuple[str, ...], probe: bool | None) -> Request:
    from smpi_repro.case import options
    from smpi_repro.invariants.registry import require_known
    from smpi_repro.judge.request import Diagnose, Request

    return Request(
        invariants=require_known(invariant),
        options=options.parse(cfg),
        probe=bool(probe),
        diagnose=Diagnose.ALWAYS if probe is None else Diagnose.WITH_PROBE,
        may_replay_again=probe is not False,
    )


def _announce(out: Path, result: Result) -> None:
    if result.verdict == "invalid":
        warn(f"smpi-repro: {'; '.join(result.reasons)}")
    if result.diagnosis:
        show(result.diagnosis)
    show(f"Wrote {out} (verdict: {result.verdict}).")


def _for_the_page(path: Path) -> str:
    """A page holds no absolute path."""
    return path.name if path.is_absolute() else str(path)


@click.command()
@click.argument("source", type=PATH, metavar="CASE|BUNDLE|TRACE")
@click.option("--out", required=True, type=PATH, metavar="FILE", help="The HTML page to write.")
@common.resource_option
@common.platform_option
@common.cfg_option
@common.invariants_option
@common.plugin_option(expose_value=True)
@common.tracer_option
@probe_option
@common.relations_option
@common.simgrid_option
@common.timeout_option
def report(
    source: Path,
    out: Path,
    resource: tuple[str, ...],
    platform: Path | None,
    cfg: tuple[str, ...],
    invariant: tuple[str, ...],
    plugin: tuple[Path, ...],
    tracer: Tracer | None,
    probe: bool | None,
    relations: bool,
    simgrid: str | None,
    timeout: float | None,
) -> None:
    """Write one self-contained HTML page on a case or a trace."""
    from smpi_repro.base.files import require_unused_or_ours, write_report
    from smpi_repro.evidence.file import FileEvidence
    from smpi_repro.report import filing
    from smpi_repro.report.page.html import MARKER
    from smpi_repro.search.suite import holds_a_case, open_case
    from smpi_repro.simgrid.build.installed import find_build

    require_unused_or_ours(out, MARKER)
    request = replace(
        _request(cfg, invariant, probe), relations=relations, tracer=tracer, timeout=timeout
    )
    flags: dict[str, object] = {
        "platform": platform and _for_the_page(platform),
        "cfg": cfg,
        "invariant": invariant,
        "plugin": tuple(map(_for_the_page, plugin)),
        # The last part of a build's path, such as "usr", would tell a reader nothing.
        "simgrid": find_build(simgrid).name if Path(simgrid or "").is_absolute() else simgrid,
    }
    if holds_a_case(source):
        if platform:
            raise SmpiReproError("a case has its own platform; --platform is for a Paje file")
        case, build = open_case(source).case, find_build(simgrid)
        flags |= {"tracer": tracer, "probe": probe, "relations": relations, "timeout": timeout}
        rerun = command_line(["run", _for_the_page(source)], flags)
        with replay_progress() as update:
            result, page = filing.report_case(case, build, request, rerun, resource, update)
    else:
        if tracer:
            raise SmpiReproError("a Paje file is traced already; --tracer is for a case")
        if relations:
            raise SmpiReproError("a Paje file has no variants; --relations is for a case")
        rerun = command_line(["check", _for_the_page(source)], flags)
        with reading_progress() as update:
            evidence = FileEvidence(
                common.trace_source(source),
                platform=platform,
                options=request.options,
                simgrid=simgrid,
                on_progress=update,
            )
            result, page = filing.report_file(evidence, request, rerun, resource)
    for warning in page.warnings:
        warn(f"{source}: warning: {warning}")
    write_report(out, page.html, MARKER)
    _announce(out, result)


@click.command()
@common.case_argument
@click.option("--out", required=True, type=PATH, metavar="FILE", help="A new .tar.gz or .zip file.")
@common.cfg_option
@common.invariants_option
@common.plugin_option()
@probe_option
@common.relations_option
@common.repeat_option
@click.option(
    "--patch/--no-patch",
    default=True,
    help="Add the fix of a known bug, for which SimGrid's source is downloaded once. Default: yes.",
)
@common.simgrid_option
def bundle(
    case: Path,
    out: Path,
    cfg: tuple[str, ...],
    invariant: tuple[str, ...],
    probe: bool | None,
    relations: bool,
    repeat: int,
    patch: bool,
    simgrid: str | None,
) -> None:
    """Write one archive for a bug tracker."""
    from smpi_repro.base.files import require_unused_file, write_new_file
    from smpi_repro.report import filing
    from smpi_repro.search.suite import open_case
    from smpi_repro.simgrid.build.installed import find_build

    require_unused_file(out)
    request = replace(_request(cfg, invariant, probe), relations=relations, repeat=repeat)
    opened, build = open_case(case).case, find_build(simgrid)
    with replay_progress() as update:
        result, dossier, archive = filing.bundle(
            opened, build, request, out, update, with_patch=patch
        )
    write_new_file(out, archive)
    _announce(out, result)
    if result.script_ended:
        show(f"Its reproduce.sh ended otherwise than our replay: {result.script_ended}")
    if patch and dossier.no_patch:
        warn(f"smpi-repro: the bundle has no patch, since {dossier.no_patch}")
    if not dossier.has_tesh and result.causes:
        show("It has no bug.tesh, as no check that needs only SimGrid fails on this.")
    if dossier.needs_probe:
        show("Only the solver shows what is wrong. Add --probe to get a failing test and a cause.")
    show("Paste its report.md into the tracker, and attach the archive.")
