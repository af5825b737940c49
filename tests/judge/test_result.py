"""A result keeps the attributes and the arguments that scripts were written against."""

import pickle
from dataclasses import asdict, replace
from xml.etree import ElementTree

import pytest
from support import CASES, cli_json, fake_smpirun

from smpi_repro import Result, run_case

FLAT = {
    "reasons": ("why",),
    "title": "a title",
    "simgrid": "3.32",
    "outcome": "crash",
    "simulated_time": 1.0,
    "invariants": {"completes": None},
    "expected": {"completes": ""},
    "causes": (None,),
    "diagnosis": "whose",
    "workarounds": ("one",),
    "mends": ("two",),
    "problems": (None,),
    "command": "smpirun",
    "signal": "SIGABRT",
    "reached": 0.5,
    "waiting": ("three",),
    "backtrace": "#0",
    "recurs": True,
    "recurrence": "again",
    "kept_in": "out",
    "is_replay": False,
}


def test_each_field_can_be_given_read_and_replaced_by_its_own_name():
    result = Result(case="c", verdict="fail", **FLAT)
    assert {name: getattr(result, name) for name in FLAT} == FLAT
    assert asdict(result).items() >= FLAT.items()
    changed = replace(result, title="another", verdict="pass")
    assert (changed.title, changed.simgrid, changed.ok) == ("another", "3.32", True)
    assert pickle.loads(pickle.dumps(result)) == result != changed
    with pytest.raises(TypeError, match="titel"):
        Result(case="c", verdict="pass", titel="x")


def test_every_field_of_the_json_is_an_attribute():
    result = run_case(CASES / "two-ranks")
    [document] = cli_json("run", CASES / "two-ranks")[1]["results"]
    assert [key for key in document if not hasattr(result, key)] == []
    assert [key for key in document["causes"][0] if not hasattr(result.causes[0], key)] == []


def test_two_builds_of_one_version_are_told_apart(tmp_path, simgrid):
    other = fake_smpirun(tmp_path, 'exec "$real" "$@"')
    flags = ["--simgrid", simgrid.smpirun, "--simgrid", other, "--junit", tmp_path / "junit.xml"]
    first, second = cli_json("run", CASES / "two-ranks", *flags)[1]["results"]
    assert (first["simgrid"] == second["simgrid"], first["build"] == second["build"]) == (
        True,
        False,
    )
    tests = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert len({test.get("classname") for test in tests}) == 2
