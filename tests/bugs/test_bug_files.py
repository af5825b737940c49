"""A mistake in a bug's folder fails here, with the name of its file and the cause."""

import re
import signal
import subprocess
import sys
from dataclasses import asdict

import pytest
from pydantic import TypeAdapter, ValidationError
from support import CASES

from smpi_repro import InputError, SmpiReproError
from smpi_repro.bugs.bug import Bug, known_bugs, read_bug
from smpi_repro.bugs.functions import function_named
from smpi_repro.invariants.registry import fault_in_name
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.simgrid.build.fixes import (
    BUGS_FOLDER,
    WRITTEN_FOR,
    BugFix,
    bug_file,
    bug_texts,
    fault_in_fix_name,
    read_fix,
)

OF_THE_OPTIONS = {name.replace("reducescatter", "reduce_scatter") for name in COLLECTIVES}
TYPES = {kind: TypeAdapter(kind) for kind in (Bug, BugFix)}
FOLDERS = sorted(path.name for path in BUGS_FOLDER.glob("[!_]*") if path.is_dir())


def mistakes(name, text):
    try:
        bug = read_bug(name, text)
        tables = [bug, read_fix(name, text)] if bug.root.fix == name else [bug]
        for table in tables:
            TYPES[type(table)].validate_python(asdict(table))
    except SmpiReproError as error:
        return [str(error)]
    except ValidationError as error:
        return [f"{bug_file(name)}: {error}"]
    needs = [needed for fix in tables[1:] for needed in fix.needs]
    found = [*map(fault_in_fix_name, filter(None, [bug.root.fix, *needs])), *_in_the_cases(bug)]
    found += [it for effect in bug.effects for sign in effect.signs for it in _in_a_sign(sign)]
    return [f"{bug_file(name)}: {mistake}" for mistake in found if mistake]


def _in_the_cases(bug):
    yield from (f"there is no case {case}" for case in bug.cases if not (CASES / case).is_dir())
    yield from (f"{case} is none of its cases" for case in bug.releases.keys() - bug.cases)
    if len({effect.id for effect in bug.effects}) < len(bug.effects):
        yield "two effects have the same first case"
    affected = {name for results in bug.releases.values() for name in results.affected}
    if bug.hidden_by and bug.hidden_by not in FOLDERS:
        yield f"there is no bug {bug.hidden_by}"
    if bug.cases and not (affected or bug.hidden_by):
        yield "it has been seen on no release; run `nox -s matrix -- RELEASE`"
    is_gone = bug.upstream.startswith("gone") and WRITTEN_FOR not in affected
    if not (bug.root.fix or is_gone):
        yield f"it needs a fix, unless it is gone from {WRITTEN_FOR}"


def _in_a_sign(sign):
    yield from (fault_in_name(violated.partition(": ")[0]) for violated in sign.violates)
    yield from (f"there is no bug {name}" for name in sign.yields_to if name not in FOLDERS)
    collectives = {*sign.algorithm, *sign.runs, *filter(None, [sign.empty])}
    yield from (f"{name} is no collective" for name in collectives - OF_THE_OPTIONS)
    if sign.signal and sign.signal not in signal.Signals.__members__:
        yield f"{sign.signal} is no signal"
    for pattern in (sign.message, sign.unless_message, sign.platform, sign.unless_platform):
        try:
            re.compile(pattern)
        except re.error as error:
            yield f"{pattern} is no pattern: {error}"
    functions = dict.fromkeys([*sign.conditions, sign.observation, sign.figures], "predict")
    if cure := sign.cure:
        functions[cure.edit] = "cure"
        if bool(cure.edit) != bool(cure.change) or not cure.wording:
            yield "a cure has options, or an `edit` with its `change`"
    elif not (sign.message or sign.signal or sign.host_solver or any(functions)):
        yield "a sign needs more than a violation, since a guess is no cause"
    for name in filter(None, functions):
        try:
            function_named(name, sign.folder, functions[name])
        except InputError as error:
            yield error.problems[0].message


@pytest.mark.parametrize("name", FOLDERS)
def test_each_bugs_file_is_sound(name):
    assert mistakes(name, bug_file(name).read_text("utf-8")) == []


@pytest.mark.parametrize(
    ("name", "right", "wrong", "cause"),
    [
        ("router-zone", "upstream =", "upstream", "Expected '='"),
        ("router-zone", "upstream =", "colour = 1\nupstream =", "'colour'"),
        ("router-zone", "function =", "funtcion =", "'function' is missing"),
        ("router-zone", "signal =", "singal =", "'singal'"),
        ("router-zone", '"SIGSEGV"', '"SEGV"', "SEGV is no signal"),
        ("router-zone", '["completes"]', '["compeltes"]', "unknown invariant 'compeltes'"),
        ("router-zone", '["completes"]', '"completes"', "violates"),
        ("router-zone", "'<router|", "'(<router|", "is no pattern"),
        ("router-zone", "cure.edit", "cure.eidt", "'eidt'"),
        ("router-zone", "platform_tracing", "tracing", "no function bugs.cures.without_tracing"),
        ("router-zone", '["router",', '["rotuer", "router",', "there is no case rotuer"),
        ("router-zone", "subject =", "title =", "'title'"),
        ("router-zone", "[[fix.edit]]", "[[fix.edit]]\nnear = ''", "'near'"),
        ("equal-shares", '"times_fit"', '"fits"', "there is no function fits"),
        ("equal-shares", 'figures = "times_fit"', "", "a guess is no cause"),
        ("equal-shares", 'to = ["stale-', 'to = ["old-', "there is no bug old-increments"),
        ("equal-shares", 'needs = ["stale-', 'needs = ["old-', "no fix named 'old-increments'"),
        ("empty-gather", 'by = "replay-buffers"', 'by = "buffers"', "no fix named 'buffers'"),
        ("empty-gather", 'fixed_by = "replay-buffers"', "", "it needs a fix"),
        ("empty-gather", "runs.gather", "runs.gahter", "gahter is no collective"),
    ],
)
def test_a_mistake_is_told_with_its_file(name, right, wrong, cause):
    [mistake] = mistakes(name, bug_texts()[name].replace(right, wrong, 1))
    assert f"{name}/bug.toml" in mistake
    assert cause in mistake


def test_no_two_bugs_have_one_root_cause():
    assert len({bug.root for bug in known_bugs()}) == len(FOLDERS)


def test_the_code_in_a_bugs_folder_imports_nothing_that_stands_on_bugs():
    """import-linter does not look into folders with a hyphen in their name."""
    above = re.compile(r"smpi_repro\.(judge|search|report|api|cli|pytest_plugin)\b")
    assert [
        path for path in BUGS_FOLDER.glob("*/*.py") if above.search(path.read_text("utf-8"))
    ] == []


@pytest.mark.usefixtures("simgrid")
def test_a_run_loads_only_the_bugs_that_could_explain_it():
    program = (
        "import sys; from smpi_repro import run_case; from smpi_repro.bugs.bug import known_bug\n"
        "for case in sys.argv[1:]:\n"
        "    run_case(case)\n"
        "    code = [name.split('.')[2] for name in sys.modules if name.endswith('.predict')]\n"
        "    print(known_bug.cache_info().currsize, *code)"
    )
    command = [sys.executable, "-c", program, CASES / "control-fatpipe", CASES / "two-ranks"]
    passing, failing = subprocess.check_output(command, text=True).splitlines()
    parsed, *code = failing.split()
    assert (passing, code) == ("0", ["usage-when-solved"])
    assert int(parsed) < len(FOLDERS) / 10
