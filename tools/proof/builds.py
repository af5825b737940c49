"""The builds that the proofs compare, and smpi-repro run as a user runs it."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from smpi_repro.base.processes import available_cores
from smpi_repro.simgrid.build.compiling import install_source
from smpi_repro.simgrid.build.download import unpack
from smpi_repro.simgrid.build.fixes import ALL, WRITTEN_FOR, BugFix
from smpi_repro.simgrid.build.releases import find_release

CASES = Path("cases").absolute()


def pristine(folder: Path) -> Path:
    source = folder / f"simgrid-{WRITTEN_FOR}"
    return source if source.exists() else unpack(find_release(WRITTEN_FOR), folder)


def stock() -> Path:
    return Path(smpi_repro("simgrid", "install", WRITTEN_FOR).stdout.strip())


def with_fixes(folder: Path, fixes: Sequence[BugFix]) -> Path:
    """Built as a checkout, in one prefix, so that only the files that differ are compiled."""
    return install_source(
        pristine(folder),
        optimise=False,
        jobs=available_cores(),
        on_progress=lambda *_: None,
        bug_fixes=fixes,
    )


def fixed() -> Path:
    return Path(smpi_repro("simgrid", "install", WRITTEN_FOR, "--fix", ALL).stdout.strip())


def smpi_repro(*arguments: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(["smpi-repro", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode == 2 and not done.stdout:
        raise SystemExit(done.stderr)
    return done


def results(*arguments: object) -> dict[str, dict]:
    """Of `run`, by the name of the case."""
    found = json.loads(smpi_repro("run", *arguments, "--json").stdout)["results"]
    return {Path(result["case"]).name: result for result in found}


def told(result: dict) -> str:
    return f"{Path(result['case']).name}: {result['verdict']} ({'; '.join(result['reasons'])})"
