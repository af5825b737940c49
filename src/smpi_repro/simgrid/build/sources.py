"""Make the copy of SimGrid's source, with our fixes, that gets compiled."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.simgrid.build.edits import Draft
from smpi_repro.simgrid.build.releases import AnyFix, Fix, releases


def require_checkout(folder: Path) -> Path:
    folder = folder.resolve()
    if not (folder / "CMakeLists.txt").is_file() or not (folder / "src/smpi").is_dir():
        raise SmpiReproError(
            f"{folder} is not SimGrid's source: it needs CMakeLists.txt and src/smpi"
        )
    return folder


def fixes_for_checkout(checkout: Path) -> tuple[Fix, ...]:
    """Those of the release that it follows, less any that SimGrid has since made needless."""
    text = (checkout / "CMakeLists.txt").read_text(encoding="utf-8", errors="replace")
    numbers = re.findall(r'set\(SIMGRID_VERSION_(?:MAJOR|MINOR) +"(\d+)"', text)
    major_minor = tuple(map(int, numbers))
    earlier = [release for release in releases() if release.version.release[:2] <= major_minor]
    followed = earlier[-1] if earlier else releases()[0]
    return tuple(fix for fix in followed.fixes if fix.files_to_edit(Draft(checkout)))


def with_fixes(source: Path, fixes: Sequence[AnyFix]) -> Draft:
    """A fix sees the edits of those before it."""
    draft = Draft(source)
    for fix in fixes:
        fix.apply(draft)
    return draft


def copy_with_fixes(source: Path, copy: Path, fixes: Sequence[AnyFix]) -> None:
    """Only files that changed are written, so that a later build compiles only those."""
    draft = with_fixes(source, fixes)
    wanted = set()
    for original in _source_files(source):
        name = original.relative_to(source).as_posix()
        content, target = draft.read(name), copy / name
        wanted.add(target)
        if not target.is_file() or target.read_bytes() != content:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            target.chmod(original.stat().st_mode | 0o200)
    for path in list(copy.rglob("*")):
        if path.is_file() and path not in wanted:
            path.unlink()


def _source_files(source: Path) -> Iterator[Path]:
    """All but git's own and those of build folders."""
    for folder, subfolders, names in os.walk(source):
        subfolders[:] = [
            name
            for name in subfolders
            if name != ".git" and not Path(folder, name, "CMakeCache.txt").exists()
        ]
        for name in names:
            if Path(folder, name).is_file():
                yield Path(folder, name)
