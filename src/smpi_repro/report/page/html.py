"""One self-contained page, with no script and nothing to fetch."""

from __future__ import annotations

import math
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import jinja2

from smpi_repro.analysis.profile.statistics import Profile, profile_of
from smpi_repro.analysis.usage import Usage, is_chosen
from smpi_repro.base.errors import Unchecked
from smpi_repro.base.lazy import if_known
from smpi_repro.base.text import printable
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.work import work_conserved
from smpi_repro.judge.diagnosis import probe_findings
from smpi_repro.judge.result import Result
from smpi_repro.judge.stated_usage import usage_in
from smpi_repro.report import wording
from smpi_repro.report.heatmap import heat_map
from smpi_repro.report.page.curves import curves_of, resources_to_plot
from smpi_repro.report.page.gantt import gantt_chart
from smpi_repro.report.page.profile_plots import histograms, traffic_matrix
from smpi_repro.report.page.usage_plot import usage_plot
from smpi_repro.report.private import path_hider, paths_of
from smpi_repro.report.profile import tables
from smpi_repro.report.usage import usage_table
from smpi_repro.simgrid.traces import rank_number

MARKER = b'<meta name="generator" content="smpi-repro">'
_MOST_ROWS, _MOST_PLOTS, _MOST_STATES, _MOST_RANKS = 12, 12, 40, 1024


@dataclass(frozen=True)
class Page:
    html: bytes
    warnings: Sequence[str]  # they are on the page too


def make_page(
    result: Result,
    evidence: Evidence,
    solver: Evidence | Unchecked,
    rerun: str,
    environment: Mapping[str, str],
    globs: Sequence[str] = (),
) -> Page:
    """`solver` has the true trace. Without it, the page shows the trace that was judged."""
    shown, unjudged, no_true_trace = evidence, {}, None
    if isinstance(solver, Unchecked):
        no_true_trace = str(solver)
    elif isinstance(evidence, Replay):
        shown, unjudged = solver, _outside_the_verdict(result, evidence)
    findings = [*result.invariants.values(), *unjudged.values()]
    usage_section, warnings = _usage_section(findings, evidence, shown, globs)
    problems = [wording.Remark("warning", str(problem)) for problem in result.problems[:_MOST_ROWS]]
    html = _template(evidence, result).render(
        title=result.title or result.case,
        result=result,
        ending=wording.ending(result),
        rerun=rerun,
        groups=wording.groups(result, _MOST_ROWS),
        unjudged=[wording.listing(id, unjudged[id], result, _MOST_ROWS) for id in unjudged],
        remarks=[*wording.remarks(result), *problems],
        no_true_trace=no_true_trace,
        has_trace=shown.has_trace,
        usage=usage_section,
        ranks=_ranks_section(shown),
        environment=environment,
    )
    return Page(printable(html).encode(), warnings)


def _outside_the_verdict(result: Result, evidence: Replay) -> dict[str, Finding]:
    """The violations that the diagnosis rests on, where they were not asked for."""
    findings = probe_findings(evidence)
    if result.tracer_crashed:
        findings[work_conserved.id] = evaluate(work_conserved, evidence.solver)
    judged = {id for id, finding in result.invariants.items() if finding.violations}
    return {id: found for id, found in findings.items() if found.violations and id not in judged}


def _usage_section(
    findings: Sequence[Finding], judged: Evidence, shown: Evidence, globs: Sequence[str]
) -> tuple[dict[str, object], list[str]]:
    """With the warnings about `globs`."""
    usage = usage_in(shown)
    traced = judged if judged.writer.is_foreign and judged.has_trace else None
    solver = shown if not shown.writer.is_foreign and shown.has_trace else None
    resources = resources_to_plot(findings, usage, list(filter(None, [traced, solver])), globs)
    curves = [curves_of(kind, name, traced, solver) for kind, name in resources[:_MOST_PLOTS]]
    warnings = list(_faults_in_globs(globs, [name for _, name in resources], usage))

    table = overview = None
    if usage:
        chosen = replace(usage, rows=[row for row in usage.rows if is_chosen(row.name, globs)])
        table = usage_table(chosen, tables.MOST_RESOURCES) if chosen.rows else None
        if sum(row.mean is not None for row in chosen.rows) > len(curves):
            overview = heat_map(chosen)
    section: dict[str, object] = {
        "plot": usage_plot(curves) if curves else None,
        "plotted": [f"{drawn.kind.noun} {drawn.resource}" for drawn in curves],
        "thinned": any(drawn.thinned for drawn in curves),
        "warnings": warnings,
        "table": table,
        "heat_map": overview,
    }
    return section, warnings


def _faults_in_globs(
    globs: Sequence[str], chosen: Sequence[str], usage: Usage | None
) -> Iterator[str]:
    # A resource that is plotted for its violations may have no row, so ask only about the rest.
    unmet = [glob for glob in globs if not any(is_chosen(name, [glob]) for name in chosen)]
    yield from Usage(0, usage.rows if usage else [], None).matching(unmet).warnings
    if len(chosen) > _MOST_PLOTS:
        yield f"{len(chosen):,} resources fit, and only the first {_MOST_PLOTS} are plotted"


def _ranks_section(shown: Evidence) -> dict[str, object] | None:
    file = if_known(lambda: shown.paje_with_extras)
    if file is None or (profile := profile_of(file)) is None:
        return None
    if isinstance(shown, Replay):
        profile = _with_hosts(profile, shown.case.hosts)
    lasting, pairs = tables.lasting_states(profile.whole), profile.traffic
    matrix = None
    if pairs and not tables.fits_a_matrix(pairs):
        matrix = traffic_matrix(pairs, [rank.name for rank in profile.ranks])
    stride = math.ceil(len(profile.ranks) / _MOST_RANKS)
    return {
        "gantt": gantt_chart(file, stride),
        "stride": stride,
        "notes": profile.notes,
        "states": tables.state_table(profile.whole, _MOST_STATES),
        "histograms": histograms(lasting) if lasting else None,
        "clusters": tables.cluster_table(profile.whole),
        "by_rank": tables.rank_table(profile, _MOST_RANKS),
        "matrix": matrix,
        "traffic": tables.traffic_table(profile, pairs) if pairs else None,
    }


def _with_hosts(profile: Profile, hosts: Sequence[str]) -> Profile:
    """SimGrid's own trace does not put a rank under its host, but the case says where it is."""
    host_of_rank: dict[int | None, str] = dict(enumerate(hosts))
    ranks = [
        replace(rank, host=rank.host or host_of_rank.get(rank_number(rank.name)))
        for rank in profile.ranks
    ]
    return replace(profile, ranks=ranks)


def _template(evidence: Evidence, result: Result) -> jinja2.Template:
    """Every text that it prints is escaped, and loses its absolute paths."""
    hide_paths = path_hider([result.case, *paths_of(evidence)])

    def finalize(value: object) -> object:
        is_markup = hasattr(value, "__html__")  # a macro's output, whose texts have been here
        return hide_paths(value) if isinstance(value, str) and not is_markup else value

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("smpi_repro.report.page", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=finalize,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    return templates.get_template("report.html")
