"""Find the SimGrids that are on this machine."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from packaging.version import Version

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import cache_folder
from smpi_repro.base.processes import capture
from smpi_repro.simgrid.releases import parse_version

DEFAULT_VARIABLE = "SMPI_REPRO_SIMGRID"


class SimGridMissing(SmpiReproError):
    pass


@dataclass(frozen=True)
class Build:
    smpirun: Path
    name: str  # the version, as SimGrid prints it
    library: Path | None
    has_tmpdir: bool  # without it, SimGrid copies the replayer next to itself
    stamp: int  # tells a rebuilt checkout from its last build

    @property
    def version(self) -> Version:
        return Version(self.name)

    @property
    def origin(self) -> str:
        prefix = self.smpirun.parent.parent
        if prefix.parent != builds_folder():
            return "PATH" if str(self.smpirun) == _on_path() else "path"
        return "checkout" if prefix.name.startswith("source-") else "cache"

    def tool(self, name: str) -> Path:
        return self.smpirun.resolve().with_name(name)


def builds_folder() -> Path:
    """Holds one prefix a build. A prefix gets there by a rename, so none is half built."""
    return cache_folder() / "simgrid"


def _on_path() -> str | None:
    found = shutil.which("smpirun")
    return found and str(Path(found).absolute())


def usable_builds() -> list[Build]:
    """The usable ones: that on PATH, then the cache's, newest and optimised first."""
    on_path = _on_path()
    built = sorted(builds_folder().glob("*/bin/smpirun"), reverse=True)
    usable = []
    for smpirun in dict.fromkeys([*([Path(on_path)] if on_path else []), *built]):
        try:
            usable.append(_inspect(smpirun, smpirun.stat().st_mtime_ns))
        except SimGridMissing:
            continue
    return sorted(usable, key=lambda each: (each.origin == "PATH", each.version), reverse=True)


def installed_release(version: Version) -> Build | None:
    matching = (
        each for each in usable_builds() if each.version == version and each.origin != "checkout"
    )
    return next(matching, None)


def find_build(wanted: str | None = None) -> Build:
    """By version, or by the path of an smpirun, a prefix or a build folder."""
    wanted = wanted or os.getenv(DEFAULT_VARIABLE) or _on_path()
    if not wanted:
        for build in usable_builds():
            return build
        raise SimGridMissing(
            "no SimGrid found: there is no smpirun on PATH. Install it with "
            "`sudo apt-get install libsimgrid-dev`, or without root with `smpi-repro simgrid install 4.1`"
        )
    if version := parse_version(wanted):
        if found := installed_release(version):
            return found
        raise SimGridMissing(
            f"SimGrid {wanted} is not installed; run `smpi-repro simgrid install {wanted}`"
        )
    path = Path(wanted).absolute()
    # A build folder's bin/smpirun points at where it will be installed, so it comes last.
    for smpirun in (path, path / "smpirun", path / "smpi_script/bin/smpirun", path / "bin/smpirun"):
        if smpirun.is_file():
            return _inspect(smpirun, smpirun.stat().st_mtime_ns)
    raise SimGridMissing(
        f"no smpirun at {wanted}; give a version, a prefix, a build folder or an smpirun"
    )


@lru_cache
def _inspect(smpirun: Path, modified: int) -> Build:
    try:
        output = capture([smpirun, "-version"], timeout=30)[1]
        script = smpirun.read_text(errors="replace")
    except OSError as error:
        raise SimGridMissing(
            f"cannot run {smpirun}: {error.strerror}; give a working smpirun"
        ) from None
    found = re.search(r"SimGrid version (\d+(?:\.\d+)+)", output)
    if not found:
        raise SimGridMissing(
            f"`{smpirun} -version` names no SimGrid version; give SimGrid's own smpirun"
        )
    library = _library(smpirun, script, Version(found[1]))
    has_tmpdir = "smpi/tmpdir" in script or (
        "smpimain" not in script and Version(found[1]) >= Version("3.26")
    )
    return Build(
        smpirun, found[1], library, has_tmpdir, library.stat().st_mtime_ns if library else modified
    )


def _library(smpirun: Path, script: str, version: Version) -> Path | None:
    for smpimain in re.findall(r'"([^"\n]*/smpimain)"', script):
        for library in sorted(Path(smpimain).parent.parent.glob("libsimgrid.*")):
            if library.is_file():
                return library
    # A site's wrapper script does not say, so look for the same release in the usual places.
    pattern = "libsimgrid.so.{}.{}*".format(*version.release)
    prefixes = (smpirun.resolve().parent.parent, Path("/usr"))
    places = (
        each
        for prefix in prefixes
        for folder in ("lib*", "lib/*")
        for each in prefix.glob(f"{folder}/{pattern}")
    )
    return next(places, None)
