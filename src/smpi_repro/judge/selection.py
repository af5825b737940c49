"""Which invariants are checked."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from smpi_repro.base.records import record
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.registry import Invariant, Need, registered
from smpi_repro.invariants.registry import named as invariant_named
from smpi_repro.invariants.relations import relations_hold
from smpi_repro.judge.request import Request

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Expectation
    from smpi_repro.evidence.replay import Replay

_OF_ANY_TRACE = Need.TRACE | Need.FOREIGN_WRITER
_OF_ANY_REPLAY = _OF_ANY_TRACE | Need.PLATFORM | Need.REPLAY | Need.ACTIVITY


@record
class Selection:
    chosen: Sequence[Invariant] = ()
    named: Collection[str] = ()  # these may not stay unchecked
    left_out: tuple[str, ...] = ()  # since they would test only our own writer
    expectations: Sequence[Expectation] = ()
    tolerance: float = 0
    is_approximate: bool = False  # the case, as a recording of its program

    @property
    def needs(self) -> Need:
        needs = Need.NOTHING
        for invariant in self.chosen:
            needs |= invariant.needs
        return needs


def select_for_trace(request: Request, *, has_platform: bool) -> Selection:
    at_hand = _OF_ANY_TRACE | Need.PLATFORM if has_platform else _OF_ANY_TRACE
    wanted = set(request.invariants) or _served_by(at_hand)
    return Selection(_in_order(wanted), named=set(request.invariants))


def select_for_case(replay: Replay, request: Request) -> Selection:
    manifest, build = replay.case.manifest, replay.build
    expectations = manifest.expectations(build.version)
    if replay.tracer != manifest.tracer:
        expectations = [entry for entry in expectations if _outlives_its_tracer(entry, replay)]
    cured = [entry for entry in expectations if entry.is_cured_by(build.fixes)]
    expectations = [entry for entry in expectations if entry not in cured]
    named = {completes.id, *(manifest.invariants or ())}
    # A bug is gone only if the invariant that showed it is checked, and holds.
    named |= {entry.invariant for entry in cured if not entry.if_checked}
    required = named | {entry.invariant for entry in expectations if not entry.if_checked}

    # A flag, or a stated time, adds its invariants even to a case that lists its own.
    flagged = set()
    if request.probe:
        flagged |= _served_only_with(Need.SOLVER)
    if request.relations:
        flagged.add(relations_hold.id)
    if request.repeat > 1:
        flagged |= _served_only_with(Need.REPEATS)
    if manifest.simulated_time is not None:
        flagged |= _served_only_with(Need.STATED_TIME)
    by_default = _defaults(replay, request, required) if manifest.invariants is None else set()
    wanted = _in_order(((by_default | flagged) - set(manifest.ignore)) | required)

    left_out = [invariant for invariant in wanted if not invariant.bears_on(replay)]
    return Selection(
        chosen=[invariant for invariant in wanted if invariant not in left_out],
        named=named,
        left_out=tuple(invariant.id for invariant in left_out),
        expectations=expectations,
        tolerance=manifest.tolerance,
        is_approximate=manifest.is_approximate,
    )


def _outlives_its_tracer(expectation: Expectation, replay: Replay) -> bool:
    """What a case expects of one tracer's trace, or of its crash, says nothing of the other's."""
    if expectation.invariant == completes.id:
        return not replay.execution.completed
    return not invariant_named(expectation.invariant).families


def _defaults(replay: Replay, request: Request, required: set[str]) -> set[str]:
    at_hand = _OF_ANY_REPLAY
    if replay.tracer == "solver" or required & _served_only_with(Need.SOLVER):
        at_hand |= Need.SOLVER
    elif not request.may_replay_again:
        at_hand &= ~Need.ACTIVITY
    if replay.options.is_l07:
        at_hand |= Need.BOUNDS
    return _served_by(at_hand)


def _served_by(at_hand: Need) -> set[str]:
    return {invariant.id for invariant in registered() if invariant.needs in at_hand}


def _served_only_with(extra: Need) -> set[str]:
    return _served_by(_OF_ANY_REPLAY | extra) - _served_by(_OF_ANY_REPLAY)


def _in_order(ids: Collection[str]) -> list[Invariant]:
    return [invariant for invariant in registered() if invariant.id in ids]
