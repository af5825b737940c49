"""What an invariant answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from smpi_repro.base.errors import excerpt

Status = Literal["holds", "violated", "suspected", "unchecked"]

LISTED = 100  # violations; each resource's worst is listed too, so that an expectation can name any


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


@dataclass(frozen=True)
class Finding:
    status: Status
    count: int = 0
    violations: tuple[Violation, ...] = ()
    reason: str | None = None
    assumptions: tuple[str, ...] = ()
    unchecked_resources: Mapping[str, str] = field(default_factory=dict)  # with the reason for each
    outcomes: Mapping[str, int] = field(default_factory=dict)  # of repeated replays


def by_ratio(violation: Violation) -> float:
    """How far a value is from its limit, above or below."""
    ratio = violation.ratio
    return float("inf") if ratio is None or ratio <= 0 else max(ratio, 1 / ratio)


class Tally:
    """Adds up what is found resource by resource, and keeps the contract's rules on evidence in one place."""

    def __init__(self, badness: Callable[[Violation], float] = by_ratio) -> None:
        self._badness = badness
        self._violations: list[Violation] = []
        self._count = self._checked = 0
        self._certain = False
        self._assumptions: dict[str, None] = {}
        self._unchecked: dict[str, str] = {}
        self._gaps: list[str] = []

    def checked(
        self, violations: Iterable[Violation] = (), count: int = 0, assuming: Sequence[str] = ()
    ) -> None:
        """`count` is for a list that was cut short."""
        found = list(violations)
        self._checked += 1
        self._violations += found
        self._count += max(count, len(found))
        self._certain |= bool(found) and not assuming
        self._assumptions.update(dict.fromkeys(assuming))

    def does_not_apply(self, resource: str, reason: str) -> None:
        self._unchecked[resource] = reason

    def lacks_evidence(self, resource: str, reason: str) -> None:
        """Unlike a resource that the invariant does not apply to, this stops it from holding."""
        self._unchecked[resource] = reason
        self._gaps.append(f"{excerpt(resource)}: {reason}")

    def finding(self, if_nothing_checked: str) -> Finding:
        status: Status = "holds"
        reason = None
        if self._count:
            status = "violated" if self._certain else "suspected"
        elif self._gaps:
            more = f" (and {len(self._gaps) - 1} more)" if len(self._gaps) > 1 else ""
            status, reason = "unchecked", self._gaps[0] + more
        elif not self._checked:
            status, reason = "unchecked", next(iter(self._unchecked.values()), if_nothing_checked)
        listed, seen = list[Violation](), set()
        for violation in sorted(self._violations, key=self._badness, reverse=True):
            if len(listed) < LISTED or (violation.resource, violation.kind) not in seen:
                listed.append(violation)
                seen.add((violation.resource, violation.kind))
        return Finding(
            status, self._count, tuple(listed), reason, tuple(self._assumptions), self._unchecked
        )
