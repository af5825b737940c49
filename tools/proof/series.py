"""The three series are as SimGrid takes them: formatted, each fix tested, and nothing broken."""

import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from smpi_repro.base.files import scratch_folder
from smpi_repro.base.processes import available_cores
from smpi_repro.simgrid.build.commits import SHARED_BY_TESTS
from smpi_repro.simgrid.build.fixes import ALL, REGRESSIONS, BugFix, bug_fixes
from tools.proof.repository import Repository
from tools.proof.workshop import Workshop

# A release has no .clang-format. This one has the settings of SimGrid's repository.
_STYLE = f"--style=file:{SHARED_BY_TESTS / '.clang-format'}"
# The real one puts its own library first.
_SMPIRUN = """\
#!/bin/sh
exec "$REAL_SMPIRUN" -wrapper "env LD_LIBRARY_PATH=$LD_LIBRARY_PATH" "$@"
"""
_WITH_THE_QUESTIONS = [
    f"--fix={name}" for name in (ALL, *(fix.name for fix in bug_fixes().values() if fix.question))
]


def formatted(folder: Path) -> Iterator[str]:
    repository = Repository.fresh(folder)
    commits = repository.take_patches(*_WITH_THE_QUESTIONS)
    for commit, fix in commits:
        arguments = ["clang-format", "--quiet", "--diff", _STYLE, f"{commit}~", commit]
        if wanted := repository.git(*arguments, check=False):
            yield f"clang-format would change {fix.name}:\n{wanted}"
    print(f"{len(commits)} commits apply, and were held against clang-format")


def new_tests(folder: Path) -> Iterator[str]:
    """Each fails with the library of the commit before its own, and passes with its own."""
    repository, workshop = Repository.fresh(folder), Workshop(folder)
    fixes = [fix for _, fix in repository.take_patches(*_WITH_THE_QUESTIONS)]
    programs = (repository.path / REGRESSIONS).glob("*.c*")
    targets = [f"regression-{path.stem}" for path in programs if path.suffix in (".c", ".cpp")]
    workshop.build(repository.path, "all", *targets)
    libraries = workshop.libraries(fixes)

    def fault(fix: BugFix, without: Path, with_it: Path) -> str | None:
        test = repository.path / fix.test_file
        if _tesh(test, workshop, without).returncode == 0:
            return f"the test of {fix.name} passes without it"
        done = _tesh(test, workshop, with_it)
        return f"the test of {fix.name} fails with it:\n{done.stdout}" if done.returncode else None

    with ThreadPoolExecutor(available_cores()) as pool:
        faults = list(pool.map(fault, fixes, libraries, libraries[1:]))
    yield from filter(None, faults)
    print(f"{faults.count(None)} of {len(fixes)} tests fail without their fix, and pass with it")


def _tesh(test: Path, workshop: Workshop, library: Path) -> subprocess.CompletedProcess[str]:
    with scratch_folder() as scratch:
        smpirun = scratch / "smpirun"
        smpirun.write_text(_SMPIRUN, encoding="utf-8")
        smpirun.chmod(0o755)
        variables = {
            "LD_LIBRARY_PATH": library,
            "smpirun": smpirun,
            "REAL_SMPIRUN": workshop.objects / "smpi_script/bin/smpirun",
            "bindir": workshop.objects / REGRESSIONS,
            "srcdir": test.parent,
        }
        return subprocess.run(
            [workshop.objects / "bin/tesh", test],
            cwd=scratch,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def all_tests(folder: Path) -> Iterator[str]:
    """SimGrid's own and ours, at the end of each series."""
    repository, workshop = Repository.fresh(folder), Workshop(folder)
    ends = {fix.series: commit for commit, fix in repository.take_patches()}
    for series, commit in ends.items():
        repository.git("checkout", "--quiet", commit)
        workshop.build(repository.path, "all", "tests")
        report = workshop.work / f"{series.value}.xml"
        passes = _ctest(workshop, report)
        for test in sorted(test for test in passes if not passes[test]):
            yield f"{test} fails after the series {series.value}; see {report}"
        print(f"After {series.value}: {sum(passes.values())} of {len(passes)} pass", flush=True)


def _ctest(workshop: Workshop, report: Path) -> dict[str, bool]:
    report.unlink(missing_ok=True)
    command = ["ctest", "--parallel", str(available_cores()), "--timeout", "1500", "--quiet"]
    command += ["--output-junit", str(report), "--test-output-size-failed", "200000"]
    subprocess.run(command, cwd=workshop.objects)
    tests = ElementTree.parse(report).iter("testcase")
    return {test.attrib["name"]: test.attrib["status"] == "run" for test in tests}
