"""Collect case folders as tests, and offer the `smpi_replay` fixture.

pytest loads this in every project, so it imports the rest of the package only for a replay.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from smpi_repro.base.errors import SmpiReproError

if TYPE_CHECKING:
    from smpi_repro.api import Replayed
    from smpi_repro.case.manifest import Tracer

_INPUTS = ("platform.xml", "hostfile", "trace_files.txt")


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


class CaseItem(pytest.Item):
    def runtest(self) -> None:
        from smpi_repro import run_case
        from smpi_repro.invariants.plugins import plugin_files
        from smpi_repro.report.commands import command_line
        from smpi_repro.report.terminal import details

        folder, simgrid = os.path.relpath(self.path.parent), self.config.getoption("smpi_simgrid")
        allow_known = self.config.getoption("smpi_allow_known")
        tracer = self.config.getoption("smpi_tracer")
        relations = self.config.getoption("smpi_relations")
        try:
            result = run_case(
                folder, simgrid=simgrid, tracer=tracer, relations=relations, allow_known=allow_known
            )
        except SmpiReproError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if result.verdict == "skipped":
            pytest.skip("; ".join(result.reasons))
        if not result.ok:
            flags = {
                "simgrid": simgrid,
                "tracer": tracer,
                "relations": relations,
                "allow-known": allow_known,
                "plugin": tuple(map(os.path.relpath, plugin_files(result.invariants))),
            }
            pytest.fail(details(result, command_line(["run", folder], flags)).plain, pytrace=False)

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
        from smpi_repro.case.options import as_text
        from smpi_repro.invariants.registry import require_known
        from smpi_repro.judge.request import Request

        try:
            replayed = Replayed(
                Path(case),
                simgrid or request.config.getoption("smpi_simgrid"),
                None if platform is None else Path(platform),
                Request(
                    invariants=require_known(invariants),
                    options=as_text(config or {}),
                    tracer=tracer or request.config.getoption("smpi_tracer"),
                    probe=probe,
                    relations=relations or request.config.getoption("smpi_relations"),
                    allow_known=request.config.getoption("smpi_allow_known"),
                ),
            )
        except SmpiReproError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if replayed.result.verdict == "skipped":
            pytest.skip("; ".join(replayed.result.reasons))
        return replayed

    return replay
