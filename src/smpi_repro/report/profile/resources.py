"""The usage of hosts and links that goes with a profile."""

from __future__ import annotations

from dataclasses import replace

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing
from smpi_repro.evidence.of_file import FileEvidence
from smpi_repro.evidence.usage import Usage, measure_usage
from smpi_repro.judge.stated_usage import stated_usage

_MAY_BE_WRONG = (
    "These figures are those of SimGrid's tracer, which has known bugs. "
    "For the true ones, run `smpi-repro usage` on the case."
)


def usage_in(evidence: Evidence) -> Usage | None:
    """As this evidence's own trace has it, with no further replay. None if it has none."""
    if isinstance(evidence.paje, Missing):
        return None
    if isinstance(evidence, FileEvidence):
        return stated_usage(evidence) if evidence.usage.rows else None
    usage = measure_usage(evidence)
    if not usage.rows:
        return None
    return usage if evidence.is_from_solver else replace(usage, warnings=(_MAY_BE_WRONG,))
