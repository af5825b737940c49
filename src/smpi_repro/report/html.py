"""One self-contained page, with no script and nothing to fetch."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping

import jinja2

from smpi_repro.base.text import printable
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing
from smpi_repro.judge.result import Result
from smpi_repro.paje.reader import PajeFile
from smpi_repro.report import plots, wording
from smpi_repro.report import profile as profile_report
from smpi_repro.report.curves import solver_trace, worst_resources
from smpi_repro.report.statistics import profile_of

MARKER = b'<meta name="generator" content="smpi-repro">'
_MOST_ROWS, _MOST_RESOURCES, _MOST_STATES = 12, 4, 40


def to_html(
    result: Result, evidence: Evidence, rerun: str, environment: Mapping[str, str]
) -> bytes:
    trace = evidence.paje if isinstance(evidence.paje, PajeFile) else None
    findings = result.invariants
    resources = worst_resources(evidence, findings, _MOST_RESOURCES)
    solver = solver_trace(evidence)
    profile = profile_of(trace) if trace else None
    gantt = plots.gantt_chart(trace) if trace else None
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("smpi_repro.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("report.html").render(
        title=result.title or result.case,
        result=result,
        ending=wording.ending(result),
        rerun=rerun,
        groups=wording.groups(result, _MOST_ROWS),
        remarks=[
            *wording.remarks(result),
            *(("warning", str(each)) for each in result.problems[:_MOST_ROWS]),
        ],
        resources=[each.resource for each in resources],
        usage=b64encode(plots.usage_plot(resources)).decode() if resources else None,
        thinned=any(each.thinned for each in resources),
        no_solver=solver.reason if isinstance(solver, Missing) else None,
        gantt=gantt and b64encode(gantt).decode(),
        state_headings=profile_report.STATE_HEADINGS,
        states=profile and profile_report.state_rows(profile.whole)[:_MOST_STATES],
        clusters=profile and profile_report.cluster_table(profile.whole),
        environment=environment,
    )
    return printable(page).encode()
