"""Whose fault it is, the tracer's or the solver's. We claim only what we checked."""

from types import SimpleNamespace

import pytest
from written import booked, demand, execution, inventory, rank, written

from smpi_repro.judge.diagnosis import diagnose, diagnose_crash, tracer_crashed
from smpi_repro.simgrid.inventory import Resource

FULL, HALF, OVER = (booked("a", (0, 1, rate)) for rate in (100, 50, 150))
OURS = {"tracer": "solver"}
CLAIMS = {
    "solver wrong": "The solver is wrong: it loads a with up to 1.5 times the capacity",
    "tracer wrong": "The tracer is wrong",
    "misreported": "misreports it on a",
    "agrees": "the trace agrees",
    "not compared": "could not be compared",
    "within": "stays within capacity",
    "work done": "does the work",
    "work wrong": "not what the ranks ask for on a",
}


@pytest.mark.parametrize(
    ("events", "pieces", "claims"),
    [
        (FULL, {"solver": FULL}, {"within", "agrees"}),
        (HALF, {"solver": FULL}, {"within", "tracer wrong", "misreported"}),
        (None, {"solver": FULL}, {"within", "not compared"}),
        (OVER, {"solver": OVER}, {"solver wrong"}),
        (FULL, {"solver": OVER}, {"solver wrong", "misreported"}),
        (OVER, OURS, {"solver wrong"}),
        (FULL, OURS, {"within"}),
        (FULL, OURS | {"demand": demand(rank())}, {"within", "work done"}),
        (HALF, OURS | {"demand": demand(rank())}, {"within", "work wrong"}),
    ],
)
def test_the_claims_of_a_diagnosis(events, pieces, claims):
    sentence = diagnose(written(events, **pieces))
    assert {claim for claim, words in CLAIMS.items() if words in sentence} == claims
    assert ("misreports" in sentence) == ("misreported" in claims)


def test_with_no_load_there_is_no_diagnosis():
    assert diagnose(written(FULL)) is None


def test_a_load_on_no_capacity_has_no_ratio():
    evidence = written(solver=FULL, inventory=inventory(a=Resource(0)))
    assert "with more than the capacity" in diagnose(evidence)


@pytest.mark.parametrize(
    ("traced", "untraced", "pieces", "is_the_tracers"),
    [
        (execution("crash"), execution(reached=0), {}, True),
        (execution("crash"), execution(reached=None), {}, False),
        (execution("crash"), execution("crash", reached=1), {}, False),
        (execution("crash", output="free(): invalid pointer"), execution(reached=1), {}, False),
        (execution("deadlock"), execution(reached=1), {}, False),
    ],
)
def test_a_crash_is_the_tracers_if_it_goes_with_tracing(traced, untraced, pieces, is_the_tracers):
    evidence = written(execution=traced, workspace=SimpleNamespace(untraced=untraced), **pieces)
    evidence.solver.execution = untraced
    assert tracer_crashed(evidence) is is_the_tracers


@pytest.mark.parametrize(
    ("logged", "pieces", "words"),
    [
        (
            2,
            {"solver": FULL, "simulated_time": 0.25},
            "completes at 250 ms. The solver stays within",
        ),
        (2, {}, "completes at 2 s. The solver's load is unchecked"),
        (0, {}, "completes at 0 s"),
    ],
)
def test_the_time_is_that_of_our_trace_or_else_of_the_log(logged, pieces, words):
    workspace = SimpleNamespace(untraced=execution(reached=logged))
    assert words in diagnose_crash(written(workspace=workspace, **pieces))
