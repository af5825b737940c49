"""Collect case folders as tests, and offer the `smpi_replay` fixture.

pytest loads this in every project, so it imports the rest of the package only once a case is run.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from smpi_repro.base.errors import SmpiReproError

if TYPE_CHECKING:
    from smpi_repro.api import Replayed

_INPUTS = ("platform.xml", "hostfile", "trace_files.txt")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("smpi-repro")
    group.addoption(
        "--smpi-simgrid", metavar="VERSION|PATH", help="The SimGrid that replays cases."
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
        from smpi_repro.report.terminal import details

        folder, simgrid = os.path.relpath(self.path.parent), self.config.getoption("smpi_simgrid")
        try:
            result = run_case(folder, simgrid=simgrid)
        except SmpiReproError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if result.verdict == "skipped":
            pytest.skip("; ".join(result.reasons))
        if not result.ok:
            rerun = shlex.join(
                ["smpi-repro", "run", folder, *(["--simgrid", simgrid] if simgrid else [])]
            )
            pytest.fail(details(result, rerun).plain, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"case {self.name}"


@pytest.fixture
def smpi_replay(request: pytest.FixtureRequest) -> Callable[..., Replayed]:
    """A function that replays a case folder, and returns its `result` and its `trace` as Polars frames."""

    def replay(
        case: str | Path,
        *,
        config: Mapping[str, str] | None = None,
        invariants: Sequence[str] = (),
        probe: bool = False,
    ) -> Replayed:
        from smpi_repro.api import replay_with_tables
        from smpi_repro.invariants import require_known
        from smpi_repro.judge.pipeline import Request

        simgrid = request.config.getoption("smpi_simgrid")
        try:
            replayed = replay_with_tables(
                Path(case),
                simgrid,
                Request(invariants=require_known(invariants), options=config or {}, probe=probe),
            )
        except SmpiReproError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if replayed.result.verdict == "skipped":
            pytest.skip("; ".join(replayed.result.reasons))
        return replayed

    return replay
