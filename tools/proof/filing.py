"""What a maintainer does with a report: run its test, and bisect."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from smpi_repro.base.files import scratch_folder
from smpi_repro.base.processes import available_cores
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, chosen_fixes
from tools.proof.builds import CASES, fixed, pristine, results, smpi_repro, stock

# The recipe of docs/filing.md.
_STEP = """prefix=$(smpi-repro simgrid install --source .) || exit 125
smpi-repro run "$0" --simgrid "$prefix" --git-bisect --invariant completes"""
_FIXES = (
    "alltoall-any-size",
    "null-operation",
    "padded-receive",
    "rab-fallback",
    "scatter-any-root",
)


def tesh_files(folder: Path) -> Iterator[str]:
    """Each bug's test fails on the stock build, and passes on the fixed one."""
    builds = stock(), fixed(folder)
    found = results(CASES, "--simgrid", builds[0])
    cases = [case for case, result in found.items() if result["verdict"] == "reproduced"]
    with ThreadPoolExecutor(available_cores()) as pool:
        faults = list(pool.map(lambda case: _fault_of_its_tesh(case, *builds), cases))
    yield from filter(None, faults)
    print(f"{faults.count(None)} of {len(cases)} tests fail on stock and pass on fixed")


def _fault_of_its_tesh(case: str, stock: Path, fixed: Path) -> str | None:
    with scratch_folder() as scratch:
        smpi_repro("bundle", CASES / case, "--simgrid", stock, "--out", scratch / "bug.tar.gz")
        subprocess.run(["tar", "xf", "bug.tar.gz", "--strip-components=1"], cwd=scratch, check=True)
        if not (scratch / "bug.tesh").exists():
            return f"{case} has no bug.tesh"
        before, after = _tesh(scratch, stock), _tesh(scratch, fixed)
    if before.returncode == 0:
        return f"the test of {case} passes on stock"
    return f"the test of {case} fails on fixed:\n{after.stdout}" if after.returncode else None


def _tesh(bundle: Path, prefix: Path) -> subprocess.CompletedProcess[str]:
    """With nothing of ours on PATH."""
    environment = {"PATH": f"{prefix}/bin:{os.defpath}"}
    command = [prefix / "bin/tesh", "bug.tesh"]
    return subprocess.run(command, cwd=bundle, env=environment, capture_output=True, text=True)


def git_bisect(folder: Path) -> Iterator[str]:
    """On a history whose commits take our fixes out again, one by one."""
    repository = folder / "repository"
    shutil.rmtree(repository, ignore_errors=True)
    shutil.copytree(pristine(folder), repository)

    def git(*arguments: object, stdin: str | None = None) -> str:
        command = ["git", "-c", "user.name=smpi-repro", "-c", "user.email=smpi-repro@invalid"]
        command += map(str, arguments)
        return subprocess.check_output(command, cwd=repository, input=stdin, text=True)

    git("init", "--quiet")
    git("add", "--force", ".")
    git("commit", "--quiet", "--message", f"SimGrid {WRITTEN_FOR}")
    flags = [f"--fix={name}" for name in _FIXES]
    git("am", "--quiet", stdin=smpi_repro("simgrid", "patch", WRITTEN_FOR, *flags).stdout)
    good = git("rev-parse", "HEAD").strip()
    git("revert", "--no-edit", f"HEAD~{len(chosen_fixes(_FIXES))}..HEAD")

    git("bisect", "start", "HEAD", good)
    git("bisect", "run", "sh", "-c", _STEP, CASES / "null-operation")
    culprit = git("log", "-1", "--format=%s", "refs/bisect/bad").strip()
    print(f"git bisect blames: {culprit}")
    if "null operation" not in culprit:
        yield "git bisect blames another commit than the one that took the fix out"
