"""Invariants of a user's own."""

from __future__ import annotations

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar, overload

from smpi_repro.base.errors import SmpiReproError, Unchecked, refusal
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Invariant, Need, named, register
from smpi_repro.invariants.user_evidence import UserEvidence

UserCheck = Callable[[UserEvidence], Iterable[Violation | str] | None]
Function = TypeVar("Function", bound=UserCheck)

_NEEDS = Need.TRACE | Need.EXTRA_FIELDS | Need.REQUEST


@overload
def invariant(id: Function) -> Function: ...
@overload
def invariant(id: str | None = None) -> Callable[[Function], Function]: ...
def invariant(id: Function | str | None = None) -> Function | Callable[[Function], Function]:
    """Register a function of `Evidence` that yields a `Violation`, or a message, for each fault.

    Its id is the one given, or else the function's name with dashes for underscores.
    """

    def add(function: Function) -> Function:
        name = id if isinstance(id, str) else function.__name__.replace("_", "-")
        source = str(Path(inspect.getfile(inspect.unwrap(function))).resolve())
        check = _guarded(function, source)
        register(
            Invariant(
                name, _NEEDS, check, limit_name="limit", source=source, line=_first_line(function)
            )
        )
        return function

    return add(id) if callable(id) else add


def load_plugin(path: Path) -> None:
    """Run a file of the user's choice, such as a conftest.py, for the invariants in it."""
    if not path.is_file():
        raise refusal(path, None, "no such file; give --plugin a Python file")
    sys.path.insert(0, str(path.resolve().parent))  # as pytest does, for the modules beside it
    try:
        runpy.run_path(str(path.resolve()))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        line = error.lineno if isinstance(error, SyntaxError) else _line_in(path.resolve(), error)
        raise refusal(path, line, f"loading it raised {_described(error)}") from None


def plugin_files(ids: Iterable[str]) -> list[str]:
    """Those that define the users' invariants among these."""
    return sorted({source for id in ids if (source := named(id).source)})


def _guarded(function: UserCheck, source: str) -> Callable[[Evidence], Finding]:
    def check(evidence: Evidence) -> Finding:
        found: list[Violation] = []
        try:
            for violation in _violations(function(UserEvidence(evidence))):
                found.append(violation)
        except Unchecked:
            if not found:
                raise
        except KeyboardInterrupt:
            raise
        # Also sys.exit, pytest.fail and pytest.skip, which would end the other checks unheard.
        except BaseException as error:
            place = f"{Path(source).name}:{_line_in(Path(source), error) or _first_line(function)}"
            return Finding("error", reason=f"{place} raised {_described(error)}")
        tally = Tally()
        tally.checked(found)
        return tally.finding()

    return check


def _violations(answer: object) -> Iterator[Violation]:
    if answer is None:
        return
    items = answer if isinstance(answer, Iterable) and not isinstance(answer, str) else [answer]
    for item in items:
        if isinstance(item, str):
            yield Violation("violated", item)
        elif isinstance(item, Violation):
            yield item.in_plain_types()
        else:
            raise SmpiReproError(f"it gave {item!r}; yield a Violation or a message for each fault")


def _first_line(function: UserCheck) -> int:
    first: int = inspect.unwrap(function).__code__.co_firstlineno
    return first


def _line_in(file: Path, error: BaseException) -> int | None:
    """The last line of the user's file that the error went through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).resolve() == file]
    return lines[-1] if lines else None


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
