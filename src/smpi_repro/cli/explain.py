"""`explain`."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

import click

from smpi_repro.analysis.explain.explanation import Explanation
from smpi_repro.analysis.explain.scaling import scaling_of
from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import require_unused_or_ours, write_report
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH
from smpi_repro.cli.figures import opened, request_options
from smpi_repro.cli.output import report_failure, show, warn
from smpi_repro.judge.request import Request
from smpi_repro.report import explanation
from smpi_repro.report.explanation_text import NO_SCREEN, Screen, scaling_to_text, to_text
from smpi_repro.report.page import rendering
from smpi_repro.report.page.explanation import ExplanationPage
from smpi_repro.search.explain import explain_all
from smpi_repro.search.suite import collect


@click.command()
@click.argument("cases", nargs=-1, required=True, type=PATH, metavar="CASE...")
@common.json_option
@click.option("--html", type=PATH, metavar="FILE", help="Also write a page that works offline.")
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the scaling: a .png, .svg or .pdf.")
@request_options
@common.simgrid_option
def explain(
    cases: tuple[Path, ...],
    json: bool,
    html: Path | None,
    plot: Path | None,
    request: Request,
    simgrid: str | None,
) -> None:
    """Several cases of one program give a table of how it scales."""
    paths = collect(cases)
    if plot:
        from smpi_repro.report import figures, scaling_plot  # they load Matplotlib

        if len(paths) < 2:
            raise SmpiReproError("--plot draws how a program scales; give two cases or more")
        picture_format = figures.format_of(plot)
        require_unused_or_ours(plot, scaling_plot.MARKER)
    if html:
        require_unused_or_ours(html, rendering.MARKER)
    page, by_case, statuses = ExplanationPage(), dict[str, Explanation](), dict[Path, int]()

    def on_failure(path: Path, error: SmpiReproError) -> None:
        statuses[path] = report_failure(error)
        by_case.pop(str(path), None)  # it may have had figures, on another build than the others'

    for explained in explain_all(paths, lambda path: opened(path, request, simgrid), on_failure):
        by_case[explained.explanation.case] = explained.explanation
        if html:
            page.add(explained)
    runs = list(by_case.values())
    screen = Screen(*shutil.get_terminal_size()) if sys.stdout.isatty() else NO_SCREEN
    if runs and json:
        sys.stdout.write(explanation.to_json(runs))
    elif len(runs) == 1:
        show(*to_text(runs[0], screen))
    elif runs:
        show(*scaling_to_text(runs, screen))
    written = []
    if plot and len(runs) > 1:
        picture = scaling_plot.scaling_plot(scaling_of(runs), picture_format)
        write_report(plot, picture, scaling_plot.MARKER)
        written.append(plot)
    elif plot:
        warn(f"smpi-repro: {plot} is not written, as fewer than two cases have figures")
    if html and runs:
        write_report(html, page.html(runs, list(statuses)), rendering.MARKER)
        written.append(html)
    if written and not json:
        show(f"Wrote {' and '.join(map(str, written))}.")
    sys.exit(max(statuses.values(), default=0))
