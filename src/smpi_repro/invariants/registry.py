"""What an invariant is, and all those that there are."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Flag, auto
from functools import cache
from typing import TYPE_CHECKING

from smpi_repro.base.errors import SmpiReproError, excerpt, suggestion
from smpi_repro.base.records import record
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.finding import Finding
from smpi_repro.paje.header import Family

if TYPE_CHECKING:
    from smpi_repro.evidence.replay import Replay

ENTRY_POINT_GROUP = "smpi_repro.invariants"


class Need(Flag):
    """An invariant is on by default where all that it needs is at hand."""

    NOTHING = 0
    VARIABLES = auto()  # these four are the parts of a trace
    STATES = auto()
    LINKS = auto()
    EVENTS = auto()
    TRACE = VARIABLES | STATES | LINKS | EVENTS
    EXTRA_FIELDS = auto()
    FOREIGN_WRITER = auto()  # on a trace of ours, it would test only our own writer
    PLATFORM = auto()
    REPLAY = auto()
    STATED_TIME = auto()
    SOLVER = auto()
    ACTIVITY = auto()  # our replayer's log, which takes a second replay under SimGrid's tracer
    BOUNDS = auto()  # ours, on time, which are those of ptask_L07
    SECOND_OPINION = SOLVER | ACTIVITY | BOUNDS
    REPEATS = auto()
    REQUEST = auto()  # it is on only where it is named or expected


_FAMILIES: dict[Need, Family] = {
    Need.VARIABLES: "variables",
    Need.STATES: "states",
    Need.LINKS: "links",
    Need.EVENTS: "events",
}

Check = Callable[[Evidence], Finding]


@record
class Invariant:
    id: str
    needs: Need
    check: Check
    rule: str = ""  # when it holds, for a reader of a report who has not seen our manual
    limit_name: str = "capacity"  # what a violation's value is held against
    source: str | None = None  # the file that defines a user's invariant
    line: int | None = None

    @property
    def families(self) -> set[Family]:
        return {family for need, family in _FAMILIES.items() if need in self.needs}

    def bears_on(self, evidence: Evidence) -> bool:
        return evidence.writer.is_foreign or Need.FOREIGN_WRITER not in self.needs


_registered: dict[str, Invariant] = {}


def register(invariant: Invariant) -> Invariant:
    """Only the same definition, in a file that is loaded again, may take an id that is in use."""
    earlier = _registered.get(invariant.id)
    if earlier and (earlier.source, earlier.line) != (invariant.source, invariant.line):
        owner = f"{earlier.source}:{earlier.line}" if earlier.source else "smpi-repro"
        raise SmpiReproError(f"{owner} already has an invariant {invariant.id}; choose another id")
    _registered[invariant.id] = invariant
    return invariant


def of_a_trace(
    id: str, rule: str, needs: Need, limit_name: str = "capacity"
) -> Callable[[Check], Invariant]:
    """Register a built-in invariant that a bare Paje file is enough for."""
    return lambda check: register(Invariant(id, needs, check, rule, limit_name))


def of_a_replay(
    id: str, rule: str, needs: Need = Need.NOTHING, limit_name: str = "capacity"
) -> Callable[[Callable[[Replay], Finding]], Invariant]:
    """The same for one that needs the case too."""
    add = of_a_trace(id, rule, needs | Need.REPLAY, limit_name)
    return lambda check: add(lambda evidence: check(evidence.replay))


def registered() -> list[Invariant]:
    return list(_registered.values())


def is_users_code_loaded() -> bool:
    return any(invariant.source for invariant in _registered.values())


def fault_in_name(id: str) -> str | None:
    if id not in _registered:
        _load_entry_points()
    if id in _registered:
        return None
    every = f"use {', '.join(_registered)}, or load one of your own with --plugin"
    return f"unknown invariant {excerpt(id)}; {suggestion(id, _registered, every)}"


def named(id: str) -> Invariant:
    if fault := fault_in_name(id):
        raise SmpiReproError(fault)
    return _registered[id]


def require_known(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(named(id).id for id in ids)


@cache
def _load_entry_points() -> None:
    """Only once an id is unknown: looking for them takes longer than a small replay."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            raise SmpiReproError(
                f"the invariants of {entry.value} cannot be loaded ({error!r}); "
                "repair or uninstall their package"
            ) from error
