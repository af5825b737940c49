"""Which invariants are checked, as the table in docs/invariants.md has it."""

from types import SimpleNamespace

import pytest
from packaging.version import Version
from written import execution, written

from smpi_repro.case.manifest import Expectation, Manifest
from smpi_repro.invariants.registry import Need
from smpi_repro.judge.request import Request
from smpi_repro.judge.selection import select_for_case, select_for_trace

USAGE = {"host-capacity", "link-capacity", "non-negative"}
STRUCTURE = {"well-formed", "time-ordered", "messages-paired"}
TOTALS = {"work-conserved", "bytes-conserved"}
IN_RUN = USAGE | STRUCTURE | TOTALS | {"completes", "capacity-traced", "time-possible"}
PROBE = {"solver-capacity", "matches-model", "trace-matches-solver"}
CRASH = Expectation(invariant="completes", outcome="crash")


def ids(selection):
    """Among the invariants that this file speaks of, so that a new one needs no line here."""
    on_request = {"deterministic", "simulated-time", "capacity-present", "relations-hold"}
    return {invariant.id for invariant in selection.chosen} & (IN_RUN | PROBE | on_request)


def select(manifest, *, tracer="simgrid", outcome="completed", pieces=None, **flags):
    evidence = written(
        case=SimpleNamespace(manifest=Manifest(**manifest)),
        build=SimpleNamespace(version=Version("3.32"), fixes=()),
        execution=execution(outcome),
        tracer=tracer,
        **pieces or {},
    )
    return select_for_case(evidence, Request(**flags))


def expecting(invariant, **keys):
    return {"expect": [Expectation(invariant=invariant, **keys)]}


@pytest.mark.parametrize(
    ("named", "has_platform", "chosen"),
    [
        ([], False, USAGE | STRUCTURE),
        ([], True, USAGE | STRUCTURE | {"capacity-traced"}),
        (["capacity-present"], True, {"capacity-present"}),
    ],
)
def test_for_a_trace(named, has_platform, chosen):
    selection = select_for_trace(Request(invariants=named), has_platform=has_platform)
    assert (ids(selection), selection.named) == (chosen, set(named))


@pytest.mark.parametrize(
    ("manifest", "flags", "chosen"),
    [
        ({}, {}, IN_RUN),
        ({}, {"probe": True}, IN_RUN | PROBE),
        ({}, {"repeat": 2}, IN_RUN | {"deterministic"}),
        ({"simulated_time": 0}, {}, IN_RUN | {"simulated-time"}),
        ({"ignore": ["well-formed", "completes"]}, {}, IN_RUN - {"well-formed"}),
        ({"ignore": ["solver-capacity"]}, {"probe": True}, IN_RUN | PROBE - {"solver-capacity"}),
        ({"invariants": []}, {}, {"completes"}),
        ({"invariants": ["well-formed"]}, {}, {"completes", "well-formed"}),
        ({"invariants": []}, {"probe": True, "repeat": 2}, {"completes", "deterministic"} | PROBE),
        (expecting("capacity-present", simgrid=">=3"), {}, IN_RUN | {"capacity-present"}),
        (expecting("capacity-present", simgrid=">=4"), {}, IN_RUN),
        (expecting("solver-capacity"), {}, IN_RUN | PROBE),
        (expecting("solver-capacity", if_checked=True), {}, IN_RUN),
    ],
)
def test_for_a_case(manifest, flags, chosen):
    selection = select(manifest, **flags)
    assert (ids(selection), selection.left_out) == (chosen, ())


def test_bounds_on_time_are_only_for_the_model_that_they_are_of():
    assert ids(select({}, pieces={"options": {}})) == IN_RUN - {"time-possible"}


def test_a_selection_carries_what_the_verdict_needs():
    selection = select({"invariants": ["messages-paired"], "tolerance": 0.5})
    assert (selection.named, selection.tolerance) == ({"completes", "messages-paired"}, 0.5)
    assert selection.needs == Need.REPLAY | Need.LINKS | Need.FOREIGN_WRITER


def test_our_own_writer_is_not_put_to_the_test():
    selection = select({}, tracer="solver")
    assert ids(selection) == USAGE | TOTALS | {
        "completes",
        "solver-capacity",
        "time-possible",
        "matches-model",
    }
    assert set(selection.left_out) & (IN_RUN | PROBE) == STRUCTURE | {
        "capacity-traced",
        "trace-matches-solver",
    }


@pytest.mark.parametrize(
    ("manifest", "outcome", "is_kept"),
    [
        (expecting("host-capacity"), "completed", False),
        (expecting("host-capacity") | {"tracer": "solver"}, "completed", True),
        (expecting("solver-capacity"), "completed", True),
        ({"expect": [CRASH]}, "completed", False),
        ({"expect": [CRASH]}, "crash", True),
    ],
)
def test_what_is_expected_of_one_tracer_does_not_bind_the_other(manifest, outcome, is_kept):
    assert len(select(manifest, tracer="solver", outcome=outcome).expectations) == is_kept
