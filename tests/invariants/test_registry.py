"""Registering and finding invariants, and guarding users' own, within this process."""

import sys
from importlib import metadata

import numpy as np
import pytest
from written import written

import smpi_repro
from smpi_repro import InputError, SmpiReproError, Unchecked, Violation
from smpi_repro.invariants import registry
from smpi_repro.invariants.plugins import load_plugin, plugin_files
from smpi_repro.invariants.registry import Invariant, Need, named, of_a_trace, require_known

PLUGIN = """\
import smpi_repro

def helper():
    return 1 / 0

@smpi_repro.invariant
def my_rule(evidence):
    return helper()

@smpi_repro.invariant("other-name")
def answers_false(evidence):
    return False
"""


@pytest.fixture(autouse=True)
def registry_of_its_own(monkeypatch):
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))
    monkeypatch.setattr(sys, "path", list(sys.path))  # a plugin's folder is added to it
    registry._load_entry_points.cache_clear()
    yield
    registry._load_entry_points.cache_clear()


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "rules.py"
    path.write_text(PLUGIN, encoding="utf-8")
    return path


def test_a_built_in_is_registered_as_it_is_declared():
    assert of_a_trace("new", "so", Need.LINKS)(print) == Invariant("new", Need.LINKS, print, "so")
    assert of_a_trace("newer", "so", Need.REPLAY, "floor")(print) is named("newer")
    assert named("newer").limit_name == "floor"
    assert (named("new").families, named("newer").families) == ({"links"}, set())


def test_an_unknown_id_gets_the_nearest_or_the_list():
    assert require_known(["completes"]) == ("completes",)
    with pytest.raises(SmpiReproError, match="'complete'; did you mean 'completes'"):
        require_known(["complete"])
    with pytest.raises(SmpiReproError, match=r"completes, host-capacity, .*--plugin"):
        named("zzz")


def test_a_file_may_replace_its_own_invariants_and_no_others(plugin):
    load_plugin(plugin)
    load_plugin(plugin)
    assert plugin_files(["completes", "my-rule", "other-name"]) == [str(plugin)]
    assert (named("my-rule").limit_name, sys.path[0]) == ("limit", str(plugin.parent))
    for name, owner in [("my-rule", "rules.py:6"), ("completes", "^smpi-repro")]:
        with pytest.raises(SmpiReproError, match=f"{owner} already has"):
            smpi_repro.invariant(name)(lambda evidence: None)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("my-rule", "rules.py:4 raised ZeroDivisionError: division by zero"),
        ("other-name", "rules.py:10 raised SmpiReproError: it gave False"),
    ],
)
def test_an_error_is_laid_at_the_users_own_line(plugin, name, reason):
    load_plugin(plugin)
    finding = written("set 0 speed a 1").finding(name)
    assert (finding.status, finding.reason.startswith(reason)) == ("error", True)


@pytest.mark.parametrize(
    ("answer", "violations"),
    [
        (None, []),
        ([], []),
        ("slow", [Violation("violated", "slow")]),
        (Violation("k", "m", ratio=np.float32(2)), [Violation("k", "m", ratio=2)]),
        (["slow", Violation("k", "m")], [Violation("violated", "slow"), Violation("k", "m")]),
    ],
)
def test_what_a_users_function_may_answer(answer, violations):
    smpi_repro.invariant("mine")(lambda evidence: answer if evidence.trace else "no trace")
    finding = written("set 0 speed a 1").finding("mine")
    assert finding.status == ("violated" if violations else "holds")
    assert list(finding.violations) == violations


@pytest.mark.parametrize(
    ("faults", "status", "reason"), [([], "unchecked", "no idea"), (["slow"], "violated", None)]
)
def test_missing_evidence_does_not_undo_what_a_users_function_has_found(faults, status, reason):
    @smpi_repro.invariant
    def mine(evidence):
        yield from faults
        raise Unchecked("no idea")

    finding = written("set 0 speed a 1").finding("mine")
    assert (finding.status, finding.reason) == (status, reason)


@pytest.mark.parametrize(
    ("text", "line", "ending"),
    [
        (None, None, "a Python file"),
        ("import beside", 1, "raised SystemExit"),
        ("\nraise KeyError", 2, "raised KeyError"),
        ("\n\ndef (", 3, "line 3)"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_refused_at_its_line(tmp_path, text, line, ending):
    (tmp_path / "beside.py").write_text("raise SystemExit", encoding="utf-8")
    path = tmp_path / "bad.py"
    if text:
        path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError) as refused:
        load_plugin(path)
    [problem] = refused.value.problems
    assert (problem.file, problem.line, problem.message.endswith(ending)) == (str(path), line, True)


def test_entry_points_are_loaded_once_an_id_is_unknown(plugin, monkeypatch):
    def offer(module):
        entries = [metadata.EntryPoint("lab", module, "smpi_repro.invariants")]
        monkeypatch.setattr(metadata, "entry_points", metadata.EntryPoints(entries).select)

    monkeypatch.syspath_prepend(plugin.parent)
    offer("no_such_module")
    assert named("completes").source is None
    with pytest.raises(SmpiReproError, match="no_such_module cannot be loaded"):
        named("my-rule")
    offer("rules")
    assert named("my-rule").source == str(plugin)
