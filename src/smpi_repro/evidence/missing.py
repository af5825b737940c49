"""Evidence that is not there, and why."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.model.tasks import Uncovered
from smpi_repro.paje.reader import MalformedEvent

Value = TypeVar("Value")


@dataclass(frozen=True)
class Missing:
    reason: str


@dataclass(frozen=True)
class Malformed(Missing):
    """A trace that cannot be read past this line."""

    line: int | None

    @staticmethod
    def by(error: MalformedEvent) -> Malformed:
        [problem] = error.problems
        reason = f"the trace is malformed at line {problem.line}: {problem.message}"
        return Malformed(reason, problem.line)


@dataclass(frozen=True)
class NoReplayer(Missing):
    """The machine is at fault, and not the case: our replayer cannot be built on it."""


NO_REPLAY = Missing("it needs a replay; use `run` on the case")
NO_INVENTORY = Missing("SimGrid's library could not tell what the platform holds")


class Unchecked(SmpiReproError):
    """Raised for evidence that is missing, with the reason. The invariant is then `unchecked`."""


def need(value: Value | Missing) -> Value:
    if isinstance(value, Missing):
        raise Unchecked(value.reason)
    return value


@contextmanager
def unchecked_if_uncovered() -> Iterator[None]:
    try:
        yield
    except Uncovered as error:
        raise Unchecked(str(error)) from None
