"""The solver's own load, against capacity and against the trace."""

import pytest
from support import CASES, INPUTS, make_case, statuses
from written import (
    DEFAULT_MODEL,
    FATPIPE,
    HALVED_AT_1,
    L07,
    NOTHING,
    assert_status,
    booked,
    demand,
    figures,
    inventory,
    rank,
    written,
)

from smpi_repro import run_case

LOADED_A = "set 0 used a 100; set 2 used a 0;"
LOADED_L = "set 0 carried l 100; set 2 carried l 0;"


@pytest.mark.parametrize(
    ("load", "violation"),
    [
        ("set 0 used a 150; set 2 used a 0", ("host", "a", 0, 2, 150, 100, "flop/s")),
        ("set 0 carried l 150; set 2 carried l 0", ("link", "l", 0, 2, 150, 100, "B/s")),
        ("set 0 carried m 150; set 2 carried m 0", ("fatpipe", "m", 0, 2, 150, 100, "B/s")),
        (
            "set 0 used a 0; set 0 used b 150; set 2 used b 0",
            ("host", "b", 0, 2, 150, 100, "flop/s"),
        ),
    ],
)
def test_the_kind_of_an_overload_is_that_of_the_resource(load, violation):
    finding = written(solver=load, inventory=inventory(m=FATPIPE)).finding("solver-capacity")
    assert (finding.status, figures(finding)) == ("violated", [violation])
    assert "the solver" in finding.violations[0].message


def test_an_overload_names_the_ranks_from_the_solvers_trace():
    load = "set 0 used a 150; push 0 S r0 compute; pop 2 S r0; set 2 used a 0"
    finding = written(solver=load, demand=demand(rank())).finding("solver-capacity")
    assert finding.violations[0].ranks == (0,)


@pytest.mark.parametrize(
    ("pieces", "reason"),
    [
        ({"solver": "set 0 used a 0; set 1 used a 0"}, "never loads"),
        ({"solver": None}, str(NOTHING)),
        ({"solver": "set 0 speed a 100;" + LOADED_A, "inventory": NOTHING}, str(NOTHING)),
    ],
)
@pytest.mark.parametrize("invariant", ["solver-capacity", "trace-matches-solver"])
def test_nothing_holds_without_a_load_and_a_platform(invariant, pieces, reason):
    finding = written("set 0 speed a 100", **pieces).finding(invariant)
    assert (finding.status, reason in finding.reason) == ("unchecked", True)


@pytest.mark.parametrize(
    ("bookings", "differences"),
    [
        ([(0, 2, 100)], []),
        ([(0, 2, 100.00001)], []),
        ([(0, 2, 150)], [(0, 2, 150, 100)]),
        ([(0, 2, 60)], [(0, 2, 60, 100)]),
        ([(0, 3, 100)], [(2, 3, 100, 0)]),
        ([(0, 1, 100), (2, 2, 0)], [(1, 2, 0, 100)]),
        # By the difference over the larger of the two: 0.6, 0.5 and 0.2.
        (
            [(0, 0.5, 80), (0.5, 1, 200), (1, 2, 40)],
            [(1, 2, 40, 100), (0.5, 1, 200, 100), (0, 0.5, 80, 100)],
        ),
        # The last half tick is the rounding of an instant, though it touches a real difference.
        ([(0, 2.0000005, 150)], [(0, 2, 150, 100)]),
    ],
)
def test_usage_may_be_neither_above_the_load_nor_below(bookings, differences):
    options = L07 | {"tracing/precision": "6"}
    evidence = written(booked("a", *bookings), solver=LOADED_A, options=options)
    finding = evidence.finding("trace-matches-solver")
    assert_status(finding, "violated" if differences else "holds")
    assert [row[2:6] for row in figures(finding)] == differences


@pytest.mark.parametrize(
    ("events", "load", "violation"),
    [
        ("set 1 used a 100; set 2 used a 0", LOADED_A, ("a", 0, 1, 0, 100, "flop/s")),
        ("set 1 used a 100; set 2 used a 0", "set 0 used b 0", ("a", 1, 2, 100, 0, "flop/s")),
        (booked("l", (0, 2, 60)), LOADED_L, ("l", 0, 2, 60, 100, "B/s")),
    ],
)
def test_a_difference_is_seen_wherever_it_is(events, load, violation):
    finding = written(events, solver=load).finding("trace-matches-solver")
    assert figures(finding) == [("steady-rate", *violation)]


def test_a_usage_that_never_changes_is_held_against_the_load_and_no_other_variable():
    events = "set 0 used a 100; set 2 speed b 100"
    assert_status(written(events, solver=events).finding("trace-matches-solver"), "holds")


def test_differences_are_ranked_across_resources():
    events = booked("a", (0, 1, 0.5), (1, 3, 1)) + booked("b", (0, 2, 0)) + booked("l", (0, 2, 25))
    load = "set 0 used a 1; set 2 used a 0; set 0 used b 0.5; set 2 used b 0;" + LOADED_L
    finding = written(events, solver=load).finding("trace-matches-solver")
    pairs = [(violation.value, violation.limit) for violation in finding.violations]
    assert pairs == [(1, 0), (0, 0.5), (25, 100), (0.5, 1)]


def test_every_difference_is_counted():
    events = booked("a", *((time, time + 1, 200 + time) for time in range(150)))
    evidence = written(events, solver="set 0 used a 100; set 150 used a 0")
    assert evidence.finding("trace-matches-solver").count == 150


@pytest.mark.parametrize(
    ("bookings", "pieces", "kind"),
    [
        ([(0, 2, 60)], {}, "steady-rate"),
        ([(0, 2, 60)], {"options": DEFAULT_MODEL | {"cpu/optim": "Full"}}, "steady-rate"),
        ([(0, 2, 60)], {"options": DEFAULT_MODEL}, "varying-rate"),
        ([(0, 2, 60)], {"inventory": inventory(a=HALVED_AT_1)}, "varying-rate"),
        ([(0, 2, 30), (0, 2, 30)], {}, "varying-rate"),
        ([(0, 2, 60)], {"solver": "set 0 used a 1; set 1 used a 2"}, "varying-rate"),
    ],
)
def test_the_kind_tells_whether_an_activitys_rate_could_vary(bookings, pieces, kind):
    evidence = written(booked("a", *bookings), **({"solver": LOADED_A} | pieces))
    violations = evidence.finding("trace-matches-solver").violations
    assert {violation.kind for violation in violations} == {kind}


@pytest.mark.parametrize(
    ("pieces", "status", "reasons"),
    [
        ({}, "violated", {}),
        ({"inventory": inventory(l=FATPIPE)}, "holds", {"l": "FATPIPE"}),
        ({"inventory": inventory(l=None)}, "holds", {}),
        ({"options": DEFAULT_MODEL}, "holds", {"l": "factors"}),
        (
            {"options": DEFAULT_MODEL | {"cpu/optim": "TI"}},
            "unchecked",
            {"a": "TI", "l": "factors"},
        ),
    ],
)
def test_what_cannot_be_compared_is_listed(pieces, status, reasons):
    events = booked("a", (0, 2, 100)) + booked("l", (0, 2, 60))
    finding = written(events, solver=LOADED_A + LOADED_L, **pieces).finding("trace-matches-solver")
    assert (finding.status, list(finding.unchecked_resources)) == (status, list(reasons))
    assert all(word in finding.unchecked_resources[name] for name, word in reasons.items())


def test_a_load_that_the_trace_leaves_out_is_no_pass():
    evidence = written(booked("a", (0, 2, 100)), solver=LOADED_A + LOADED_L)
    finding = evidence.finding("trace-matches-solver")
    assert (finding.status, list(finding.unchecked_resources)) == ("unchecked", ["l"])
    assert "no usage" in finding.reason


def test_the_probe_tells_whose_bug_it_is():
    tracer = run_case(CASES / "usage-exceeds-capacity", probe=True)
    assert (tracer.verdict, tracer.simulated_time) == ("reproduced", pytest.approx(7))
    assert statuses(tracer)["solver-capacity"] == "holds"
    assert statuses(tracer)["trace-matches-solver"] == "violated"
    assert tracer.diagnosis.startswith("The tracer is wrong")
    solver = run_case(CASES / "fatpipe-too-fast", probe=True)
    assert solver.diagnosis.startswith("The solver is wrong")


def test_the_solver_is_still_checked_where_the_tracer_crashes():
    result = run_case(INPUTS / "default-cluster", probe=True)
    assert result.outcome == "crash"
    assert statuses(result)["solver-capacity"] == "holds"
    assert statuses(result)["trace-matches-solver"] == "unchecked"
    assert "with tracing off" in result.diagnosis


@pytest.mark.parametrize("verbatim", ["true", "false"])
def test_the_probe_takes_a_shared_trace(tmp_path, verbatim):
    files = {
        "trace_files.txt": "all.txt\n",
        "all.txt": "0 init\n1 init\n0 compute 1e9\n1 compute 2e9\n",
    }
    case = make_case(tmp_path, [], "a a", manifest=f"verbatim = {verbatim}", files=files)
    result = run_case(case, probe=True)
    assert (result.simulated_time, statuses(result)["solver-capacity"]) == (3, "holds")
