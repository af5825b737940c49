"""The public functions and types, which the package exports. docs/scripting.md describes them."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from smpi_repro.analysis.explain.explanation import Explanation
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import InputError, SmpiReproError, Unchecked, WrongFigures
from smpi_repro.case.manifest import Tracer
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.plugins import invariant
from smpi_repro.invariants.user_evidence import UserEvidence as Evidence
from smpi_repro.judge.commands import command_line
from smpi_repro.judge.pipeline import judge_file, judging
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result, require_valid
from smpi_repro.judge.trust import Shown
from smpi_repro.paje.reader import read_events
from smpi_repro.paje.tables import Tables, Trace
from smpi_repro.search.explain import explaining
from smpi_repro.search.source import Source
from smpi_repro.search.suite import open_case, run_one
from smpi_repro.simgrid.build.installed import find_build

__all__ = [
    "Evidence",
    "Explanation",
    "InputError",
    "Result",
    "SmpiReproError",
    "Trace",
    "Unchecked",
    "Usage",
    "Violation",
    "WrongFigures",
    "check_trace",
    "explain",
    "invariant",
    "read_paje",
    "run_case",
    "trace_case",
    "usage",
]

Config = Mapping[str, object]  # a value is text, a number or a boolean


def read_paje(path: str | Path) -> Trace:
    """Any Paje file, gzipped or not, as Polars frames. The string "-" reads standard input."""
    return Tables(read_events(path, extras=True)).whole()


def run_case(
    path: str | Path,
    *,
    simgrid: str | Path | None = None,
    platform: str | Path | None = None,
    config: Config | None = None,
    invariants: Sequence[str] = (),
    probe: bool = False,
    relations: bool = False,
    repeat: int = 1,
    tracer: Tracer | None = None,
    allow_known: bool = False,
) -> Result:
    """Replay a case folder or a bundle, and judge it. Bad input gives the verdict `invalid`."""
    request = Request.of(
        platform=platform,
        config=config,
        invariants=invariants,
        tracer=tracer,
        probe=probe,
        relations=relations,
        allow_known=allow_known,
        repeat=repeat,
    )
    return _worded(run_one(path, _name(simgrid), request))


def check_trace(
    path: str | Path,
    *,
    platform: str | Path | None = None,
    config: Config | None = None,
    invariants: Sequence[str] = (),
    allow_known: bool = False,
) -> Result:
    """Judge a Paje file. `config` holds the options that it was made with."""
    request = Request.of(
        platform=platform, config=config, invariants=invariants, allow_known=allow_known
    )
    return _worded(judge_file(request.applied_to_file(path), request))


def _worded(result: Result) -> Result:
    """A script may look at a violation's fields in any way, such as by `vars`."""
    for finding in result.invariants.values():
        for violation in finding.violations:
            _ = violation.message
    return result


def trace_case(
    path: str | Path,
    *,
    simgrid: str | Path | None = None,
    config: Config | None = None,
    platform: str | Path | None = None,
) -> Trace:
    """The true trace of a case, as the `trace` command writes it."""
    request = Request.of(platform=platform, config=config)
    command = command_line("trace", path, request, out="true.paje")
    with Source(path, request, _name(simgrid), command).observed(Shown.TIMES) as seen:
        return Evidence(seen.evidence).trace


def usage(
    path: str | Path,
    *,
    simgrid: str | Path | None = None,
    config: Config | None = None,
    platform: str | Path | None = None,
) -> Usage:
    """How much each host and link is used: truly in a case, or as a Paje file states it."""
    request = Request.of(platform=platform, config=config)
    return Source(path, request, _name(simgrid), command_line("usage", path, request)).usage()


def explain(
    path: str | Path,
    *,
    simgrid: str | Path | None = None,
    config: Config | None = None,
    platform: str | Path | None = None,
    timeout: float | None = None,
) -> Explanation:
    """Why a case takes as long as it does, and what faster hosts or links would save."""
    request = Request.of(platform=platform, config=config, timeout=timeout)
    source = Source(path, request, _name(simgrid), command_line("explain", path, request))
    with explaining(source) as (explanation, _):
        return explanation


def _name(simgrid: str | Path | None) -> str | None:
    return str(simgrid) if simgrid else None


class Replayed:
    """What the pytest fixture returns.

    Its tables raise where there are none, so that no assertion passes on empty ones.
    """

    def __init__(self, path: Path, simgrid: str | Path | None, request: Request) -> None:
        case, build = open_case(path, request.platform).case, find_build(_name(simgrid))
        # The replay's files last as long as this object, so tables are made only if wanted.
        files = ExitStack()
        weakref.finalize(self, files.close)
        self.result, replay = files.enter_context(judging(case, build, request))
        self._evidence = Evidence(replay)
        require_valid(self.result)

    @property
    def trace(self) -> Trace:
        return self._evidence.trace

    @property
    def solver_trace(self) -> Trace:
        return self._evidence.solver_trace

    @property
    def usage(self) -> Usage:
        return self._evidence.usage
