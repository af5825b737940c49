"""A host's traced usage adds up to the work that its ranks were given."""

import pytest
from support import make_case, statuses, violated
from written import (
    DEFAULT_MODEL,
    HALVED_AT_1,
    L07,
    NOTHING,
    STATED_HOST,
    STOCHASTIC,
    assert_status,
    booked,
    checked,
    demand,
    figures,
    inventory,
    rank,
    written,
)

from smpi_repro import run_case


def work(events, *ranks, **pieces):
    return written(events, demand=demand(*ranks), **pieces).finding("work-conserved")


@pytest.mark.parametrize(
    ("ranks", "pieces", "kind", "asked"),
    [
        ([rank(flops=100)], {}, "steady-rate", 100),
        ([rank(flops=400)], {}, "steady-rate", 400),
        ([], {}, "steady-rate", 0),
        ([rank()], {"inventory": NOTHING}, "steady-rate", 100),
        ([rank(), rank(flops=50)], {}, "varying-rate", 150),
        ([rank()], {"inventory": inventory(a=HALVED_AT_1)}, "varying-rate", 100),
        ([rank()], {"inventory": inventory(a=STOCHASTIC)}, "varying-rate", 100),
    ],
)
def test_too_much_work_and_too_little(ranks, pieces, kind, asked):
    finding = work(booked("a", (1, 3, 100)), *ranks, **pieces)
    assert (finding.status, figures(finding)) == (
        "violated",
        [(kind, "a", 0, 3, 200, asked, "flop")],
    )
    [violation] = finding.violations
    assert violation.ratio == (200 / asked if asked else None)
    assert all(f" {flops} flop" in violation.message for flops in (200, asked))


def test_work_that_is_not_in_the_trace_at_all():
    finding = work(booked("a", (0, 1, 100)), rank("a"), rank("b", 0.5))
    assert figures(finding) == [("untraced", "b", 0, 1, 0, 0.5, "flop")]


# With a tick of 0.001 s and a precision of 0.002 s, an activity may be 0.005 s longer or shorter.
COARSE = L07 | {"tracing/precision": "3", "precision/timing": "0.002"}


@pytest.mark.parametrize(
    ("bookings", "pieces", "done", "slack"),
    [
        # Each rate x 0.005 s, a tick x 10 s for each of 3 values, and the host's speed x 0.005 s.
        ([(0, 10, 40), (0, 5, 20)], {}, 500, 0.3 + 0.03 + 0.5),
        ([(0, 10, 40), (0, 5, 20)], {"inventory": NOTHING}, 500, 0.3 + 0.03),
        # A relative 1e-7 of the work.
        ([(0, 1e6, 1e6)], {"options": L07 | {"tracing/precision": "12"}}, 1e12, 1e5),
        # Doubles near 2^52 are 1 s apart, and each end may be off by that.
        (
            [(2**52, 2**52 + 100, 10)],
            {"options": L07 | {"tracing/precision": "30"}, "inventory": NOTHING},
            1000,
            20,
        ),
    ],
)
@pytest.mark.parametrize(("share", "status"), [(0.99, "holds"), (1.01, "violated")])
def test_the_tolerance_on_an_integral(bookings, pieces, done, slack, share, status):
    asked = rank(flops=done + share * slack)
    assert work(booked("a", *bookings), asked, **({"options": COARSE} | pieces)).status == status


@pytest.mark.parametrize(("seconds", "status"), [(0.099, "unchecked"), (0.101, "holds")])
def test_a_match_proves_nothing_if_a_tenth_of_the_work_is_uncertain(seconds, status):
    # The activity and one too brief to show are each worth 100 x 0.005 s: 1 flop in all.
    events = booked("a", (0, seconds, 100)) + booked("b", (0, 1, 100))
    finding = work(events, rank("a", 100 * seconds), rank("b"), options=COARSE)
    assert_status(finding, status)
    assert status == "holds" or "tracing/precision" in finding.unchecked_resources["a"]


def test_a_host_that_polls_is_listed_and_the_rest_holds():
    events = booked("a", (0, 5, 100)) + booked("b", (0, 1, 100))
    finding = work(events, rank("a"), rank("a", polls=True), rank("b"))
    assert (finding.status, "polling" in finding.unchecked_resources["a"]) == ("holds", True)


@pytest.mark.parametrize(
    ("option", "action", "seconds", "status"),
    [
        ({"smpi/bcast": "arrival_scatter"}, "bcast", 2, "unchecked"),
        ({"smpi/coll-selector": "automatic"}, "allreduce", 2, "unchecked"),
        ({"smpi/bcast": "arrival_scatter"}, "bcast", 1, "holds"),
        ({"smpi/bcast": "arrival_scatter"}, "bcast", 0.5, "violated"),
        ({"smpi/bcast": "arrival_scatter"}, "send", 2, "violated"),
        ({"smpi/bcast": "NTSL"}, "bcast", 2, "violated"),
    ],
)
def test_a_collective_that_polls_may_add_work_and_never_lose_any(option, action, seconds, status):
    asked = demand(rank(flops=100), actions=[action])
    evidence = written(booked("a", (0, seconds, 100)), demand=asked, options=L07 | option)
    assert evidence.finding("work-conserved").status == status


@pytest.mark.parametrize(
    ("pieces", "reason"),
    [
        ({"options": L07 | {"smpi/simulate-computation": "no"}}, "simulate-computation is off"),
        ({"options": {}}, "tracing/uncategorized is off"),
        ({"options": DEFAULT_MODEL | {"cpu/optim": "TI"}, "tracer": "solver"}, "TI"),
        ({"options": DEFAULT_MODEL | {"cpu/optim": "TI"}}, None),
        ({"options": {}, "tracer": "solver"}, None),
    ],
)
def test_options_that_keep_work_out_of_the_trace(pieces, reason):
    finding = work(booked("a", (0, 1, 100)), rank(), **pieces)
    assert_status(finding, "unchecked" if reason else "holds")
    assert reason is None or reason in finding.reason


def test_with_no_work_there_is_nothing_to_conserve(tmp_path):
    assert "no rank computes" in work(booked("a", (0, 1, 0)), rank(flops=0)).reason
    assert_status(checked(tmp_path, "work-conserved", STATED_HOST), "unchecked")


def test_the_flops_of_a_reduction_count_as_work(tmp_path):
    result = run_case(make_case(tmp_path, ["allreduce 8 5e8; compute 1e9"] * 2))
    assert statuses(result)["work-conserved"] == "holds"


@pytest.mark.parametrize(("precision", "status"), [("12", "holds"), ("6", "unchecked")])
def test_short_activities_raise_no_alarm_at_any_precision(tmp_path, precision, status):
    case = make_case(tmp_path, ["compute 3333;" * 50])
    result = run_case(case, config={"tracing/precision": precision})
    assert (violated(result), statuses(result)["work-conserved"]) == (set(), status)


def test_work_that_a_double_cannot_time_raises_no_alarm(tmp_path):
    result = run_case(make_case(tmp_path, ["compute 1e18; send 1 0 8", "recv 0 0 8; compute 1e3"]))
    assert statuses(result)["work-conserved"] == "unchecked"
