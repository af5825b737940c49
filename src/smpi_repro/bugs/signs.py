"""A symptom, which is what we saw, and a sign, which is what a known bug would show."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.records import record
from smpi_repro.bugs import collectives
from smpi_repro.bugs.cures import Cure
from smpi_repro.bugs.functions import function_named
from smpi_repro.case.platform import NO_XML
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.registry import Invariant
from smpi_repro.simgrid import log

Algorithms = Mapping[str, Sequence[str]]  # by collective; any one of them all is enough


@record
class Symptom:
    """The violations of one invariant that are of one kind, on one resource."""

    invariant: Invariant
    kind: str
    resource: str | None
    violations: Sequence[Violation]
    evidence: Evidence

    @property
    def replay(self) -> Replay:
        """A prediction that asks for it does not fit a bare Paje file."""
        return self.evidence.replay

    def covers(self, violation: Violation) -> bool:
        """A stretch of time on the resource counts whatever its kind, which a cure may change."""
        is_alike = violation.kind == self.kind or violation.end is not None
        return is_alike and violation.resource == self.resource

    def shows_in(self, other: Evidence) -> bool:
        finding = evaluate(self.invariant, other)
        return any(map(self.covers, finding.violations_on(self.resource)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Sign:
    """An `[[effect.sign]]` of a `bug.toml`. All that it states must hold, and its cure work."""

    folder: str
    violates: Sequence[str]  # each an invariant, or `invariant: kind`

    # How the replay ended. The messages are patterns for SimGrid's first complaint.
    message: str = ""
    or_deadlock: bool = False  # which will do in place of the message
    unless_message: str = ""
    signal: str = ""
    damages_memory: bool = False
    ranks_started: bool | None = None

    # What the case holds.
    is_l07: bool | None = None
    host_solver: str = ""
    platform: str = ""  # a pattern for its text
    unless_platform: str = ""
    empty: str = ""  # a collective that is called with a count of 0
    algorithm: Algorithms = field(default_factory=dict)  # the options name it, or that selector
    runs: Algorithms = field(default_factory=dict)  # it is called, by name or through a selector
    conditions: Sequence[str] = ()  # functions of the replay

    # Functions of the symptom.
    observation: str = ""  # on the trace, our log or another replay, with no figure predicted
    figures: str = ""  # they are those that the bug predicts

    cure: Cure | None = None
    yields_to: Sequence[str] = ()  # the folders of other bugs

    def could_be(self, symptom: Symptom) -> bool:
        name = symptom.invariant.id
        return name in self.violates or f"{name}: {symptom.kind}" in self.violates

    def fits(self, symptom: Symptom) -> bool:
        """All but its cure. The cheapest checks come first, and none follows one that fails."""
        try:
            return all(self._on_the_ending(symptom)) and all(self._on_the_rest(symptom))
        except Unchecked:
            return False  # a guess is no cause

    def _on_the_ending(self, symptom: Symptom) -> Iterator[bool]:
        if self.message and not (self.or_deadlock and symptom.kind == "deadlock"):
            yield _says(symptom.replay, self.message)
        if self.unless_message:
            yield not _says(symptom.replay, self.unless_message)
        if self.signal:
            yield symptom.replay.execution.signal == self.signal
        if self.damages_memory:
            yield damages_memory(symptom.replay)
        if self.ranks_started is not None:
            yield log.ranks_started(symptom.replay.log) == self.ranks_started

    def _on_the_rest(self, symptom: Symptom) -> Iterator[bool]:
        if self.is_l07 is not None:
            yield symptom.replay.options.is_l07 == self.is_l07
        if self.host_solver:
            yield symptom.replay.options.host_solver == self.host_solver
        if self.platform:
            yield _platform_has(symptom.replay, self.platform)
        if self.unless_platform:
            yield not _platform_has(symptom.replay, self.unless_platform)
        if self.empty:
            yield 0 in collectives.values(symptom.replay, self.empty, "count")
        if self.algorithm:
            chosen = symptom.replay.options.algorithm
            yield any(chosen(name) in names for name, names in self.algorithm.items())
        for name in self.conditions:
            yield function_named(name, self.folder, "predict")(symptom.replay)
        if self.runs:
            yield any(collectives.runs(symptom.replay, *entry) for entry in self.runs.items())
        for name in filter(None, (self.observation, self.figures)):
            yield function_named(name, self.folder, "predict")(symptom)


def damages_memory(replay: Replay) -> bool:
    """How such a fault shows is chance, so its signal and its words tell nothing more."""
    shows = replay.execution.signal == "SIGSEGV" or log.corruption(replay.log) is not None
    return shows and log.ranks_started(replay.log)


def _says(replay: Replay, pattern: str) -> bool:
    return re.search(pattern, log.fatal_message(replay.log) or "") is not None


def _platform_has(replay: Replay, pattern: str) -> bool:
    platform = replay.case.platform
    if platform and platform.library:
        raise Unchecked(NO_XML)
    return platform is not None and re.search(pattern.encode(), platform.text) is not None
