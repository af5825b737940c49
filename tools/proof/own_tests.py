"""SimGrid's own tests, with and without our fixes."""

import subprocess
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from smpi_repro.base.processes import available_cores
from smpi_repro.simgrid.build.compiling import configure_command
from smpi_repro.simgrid.build.fixes import BugFix, bug_fixes
from smpi_repro.simgrid.build.sources import copy_with_fixes
from tools.proof.builds import pristine

EXPLANATIONS = Path(__file__).with_name("changed_tests.toml")


def stock_against_fixed(folder: Path) -> Iterator[str]:
    work = folder / "own"
    if not (work / "stock.xml").exists():
        _run_tests(pristine(folder), work, [], work / "stock.xml")
    _run_tests(pristine(folder), work, list(bug_fixes().values()), work / "fixed.xml")
    before, after = _passes(work / "stock.xml"), _passes(work / "fixed.xml")

    changed = {test for test in before if before[test] and not after[test]}
    entries = tomllib.loads(EXPLANATIONS.read_text(encoding="utf-8"))["changed"]
    explained = {test for entry in entries for test in entry["tests"]}
    yield from (f"{test} breaks" for test in sorted(changed - explained))
    yield from (f"{test} is explained, and does not change" for test in sorted(explained - changed))
    failing = sorted(test for test in before if not before[test])
    print(f"{len(before)} tests; {len(changed)} change; their output is in {work}/fixed.xml")
    print(f"These fail without our fixes too: {', '.join(failing) or 'none'}")


def _run_tests(source: Path, work: Path, fixes: Sequence[BugFix], report: Path) -> None:
    copy_with_fixes(source, work / "source", fixes)
    jobs = str(available_cores())
    with_tests = "-DSMPI_REPRO_WITH_TESTS=ON", "-Denable_testsuite_smpi_MPICH3=ON"
    configure = configure_command(*with_tests, optimise=False)
    build = ["cmake", "--build", "objects", "--parallel", jobs, "--target", "all", "tests"]
    test = ["ctest", "--test-dir", "objects", "--parallel", jobs, "--timeout", "1500"]
    test += ["--output-junit", str(report), "--test-output-size-failed", "200000"]
    with report.with_suffix(".log").open("wb") as log:
        for command in (configure, build):
            subprocess.run(command, cwd=work, stdout=log, stderr=log, check=True)
        subprocess.run(test, cwd=work, stdout=log, stderr=log)


def _passes(report: Path) -> dict[str, bool]:
    tests = ElementTree.parse(report).iter("testcase")
    return {test.attrib["name"]: test.attrib["status"] == "run" for test in tests}
