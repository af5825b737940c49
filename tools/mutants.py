"""Run mutmut on a copy of the project, then print the surviving mutants and the score.

Usage: mutants.py FOLDER [--survivors | GLOB...]

FOLDER keeps the copy and the results. `--survivors` tries again only the mutants that the last run
did not kill, by their names, which hold while the source is unchanged.
A glob is like "*.verdict.*".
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

ROOT = Path(__file__).resolve().parent.parent
SURVIVORS = Path("survivors.txt")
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


def copy_the_project() -> None:
    """Into the current folder, in place of the last copy and of mutmut's results."""
    for name in (*COPIED, "mutants"):
        shutil.rmtree(name, ignore_errors=True)
    for name in COPIED:
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    settings = Path(shutil.copy(ROOT / "pyproject.toml", ".")).read_text("utf-8")
    for pattern in tomllib.loads(settings)["tool"]["mutmut"]["only_mutate"]:
        for path in Path().glob(pattern):
            path.write_text(without_decorators(path.read_text("utf-8")), "utf-8")


def statuses() -> dict[str, str]:
    command = [sys.executable, "-m", "mutmut", "results", "--all", "true"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return dict(line.strip().split(": ") for line in lines)


def report() -> None:
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    tried = {name: status for name, status in statuses().items() if status != "not checked"}
    survivors = [name for name, status in tried.items() if status != "killed"]
    SURVIVORS.write_text("\n".join(survivors), "utf-8")
    for name in survivors:
        module = name.rpartition(".")[0]
        diff = get_diff_for_mutant(name, path=f"src/{module.replace('.', '/')}.py")
        print(f"{name}: {tried[name]}")
        for line in diff.splitlines()[2:]:
            if line.startswith(("-", "+")):
                print(f"  {line[0]} {line[1:].strip()}")
    counts = Counter(tried.values())
    killed = counts.pop("killed", 0)
    others = "".join(f"; {status}: {count}" for status, count in counts.items())
    print(f"\nKilled {killed} of {len(tried)} mutants{others}.")


def main(folder: str, *names: str) -> None:
    if ROOT.is_relative_to(Path(folder).resolve()):
        sys.exit(f"{folder} holds the project itself; give a folder for the copy.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if names == ("--survivors",):
        os.environ.setdefault("MUTANT_SECONDS", "4")
        names = tuple(SURVIVORS.read_text("utf-8").split()) if SURVIVORS.exists() else ()
        if not names:
            sys.exit("No earlier run has left survivors; run without --survivors.")
    os.environ.setdefault("MUTANT_SECONDS", "1")
    copy_the_project()
    subprocess.run([sys.executable, "-m", "mutmut", "run", *names], check=True)
    report()


if __name__ == "__main__":
    main(*sys.argv[1:])
