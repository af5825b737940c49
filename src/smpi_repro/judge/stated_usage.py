"""The usage that a Paje file states, with a warning where it cannot be right."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from smpi_repro.analysis.measuring import usage_in_trace
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import listed, refusal
from smpi_repro.base.units import ratio_text
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.invariants.capacity import host_capacity, link_capacity
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.stated import capacity_traced
from smpi_repro.judge.pipeline import judge_file
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result, require_valid

_TRACE_IT = "trace with --cfg=tracing/uncategorized:yes, or give a case"
_TRY_PROFILE = "for the time in each of its states, use `smpi-repro profile`"
_IMPORT = "smpi-repro import my-case -- YOUR SMPIRUN COMMAND && smpi-repro usage my-case"


def stated_usage(evidence: FileEvidence) -> Usage:
    checked = [host_capacity.id, link_capacity.id, capacity_traced.id]
    result = judge_file(evidence, Request(invariants=checked))
    require_valid(result)
    if not evidence.has_trace or not usage_in_trace(evidence).rows:
        remedy = _TRACE_IT if evidence.is_from_simgrid else _TRY_PROFILE
        raise refusal(evidence.path, None, f"the trace has no usage; {remedy}")
    usage = usage_in_trace(evidence)
    warnings = [*usage.warnings, *_faults(result, evidence)]
    if evidence.paje.is_cut_off:
        warnings.append("The trace is cut off, so these figures are of its first part.")
    shows_a_bug = any(finding.status == "violated" for finding in result.invariants.values())
    return replace(
        usage,
        warnings=tuple(warnings),
        is_refuted=evidence.is_from_simgrid and shows_a_bug,
        remark=claim_remark(_command_for_true_figures(Path(evidence.path)))
        if usage.is_claim
        else None,
    )


def claim_remark(command: str) -> str:
    return (
        "These figures are the trace's claim: SimGrid's tracer loses or invents work under every "
        f"model. For the true ones: {command}"
    )


def _command_for_true_figures(trace: Path) -> str:
    is_in_a_case = (trace.parent / "trace_files.txt").is_file()
    return f"smpi-repro usage {shlex.quote(str(trace.parent))}" if is_in_a_case else _IMPORT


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
