"""A git repository of the release that our fixes are written for, as a maintainer would have."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, BugFix, bug_fixes
from tools.proof.builds import pristine, smpi_repro

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "smpi-repro"), ("EMAIL", "smpi-repro@invalid"))
}


@dataclass(frozen=True)
class Repository:
    path: Path

    @classmethod
    def fresh(cls, folder: Path) -> Self:
        repository = cls(folder / "repository")
        shutil.rmtree(repository.path, ignore_errors=True)
        shutil.copytree(pristine(folder), repository.path)
        repository.git("init", "--quiet")
        repository.git("add", "--force", ".")
        repository.git("commit", "--quiet", "--message", f"SimGrid {WRITTEN_FOR}")
        return repository

    def git(self, *arguments: object, check: bool = True) -> str:
        command, env = ["git", *map(str, arguments)], os.environ | _IDENTITY
        done = subprocess.run(command, cwd=self.path, env=env, stdout=subprocess.PIPE, text=True)
        # clang-format may exit 1 with the changes that it wants. With none, it has not run.
        if check or not done.stdout:
            done.check_returncode()
        return done.stdout.strip()

    def take_patches(self, *flags: str) -> list[tuple[str, BugFix]]:
        """As `simgrid patch --out` advises. Gives each new commit with its fix."""
        out, base = self.path.with_name("patches"), self.git("rev-parse", "HEAD")
        shutil.rmtree(out, ignore_errors=True)
        smpi_repro("simgrid", "patch", "--source", self.path, "--out", out, *flags)
        self.git("am", "--quiet", "--empty=drop", "--whitespace=error", *sorted(out.glob("*/*")))
        fields = "--format=%H %(trailers:key=Fix,valueonly,separator=%x2C)"
        lines = self.git("log", "--reverse", fields, f"{base}..").splitlines()
        return [(commit, bug_fixes()[name]) for commit, name in map(str.split, lines)]
