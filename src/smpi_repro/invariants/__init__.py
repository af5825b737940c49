"""Invariants: pure functions from evidence to a finding."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from smpi_repro.base.errors import SmpiReproError, excerpt, suggestion
from smpi_repro.evidence.evidence import Evidence, Missing, Unchecked
from smpi_repro.invariants import capacity, outcome, solver, stated, structure, work
from smpi_repro.invariants.activity import with_ranks
from smpi_repro.invariants.finding import Finding
from smpi_repro.paje.header import FAMILIES, Family

# What makes an invariant apply when the user has not named it.
Given = Literal["trace", "platform", "replay", "stated time", "probe", "repeat", "a request"]


@dataclass(frozen=True)
class Invariant:
    check: Callable[[Evidence], Finding]
    applies_given: Given
    reads: Iterable[Family] = ()
    names_ranks: bool = False


_USAGE: tuple[Family, ...] = ("variables",)
INVARIANTS = {
    "completes": Invariant(outcome.completes, "replay"),
    "host-capacity": Invariant(capacity.host_capacity, "trace", _USAGE, names_ranks=True),
    "link-capacity": Invariant(capacity.link_capacity, "trace", _USAGE, names_ranks=True),
    "non-negative": Invariant(capacity.non_negative, "trace", _USAGE),
    "work-conserved": Invariant(work.work_conserved, "replay", _USAGE),
    "capacity-traced": Invariant(stated.capacity_traced, "platform", _USAGE),
    "capacity-present": Invariant(stated.capacity_present, "a request", _USAGE),
    "well-formed": Invariant(structure.well_formed, "trace", FAMILIES),
    "time-ordered": Invariant(structure.time_ordered, "trace", ("variables", "states")),
    "messages-paired": Invariant(structure.messages_paired, "trace", ("links",)),
    "simulated-time": Invariant(outcome.simulated_time, "stated time"),
    "solver-capacity": Invariant(solver.solver_capacity, "probe", names_ranks=True),
    "trace-matches-solver": Invariant(solver.trace_matches_solver, "probe", _USAGE),
    "deterministic": Invariant(outcome.deterministic, "repeat"),
}


def unknown_invariant(name: str) -> str | None:
    if name in INVARIANTS:
        return None
    return f"unknown invariant {excerpt(name)}; {suggestion(name, INVARIANTS, 'use ' + ', '.join(INVARIANTS))}"


def require_known(names: Iterable[str] | None) -> tuple[str, ...]:
    for name in names or ():
        if fault := unknown_invariant(name):
            raise SmpiReproError(fault)
    return tuple(names or ())


def applying(*given: Given) -> set[str]:
    return {name for name, invariant in INVARIANTS.items() if invariant.applies_given in given}


def families_read_by(names: Iterable[str]) -> frozenset[Family]:
    return frozenset(family for name in names for family in INVARIANTS[name].reads)


def evaluate(
    names: Collection[str], evidence: Evidence, pool: Executor | None = None
) -> dict[str, Finding]:
    chosen = {name: invariant for name, invariant in INVARIANTS.items() if name in names}
    findings = (pool.map if pool else map)(partial(_evaluate, evidence=evidence), chosen.values())
    return dict(zip(chosen, findings, strict=True))


def _evaluate(invariant: Invariant, evidence: Evidence) -> Finding:
    try:
        finding = invariant.check(evidence)
    except Unchecked as missing:
        return Finding("unchecked", reason=str(missing))
    partial = (
        invariant.reads
        and not isinstance(evidence.trace, Missing)
        and structure.is_cut_off(evidence.trace)
    )
    if partial and finding.status == "holds":
        return replace(
            finding, status="unchecked", reason="the trace is cut off; it holds as far as it goes"
        )
    return with_ranks(finding, evidence) if invariant.names_ranks else finding
