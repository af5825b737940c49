"""What a maintainer does with a report: run its test, and bisect."""

import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from smpi_repro.base.files import scratch_folder
from smpi_repro.base.processes import available_cores
from tools.proof.builds import CASES, fixed, results, smpi_repro, stock
from tools.proof.repository import Repository

# The recipe of docs/filing.md.
_STEP = """prefix=$(smpi-repro simgrid install --source . --no-optimise) || exit 125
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
    builds = stock(), fixed()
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
    repository = Repository.fresh(folder)
    git = repository.git
    commits = repository.take_patches(*(f"--fix={name}" for name in _FIXES))
    good = git("rev-parse", "HEAD")
    git("revert", "--no-edit", f"HEAD~{len(commits)}..HEAD")

    git("bisect", "start", "HEAD", good)
    git("bisect", "run", "sh", "-c", _STEP, CASES / "null-operation")
    culprit = git("log", "-1", "--format=%s", "refs/bisect/bad")
    print(f"git bisect blames: {culprit}")
    if "null operation" not in culprit:
        yield "git bisect blames another commit than the one that took the fix out"
