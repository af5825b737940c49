"""One build of SimGrid with its tests, which is taken from commit to commit."""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.files import atomic_output, short_digest
from smpi_repro.base.processes import available_cores
from smpi_repro.simgrid.build.compiling import configure_command
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, BugFix, bug_fixes
from smpi_repro.simgrid.build.sources import copy_with_fixes, with_fixes
from tools.proof.builds import pristine

_LIBRARY = f"libsimgrid.so.{WRITTEN_FOR}"
_WITH_TESTS = ("-DSMPI_REPRO_WITH_TESTS=ON", "-Denable_testsuite_smpi_MPICH3=ON")


@dataclass(frozen=True)
class Workshop:
    folder: Path  # of the whole proof

    @property
    def work(self) -> Path:
        return self.folder / "workshop"

    @property
    def objects(self) -> Path:
        return self.work / "objects"

    def build(self, source: Path, *targets: str) -> None:
        """Only the files that differ from the last source are compiled."""
        copy_with_fixes(source, self.work / "source", [])
        self._run(configure_command(*_WITH_TESTS, optimise=False))
        self._compile(*targets)

    def libraries(self, fixes: Sequence[BugFix]) -> list[Path]:
        """The folder of the library with none of the fixes, with the first, the first two…"""
        return [self._library(fixes[:count]) for count in range(len(fixes) + 1)]

    def _library(self, fixes: Sequence[BugFix]) -> Path:
        kept = self.folder / "libraries" / short_digest(*(fix.digest for fix in fixes))
        if not (kept / _LIBRARY).exists():
            self._set_fixes(fixes)
            self._compile("simgrid")
            kept.mkdir(parents=True, exist_ok=True)
            with atomic_output(kept / _LIBRARY, replace=True) as draft:
                shutil.copyfile(self.objects / "lib" / _LIBRARY, draft)
        return kept

    def _set_fixes(self, fixes: Sequence[BugFix]) -> None:
        """The tests stay as they are, which spares running CMake for each library."""
        draft = with_fixes(pristine(self.folder), fixes)
        for name in {name for fix in bug_fixes().values() for name in fix.files}:
            path = self.work / "source" / name
            if path.read_bytes() != draft.read(name):
                path.write_bytes(draft.read(name))

    def _compile(self, *targets: str) -> None:
        jobs = str(available_cores())
        self._run(["cmake", "--build", "objects", "--parallel", jobs, "--target", *targets])

    def _run(self, command: Sequence[str]) -> None:
        log = self.work / "build.log"
        with log.open("wb") as output:
            if subprocess.run(command, cwd=self.work, stdout=output, stderr=output).returncode:
                raise SystemExit(f"SimGrid does not build; see {log}")
