"""What we tell users when their input or their machine is at fault."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from typing import Literal

from smpi_repro.base.records import record

Severity = Literal["error", "warning"]


@record
class Problem:
    """A fault in a user's file. The message gives the cause, then the remedy."""

    file: str
    line: int | None
    message: str
    severity: Severity = "error"

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.severity}: {self.message}"


class ForeseenFailure(Problem):
    """A fault that is sure to stop a replay. It is only a warning in a case that expects that."""


class DeadlockProblem(ForeseenFailure):
    """A message or a collective that has no counterpart, so that a rank would wait for ever."""


class CycleProblem(ForeseenFailure):
    """Ranks that would wait for each other. Such a case is replayed all the same."""


class CrashProblem(ForeseenFailure):
    """An action on which SimGrid would abort."""


class AbortOnLoading(Problem):
    """SimGrid aborts on a platform and names no line, so the fault may well be its own."""


class TimingProblem(Problem):
    """A warning of a fault that stops a replay or not, by which of two events comes first."""


class SmpiReproError(Exception):
    """A failure that the user can fix, shown without a traceback."""


class Unchecked(SmpiReproError):
    """Raised for evidence that is missing, with the reason. An invariant is then `unchecked`."""


class ReplayFailed(SmpiReproError):
    """The input is sound, and SimGrid did not complete it."""


class WrongFigures(SmpiReproError):
    """The replay completed, and its figures cannot be given as right."""


class MachineFault(SmpiReproError):
    """A limit of the machine, or our own cap on memory, stopped a replay. That proves nothing."""


class InputError(SmpiReproError):
    """Input that cannot be used, with everything found wrong in it."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def refusal(file: object, line: int | None, message: str) -> InputError:
    return InputError(Problem(str(file), line, message))


def has_errors(problems: Iterable[Problem]) -> bool:
    return any(problem.severity == "error" for problem in problems)


def suggestion(word: str, known: Iterable[str], otherwise: str) -> str:
    """The remedy for an unknown word: its nearest known one, or else `otherwise`."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else otherwise


def excerpt(text: str, length: int = 60) -> str:
    """Users' text, quoted and short enough for a message."""
    return repr(text if len(text) <= length else text[:length] + "...")


def listed(names: Sequence[str], most: int) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
