"""Grouping violations by cause, and confirming a bug by its cure."""

from dataclasses import replace

import pytest
from written import NOTHING, booked, demand, execution, written

from smpi_repro.bugs import causes
from smpi_repro.bugs.bug import ANY_KIND, KnownBug
from smpi_repro.bugs.causes import Cause, cured, find_causes, wholly_known
from smpi_repro.bugs.cures import Cure
from smpi_repro.bugs.topology import ROUTER
from smpi_repro.bugs.usage import BOOKING
from smpi_repro.invariants.capacity import host_capacity
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.solver import solver_capacity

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


def bug(name, **changes):
    """Here a case is a text, to which each cure adds its bug's name."""
    usual = KnownBug(
        cases=(name,),
        root=BOOKING,
        explanation=name,
        violates=dict.fromkeys((host_capacity, solver_capacity, completes), ANY_KIND),
        cure=Cure(name, lambda case: case + name),
    )
    return replace(usual, **changes)


@pytest.fixture
def named(monkeypatch):
    """The bugs that are named for a violation. `variants` has the evidence of each cured case."""

    def find(bugs, variants, invariant="host-capacity", **pieces):
        monkeypatch.setattr(causes, "KNOWN_BUGS", bugs)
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
        ([bug("x"), bug("y")], "x y", "x"),
        ([bug("x"), bug("y")], "", ""),
        ([bug("x"), bug("y")], "xy", "xy"),
        ([bug("x"), bug("y"), bug("z")], "xz xyz", "xz"),
        ([bug("x", cure=None)], "", "x"),
        ([bug("x", predicts=lambda symptom: False), bug("y")], "x y", "y"),
        ([bug("x", violates={host_capacity: ["too-fast"]})], "x", "x"),
        ([bug("x", violates={host_capacity: ["overlap"]})], "x", ""),
        ([bug("x", violates={completes: ANY_KIND})], "x", ""),
        ([bug("x", cure=Cure("x", lambda case: None)), bug("y"), bug("z")], "yz", "yz"),
    ],
)
def test_a_bug_is_named_if_its_cure_is_needed_and_works(named, bugs, cures_that_work, names):
    variants = {name: {"events": SOUND} for name in cures_that_work.split()}
    assert named(bugs, variants) == names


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
    namesake = bug("x", root=ROUTER, cure=Cure("w", lambda case: case + "w"))
    monkeypatch.setattr(causes, "KNOWN_BUGS", [namesake, bug("x"), bug("y"), bug("z")])
    assert cured("case ", [Cause("x", root=BOOKING), Cause("z", root=BOOKING)]) == "case xz"


def test_two_known_bugs_are_both_known():
    evidence = written(booked("a", (1, 2, 50), (0, 3, 100)))
    found = causes_of(evidence, "host-capacity", "time-ordered")
    assert {cause.id: cause.known for cause in found} == {"two-ranks": True, "late-set-zero": True}
