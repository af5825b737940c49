"""What an invariant answers."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, cast

from smpi_repro.base.errors import excerpt
from smpi_repro.base.lazy import lazy
from smpi_repro.base.records import record

# `error` is for a user's invariant that raised.
Status = Literal["holds", "violated", "suspected", "unchecked", "error"]

LISTED = 100  # violations; each resource's worst is listed too, so an expectation can name any
VARIANTS_FOLDER = "variants"

_FIELDS_BY_TYPE: dict[type, tuple[str, ...]] = {
    str: ("kind", "message", "resource", "unit"),
    float: ("start", "end", "value", "limit", "ratio"),
    int: ("line",),
}


@dataclass(frozen=True)
class Violation:
    kind: str  # tells one sort of violation of an invariant from another
    message: str
    resource: str | None = None
    start: float | None = None
    end: float | None = None
    value: float | None = None
    limit: float | None = None
    ratio: float | None = None
    unit: str = ""
    line: int | None = None  # in the trace
    ranks: tuple[int, ...] | None = None

    def with_ranks(self, ranks: tuple[int, ...]) -> Violation:
        """Unlike `replace`, this does not word it."""
        fields: dict[str, Any] = {**vars(self), "ranks": ranks}
        return Violation(**fields)

    def in_plain_types(self) -> Violation:
        """A user's figures may well be NumPy's, which neither JSON nor TOML can hold."""
        plain: dict[str, Any] = {
            name: convert(value)
            for convert, names in _FIELDS_BY_TYPE.items()
            for name in names
            if (value := getattr(self, name)) is not None
        }
        ranks = None if self.ranks is None else tuple(map(int, self.ranks))
        return replace(self, **plain, ranks=ranks)


class _Words:
    """A message may be a function that words it when it is read: of thousands, a few are shown."""

    def __get__(self, violation: Violation | None, owner: type | None = None) -> object:
        if violation is None:
            raise AttributeError("message")  # as for any field with no default
        fields = vars(violation)
        if callable(fields["message"]):
            fields["message"] = fields["message"](violation)
        return fields["message"]

    def __set__(self, violation: Violation, words: object) -> None:
        vars(violation)["message"] = words


Violation.message = _Words()  # type: ignore[assignment]


def when_read(words: Callable[[Violation], str]) -> str:
    """For a violation's message."""
    return cast(str, words)


@record
class RelationOutcome:
    status: Literal["holds", "violated", "inapplicable", "unchecked"]
    reason: str | None = None  # for the last two
    variant: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # if violated, its files
    violation: Violation | None = None


@dataclass(frozen=True)
class Finding:
    status: Status
    count: int = 0
    violations: tuple[Violation, ...] = ()
    reason: str | None = None
    assumptions: tuple[str, ...] = ()
    unchecked_resources: Mapping[str, str] = field(default_factory=dict)  # with their reasons
    outcomes: Mapping[str, int] = field(default_factory=dict)  # of repeated replays
    relations: Mapping[str, RelationOutcome] = field(default_factory=dict)
    # Unchecked, although there was something to check. Then there is no pass.
    is_blind: bool = False

    def violations_on(self, resource: str | None) -> Sequence[Violation]:
        return self._by_resource.get(resource, ())

    @lazy
    def _by_resource(self) -> Mapping[str | None, Sequence[Violation]]:
        grouped = defaultdict(list)
        for violation in self.violations:
            grouped[violation.resource].append(violation)
        return grouped


def by_ratio(violation: Violation) -> float:
    """How far a value is from its limit, above or below."""
    ratio = violation.ratio
    if ratio is None or ratio <= 0:
        return math.inf
    return max(ratio, 1 / ratio)


class Tally:
    """Adds up what is found resource by resource, and keeps the rules of evidence in one place."""

    def __init__(self, badness: Callable[[Violation], float] = by_ratio) -> None:
        self._badness = badness
        self._violations: list[Violation] = []
        self._count = 0
        self._anything_checked = False
        self._certain = False
        self._assumptions: dict[str, None] = {}
        self._unchecked: dict[str, str] = {}
        self._gaps: list[str] = []
        self._blind_spots: list[str] = []

    def checked(
        self, violations: Iterable[Violation] = (), count: int = 0, assuming: Sequence[str] = ()
    ) -> None:
        """`count` is for a list that was cut short."""
        found = list(violations)
        self._anything_checked = True
        self._violations += found
        self._count += max(count, len(found))
        if assuming:
            self._assumptions.update(dict.fromkeys(assuming))
        elif found:
            self._certain = True

    def does_not_apply(self, resource: str, reason: str) -> None:
        self._unchecked[resource] = reason

    def lacks_evidence(self, resource: str, reason: str) -> None:
        """Unlike a resource that the invariant does not apply to, this stops it from holding."""
        self._unchecked[resource] = reason
        self._gaps.append(f"{excerpt(resource)}: {reason}")

    def is_blind_to(self, resource: str, reason: str) -> None:
        """It was certainly in use, and nothing shows how much. This stops the case from passing."""
        self._unchecked[resource] = reason
        self._blind_spots.append(f"{excerpt(resource)}: {reason}")

    def finding(self, if_nothing_checked: str = "there is nothing to check") -> Finding:
        status, reason = self._status(if_nothing_checked)
        assumptions = tuple(self._assumptions)
        found = Finding(status, self._count, self._worst(), reason, assumptions, self._unchecked)
        return replace(found, is_blind=status == "unchecked" and bool(self._blind_spots))

    def _status(self, if_nothing_checked: str) -> tuple[Status, str | None]:
        if self._count:
            return "violated" if self._certain else "suspected", None
        if gaps := self._blind_spots + self._gaps:
            first, *others = gaps
            return "unchecked", f"{first} (and {len(others)} more)" if others else first
        if not self._anything_checked:
            return "unchecked", next(iter(self._unchecked.values()), if_nothing_checked)
        return "holds", None

    def _worst(self) -> tuple[Violation, ...]:
        listed: list[Violation] = []
        seen = set()
        for violation in sorted(self._violations, key=self._badness, reverse=True):
            subject = violation.resource, violation.kind
            if len(listed) < LISTED or subject not in seen:
                listed.append(violation)
                seen.add(subject)
        return tuple(listed)
