"""The public functions and types, which the package exports. docs/scripting.md describes them."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import InputError, SmpiReproError, Unchecked, WrongFigures
from smpi_repro.case import options
from smpi_repro.case.case import on_platform
from smpi_repro.case.manifest import Tracer
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.invariants.finding import Violation
from smpi_repro.invariants.plugins import invariant
from smpi_repro.invariants.registry import require_known
from smpi_repro.invariants.user_evidence import UserEvidence as Evidence
from smpi_repro.judge.observing import observing
from smpi_repro.judge.pipeline import judge_case, judge_file, judging
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result, refused, require_valid
from smpi_repro.judge.stated_usage import stated_usage
from smpi_repro.judge.trust import Shown
from smpi_repro.paje.reader import read_events
from smpi_repro.paje.tables import Tables, Trace
from smpi_repro.report.commands import command_line
from smpi_repro.search.suite import holds_a_case, open_case
from smpi_repro.simgrid.build.installed import Build, find_build

__all__ = [
    "Evidence",
    "InputError",
    "Result",
    "SmpiReproError",
    "Trace",
    "Unchecked",
    "Usage",
    "Violation",
    "WrongFigures",
    "check_trace",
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
    config: Config | None = None,
    invariants: Sequence[str] = (),
    probe: bool = False,
    relations: bool = False,
    repeat: int = 1,
    tracer: Tracer | None = None,
    allow_known: bool = False,
) -> Result:
    """Replay a case folder or a bundle, and judge it. Bad input gives the verdict `invalid`."""
    request = Request(
        invariants=require_known(invariants),
        options=options.as_text(config or {}),
        tracer=tracer,
        probe=probe,
        relations=relations,
        allow_known=allow_known,
        repeat=repeat,
    )
    build = _build(simgrid)
    try:
        opened = open_case(Path(path))
    except InputError as error:
        return refused(str(path), error.problems)
    return opened.concluded(judge_case(opened.case, build, opened.completed(request)))


def check_trace(
    path: str | Path,
    *,
    platform: str | Path | None = None,
    config: Config | None = None,
    invariants: Sequence[str] = (),
    allow_known: bool = False,
) -> Result:
    """Judge a Paje file. `config` holds the options that it was made with."""
    request = Request(invariants=require_known(invariants), allow_known=allow_known)
    return judge_file(_file_evidence(path, platform, config), request)


def trace_case(
    path: str | Path, *, simgrid: str | Path | None = None, config: Config | None = None
) -> Trace:
    """The true trace of a case, as the `trace` command writes it."""
    case, request = open_case(Path(path)).case, Request(options=options.as_text(config or {}))
    command = command_line(["trace", str(path)], {"out": "true.paje", "cfg": _as_flags(request)})
    with observing(case, _name(simgrid), request, Shown.TIMES, command=command) as seen:
        return Evidence(seen.evidence).trace


def usage(
    path: str | Path,
    *,
    simgrid: str | Path | None = None,
    config: Config | None = None,
    platform: str | Path | None = None,
) -> Usage:
    """How much each host and link is used: truly in a case, or as a Paje file states it."""
    if not holds_a_case(Path(path)):
        return stated_usage(_file_evidence(path, platform, config, simgrid))
    case, request = open_case(Path(path)).case, Request(options=options.as_text(config or {}))
    if platform is not None:
        case = on_platform(case, Path(platform))
    command = command_line(["usage", str(path)], {"platform": platform, "cfg": _as_flags(request)})
    with observing(case, _name(simgrid), request, Shown.TABLE, command=command) as seen:
        return seen.usage


def _as_flags(request: Request) -> tuple[str, ...]:
    return tuple(f"{name}:{value}" for name, value in request.options.items())


def _name(simgrid: str | Path | None) -> str | None:
    return str(simgrid) if simgrid else None


def _build(simgrid: str | Path | None) -> Build:
    return find_build(_name(simgrid))


def _file_evidence(
    path: str | Path,
    platform: str | Path | None,
    config: Config | None,
    simgrid: str | Path | None = None,
) -> FileEvidence:
    return FileEvidence(
        path,
        platform=None if platform is None else Path(platform),
        options=options.as_text(config or {}),
        simgrid=_name(simgrid),
    )


class Replayed:
    """What the pytest fixture returns.

    Its tables raise where there are none, so that no assertion passes on empty ones.
    """

    def __init__(
        self, path: Path, simgrid: str | Path | None, platform: Path | None, request: Request
    ) -> None:
        case = open_case(path).case
        if platform is not None:
            case = on_platform(case, platform)
        # The replay's files last as long as this object, so tables are made only if wanted.
        files = ExitStack()
        weakref.finalize(self, files.close)
        self.result, replay = files.enter_context(judging(case, _build(simgrid), request))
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
