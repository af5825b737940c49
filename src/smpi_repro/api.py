"""The public functions, which the package exports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError
from smpi_repro.evidence.evidence import Missing
from smpi_repro.invariants import require_known
from smpi_repro.judge.check import check
from smpi_repro.judge.pipeline import Request, refused, replay, replaying
from smpi_repro.judge.verdict import Result
from smpi_repro.paje.reader import read_events
from smpi_repro.paje.tables import Tables, Trace
from smpi_repro.search.suite import open_case
from smpi_repro.simgrid.builds import find_build
from smpi_repro.simgrid.smpirun import TRACE_FILE

__all__ = [
    "InputError",
    "Result",
    "SmpiReproError",
    "Trace",
    "check_trace",
    "read_paje",
    "run_case",
]


def read_paje(path: str | Path) -> Trace:
    """Any Paje file, gzipped or not, as Polars frames. The string "-" reads standard input."""
    return Tables(read_events(path, extras=True)).whole()


def run_case(
    path: str | Path,
    *,
    simgrid: str | Path | None = None,
    config: Mapping[str, str] | None = None,
    invariants: Sequence[str] = (),
    probe: bool = False,
    repeat: int = 1,
) -> Result:
    """Replay a case folder or a bundle, and judge it. Bad input gives the verdict `invalid`."""
    request = Request(
        invariants=require_known(invariants), options=config or {}, probe=probe, repeat=repeat
    )
    build = find_build(str(simgrid) if simgrid else None)
    try:
        opened = open_case(Path(path))
    except InputError as error:
        return refused(str(path), error.problems)
    return opened.concluded(replay(opened.case, build, opened.completed(request)))


def check_trace(
    path: str | Path,
    *,
    platform: str | Path | None = None,
    config: Mapping[str, str] | None = None,
    invariants: Sequence[str] = (),
) -> Result:
    """Judge a Paje file. `config` holds the options that it was made with."""
    platform_path = None if platform is None else Path(platform)
    return check(path, platform=platform_path, options=config, named=require_known(invariants))[0]


@dataclass(frozen=True)
class Replayed:
    """What the pytest fixture returns."""

    result: Result
    _trace: Trace | Missing

    @property
    def trace(self) -> Trace:
        """Raises where there is none, so that no assertion passes on empty tables."""
        if isinstance(self._trace, Missing):
            raise SmpiReproError(f"{self.result.case} has no trace: {self._trace.reason}")
        return self._trace


def replay_with_tables(path: Path, simgrid: str | None, request: Request) -> Replayed:
    with replaying(open_case(path).case, find_build(simgrid), request) as replayed:
        result, run = replayed.result, replayed.run
        if result.verdict == "invalid":
            raise InputError(*result.problems)
        if run is None:
            return Replayed(result, Missing("it was skipped"))
        if isinstance(run.evidence.trace, Missing):
            return Replayed(result, run.evidence.trace)
        return Replayed(result, read_paje(run.folder / TRACE_FILE))
