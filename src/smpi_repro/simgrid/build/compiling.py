"""Build a SimGrid release, or a maintainer's checkout, into the user's cache."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import cache_folder, locked
from smpi_repro.base.processes import process_group
from smpi_repro.base.records import record
from smpi_repro.simgrid.build.download import unpack, why_it_failed
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, BugFix
from smpi_repro.simgrid.build.prefixes import (
    checkout_prefix,
    has_fortran,
    record_fixes,
    release_prefix,
)
from smpi_repro.simgrid.build.prerequisites import require_build_tools, working_gfortran
from smpi_repro.simgrid.build.releases import AnyFix, Release, table
from smpi_repro.simgrid.build.sources import copy_with_fixes, fixes_for_checkout, require_checkout

_TUNE = Path(__file__).with_name("tune.cmake")

# Told the current step and the share of it that is done.
OnProgress = Callable[[str, float], None]

# Ninja prints "[12/340]", and make "[ 3%]".
_PROGRESS = re.compile(rb"\[ *(?P<done>\d+)(?:/(?P<total>\d+)|%)\]")


class BuildFailed(SmpiReproError):
    """This source does not compile here, though another may."""


def install_release(
    release: Release,
    *,
    optimise: bool,
    jobs: int,
    on_progress: OnProgress,
    bug_fixes: Sequence[BugFix] = (),
) -> Path:
    """The prefix of a release, built unless it is there, with Fortran if it can have that."""
    prefix = release_prefix(release, optimise=optimise, bug_fixes=bug_fixes)
    # Its builds share a folder, so that each compiles only what differs from the last.
    shared = release.name if optimise else f"{release.name}-quick"
    with _exclusive_builder(prefix, shared, on_progress) as builder:
        gfortran = working_gfortran() if release.builds_with_fortran else None
        if prefix.exists() and (has_fortran(prefix) or not gfortran):
            return prefix
        builder.start()
        with builder.work_folder(is_kept=release.name == WRITTEN_FOR):
            on_progress("downloading", 0)
            source = unpack(release, builder.work / "unpacked")
            fixes: list[AnyFix] = [*release.fixes, *bug_fixes]
            builder.install(source, fixes, optimise=optimise, jobs=jobs, gfortran=gfortran)
            shutil.rmtree(builder.work / "unpacked", ignore_errors=True)
    return prefix


def install_source(
    checkout: Path,
    *,
    optimise: bool,
    jobs: int,
    on_progress: OnProgress,
    bug_fixes: Sequence[BugFix] = (),
) -> Path:
    """The prefix of a checkout as it is now. Objects are kept, to speed up the next commit."""
    checkout = require_checkout(checkout)
    prefix = checkout_prefix(checkout, is_fixed=bool(bug_fixes))
    fixes: list[AnyFix] = [*fixes_for_checkout(checkout), *bug_fixes]
    with _exclusive_builder(prefix, prefix.name, on_progress) as builder:
        builder.start()
        # If this commit does not build, the last one's binaries must not stand in for it.
        builder.uninstall()
        builder.install(checkout, fixes, optimise=optimise, jobs=jobs)
    return prefix


def configure_command(*settings: str, optimise: bool, gfortran: str | None = None) -> list[str]:
    """For a folder that holds `source`, and is to hold `objects`."""
    generator = "Ninja" if shutil.which("ninja") else "Unix Makefiles"
    fortran = ["-Denable_fortran=ON", f"-DCMAKE_Fortran_COMPILER={gfortran}"] if gfortran else []
    return [
        *("cmake", "-S", "source", "-B", "objects", "-G", generator, *settings),
        f"-DCMAKE_PROJECT_INCLUDE={_TUNE}",
        f"-Denable_compile_optimizations={'ON' if optimise else 'OFF'}",
        *table()["cmake"]["flags"],
        *fortran,  # last, to override the table
    ]


@record
class _Builder:
    prefix: Path
    work: Path
    log: Path
    on_progress: OnProgress

    def start(self) -> None:
        require_build_tools()
        self.log.write_bytes(b"")

    @contextmanager
    def work_folder(self, *, is_kept: bool) -> Iterator[None]:
        """It is kept under another name, since a build that is killed may leave half an object."""
        kept = self.work.with_name(f"{self.work.name}-objects")
        shutil.rmtree(self.work, ignore_errors=True)
        kept.mkdir(exist_ok=True)
        kept.rename(self.work)
        try:
            # The machine may have gained a compiler or a library since.
            (self.work / "objects/CMakeCache.txt").unlink(missing_ok=True)
            yield
            if is_kept:
                self.work.rename(kept)
        finally:
            shutil.rmtree(self.work, ignore_errors=True)

    def uninstall(self) -> None:
        shutil.rmtree(self.work / "previous", ignore_errors=True)
        if self.prefix.exists():
            self.work.mkdir(exist_ok=True)
            self.prefix.rename(self.work / "previous")

    def install(
        self,
        source: Path,
        fixes: Sequence[AnyFix],
        *,
        optimise: bool,
        jobs: int,
        gfortran: str | None = None,
    ) -> None:
        copy_with_fixes(source, self.work / "source", fixes)
        prefix = f"-DCMAKE_INSTALL_PREFIX={self.prefix}"
        self._run("configuring", configure_command(prefix, optimise=optimise, gfortran=gfortran))
        self._run("compiling", ["cmake", "--build", "objects", "--parallel", str(jobs)])

        # Install aside and then rename, so that the prefix appears whole.
        staging = self.work / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        self._run("installing", ["env", f"DESTDIR={staging}", "cmake", "--install", "objects"])
        staged = staging / self.prefix.relative_to("/")
        record_fixes(staged, fixes)
        self.prefix.parent.mkdir(exist_ok=True)
        self.uninstall()  # one without Fortran serves until now
        staged.rename(self.prefix)

    def _run(self, step: str, command: Sequence[str]) -> None:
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
            summary = why_it_failed(lines)
            raise BuildFailed(f"{step} SimGrid failed:\n{summary}\nThe whole log is in {self.log}")


@contextmanager
def _exclusive_builder(prefix: Path, name: str, on_progress: OnProgress) -> Iterator[_Builder]:
    if re.search(r"[\s,:;'\"$*?\[\\]", str(prefix)):
        raise SmpiReproError(
            f"SimGrid's scripts cannot run from {prefix}; "
            "set SMPI_REPRO_CACHE to a folder with no spaces or punctuation in its path"
        )
    building = cache_folder() / "building"
    with locked(
        building / f"{name}.lock",
        on_wait=lambda: on_progress("waiting for another build of it", 0),
    ):
        yield _Builder(prefix, building / name, building / f"{name}.log", on_progress)
