"""The usage of hosts and links that goes with a profile."""

from __future__ import annotations

from dataclasses import replace

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.measuring import usage_in_trace
from smpi_repro.evidence.missing import Missing, need
from smpi_repro.evidence.of_file import FileEvidence
from smpi_repro.evidence.usage import Usage
from smpi_repro.judge.stated_usage import claim_remark, stated_usage
from smpi_repro.report.commands import command_line


def usage_in(evidence: Evidence) -> Usage | None:
    """As this evidence's own trace has it, with no further replay. None if it has none."""
    if isinstance(evidence.paje, Missing):
        return None
    if isinstance(evidence, FileEvidence):
        return stated_usage(evidence) if evidence.usage.rows else None
    usage = evidence.usage if evidence.is_from_solver else usage_in_trace(evidence)
    if not usage.rows:
        return None
    if evidence.is_from_solver:
        return usage
    command = command_line(["usage", need(evidence.case).name], {})
    return replace(usage, remark=claim_remark(command))
