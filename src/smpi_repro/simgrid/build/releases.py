"""The table of releases that we can build, and the fixes to their source."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import short_digest
from smpi_repro.base.records import record
from smpi_repro.simgrid.build.edits import Draft
from smpi_repro.simgrid.build.fixes import BugFix

TABLE = Path(__file__).with_name("releases.toml")


@record
class Fix:
    """What a release needs to compile: `old` becomes `new`, in those of the files that hold it."""

    name: str
    files: tuple[str, ...]
    old: str
    new: str

    @property
    def digest(self) -> str:
        return short_digest(*self.files, self.old, self.new)

    def files_to_edit(self, draft: Draft) -> list[str]:
        old = self.old.encode()
        return [name for name in self.files if draft.has(name) and old in draft.read(name)]

    def apply(self, draft: Draft) -> None:
        names = self.files_to_edit(draft)
        if not names:
            raise SmpiReproError(f"the fix {self.name} matches nothing in {', '.join(self.files)}")
        for name in names:
            draft.edited[name] = draft.read(name).replace(self.old.encode(), self.new.encode())


AnyFix = Fix | BugFix


@record
class Release:
    name: str
    sha256: str
    fixes: tuple[Fix, ...]  # those that it needs in order to compile
    builds_with_fortran: bool = False

    @property
    def version(self) -> Version:
        return Version(self.name)


@cache
def table() -> dict[str, Any]:
    return tomllib.loads(TABLE.read_text(encoding="utf-8"))


def releases() -> list[Release]:
    """Oldest first."""
    return [
        Release(
            name, entry["sha256"], tuple(map(_fix, entry["fixes"])), entry.get("fortran", False)
        )
        for name, entry in table()["releases"].items()
    ]


def _fix(name: str) -> Fix:
    entry = table()["fixes"][name]
    return Fix(name, tuple(entry["files"]), entry["old"], entry["new"])


def stock_fixes(version: Version) -> tuple[Fix, ...]:
    """Those that a plain build of the release gets."""
    return next((release.fixes for release in releases() if release.version == version), ())


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def find_release(name: str) -> Release:
    for release in releases():
        if release.version == parse_version(name):
            return release
    known = ", ".join(release.name for release in releases())
    raise SmpiReproError(
        f"SimGrid {name} has no source distribution that we know. Choose one of {known}, "
        "or build a checkout with `smpi-repro simgrid install --source DIR`"
    )
