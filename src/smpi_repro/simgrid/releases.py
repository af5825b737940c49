"""The table of releases that we can build."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from smpi_repro.base.errors import SmpiReproError

TABLE = Path(__file__).with_name("releases.toml")


@dataclass(frozen=True)
class Fix:
    files: list[str]
    old: str
    new: str


@dataclass(frozen=True)
class Release:
    name: str
    sha256: str
    fixes: tuple[Fix, ...]

    @property
    def version(self) -> Version:
        return Version(self.name)


@cache
def table() -> dict[str, Any]:
    return tomllib.loads(TABLE.read_text())


def releases() -> list[Release]:
    """Oldest first."""
    fixes = {name: Fix(**fix) for name, fix in table()["fixes"].items()}
    return [
        Release(name, entry["sha256"], tuple(fixes[fix] for fix in entry["fixes"]))
        for name, entry in table()["releases"].items()
    ]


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
