"""Group violations by cause: one bug often violates several invariants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from smpi_repro.base.lazy import if_known, lazy
from smpi_repro.base.records import record
from smpi_repro.bugs.bug import Bug, Effect, RootCause, known_bugs
from smpi_repro.bugs.signs import Sign, Symptom, damages_memory
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.possible import time_possible
from smpi_repro.invariants.registry import Need, named
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.simgrid import log

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_Place = tuple[str, str, str | None]


@record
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


@dataclass(frozen=True, eq=False)
class Suspect:
    """One way in which a known bug shows."""

    bug: Bug
    effect: Effect
    sign: Sign

    @lazy
    def cause(self) -> Cause:
        return Cause(self.effect.id, self.effect.explanation, root=self.bug.root)

    @lazy
    def weight(self) -> int:
        """Figures weigh more than a cure that works, and that more than anything else."""
        return 2 if self.sign.figures else 1 if self.sign.cure else 0


def find_causes(findings: Mapping[str, Finding], evidence: Evidence) -> tuple[Cause, ...]:
    """A kind of violation has two causes if a known bug explains it on some resources only."""
    confirmation, is_from_simgrid = _Confirmation(evidence), evidence.is_from_simgrid
    causes: dict[str, Cause] = {}
    places: dict[str, list[_Place]] = defaultdict(list)
    for name, finding in findings.items():
        may_be_known = finding.status == "violated" and is_from_simgrid
        for symptom in _symptoms(name, finding, evidence):
            place = name, symptom.kind, symptom.resource
            bugs = confirmation.bugs_behind(symptom) if may_be_known else []
            for cause in [it.cause for it in bugs] or [Cause(f"{name}: {symptom.kind}")]:
                causes.setdefault(cause.id, cause)
                places[cause.id].append(place)
    return tuple(_shown_at(cause, places[cause.id]) for cause in causes.values())


def _shown_at(cause: Cause, places: Sequence[_Place]) -> Cause:
    signs = dict.fromkeys((invariant, kind) for invariant, kind, _ in places)
    return replace(cause, signs=tuple(signs), places=frozenset(places))


def wholly_known(causes: Sequence[Cause]) -> set[str]:
    """The invariants whose every violation is that of a known bug."""
    known = {name for cause in causes if cause.known for name in cause.invariants}
    return known - {name for cause in causes if not cause.known for name in cause.invariants}


def cured(case: Case, causes: Sequence[Cause]) -> Case:
    """With the cure of each sign of each known cause."""
    signs = [
        sign
        for cause in causes
        if cause.root
        for bug in known_bugs(cause.root.function)
        for effect in bug.effects
        if (bug.root, effect.id) == (cause.root, cause.id)
        for sign in effect.signs
    ]
    return _with_cures(case, signs)


def _with_cures(case: Case, signs: Iterable[Sign]) -> Case:
    for sign in signs:
        if sign.cure:
            case = sign.cure.apply(case) or case
    return case


def _symptoms(name: str, finding: Finding, evidence: Evidence) -> Iterator[Symptom]:
    grouped: dict[tuple[str, str | None], list[Violation]] = defaultdict(list)
    for violation in finding.violations:
        grouped[violation.kind, violation.resource].append(violation)
    invariant = named(name)
    for (kind, resource), violations in grouped.items():
        yield Symptom(invariant, kind, resource, violations, evidence)


def suspects_of(symptom: Symptom) -> list[Suspect]:
    """Sorted so that several causes are always listed, and cured, in the same order."""
    return [
        Suspect(bug, effect, sign)
        for bug in sorted(known_bugs(symptom.invariant.id), key=lambda bug: bug.name)
        for effect in bug.effects
        for sign in effect.signs
        if sign.could_be(symptom)
    ]


def prevailing(suspects: Sequence[Suspect], confirms: Callable[[Suspect], bool]) -> list[Suspect]:
    """The confirmed ones of the greatest weight, less those that yield to one that is confirmed.

    A sign yields to the bugs in its `yields_to`, to the earlier signs of its own bug, and to
    whatever those yield to. If that leaves several bugs, each is named.
    """
    confirms = _once(confirms)

    def is_outdone(suspect: Suspect, peers: list[Suspect]) -> bool:
        own = [peer for peer in peers[: peers.index(suspect)] if peer.bug is suspect.bug]
        others = [peer for peer in peers if peer.bug.name in suspect.sign.yields_to]
        return any(is_outdone(it, peers) or confirms(it) for it in own + others)

    for weight in sorted({suspect.weight for suspect in suspects}, reverse=True):
        peers = [suspect for suspect in suspects if suspect.weight == weight]
        if found := [it for it in peers if not is_outdone(it, peers) and confirms(it)]:
            return found
    return []


def _once(question: Callable[[Suspect], bool]) -> Callable[[Suspect], bool]:
    """`functools.cache` takes longer to set up than most symptoms take to settle."""
    answers: dict[Suspect, bool] = {}

    def answer(suspect: Suspect) -> bool:
        if suspect not in answers:
            answers[suspect] = question(suspect)
        return answers[suspect]

    return answer


class _Confirmation:
    """Each cured case is replayed once, however many symptoms it is asked about."""

    def __init__(self, evidence: Evidence, ruled_out: Collection[Sign] = ()) -> None:
        self._evidence, self._ruled_out = evidence, ruled_out
        # On a build with a bug's fix, the same signs are those of another bug.
        self._fixes = if_known(lambda: evidence.replay.build.fixes) or ()
        self._suspects: dict[tuple[str, str], list[Suspect]] = {}
        self._variants: dict[tuple[str, ...], Replay | None] = {}

    def bugs_behind(self, symptom: Symptom) -> list[Suspect]:
        @_once
        def fits(suspect: Suspect) -> bool:
            is_possible = not (
                suspect.bug.root.fix in self._fixes or suspect.sign in self._ruled_out
            )
            return is_possible and suspect.sign.fits(symptom)

        def confirms(suspect: Suspect) -> bool:
            return fits(suspect) and (not suspect.sign.cure or self._vanishes(symptom, [suspect]))

        key = symptom.invariant.id, symptom.kind  # thousands of hosts may have the same
        if key not in self._suspects:
            self._suspects[key] = suspects_of(symptom)
        if found := prevailing(self._suspects[key], confirms):
            return found
        # Two bugs can each be enough to cause it. Then it takes both cures, and needs each.
        uncured = [it for it in self._suspects[key] if fits(it) and self._cured([it])]
        if len(uncured) < 2 or not self._vanishes(symptom, uncured):
            return []
        return [
            bug
            for bug in uncured
            if not self._vanishes(symptom, [other for other in uncured if other is not bug])
        ]

    def _vanishes(self, symptom: Symptom, bugs: Sequence[Suspect]) -> bool:
        variant = self._cured(bugs)
        if variant is None:
            return False
        if symptom.invariant is completes and _gets_past_loading(self._evidence.replay, variant):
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

    def _is_stopped_by_another(self, variant: Evidence, cured: Sequence[Suspect]) -> bool:
        others = _Confirmation(variant, [*self._ruled_out, *(it.sign for it in cured)])
        symptoms = _symptoms(completes.id, evaluate(completes, variant), variant)
        return any(map(others.bugs_behind, symptoms))

    def _cured(self, bugs: Sequence[Suspect]) -> Replay | None:
        """None if the cures change nothing, or if we could not read all of the case."""
        changes = tuple(bug.sign.cure.wording for bug in bugs if bug.sign.cure)
        if changes not in self._variants and self._evidence.known_demand:
            original = self._evidence.replay.case
            case = _with_cures(original, (bug.sign for bug in bugs))
            self._variants[changes] = (
                None if case is original else self._evidence.replay.of_case(case)
            )
        return self._variants.get(changes)


def _gets_past_loading(original: Replay, variant: Replay) -> bool:
    """The variant's ranks start, and the original's never did."""
    return not log.ranks_started(original.log) and log.ranks_started(variant.log)
