"""Make the copy of SimGrid's source, with our fixes, that gets compiled."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.simgrid.releases import Fix, releases


def fixes_for_checkout(checkout: Path) -> tuple[Fix, ...]:
    """Those of the release that it follows, less any that SimGrid has since made needless."""
    text = (checkout / "CMakeLists.txt").read_text(encoding="utf-8", errors="replace")
    numbers = re.findall(r'set\(SIMGRID_VERSION_(?:MAJOR|MINOR) +"(\d+)"', text)
    major_minor = tuple(map(int, numbers))
    earlier = [release for release in releases() if release.version.release[:2] <= major_minor]
    followed = earlier[-1] if earlier else releases()[0]
    return tuple(fix for fix in followed.fixes if fix.matches(checkout))


def copy_with_fixes(source: Path, copy: Path, fixes: Sequence[Fix]) -> None:
    """Only files that changed are written, so that a later build compiles only those."""
    fixed = _fixed_files(source, fixes)
    wanted = set()
    for original in _source_files(source):
        content = fixed[original] if original in fixed else original.read_bytes()
        target = copy / original.relative_to(source)
        wanted.add(target)
        if not target.is_file() or target.read_bytes() != content:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            target.chmod(original.stat().st_mode | 0o200)
    for path in list(copy.rglob("*")):
        if path.is_file() and path not in wanted:
            path.unlink()


def _fixed_files(source: Path, fixes: Sequence[Fix]) -> dict[Path, bytes]:
    """The new content of each file that a fix names. A fix sees the edits of those before it."""
    contents: dict[Path, bytes] = {}
    for fix in fixes:
        old, new = fix.old.encode(), fix.new.encode()
        paths = [source / name for name in fix.files if (source / name).is_file()]
        for path in paths:
            contents.setdefault(path, path.read_bytes())
        if not any(old in contents[path] for path in paths):
            raise SmpiReproError(f"the fix {fix.name} matches nothing in {', '.join(fix.files)}")
        for path in paths:
            contents[path] = contents[path].replace(old, new)
    return contents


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
