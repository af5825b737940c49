"""`explain`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from smpi_repro.analysis.explain.explanation import Explanation
from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli import common
from smpi_repro.cli.common import PATH
from smpi_repro.cli.figures import opened, request_options
from smpi_repro.cli.output import report_failure, show
from smpi_repro.judge.request import Request
from smpi_repro.report import explanation
from smpi_repro.search.explain import explaining
from smpi_repro.search.suite import collect


@click.command()
@click.argument("cases", nargs=-1, required=True, type=PATH, metavar="CASE...")
@common.json_option
@request_options
@common.simgrid_option
def explain(cases: tuple[Path, ...], json: bool, request: Request, simgrid: str | None) -> None:
    """Several cases of one program give a table of how it scales."""
    runs: list[Explanation] = []
    status = 0
    for path in collect(cases):
        try:
            with opened(path, request, simgrid) as source, explaining(source) as explained:
                runs.append(explained.explanation)
        except SmpiReproError as error:
            status = max(status, report_failure(error))
    if runs and json:
        sys.stdout.write(explanation.to_json(runs))
    elif len(runs) == 1:
        show(*explanation.to_text(runs[0]))
    elif runs:
        show(*explanation.scaling_to_text(runs))
    sys.exit(status)
