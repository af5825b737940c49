"""The usage of hosts and links that goes with a profile."""

from __future__ import annotations

from dataclasses import replace

from smpi_repro.analysis.measuring import usage_in_trace, usage_of
from smpi_repro.analysis.usage import Usage
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.judge.stated_usage import claim_remark, stated_usage

_COMMAND = "smpi-repro usage CASE"  # a page is passed on, so it names no path
_WRONG_TIMING = (
    "SimGrid got this replay's timing wrong, so only the totals are right. "
    f"For the other figures: {_COMMAND}"
)


def usage_in(evidence: Evidence) -> Usage | None:
    """As this evidence's own trace has it, with no further replay. None if it has none."""
    if not evidence.has_trace:
        return None
    if isinstance(evidence, FileEvidence):
        usage = stated_usage(evidence) if usage_in_trace(evidence).rows else None
    else:
        usage = usage_in_trace(evidence) if evidence.writer.is_foreign else usage_of(evidence)
    if usage is None or not usage.rows:
        return None
    if usage.is_claim:
        return replace(usage, remark=claim_remark(_COMMAND))
    if evaluate(matches_model, evidence).violations:
        return replace(usage, remark=_WRONG_TIMING)
    return usage
