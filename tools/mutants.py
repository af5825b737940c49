"""Run mutmut on a copy of the project, then print the surviving mutants and the score.

Usage: mutants.py FOLDER [--survivors | GLOB...]

FOLDER keeps the copy and the results. `--survivors` tries again only the mutants that the last run
did not kill, and those of functions that have changed. A glob is like "*.verdict.*".
mutmut's configuration is in pyproject.toml. It leaves alone what is outside any function.

A mutant meets the tests that reach it: those of its own module, then the others, quickest first.
It survives if none has failed after MUTANT_SECONDS, which is 1, or 4 with `--survivors`. More time
can only raise the score.
"""

from __future__ import annotations

import ast
import os
import shutil
import subprocess
import sys
import time
import tomllib
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

ROOT = Path(__file__).parent.parent
COPIED = ("src", "tests", "cases", "docs", "tools")
# A test that uses one of these starts Python or a compiler anew, which is too slow for each mutant.
SLOW_NAMES = {"cli", "cli_json", "subprocess", "fake_smpirun"}
# mutmut copes with the first two, and the last has no body.
DECORATORS_TO_KEEP = {"staticmethod", "classmethod", "overload"}


# mutmut's pytest loads this file as a plugin, for the next three functions.
@pytest.hookimpl(tryfirst=True)
def pytest_configure(config) -> None:
    """Runs side by side would trip over one another in pytest's usual temporary folder."""
    folder = TemporaryDirectory(prefix="mutant-", ignore_cleanup_errors=True)
    config.option.basetemp = folder.name
    config.add_cleanup(folder.cleanup)


def pytest_collection_modifyitems(config, items) -> None:
    slow = [item for item in items if SLOW_NAMES & set(item.function.__code__.co_names)]
    config.hook.pytest_deselected(items=slow)
    items[:] = [item for item in items if item not in slow]


def pytest_runtestloop(session) -> bool | None:
    mutant = os.environ["MUTANT_UNDER_TEST"]
    if "__mutmut_" not in mutant:
        return None  # mutmut's own first runs need every test
    module = mutant.split(".")[-2]
    items = sorted(session.items, key=lambda item: item.path.stem != f"test_{module}")
    deadline = time.monotonic() + float(os.environ["MUTANT_SECONDS"])
    for item, following in zip_longest(items, items[1:]):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        if session.testsfailed or time.monotonic() > deadline:
            break
    return True


def without_decorators(source: str) -> str:
    """mutmut skips decorated functions, so `@wrap def f` becomes `def f`, then `f = wrap(f)`."""
    module = ast.parse(source)
    for scope in (module, *(node for node in module.body if isinstance(node, ast.ClassDef))):
        statements = []
        for statement in scope.body:
            statements.append(statement)
            if not isinstance(statement, ast.FunctionDef):
                continue
            decorators = [ast.unparse(decorator) for decorator in statement.decorator_list]
            if DECORATORS_TO_KEEP.isdisjoint(decorators):
                statement.decorator_list = []
                for decorator in reversed(decorators):
                    name = statement.name
                    statements += ast.parse(f"{name} = {decorator}({name})").body
        scope.body = statements
    return ast.unparse(module) + "\n"


def copy_the_project(folder: Path) -> None:
    for name in COPIED:
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    # mutmut copies the tests once more, and would keep those that have been removed.
    shutil.rmtree(folder / "mutants/tests", ignore_errors=True)
    settings = Path(shutil.copy(ROOT / "pyproject.toml", folder)).read_text("utf-8")
    for pattern in tomllib.loads(settings)["tool"]["mutmut"]["only_mutate"]:
        for path in folder.glob(pattern):
            path.write_text(without_decorators(path.read_text("utf-8")), "utf-8")


def statuses() -> dict[str, str]:
    command = [sys.executable, "-m", "mutmut", "results", "--all", "true"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return dict(line.strip().split(": ") for line in lines)


def report() -> None:
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    tried = {name: status for name, status in statuses().items() if status != "not checked"}
    for name, status in tried.items():
        if status != "killed":
            module = name.rpartition(".")[0]
            diff = get_diff_for_mutant(name, path=f"src/{module.replace('.', '/')}.py")
            print(f"{name}: {status}")
            for line in diff.splitlines()[2:]:
                if line.startswith(("-", "+")):
                    print(f"  {line[0]} {line[1:].strip()}")
    counts = Counter(tried.values())
    killed = counts.pop("killed", 0)
    others = "".join(f"; {status}: {count}" for status, count in counts.items())
    print(f"\nKilled {killed} of {len(tried)} mutants{others}.")


def main(folder: str, *names: str) -> None:
    resumes = names == ("--survivors",)
    os.environ.setdefault("MUTANT_SECONDS", "4" if resumes else "1")
    if not resumes:
        shutil.rmtree(Path(folder, "mutants"), ignore_errors=True)
    copy_the_project(Path(folder))
    os.chdir(folder)
    if resumes:
        forget_survivors()
    command = [sys.executable, "-m", "mutmut", "run", *(() if resumes else names)]
    subprocess.run(command, check=True)
    report()


def forget_survivors() -> None:
    """mutmut then tries them again, along with the mutants that are new."""
    from mutmut.mutation.data import SourceFileMutationData

    for record in Path("mutants").rglob("*.py.meta"):
        results = SourceFileMutationData(path=record.relative_to("mutants").with_suffix(""))
        results.load()
        for name, exit_code in results.exit_code_by_key.items():
            if exit_code != 1:  # pytest's, for a test that failed
                results.exit_code_by_key[name] = None
        results.save()


if __name__ == "__main__":
    main(*sys.argv[1:])
