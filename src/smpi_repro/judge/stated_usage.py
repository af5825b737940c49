"""The usage that a trace states, with a warning where it cannot be right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from smpi_repro.analysis.measuring import usage_in_trace, usage_of
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import listed, refusal
from smpi_repro.base.units import ratio_text
from smpi_repro.case.case import is_case_folder
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.invariants.capacity import host_capacity, link_capacity
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.stated import capacity_traced
from smpi_repro.judge.commands import command_line
from smpi_repro.judge.pipeline import judge_file
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result, require_valid

_TRACE_IT = "trace with --cfg=tracing/uncategorized:yes, or give a case"
_TRY_PROFILE = "for the time in each of its states, use `smpi-repro profile`"
_IMPORT = "smpi-repro import my-case -- YOUR SMPIRUN COMMAND && smpi-repro usage my-case"
_OF_ANY_CASE = "smpi-repro usage CASE"  # a page is passed on, so it names no path
_CLAIM = (
    "These figures are the trace's claim: SimGrid's tracer loses or invents work under every "
    "model. For the true ones: {}"
)
_WRONG_TIMING = (
    "SimGrid got this replay's timing wrong, so only the totals are right. "
    f"For the other figures: {_OF_ANY_CASE}"
)


def stated_usage(evidence: FileEvidence) -> Usage:
    checked = [host_capacity.id, link_capacity.id, capacity_traced.id]
    result = judge_file(evidence, Request(invariants=checked))
    require_valid(result)
    if not evidence.has_trace or not (usage := usage_in_trace(evidence)).rows:
        remedy = _TRACE_IT if evidence.is_from_simgrid else _TRY_PROFILE
        raise refusal(evidence.path, None, f"the trace has no usage; {remedy}")
    warnings = [*usage.warnings, *_faults(result, evidence)]
    if evidence.paje.is_cut_off:
        warnings.append("The trace is cut off, so these figures are of its first part.")
    shows_a_bug = any(finding.status == "violated" for finding in result.invariants.values())
    folder = Path(evidence.path).parent
    for_true_figures = command_line("usage", folder) if is_case_folder(folder) else _IMPORT
    return replace(
        usage,
        warnings=tuple(warnings),
        is_refuted=evidence.is_from_simgrid and shows_a_bug,
        remark=_CLAIM.format(for_true_figures) if usage.is_claim else None,
    )


def usage_in(evidence: Evidence) -> Usage | None:
    """For a profile or a page: as this trace has it, with no further replay, if it has any."""
    if not evidence.has_trace:
        return None
    if isinstance(evidence, FileEvidence):
        usage = stated_usage(evidence) if usage_in_trace(evidence).rows else None
    else:
        usage = usage_in_trace(evidence) if evidence.writer.is_foreign else usage_of(evidence)
    if usage is None or not usage.rows:
        return None
    if usage.is_claim:
        return replace(usage, remark=_CLAIM.format(_OF_ANY_CASE))
    if evaluate(matches_model, evidence).violations:
        return replace(usage.without_energy(), remark=_WRONG_TIMING)
    return usage


def _faults(result: Result, evidence: FileEvidence) -> Iterator[str]:
    findings = result.invariants
    excesses = [*findings[host_capacity.id].violations, *findings[link_capacity.id].violations]
    misstated = findings[capacity_traced.id].violations
    if excesses:
        peak = ratio_text(max(violation.ratio or 0 for violation in excesses))
        fault = f"The trace shows up to {peak} times the capacity on {_resources(excesses)}."
    elif misstated:
        fault = f"The trace misstates the capacity of {_resources(misstated)}."
    else:
        return
    explanations = [cause.explanation for cause in result.causes if cause.explanation]
    if not (evidence.writer.is_foreign and evidence.is_from_simgrid):
        yield fault
    elif explanations:
        yield f"{fault} This is a known bug of SimGrid's tracer. {explanations[0]}"
    else:
        yield f"{fault} SimGrid's tracer has bugs that do this."


def _resources(violations: Sequence[Violation]) -> str:
    return listed(sorted({violation.resource or "" for violation in violations}), 5)
