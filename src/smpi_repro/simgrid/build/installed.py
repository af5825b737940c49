"""Find the SimGrids that are on this machine."""

from __future__ import annotations

import os
import re
import shutil
from functools import lru_cache
from pathlib import Path
from typing import Literal

from packaging.version import Version

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import short_digest
from smpi_repro.base.lazy import lazy
from smpi_repro.base.processes import capture
from smpi_repro.base.records import record
from smpi_repro.simgrid.build import prefixes
from smpi_repro.simgrid.build.fixes import ALL, FIXED, WRITTEN_FOR, chosen_fixes, fix_names, label
from smpi_repro.simgrid.build.releases import find_release, parse_version

DEFAULT_VARIABLE = "SMPI_REPRO_SIMGRID"

Origin = Literal["PATH", "path", "cache", "checkout"]


class SimGridMissing(SmpiReproError):
    pass


@record
class Build:
    """One installation of SimGrid. Several may have one version; no two have one `id`."""

    smpirun: Path
    name: str  # the version, as SimGrid prints it
    library: Path | None
    stamp: int  # changes when it is rebuilt in place
    has_tmpdir: bool = False  # without smpi/tmpdir, SimGrid copies the replayer next to itself
    fixes: tuple[str, ...] = ()  # the names of our edits to its source
    is_stock: bool = True  # only a stock build answers for its version number

    @property
    def version(self) -> Version:
        return Version(self.name)

    @property
    def bug_fixes(self) -> tuple[str, ...]:
        """Without those that a release needs to compile."""
        return tuple(name for name in self.fixes if name in fix_names())

    @lazy
    def label(self) -> str:
        return label(self.name, self.bug_fixes)

    @lazy
    def id(self) -> str:
        """Such as `3.32-1a2b3c4d`: the same from run to run, and safe in a file name."""
        # /bin and /usr/bin are often one folder.
        place = self.smpirun.parent.resolve() / self.smpirun.name
        return f"{self.name}-{short_digest(place, self.stamp)}"

    @property
    def prefix(self) -> Path:
        return self.smpirun.parent.parent

    @property
    def origin(self) -> Origin:
        if prefixes.is_checkout(self.prefix):
            return "checkout"
        if prefixes.is_cached(self.prefix):
            return "cache"
        return "PATH" if self.smpirun == _smpirun_on_path() else "path"

    def tool(self, name: str) -> Path:
        return self.smpirun.resolve().with_name(name)


def usable_builds(prefix_pattern: str = "*") -> list[Build]:
    """The one on PATH, then the cache's, newest and optimised first."""
    candidates = sorted(
        prefixes.builds_folder().glob(f"{prefix_pattern}/bin/smpirun"), reverse=True
    )
    on_path = _smpirun_on_path()
    if on_path and on_path not in candidates:
        candidates.insert(0, on_path)
    usable = []
    for smpirun in candidates:
        try:
            usable.append(_inspect(smpirun))
        except SimGridMissing:
            continue
    return sorted(usable, key=lambda build: (build.origin == "PATH", build.version), reverse=True)


def installed_releases(prefix_pattern: str = "*") -> dict[Version, Build]:
    """The build that answers for each version number."""
    installed: dict[Version, Build] = {}
    for build in usable_builds(prefix_pattern):
        if build.is_stock:
            installed.setdefault(build.version, build)
    return installed


def installed_release(version: Version) -> Build | None:
    # A suite asks for every case, so the cache's other releases are not even looked at.
    return installed_releases(f"{version.major}.{version.minor}*").get(version)


def find_build(wanted: str | None = None) -> Build:
    """By `VERSION`, `VERSION+fixed`, `VERSION+FIX`, or the path of an smpirun or its folder."""
    wanted = wanted or os.getenv(DEFAULT_VARIABLE)
    if not wanted:
        return _default_build()
    release, *fixes = wanted.split("+")
    if fixes and parse_version(release) and "/" not in wanted and not Path(wanted).exists():
        return _fixed_build(release, [ALL if name == FIXED else name for name in fixes])
    version = None if fixes else parse_version(wanted)
    if version is None:
        return _build_at(wanted)
    if build := installed_release(version):
        return build
    try:
        remedy = f"run `smpi-repro simgrid install {find_release(wanted).name}`"
    except SmpiReproError as unbuildable:
        raise SimGridMissing(f"SimGrid {wanted} is not installed. {unbuildable}") from None
    raise SimGridMissing(f"SimGrid {wanted} is not installed; {remedy}")


def choose_build(wanted: str | None) -> tuple[Build, bool]:
    """With whether the user named it, by a flag or in the environment."""
    return find_build(wanted), bool(wanted or os.getenv(DEFAULT_VARIABLE))


def fixed_build() -> Build | None:
    """The one with all our fixes, if it is installed."""
    try:
        return _fixed_build(WRITTEN_FOR, [ALL])
    except SimGridMissing:
        return None


def _fixed_build(version: str, names: list[str]) -> Build:
    """One with today's text of those fixes, and no others."""
    release, fixes = find_release(version), chosen_fixes(names)
    for optimise in (True, False):
        prefix = prefixes.release_prefix(release, optimise=optimise, bug_fixes=fixes)
        if prefix.exists():
            return _build_at(str(prefix))
    flags = " ".join(f"--fix {name}" for name in names)
    if release.name != WRITTEN_FOR:
        raise SimGridMissing(
            f"SimGrid {version} is not installed with those fixes, which are written for "
            f"{WRITTEN_FOR}. Run `smpi-repro simgrid install {WRITTEN_FOR} {flags}`, and ask for "
            f"{'+'.join([WRITTEN_FOR, *(FIXED if name == ALL else name for name in names)])}"
        )
    raise SimGridMissing(
        f"SimGrid {version} is not installed with those fixes as they are now; "
        f"run `smpi-repro simgrid install {version} {flags}`"
    )


def _default_build() -> Build:
    if on_path := _smpirun_on_path():
        return _inspect(on_path)
    if cached := usable_builds():
        stock = [build for build in cached if build.is_stock]
        return (stock or cached)[0]
    raise SimGridMissing(
        "no SimGrid found: there is no smpirun on PATH. Install it with "
        "`sudo apt-get install libsimgrid-dev`, or without root with "
        "`smpi-repro simgrid install 4.1`"
    )


def _build_at(wanted: str) -> Build:
    path = Path(wanted).absolute()
    # A build folder's bin/smpirun points at where it will be installed, so it comes last.
    for smpirun in (path, path / "smpirun", path / "smpi_script/bin/smpirun", path / "bin/smpirun"):
        if smpirun.is_file():
            return _inspect(smpirun)
    raise SimGridMissing(
        f"no smpirun at {wanted}; give a version, a prefix, a build folder or an smpirun"
    )


def _smpirun_on_path() -> Path | None:
    found = shutil.which("smpirun")
    return Path(found).absolute() if found else None


def _inspect(smpirun: Path) -> Build:
    try:
        name = _printed_version(smpirun, smpirun.stat().st_ctime_ns)
        script = smpirun.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise SimGridMissing(
            f"cannot run {smpirun}: {error.strerror}; give a working smpirun"
        ) from None
    version = Version(name)
    library = _library(smpirun, script, version)

    prefix = smpirun.parent.parent
    if not prefixes.is_cached(prefix):
        prefix = smpirun.resolve().parent.parent  # it may be a link into the cache
    parts = [smpirun, library, prefix / prefixes.RECORD]
    return Build(
        smpirun,
        name,
        library,
        stamp=sum(part.stat().st_mtime_ns for part in parts if part and part.exists()),
        has_tmpdir=_has_tmpdir(script, version),
        fixes=tuple(prefixes.recorded_fixes(prefix)),
        is_stock=prefixes.is_stock(prefix, version),
    )


@lru_cache
def _printed_version(smpirun: Path, changed: int) -> str:
    """`changed` is there to expire the cache."""
    _, output = capture([smpirun, "-version"], timeout=30)
    found = re.search(r"SimGrid version (\d+(?:\.\d+)+)", output)
    if not found:
        raise SimGridMissing(
            f"`{smpirun} -version` names no SimGrid version; give SimGrid's own smpirun"
        )
    return found[1]


def _has_tmpdir(script: str, version: Version) -> bool:
    # A site's wrapper script shows nothing of SimGrid's own, so its version has to tell.
    is_wrapper = "smpimain" not in script
    return "smpi/tmpdir" in script or (is_wrapper and version >= Version("3.26"))


def _library(smpirun: Path, script: str, version: Version) -> Path | None:
    for smpimain in re.findall(r'"([^"\n]*/smpimain)"', script):
        for library in sorted(Path(smpimain).parent.parent.glob("libsimgrid.*")):
            if library.is_file():
                return library
    # A site's wrapper script does not say, so look for the same release in the usual places.
    pattern = f"libsimgrid.so.{version.major}.{version.minor}*"
    for prefix in (smpirun.resolve().parent.parent, Path("/usr")):
        for folder in ("lib*", "lib/*"):
            for library in prefix.glob(f"{folder}/{pattern}"):
                return library
    return None
