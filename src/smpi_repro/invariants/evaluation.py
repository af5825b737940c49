"""Run invariants on evidence."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.lazy import lack_of
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.registry import Invariant


def evaluate_all(
    invariants: Sequence[Invariant], evidence: Evidence, pool: Executor | None = None
) -> dict[str, Finding]:
    apply = pool.map if pool else map
    findings = apply(partial(evaluate, evidence=evidence), invariants)
    return {invariant.id: finding for invariant, finding in zip(invariants, findings, strict=True)}


def evaluate(invariant: Invariant, evidence: Evidence) -> Finding:
    """The verdict, the known bugs and the diagnosis all ask for the same findings."""
    return evidence.remember(invariant, lambda: _evaluate(invariant, evidence))


def _evaluate(invariant: Invariant, evidence: Evidence) -> Finding:
    if evidence.interruption:
        return Finding("unchecked", reason=evidence.interruption)
    try:
        finding = invariant.check(evidence)
    except Unchecked as missing:
        return Finding("unchecked", reason=str(missing))
    if finding.status != "holds" or not invariant.families:
        return finding
    # Nothing holds of a trace that is not all there, even if the check never looked at it.
    if lack := lack_of(lambda: evidence.paje):
        return replace(finding, status="unchecked", reason=str(lack))
    if evidence.paje.is_cut_off:
        reason = "the trace is cut off; it holds as far as it goes"
        return replace(finding, status="unchecked", reason=reason)
    return finding
