"""The usage that a Paje file states, with a warning where it cannot be right."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from smpi_repro.base.errors import listed, refusal
from smpi_repro.base.units import ratio_text
from smpi_repro.evidence.missing import Missing
from smpi_repro.evidence.of_file import FileEvidence
from smpi_repro.evidence.usage import Usage
from smpi_repro.invariants.capacity import host_capacity, link_capacity
from smpi_repro.invariants.structure import is_cut_off
from smpi_repro.judge.pipeline import judge_file
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result, require_valid

_REMEDY = "For the true figures, run `smpi-repro usage` on the case."


def stated_usage(evidence: FileEvidence) -> Usage:
    result = judge_file(evidence, Request(invariants=[host_capacity.id, link_capacity.id]))
    require_valid(result)
    if isinstance(evidence.paje, Missing) or not evidence.usage.rows:
        message = (
            "the trace has no usage; trace with --cfg=tracing/uncategorized:yes, or give a case"
        )
        raise refusal(evidence.path, None, message)
    warnings = [*evidence.usage.warnings, *_overshoots(result, evidence)]
    if is_cut_off(evidence.paje):
        warnings.append("The trace is cut off, so these figures are of its first part.")
    return replace(evidence.usage, warnings=tuple(warnings))


def _overshoots(result: Result, evidence: FileEvidence) -> Iterator[str]:
    findings = result.invariants.values()
    violations = [violation for finding in findings for violation in finding.violations]
    if not violations:
        return
    names = sorted({violation.resource or "" for violation in violations})
    peak = max(violation.ratio or 0 for violation in violations)
    excess = f"The trace shows up to {ratio_text(peak)} times the capacity on {listed(names, 5)}."
    explanations = [cause.explanation for cause in result.causes if cause.explanation]
    if explanations:
        yield f"{excess} This is a known bug of SimGrid's tracer. {explanations[0]} {_REMEDY}"
    elif evidence.is_from_simgrid and not evidence.is_from_solver:
        yield f"{excess} SimGrid's tracer has bugs that do this, but so may a FATPIPE. {_REMEDY}"
    else:
        yield excess
