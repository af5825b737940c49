"""Build a SimGrid release, or a maintainer's checkout, into the user's cache."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import shlex
import shutil
import sys
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import cache_folder, locked, safe_name
from smpi_repro.base.processes import process_group
from smpi_repro.simgrid.builds import builds_folder
from smpi_repro.simgrid.prerequisites import require_build_tools
from smpi_repro.simgrid.releases import Fix, Release, releases, table

# Told the current step and the share of it that is done.
OnProgress = Callable[[str, float], None]

_BUILD_PROGRESS = re.compile(rb"\[ *(\d+)(?:/(\d+)|%)\]")


class BuildFailed(SmpiReproError):
    """This source does not compile here, though another may."""


def install_release(
    release: Release, *, optimise: bool, jobs: int, on_progress: OnProgress
) -> Path:
    """The prefix of a release, built unless it is there already."""
    name = release.name + ("-optimised" if optimise else "")
    with _exclusive_build(name, on_progress) as build:
        if not build.prefix.exists():
            build.start()
            shutil.rmtree(build.work, ignore_errors=True)
            build.work.mkdir(parents=True)
            try:
                with tarfile.open(_download(release, build)) as archive:
                    # The archive matches our hash, so its member names can be trusted.
                    archive.extraction_filter = lambda member, _: member
                    archive.extractall(build.work / "unpacked")
                [unpacked] = (build.work / "unpacked").iterdir()
                _mirror(unpacked, build.work / "source", release.fixes)
                build.compile_and_install(optimise=optimise, jobs=jobs)
            finally:
                shutil.rmtree(build.work)
        return build.prefix


def install_source(checkout: Path, *, optimise: bool, jobs: int, on_progress: OnProgress) -> Path:
    """The prefix of a checkout as it is now. Objects are kept, so the next commit builds quickly."""
    checkout = checkout.resolve()
    if not (checkout / "CMakeLists.txt").is_file() or not (checkout / "src/smpi").is_dir():
        raise SmpiReproError(
            f"{checkout} is not SimGrid's source: it needs CMakeLists.txt and src/smpi"
        )
    digest = hashlib.sha256(bytes(checkout)).hexdigest()[:8]
    with _exclusive_build(f"source-{safe_name(checkout.name)}-{digest}", on_progress) as build:
        build.start()
        # If this commit does not build, the last one's binaries must not stand in for it.
        build.uninstall()
        _mirror(checkout, build.work / "source", _fixes_for(checkout))
        build.compile_and_install(optimise=optimise, jobs=jobs)
        return build.prefix


@dataclass(frozen=True)
class _Build:
    prefix: Path
    work: Path
    log: Path
    on_progress: OnProgress

    def start(self) -> None:
        require_build_tools()
        self.log.write_bytes(b"")

    def uninstall(self) -> None:
        shutil.rmtree(self.work / "previous", ignore_errors=True)
        if self.prefix.exists():
            self.work.mkdir(exist_ok=True)
            self.prefix.rename(self.work / "previous")

    def compile_and_install(self, *, optimise: bool, jobs: int) -> None:
        configure = [
            *("cmake", "-S", "source", "-B", "objects"),
            *("-G", "Ninja" if shutil.which("ninja") else "Unix Makefiles"),
            f"-DCMAKE_INSTALL_PREFIX={self.prefix}",
            f"-DCMAKE_PROJECT_INCLUDE={Path(__file__).with_name('tune.cmake')}",
            f"-Denable_compile_optimizations={'ON' if optimise else 'OFF'}",
            *table()["cmake"]["flags"],
        ]
        self.run("configuring", configure)
        self.run("compiling", ["cmake", "--build", "objects", "--parallel", str(jobs)])
        staging = self.work / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        self.run("installing", ["env", f"DESTDIR={staging}", "cmake", "--install", "objects"])
        self.prefix.parent.mkdir(exist_ok=True)
        (staging / self.prefix.relative_to("/")).rename(self.prefix)

    def run(self, step: str, command: Sequence[str]) -> None:
        self.on_progress(step, 0)
        with (
            self.log.open("ab", buffering=0) as log,
            process_group(command, cwd=self.work) as process,
        ):
            log.write(f"$ {shlex.join(command)}\n".encode())
            for line in process.stdout or ():
                log.write(line)
                if found := _BUILD_PROGRESS.match(line):
                    self.on_progress(step, int(found[1]) / int(found[2] or 100))
            process.wait()
        if process.returncode:
            lines = self.log.read_text(errors="replace").rpartition("\n$ ")[2].splitlines()
            errors = [
                line for line in lines if re.search(r"\b(error|Error|ERROR)\b|Expected|Got ", line)
            ]
            summary = "\n".join(errors[:6] or lines[-6:])
            failure = SmpiReproError if step == "downloading" else BuildFailed
            raise failure(f"{step} SimGrid failed:\n{summary}\nThe whole log is in {self.log}")


@contextmanager
def _exclusive_build(name: str, on_progress: OnProgress) -> Iterator[_Build]:
    prefix, work = builds_folder() / name, cache_folder() / "building"
    if re.search(r"[\s,:;'\"$*?\[\\]", str(prefix)):
        raise SmpiReproError(
            f"SimGrid's scripts cannot run from {prefix}; "
            "set SMPI_REPRO_CACHE to a folder with no spaces or punctuation in its path"
        )
    with locked(work / f"{name}.lock", lambda: on_progress("waiting for another build of it", 0)):
        yield _Build(prefix, work / name, work / f"{name}.log", on_progress)


def _download(release: Release, build: _Build) -> Path:
    """Fetch through pip, for its index settings. It checks the hash before it runs the archive's setup.py."""
    pip = (
        [sys.executable, "-m", "pip"]
        if importlib.util.find_spec("pip")
        else [shutil.which("pip3") or ""]
    )
    if not pip[0]:
        raise SmpiReproError("downloading SimGrid needs pip; run `python -m ensurepip`")
    (build.work / "wanted.txt").write_text(
        f"simgrid=={release.name} --hash=sha256:{release.sha256}\n"
    )
    options = [
        "--no-deps",
        "--no-binary=simgrid",
        "--require-hashes",
        "-r",
        "wanted.txt",
        "-d",
        "download",
    ]
    build.run("downloading", [*pip, "download", *options])
    [archive] = (build.work / "download").iterdir()
    return archive


def _fixes_for(checkout: Path) -> tuple[Fix, ...]:
    """Those of the release that the checkout follows."""
    text = (checkout / "CMakeLists.txt").read_text(errors="replace")
    version = tuple(map(int, re.findall(r'set\(SIMGRID_VERSION_(?:MAJOR|MINOR) +"(\d+)"', text)))
    earlier = [release for release in releases() if release.version.release[:2] <= version]
    return (earlier or releases()[:1])[-1].fixes


def _mirror(source: Path, copy: Path, fixes: Sequence[Fix]) -> None:
    """Make `copy` the fixed source, touching only what changed. The original is never written to."""
    wanted = set()
    for folder, subfolders, names in os.walk(source):
        subfolders[:] = [
            name
            for name in subfolders
            if name != ".git" and not Path(folder, name, "CMakeCache.txt").exists()
        ]
        for path in filter(Path.is_file, (Path(folder, name) for name in names)):
            relative, content = path.relative_to(source), path.read_bytes()
            for fix in fixes:
                if relative.as_posix() in fix.files:
                    content = content.replace(fix.old.encode(), fix.new.encode())
            target = copy / relative
            wanted.add(target)
            if not target.is_file() or target.read_bytes() != content:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
                target.chmod(path.stat().st_mode | 0o200)
    for stale in set(filter(Path.is_file, copy.rglob("*"))) - wanted:
        stale.unlink()
