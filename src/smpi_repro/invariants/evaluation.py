"""Run invariants on evidence."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing, Unchecked
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.registry import Invariant

# The verdict, the known bugs and the diagnosis all ask for the same findings.
_findings: WeakKeyDictionary[Evidence, dict[Invariant, Finding]] = WeakKeyDictionary()


def evaluate_all(
    invariants: Sequence[Invariant], evidence: Evidence, pool: Executor | None = None
) -> dict[str, Finding]:
    apply = pool.map if pool else map
    findings = apply(partial(evaluate, evidence=evidence), invariants)
    return {invariant.id: finding for invariant, finding in zip(invariants, findings, strict=True)}


def evaluate(invariant: Invariant, evidence: Evidence) -> Finding:
    known = _findings.setdefault(evidence, {})
    if invariant not in known:
        known[invariant] = _evaluate(invariant, evidence)
    return known[invariant]


def _evaluate(invariant: Invariant, evidence: Evidence) -> Finding:
    if evidence.interruption:
        return Finding("unchecked", reason=evidence.interruption.reason)
    try:
        finding = invariant.check(evidence)
    except Unchecked as missing:
        return Finding("unchecked", reason=str(missing))
    if finding.status != "holds" or not invariant.families:
        return finding
    # Nothing holds of a trace that is not all there, even if the check never looked at it.
    if isinstance(evidence.paje, Missing):
        return replace(finding, status="unchecked", reason=evidence.paje.reason)
    if evidence.paje.is_cut_off:
        reason = "the trace is cut off; it holds as far as it goes"
        return replace(finding, status="unchecked", reason=reason)
    return finding
