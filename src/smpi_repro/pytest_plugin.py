"""Collect case folders as tests, and offer the `smpi_replay` fixture.

pytest loads this in every project, so the rest of the package, and with it NumPy, pydantic and
Rich, is imported only for a replay.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.text import printable

if TYPE_CHECKING:
    from smpi_repro.api import Replayed
    from smpi_repro.case.manifest import Tracer
    from smpi_repro.judge.result import Result

_INPUTS = ("platform.xml", "hostfile", "trace_files.txt")
_APPROXIMATION = "smpi_approximation"  # a property of a test, so it also reaches JUnit and xdist


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("smpi-repro")
    group.addoption(
        "--smpi-simgrid", metavar="VERSION|PATH", help="The SimGrid that replays cases."
    )
    group.addoption(
        "--smpi-tracer", choices=["simgrid", "solver"], help="Whose trace of a case is judged."
    )
    group.addoption(
        "--smpi-relations", action="store_true", help="Also check each case against its variants."
    )
    group.addoption(
        "--smpi-allow-known", action="store_true", help="Let confirmed known bugs of SimGrid pass."
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "smpi_case: a case folder, replayed by smpi-repro")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    lines = dict.fromkeys(
        text
        for outcome in ("passed", "failed")
        for report in terminalreporter.getreports(outcome)
        for name, text in getattr(report, "user_properties", ())
        if name == _APPROXIMATION
    )
    if lines:
        terminalreporter.section("approximate cases")
        terminalreporter.line("\n".join(lines))


def _note_approximations(item: pytest.Item, result: Result) -> None:
    from smpi_repro.report.wording import on_the_recordings

    item.user_properties += [(_APPROXIMATION, printable(it)) for it in on_the_recordings([result])]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    manifest = file_path.with_name("case.toml")
    if file_path == manifest:
        is_case = _is_our_manifest(manifest)
    else:
        plain = file_path.name == _INPUTS[-1] and not manifest.exists()
        is_case = plain and all(file_path.with_name(name).is_file() for name in _INPUTS)
    return CaseFile.from_parent(parent, path=file_path) if is_case else None


def _is_our_manifest(path: Path) -> bool:
    """Other tools have files of that name. Ours has inputs beside it, or names them."""
    if any(path.with_name(name).is_file() for name in _INPUTS):
        return True
    keys = {line.partition(b"=")[0].strip() for line in path.read_bytes().splitlines()}
    return keys >= {b"platform", b"hostfile", b"traces"}


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = CaseItem.from_parent(self, name=self.path.parent.name)
        item.add_marker("smpi_case")
        yield item


def _flags(config: pytest.Config) -> dict[str, Any]:
    """Those that go into a request."""
    names = ("tracer", "relations", "allow_known")
    return {name: config.getoption(f"smpi_{name}") for name in names}


@contextmanager
def _errors_as_failures() -> Iterator[None]:
    try:
        yield
    except SmpiReproError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


class CaseItem(pytest.Item):
    def runtest(self) -> None:
        from smpi_repro.invariants.plugins import plugin_files
        from smpi_repro.judge.commands import command_line
        from smpi_repro.judge.request import Request
        from smpi_repro.report.terminal import details
        from smpi_repro.search.suite import run_one

        folder, simgrid = os.path.relpath(self.path.parent), self.config.getoption("smpi_simgrid")
        request = Request.of(**_flags(self.config))
        with _errors_as_failures():
            result = run_one(folder, simgrid, request)
        if result.verdict == "skipped":
            pytest.skip("; ".join(result.reasons))
        if not result.ok:
            plugins = [os.path.relpath(file) for file in plugin_files(result.invariants)]
            rerun = command_line("run", folder, replace(request, plugins=plugins), simgrid=simgrid)
            pytest.fail(details(result, rerun).plain, pytrace=False)
        _note_approximations(self, result)  # a failure has told them

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"case {self.name}"


@pytest.fixture
def smpi_replay(request: pytest.FixtureRequest) -> Callable[..., Replayed]:
    """A function that replays a case folder, and returns its `result`, traces and `usage`."""

    def replay(
        case: str | Path,
        *,
        config: Mapping[str, object] | None = None,
        invariants: Sequence[str] = (),
        probe: bool = False,
        relations: bool = False,
        tracer: Tracer | None = None,
        simgrid: str | Path | None = None,
        platform: str | Path | None = None,
    ) -> Replayed:
        from smpi_repro.api import Replayed
        from smpi_repro.judge.request import Request

        flags = _flags(request.config)
        flags |= {"tracer": tracer or flags["tracer"], "relations": relations or flags["relations"]}
        simgrid = simgrid or request.config.getoption("smpi_simgrid")
        with _errors_as_failures():
            asked = Request.of(
                platform=platform, config=config, invariants=invariants, probe=probe, **flags
            )
            replayed = Replayed(Path(case), simgrid, asked)
        if replayed.result.verdict == "skipped":
            pytest.skip("; ".join(replayed.result.reasons))
        _note_approximations(request.node, replayed.result)
        return replayed

    return replay
