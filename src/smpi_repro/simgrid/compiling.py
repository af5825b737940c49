"""Build a SimGrid release, or a maintainer's checkout, into the user's cache."""

from __future__ import annotations

import importlib.util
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
from smpi_repro.base.files import cache_folder, locked
from smpi_repro.base.processes import process_group
from smpi_repro.simgrid.prefixes import checkout_prefix, record_fixes, release_prefix
from smpi_repro.simgrid.prerequisites import require_build_tools
from smpi_repro.simgrid.releases import Fix, Release, table
from smpi_repro.simgrid.sources import copy_with_fixes, fixes_for_checkout

# Told the current step and the share of it that is done.
OnProgress = Callable[[str, float], None]

# Ninja prints "[12/340]", and make "[ 3%]".
_PROGRESS = re.compile(rb"\[ *(?P<done>\d+)(?:/(?P<total>\d+)|%)\]")
# A compiler's or CMake's errors, and the two hashes when pip finds that they differ.
_TELLING_LINE = re.compile(r"\b(error|Error|ERROR)\b|Expected|Got ")


class BuildFailed(SmpiReproError):
    """This source does not compile here, though another may."""


def install_release(
    release: Release, *, optimise: bool, jobs: int, on_progress: OnProgress
) -> Path:
    """The prefix of a release, built unless it is there already."""
    prefix = release_prefix(release, optimise=optimise)
    with _exclusive_builder(prefix, on_progress) as builder:
        if prefix.exists():
            return prefix
        builder.start()
        shutil.rmtree(builder.work, ignore_errors=True)
        builder.work.mkdir(parents=True)
        try:
            source = builder.download(release)
            builder.install(source, release.fixes, optimise=optimise, jobs=jobs)
        finally:
            shutil.rmtree(builder.work)
    return prefix


def install_source(checkout: Path, *, optimise: bool, jobs: int, on_progress: OnProgress) -> Path:
    """The prefix of a checkout as it is now. Objects are kept, to speed up the next commit."""
    checkout = checkout.resolve()
    if not (checkout / "CMakeLists.txt").is_file() or not (checkout / "src/smpi").is_dir():
        raise SmpiReproError(
            f"{checkout} is not SimGrid's source: it needs CMakeLists.txt and src/smpi"
        )
    prefix = checkout_prefix(checkout)
    with _exclusive_builder(prefix, on_progress) as builder:
        builder.start()
        # If this commit does not build, the last one's binaries must not stand in for it.
        builder.uninstall()
        builder.install(checkout, fixes_for_checkout(checkout), optimise=optimise, jobs=jobs)
    return prefix


@dataclass(frozen=True)
class _Builder:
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

    def download(self, release: Release) -> Path:
        """The unpacked source. pip has the user's index settings, and checks the hash first."""
        requirement = f"simgrid=={release.name} --hash=sha256:{release.sha256}\n"
        (self.work / "wanted.txt").write_text(requirement, encoding="utf-8")
        command = [*_pip(), "download", "--no-deps", "--no-binary=simgrid", "--require-hashes"]
        command += ["-r", "wanted.txt", "-d", "download"]
        # Not a BuildFailed: what stops this download would stop any other.
        self._run("downloading", command, failure=SmpiReproError)

        [download] = (self.work / "download").iterdir()
        with tarfile.open(download) as archive:
            # The archive matches our hash, so its member names can be trusted.
            archive.extraction_filter = lambda member, _: member
            archive.extractall(self.work / "unpacked")
        [source] = (self.work / "unpacked").iterdir()
        return source

    def install(self, source: Path, fixes: Sequence[Fix], *, optimise: bool, jobs: int) -> None:
        copy_with_fixes(source, self.work / "source", fixes)
        generator = "Ninja" if shutil.which("ninja") else "Unix Makefiles"
        settings = [
            f"-DCMAKE_INSTALL_PREFIX={self.prefix}",
            f"-DCMAKE_PROJECT_INCLUDE={Path(__file__).with_name('tune.cmake')}",
            f"-Denable_compile_optimizations={'ON' if optimise else 'OFF'}",
            *table()["cmake"]["flags"],
        ]
        configure = ["cmake", "-S", "source", "-B", "objects", "-G", generator, *settings]
        self._run("configuring", configure)
        self._run("compiling", ["cmake", "--build", "objects", "--parallel", str(jobs)])

        # Install aside and then rename, so that the prefix appears whole.
        staging = self.work / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        self._run("installing", ["env", f"DESTDIR={staging}", "cmake", "--install", "objects"])
        staged = staging / self.prefix.relative_to("/")
        record_fixes(staged, fixes)
        self.prefix.parent.mkdir(exist_ok=True)
        staged.rename(self.prefix)

    def _run(
        self, step: str, command: Sequence[str], failure: type[SmpiReproError] = BuildFailed
    ) -> None:
        self.on_progress(step, 0)
        lines = []
        with (
            self.log.open("ab", buffering=0) as log,
            process_group(command, cwd=self.work) as process,
        ):
            log.write(f"$ {shlex.join(command)}\n".encode())
            for line in process.stdout or ():
                log.write(line)
                lines.append(line.decode(errors="replace").rstrip())
                if progress := _PROGRESS.match(line):
                    self.on_progress(step, int(progress["done"]) / int(progress["total"] or 100))
            process.wait()
        if process.returncode:
            errors = [line for line in lines if _TELLING_LINE.search(line)]
            summary = "\n".join(errors[:6] or lines[-6:])
            raise failure(f"{step} SimGrid failed:\n{summary}\nThe whole log is in {self.log}")


@contextmanager
def _exclusive_builder(prefix: Path, on_progress: OnProgress) -> Iterator[_Builder]:
    if re.search(r"[\s,:;'\"$*?\[\\]", str(prefix)):
        raise SmpiReproError(
            f"SimGrid's scripts cannot run from {prefix}; "
            "set SMPI_REPRO_CACHE to a folder with no spaces or punctuation in its path"
        )
    building, name = cache_folder() / "building", prefix.name
    with locked(
        building / f"{name}.lock",
        on_wait=lambda: on_progress("waiting for another build of it", 0),
    ):
        yield _Builder(prefix, building / name, building / f"{name}.log", on_progress)


def _pip() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if program := shutil.which("pip3"):
        return [program]
    raise SmpiReproError("downloading SimGrid needs pip; run `python -m ensurepip`")
