"""The judgement of a case or a trace. docs/results.md describes the fields."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from smpi_repro.base.errors import InputError, Problem, SmpiReproError
from smpi_repro.invariants.finding import Finding
from smpi_repro.judge.causes import Cause

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Outcome, Tracer
    from smpi_repro.simgrid.smpirun import Execution

FORMAT = 1  # of the JSON that holds results

Verdict = Literal["pass", "reproduced", "skipped", "inconclusive", "fail", "fixed", "invalid"]

# The first that applies decides, within a case and across cases.
EXIT_STATUS: dict[Verdict, int] = {"invalid": 2, "fail": 1, "fixed": 1, "inconclusive": 3}


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What was judged, and on which SimGrid."""

    title: str = ""
    simgrid: str | None = None
    build: str | None = None
    tracer: Tracer | None = None
    is_replay: bool = True
    mends: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    expected: Mapping[str, str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Ending:
    """How the replay was run, and how it ended."""

    command: str | None = None
    workarounds: tuple[str, ...] = ()
    outcome: Outcome | None = None
    simulated_time: float | None = None
    signal: str | None = None
    reached: float | None = None
    waiting: tuple[str, ...] = ()
    backtrace: str | None = None

    @staticmethod
    def of(execution: Execution) -> Ending:
        return Ending(
            command=execution.command,
            workarounds=execution.workarounds,
            outcome=execution.outcome,
            signal=execution.signal,
            reached=None if execution.completed else execution.reached,
            waiting=execution.waiting,
            backtrace=execution.backtrace,
        )


@dataclass(frozen=True, kw_only=True)
class Blame:
    """Whose fault the violations are."""

    causes: tuple[Cause, ...] = ()
    diagnosis: str | None = None
    tracer_crashed: bool = False
    no_replayer: str | None = None  # why this machine could not consult the solver


@dataclass(frozen=True, kw_only=True)
class Filing:
    """What became of the result."""

    recurs: bool | None = None
    recurrence: str | None = None
    kept_in: str | None = None


Value = TypeVar("Value")


class _FieldOf(Generic[Value]):
    """Shows a group's field as the result's own attribute of the same name."""

    def __init__(self, group: str) -> None:
        self._group = group

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Result | None, owner: type | None = None) -> Value:
        value: Value = getattr(getattr(result or owner, self._group), self._name)
        return value


_GROUPS = {"subject": Subject, "ending": Ending, "blame": Blame, "filing": Filing}


@dataclass(frozen=True, init=False)
class Result:
    case: str
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    invariants: Mapping[str, Finding] = field(default_factory=dict)
    subject: Subject = Subject()
    ending: Ending = Ending()
    blame: Blame = Blame()
    filing: Filing = Filing()

    title = _FieldOf[str]("subject")
    simgrid = _FieldOf[str | None]("subject")
    build = _FieldOf[str | None]("subject")
    tracer = _FieldOf["Tracer | None"]("subject")
    is_replay = _FieldOf[bool]("subject")
    mends = _FieldOf[tuple[str, ...]]("subject")
    problems = _FieldOf[tuple[Problem, ...]]("subject")
    expected = _FieldOf[Mapping[str, str]]("subject")
    left_out = _FieldOf[tuple[str, ...]]("subject")
    command = _FieldOf[str | None]("ending")
    workarounds = _FieldOf[tuple[str, ...]]("ending")
    outcome = _FieldOf["Outcome | None"]("ending")
    simulated_time = _FieldOf[float | None]("ending")
    signal = _FieldOf[str | None]("ending")
    reached = _FieldOf[float | None]("ending")
    waiting = _FieldOf[tuple[str, ...]]("ending")
    backtrace = _FieldOf[str | None]("ending")
    causes = _FieldOf[tuple[Cause, ...]]("blame")
    diagnosis = _FieldOf[str | None]("blame")
    tracer_crashed = _FieldOf[bool]("blame")
    recurs = _FieldOf[bool | None]("filing")
    recurrence = _FieldOf[str | None]("filing")
    kept_in = _FieldOf[str | None]("filing")

    def __init__(
        self,
        *,
        case: str,
        verdict: Verdict,
        reasons: tuple[str, ...] = (),
        invariants: Mapping[str, Finding] | None = None,
        **parts: Any,
    ) -> None:
        """`parts` are whole groups, or their fields by name, as in `Result(..., title="x")`."""
        vars(self).update(case=case, verdict=verdict, reasons=reasons, invariants=invariants or {})
        for name, group in _GROUPS.items():
            own = {item.name: parts.pop(item.name) for item in fields(group) if item.name in parts}
            vars(self)[name] = replace(parts.pop(name, group()), **own)
        if parts:
            raise TypeError(f"a Result has no {', '.join(parts)}")

    @property
    def ok(self) -> bool:
        return self.verdict not in EXIT_STATUS


def refused(name: str, problems: Iterable[Problem], subject: Subject | None = None) -> Result:
    subject = replace(subject or Subject(), problems=tuple(problems))
    return Result(case=name, verdict="invalid", subject=subject)


def require_valid(result: Result) -> None:
    """For a caller that cannot go on with a refused input, or a user's invariant that raised."""
    if result.verdict != "invalid":
        return
    if result.reasons:
        raise SmpiReproError("; ".join(result.reasons))
    raise InputError(*result.problems)


def exit_status(results: Iterable[Result]) -> int:
    verdicts = {result.verdict for result in results}
    return next((status for verdict, status in EXIT_STATUS.items() if verdict in verdicts), 0)
