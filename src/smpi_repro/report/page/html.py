"""The page of `report` and of a bundle: the verdict, and the run that it is about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from smpi_repro.analysis.profile.statistics import Profile, profile_of
from smpi_repro.analysis.timeline import Timeline, timeline_of_file, timeline_of_log
from smpi_repro.analysis.usage import Usage, is_chosen
from smpi_repro.base.errors import Unchecked
from smpi_repro.base.lazy import if_known
from smpi_repro.base.records import record
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.work import work_conserved
from smpi_repro.judge.diagnosis import probe_findings
from smpi_repro.judge.result import Result
from smpi_repro.judge.stated_usage import usage_in
from smpi_repro.report import wording
from smpi_repro.report.page.charts import ROOM, Charts, charts_of
from smpi_repro.report.page.curves import Loads, loads_in_traces, resources_to_plot
from smpi_repro.report.page.rendering import render
from smpi_repro.report.private import paths_of
from smpi_repro.report.profile import tables
from smpi_repro.report.usage import usage_table
from smpi_repro.simgrid.traces import rank_number

_MOST_ROWS, _MOST_PLOTS, _MOST_STATES, _MOST_RANKS = 12, 12, 40, 1024


@record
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
    room: int = ROOM,
) -> Page:
    """`solver` has the true trace. Without it, the page shows the trace that was judged."""
    shown, unjudged, no_true_trace = evidence, {}, None
    if isinstance(solver, Unchecked):
        no_true_trace = str(solver)
    elif isinstance(evidence, Replay):
        shown, unjudged = solver, _outside_the_verdict(result, evidence)
    groups = wording.groups(result, _MOST_ROWS)
    is_of_a_fault = bool(groups) or result.verdict not in ("pass", "inconclusive")

    usage, profile = usage_in(shown), _profile(shown)
    findings = [*result.invariants.values(), *unjudged.values()]
    # Beside the true load, SimGrid's trace is worth a curve only where it is in question.
    judged = evidence if is_of_a_fault or unjudged else shown
    loads, warnings = _loads(findings, usage, judged, shown, globs)
    if usage:
        usage = replace(usage.matching(globs), warnings=usage.warnings)  # `warnings` has the rest
    charts = charts_of(_timeline(shown), loads, usage, room=room)

    problems = [wording.Remark("warning", str(problem)) for problem in result.problems[:_MOST_ROWS]]
    html = render(
        "report.html",
        charts,
        [result.case, *paths_of(evidence)],
        title=result.title or result.case,
        result=result,
        is_of_a_fault=is_of_a_fault,
        ending=wording.ending(result),
        rerun=rerun,
        groups=groups,
        unjudged=[wording.listing(id, unjudged[id], result, _MOST_ROWS) for id in unjudged],
        remarks=[*wording.remarks(result), *problems],
        no_true_trace=no_true_trace,
        has_trace=shown.has_trace,
        warnings=warnings,
        usage_table=usage_table(usage, tables.MOST_RESOURCES) if usage and usage.rows else None,
        profile=_profile_section(profile, charts) if profile else None,
        environment=environment,
    )
    return Page(html, warnings)


def _outside_the_verdict(result: Result, evidence: Replay) -> dict[str, Finding]:
    """The violations that the diagnosis rests on, where they were not asked for."""
    findings = probe_findings(evidence)
    if result.tracer_crashed:
        findings[work_conserved.id] = evaluate(work_conserved, evidence.solver)
    judged = {id for id, finding in result.invariants.items() if finding.violations}
    return {id: found for id, found in findings.items() if found.violations and id not in judged}


def _timeline(shown: Evidence) -> Timeline | None:
    """The activity log knows more of a call than any trace does."""
    if isinstance(shown, SolverReplay) and (log := if_known(lambda: shown.activity)):
        return timeline_of_log(log, shown.case)
    file = if_known(lambda: shown.paje_with_extras)
    return timeline_of_file(file) if file else None


def _loads(
    findings: Sequence[Finding],
    usage: Usage | None,
    judged: Evidence,
    shown: Evidence,
    globs: Sequence[str],
) -> tuple[list[Loads], list[str]]:
    """With the warnings about `globs`."""
    traced = judged if judged.writer.is_foreign and judged.has_trace else None
    solver = shown if not shown.writer.is_foreign and shown.has_trace else None
    resources = resources_to_plot(findings, usage, list(filter(None, [traced, solver])), globs)
    loads = [loads_in_traces(kind, name, traced, solver) for kind, name in resources[:_MOST_PLOTS]]
    return loads, list(_faults_in_globs(globs, [name for _, name in resources], usage))


def _faults_in_globs(
    globs: Sequence[str], chosen: Sequence[str], usage: Usage | None
) -> Iterator[str]:
    # A resource that is plotted for its violations may have no row, so ask only about the rest.
    unmet = [glob for glob in globs if not any(is_chosen(name, [glob]) for name in chosen)]
    yield from Usage(0, usage.rows if usage else [], None).matching(unmet).warnings
    if len(chosen) > _MOST_PLOTS:
        yield f"{len(chosen):,} resources fit, and only the first {_MOST_PLOTS} are plotted"


def _profile(shown: Evidence) -> Profile | None:
    file = if_known(lambda: shown.paje_with_extras)
    if file is None or (profile := profile_of(file)) is None:
        return None
    return _with_hosts(profile, shown.case.hosts) if isinstance(shown, Replay) else profile


def _profile_section(profile: Profile, charts: Charts) -> dict[str, object]:
    """It adds its histograms to the charts."""
    if lasting := tables.lasting_states(profile.whole):
        charts.data["histograms"] = [asdict(state.histogram) for state in lasting]
    return {
        "notes": profile.notes,
        "states": tables.state_table(profile.whole, _MOST_STATES),
        "histograms": [state.name for state in lasting],
        "clusters": tables.cluster_table(profile.whole),
        "by_rank": tables.rank_table(profile, _MOST_RANKS),
    }


def _with_hosts(profile: Profile, hosts: Sequence[str]) -> Profile:
    """SimGrid's own trace does not put a rank under its host, but the case says where it is."""
    host_of_rank: dict[int | None, str] = dict(enumerate(hosts))
    ranks = [
        replace(rank, host=rank.host or host_of_rank.get(rank_number(rank.name)))
        for rank in profile.ranks
    ]
    return replace(profile, ranks=ranks)
