"""Group violations by cause: one bug often violates several invariants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.lazy import if_known
from smpi_repro.bugs import KNOWN_BUGS, KnownBug, RootCause
from smpi_repro.bugs.crashes import damages_memory, gets_past_loading
from smpi_repro.bugs.predictions import Symptom
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.possible import time_possible
from smpi_repro.invariants.registry import Need, named
from smpi_repro.invariants.timing import simulated_time

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_Place = tuple[str, str, str | None]


@dataclass(frozen=True)
class Cause:
    id: str  # for a known bug, the case that shows it; otherwise `invariant: kind`
    explanation: str | None = None  # for a known bug, like `root`
    signs: tuple[tuple[str, str], ...] = ()  # each an invariant and a kind of violation
    root: RootCause | None = None
    # Each sign with a resource that it shows on.
    places: frozenset[_Place] = field(default=frozenset(), repr=False, compare=False)

    def accounts_for(self, invariant: str, violation: Violation) -> bool:
        return (invariant, violation.kind, violation.resource) in self.places

    @property
    def known(self) -> bool:
        return self.explanation is not None

    @property
    def invariants(self) -> list[str]:
        return list(dict.fromkeys(invariant for invariant, _ in self.signs))


def find_causes(
    findings: Mapping[str, Finding], evidence: Evidence, pool: Executor | None = None
) -> tuple[Cause, ...]:
    """A kind of violation has two causes if a known bug explains it on some resources only."""
    confirmation = _Confirmation(evidence, _not_fixed_in(evidence))

    def bugs_behind(symptom: Symptom) -> list[KnownBug]:
        is_certain = findings[symptom.invariant.id].status == "violated"
        return confirmation.bugs_behind(symptom) if is_certain and evidence.is_from_simgrid else []

    symptoms = [found for name in findings for found in _symptoms(name, findings[name], evidence)]
    confirmed = (pool.map if pool else map)(bugs_behind, symptoms)
    causes: dict[str, Cause] = {}
    places: dict[str, list[_Place]] = defaultdict(list)
    for symptom, bugs in zip(symptoms, confirmed, strict=True):
        known = [Cause(bug.id, bug.explanation, root=bug.root) for bug in bugs]
        for cause in known or [Cause(f"{symptom.invariant.id}: {symptom.kind}")]:
            causes.setdefault(cause.id, cause)
            places[cause.id].append((symptom.invariant.id, symptom.kind, symptom.resource))
    return tuple(_shown_at(cause, places[cause.id]) for cause in causes.values())


def _not_fixed_in(evidence: Evidence) -> list[KnownBug]:
    """On a build with a bug's fix, the same signs are those of another bug."""
    fixes = if_known(lambda: evidence.replay.build.fixes) or ()
    return [bug for bug in KNOWN_BUGS if bug.root.fix not in fixes]


def _shown_at(cause: Cause, places: Sequence[_Place]) -> Cause:
    signs = dict.fromkeys((invariant, kind) for invariant, kind, _ in places)
    return replace(cause, signs=tuple(signs), places=frozenset(places))


def wholly_known(causes: Sequence[Cause]) -> set[str]:
    """The invariants whose every violation is that of a known bug."""
    known = {name for cause in causes if cause.known for name in cause.invariants}
    return known - {name for cause in causes if not cause.known for name in cause.invariants}


def cured(case: Case, causes: Sequence[Cause]) -> Case:
    roots = {cause.root for cause in causes}
    ids = {cause.id for cause in causes}
    return _with_cures(case, [bug for bug in KNOWN_BUGS if bug.id in ids and bug.root in roots])


def _with_cures(case: Case, bugs: Sequence[KnownBug]) -> Case:
    for bug in bugs:
        if bug.cure:
            case = bug.cure.apply(case) or case
    return case


def _symptoms(name: str, finding: Finding, evidence: Evidence) -> Iterator[Symptom]:
    grouped: dict[tuple[str, str | None], list[Violation]] = defaultdict(list)
    for violation in finding.violations:
        grouped[violation.kind, violation.resource].append(violation)
    invariant = named(name)
    for (kind, resource), violations in grouped.items():
        yield Symptom(invariant, kind, resource, violations, evidence)


class _Confirmation:
    """Each cured case is replayed once, however many symptoms it is asked about."""

    def __init__(self, evidence: Evidence, suspects: Sequence[KnownBug]) -> None:
        self._evidence, self._suspects = evidence, suspects
        self._variants: dict[tuple[str, ...], Replay | None] = {}

    def bugs_behind(self, symptom: Symptom) -> list[KnownBug]:
        uncured = []
        for bug in self._suspects:
            if not (bug.could_cause(symptom) and _is_predicted(bug, symptom)):
                continue
            if bug.cure is None or self._vanishes(symptom, [bug]):
                return [bug]
            if self._cured([bug]):
                uncured.append(bug)
        # Two bugs can each be enough to cause it. Then it takes both cures, and needs each.
        if len(uncured) < 2 or not self._vanishes(symptom, uncured):
            return []
        return [
            bug
            for bug in uncured
            if not self._vanishes(symptom, [other for other in uncured if other is not bug])
        ]

    def _vanishes(self, symptom: Symptom, bugs: Sequence[KnownBug]) -> bool:
        variant = self._cured(bugs)
        if variant is None:
            return False
        if symptom.invariant is completes and gets_past_loading(self._evidence.replay, variant):
            return True  # whatever stops it now is another bug, though it may look the same
        if symptom.shows_in(variant):
            return False
        finding = evaluate(symptom.invariant, variant)
        relation = finding.relations.get(symptom.kind)
        if relation and relation.status != "holds":
            return False  # with the cure, it no longer applies or fails in another way
        if symptom.invariant is completes:
            # The replay may go on to another bug. But damaged memory shows in many ways.
            may_be_the_same = damages_memory(self._evidence.replay) and damages_memory(variant)
            return not may_be_the_same or self._is_stopped_by_another(variant, bugs)
        if symptom.invariant in (simulated_time, time_possible):
            # These need no trace of SimGrid's, and a time may be wrong in the other direction.
            return finding.status == "holds"
        # With no trace, or a broken one, the violation is only out of sight.
        if Need.SOLVER in symptom.invariant.needs:
            variant = variant.solver
        return variant.has_trace

    def _is_stopped_by_another(self, variant: Evidence, cured: Sequence[KnownBug]) -> bool:
        others = _Confirmation(variant, [bug for bug in self._suspects if bug not in cured])
        symptoms = _symptoms(completes.id, evaluate(completes, variant), variant)
        return any(map(others.bugs_behind, symptoms))

    def _cured(self, bugs: Sequence[KnownBug]) -> Replay | None:
        """None if the cures change nothing, or if we could not read all of the case."""
        changes = tuple(bug.cure.change for bug in bugs if bug.cure)
        if changes not in self._variants and self._evidence.known_demand:
            original = self._evidence.replay.case
            case = _with_cures(original, bugs)
            self._variants[changes] = (
                None if case is original else self._evidence.replay.of_case(case)
            )
        return self._variants.get(changes)


def _is_predicted(bug: KnownBug, symptom: Symptom) -> bool:
    try:
        return bug.predicts is None or bug.predicts(symptom)
    except Unchecked:
        return False  # a guess is no cause
