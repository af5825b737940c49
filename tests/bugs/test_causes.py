"""Grouping violations by cause, and confirming a bug by its cure."""

from itertools import permutations
from types import SimpleNamespace

import pytest
from written import NOTHING, booked, demand, execution, written

from smpi_repro.bugs import causes, signs
from smpi_repro.bugs.bug import Bug, Effect, RootCause, known_bug
from smpi_repro.bugs.causes import Cause, cured, find_causes, wholly_known
from smpi_repro.bugs.signs import Sign

BOOKING = known_bug("usage-when-solved").root
EQUAL_SHARES = [(0, 2, 50), (0, 3, 100)]
SOUND, TOO_FAST = booked("a", (0, 1, 100)), booked("a", (0, 1, 150))


def causes_of(evidence, *invariants):
    return find_causes({name: evidence.finding(name) for name in invariants}, evidence)


def test_one_bug_has_many_signs_and_what_it_does_not_explain_has_its_own_cause():
    events = booked("a", *EQUAL_SHARES) + booked("b", (0, 2, 70), (0, 3, 70))
    evidence = written(events + booked("l", *EQUAL_SHARES))
    known, unknown = found = causes_of(evidence, "host-capacity", "link-capacity")
    assert (known.id, known.root, known.known) == ("two-ranks", BOOKING, True)
    assert known.signs == (("host-capacity", "overlap"), ("link-capacity", "overlap"))
    assert unknown == Cause("host-capacity: overlap", signs=(("host-capacity", "overlap"),))
    assert wholly_known(found) == {"link-capacity"}


@pytest.mark.parametrize("pieces", [{"is_from_simgrid": False}, {"inventory": NOTHING}])
def test_no_bug_is_named_in_anothers_trace_or_on_a_suspicion(pieces):
    evidence = written("set 0 speed a 100;" + booked("a", *EQUAL_SHARES), **pieces)
    assert [cause.known for cause in causes_of(evidence, "host-capacity")] == [False]


def cure(name):
    """Here a case is a text, to which each cure adds its name."""
    return SimpleNamespace(wording=name, apply=lambda case: case + name)


def bug(name, id=None, **changes):
    usual = {"violates": ["host-capacity", "solver-capacity", "completes"], "cure": cure(name)}
    effect = Effect(
        cases=[id or name], explanation=name, signs=[Sign(folder=name, **usual | changes)]
    )
    return Bug(name=name, root=RootCause(name, "", ""), upstream="", effects=[effect])


NO_CHANGE = SimpleNamespace(wording="x", apply=lambda case: None)
BY_FIGURES = {"figures": "holds", "cure": None}


@pytest.fixture
def named(monkeypatch):
    """The bugs that are named for a violation. `variants` has the evidence of each cured case."""

    def find(bugs, variants, invariant="host-capacity", **pieces):
        monkeypatch.setattr(causes, "known_bugs", lambda mentioning: bugs)
        monkeypatch.setattr(signs, "function_named", lambda *place: lambda symptom: True)
        crash = execution("crash", message="lost")
        faulty = {"events": TOO_FAST, "solver": TOO_FAST, "execution": crash}
        replayed = []

        def of_case(case):
            assert case not in replayed, "a cured case is replayed once"
            replayed.append(case)
            return written(**variants.get(case.removeprefix("case "), faulty))

        pieces = {"case": "case ", "demand": demand(), "of_case": of_case} | pieces
        found = causes_of(written(**faulty, **pieces), invariant)
        return "".join(cause.id for cause in found if cause.known)

    return find


@pytest.mark.parametrize(
    ("bugs", "cures_that_work", "names"),
    [
        ([bug("x")], "x", "x"),
        ([bug("x")], "", ""),
        ([bug("x"), bug("y")], "y", "y"),
        ([bug("x"), bug("y")], "", ""),
        ([bug("x"), bug("y")], "xy", "xy"),
        ([bug("x"), bug("y"), bug("z")], "xz xyz", "xz"),
        ([bug("x", cure=None)], "", "x"),
        ([bug("x", signal="SIGFPE"), bug("y")], "x y", "y"),
        ([bug("x", violates=["host-capacity: too-fast"])], "x", "x"),
        ([bug("x", violates=["host-capacity: overlap"])], "x", ""),
        ([bug("x", violates=["completes"])], "x", ""),
        ([bug("x", cure=NO_CHANGE), bug("y"), bug("z")], "yz", "yz"),
    ],
)
def test_a_bug_is_named_if_its_cure_is_needed_and_works(named, bugs, cures_that_work, names):
    variants = {name: {"events": SOUND} for name in cures_that_work.split()}
    assert named(bugs, variants) == names


@pytest.mark.parametrize(
    ("bugs", "cures_that_work", "names"),
    [
        ([bug("x"), bug("y", **BY_FIGURES), bug("z", cure=None)], "x", "y"),
        ([bug("x", cure=None), bug("y")], "y", "y"),
        ([bug("x", cure=None), bug("y")], "", "x"),
        ([bug("x", yields_to=["y"]), bug("y")], "x y", "y"),
        ([bug("x", yields_to=["y"]), bug("y")], "x", "x"),
        ([bug("x", yields_to=["y"]), bug("y", yields_to=["z"]), bug("z")], "x z", "z"),
        ([bug("x"), bug("y")], "x y", "xy"),
        ([bug("x"), bug("y"), bug("z")], "xz xyz", "xz"),
    ],
)
def test_a_rule_decides_between_bugs_in_any_order(named, bugs, cures_that_work, names):
    variants = {name: {"events": SOUND} for name in cures_that_work.split()}
    assert {named(order, variants) for order in permutations(bugs)} == {names}


@pytest.mark.parametrize(
    ("invariant", "variant", "names"),
    [
        ("host-capacity", {"events": booked("b", (0, 1, 150))}, "x"),  # on another host
        ("host-capacity", {"events": booked("a", *EQUAL_SHARES)}, ""),  # only its kind changed
        ("host-capacity", {"solver": SOUND}, ""),
        ("solver-capacity", {"solver": SOUND}, "x"),
        ("solver-capacity", {"events": SOUND}, ""),
        ("completes", {"execution": execution("deadlock")}, "x"),
    ],
)
def test_a_violation_must_be_gone_and_not_only_out_of_sight(named, invariant, variant, names):
    assert named([bug("x")], {"x": variant}, invariant) == names


def test_a_case_that_we_cannot_read_is_not_cured(named):
    assert named([bug("x")], {"x": {"events": SOUND}}, demand=NOTHING) == ""


def test_a_case_gets_the_cures_of_its_causes_and_no_others(monkeypatch):
    bugs = [bug("w", id="x"), bug("x"), bug("y"), bug("z")]
    monkeypatch.setattr(causes, "known_bugs", lambda mentioning: bugs)
    found = [Cause("x", root=bugs[1].root), Cause("unknown"), Cause("z", root=bugs[3].root)]
    assert cured("case ", found) == "case xz"


def test_two_known_bugs_are_both_known():
    evidence = written(booked("a", (1, 2, 50), (0, 3, 100)))
    found = causes_of(evidence, "host-capacity", "time-ordered")
    assert {cause.id: cause.known for cause in found} == {"two-ranks": True, "late-set-zero": True}
