"""SimGrid's source distributions, fetched once into the cache."""

from __future__ import annotations

import hashlib
import importlib.util
import re
import shutil
import sys
import tarfile
from collections.abc import Collection, Sequence
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import atomic_output, cache_folder, scratch_folder
from smpi_repro.base.processes import capture
from smpi_repro.simgrid.build.releases import Release

_SECONDS = 600
# A tool's errors, and pip's two hashes when they differ.
_TELLING_LINE = re.compile(r"\b(error|Error|ERROR)\b|^\s+(Expected|Got) ")


def why_it_failed(lines: Sequence[str]) -> str:
    """The few lines of a tool's output that tell."""
    errors = [line for line in lines if _TELLING_LINE.search(line)]
    return "\n".join(errors[:6] or lines[-6:])


def unpack(release: Release, folder: Path, only: Collection[str] | None = None) -> Path:
    """The top of its source, which is made inside `folder`."""
    with tarfile.open(_archive(release)) as archive:
        top = archive.getnames()[0].partition("/")[0]
        members = [
            member for member in archive if only is None or member.name.partition("/")[2] in only
        ]
        # The archive matches our hash, so its member names can be trusted.
        archive.extraction_filter = lambda member, _: member
        archive.extractall(folder, members)
    return folder / top


def _archive(release: Release) -> Path:
    path = cache_folder() / "sources" / f"simgrid-{release.name}.tar.gz"
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != release.sha256:
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder() as scratch, atomic_output(path, replace=True) as partial:
            shutil.copyfile(_download(release, scratch), partial)
    return path


def _download(release: Release, folder: Path) -> Path:
    """pip has the user's index settings, and checks the hash first."""
    wanted = folder / "wanted.txt"
    wanted.write_text(f"simgrid=={release.name} --hash=sha256:{release.sha256}\n", encoding="utf-8")
    command = [*_pip(), "download", "--no-deps", "--no-binary=simgrid", "--require-hashes"]
    status, output = capture([*command, "-r", wanted, "-d", folder / "found"], timeout=_SECONDS)
    if status != 0:
        summary = why_it_failed(output.splitlines())
        raise SmpiReproError(f"downloading the source of SimGrid {release.name} failed:\n{summary}")
    [found] = (folder / "found").iterdir()
    return found


def _pip() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if program := shutil.which("pip3"):
        return [program]
    raise SmpiReproError("downloading SimGrid needs pip; run `python -m ensurepip`")
