"""The ranks that a capacity violation names."""

import pytest
from support import CASES, UNEQUAL, make_case
from written import (
    L07,
    MORE_CONTAINERS,
    NOTHING,
    STATED_HOST,
    STATED_LINK,
    booked,
    demand,
    inventory,
    rank,
    written,
)

from smpi_repro import run_case

# The violations last from 2 s to 4 s, in a trace that ends at 9 s.
ON_THE_HOST = STATED_HOST + booked("a", (2, 4, 150)) + "set 9 speed b 100;"
ON_THE_LINK = STATED_LINK + booked("l", (2, 4, 2e8))
SLEEPER = rank(hides_work=True)


def calls(container, *spans, name="PMPI_Recv"):
    return "".join(
        f"push {start} S {container} {name}; pop {end} S {container};" for start, end in spans
    )


def between_calls(*containers):
    return "".join(calls(container, (0, 0), (9, 9)) for container in containers)


def ranks_on_the_host(events, **pieces):
    [violation] = written(ON_THE_HOST + events, **pieces).finding("host-capacity").violations
    return violation.ranks


@pytest.mark.parametrize(
    ("events", "is_named"),
    [
        (calls("r1", (0, 1), (5, 6)), True),
        (calls("r1", (5, 6)), True),  # before its first call
        (calls("r1", (0, 1)), True),  # after its last
        (calls("r1", (2.5, 6)), True),
        (calls("r1", (1, 3.5)), True),
        (calls("r1", (1, 5)), False),
        (calls("r1", (2, 4)), False),
        (calls("r1", (2.0000005, 3.9999995)), False),  # within a tick
        (calls("r1", (1, 3), (3, 5)), False),
        ("push 1 S r1 outer;" + calls("r1", (2.5, 3)) + "pop 5 S r1", False),
        (calls("r1", (1, 5), name="allreduce"), False),  # the case gives it no flops
        ("", False),
    ],
)
def test_a_rank_computes_between_its_calls(events, is_named):
    pieces = {"demand": demand(rank(), rank()), "options": L07 | {"tracing/precision": "6"}}
    assert ranks_on_the_host(between_calls("r0") + events, **pieces) == (
        (0, 1) if is_named else (0,)
    )


@pytest.mark.parametrize(
    ("ranks", "named"),
    [
        ([rank(), rank(), rank()], (0, 1, 2)),
        ([rank(), rank("b"), rank()], (0, 2)),
        ([rank(flops=0), rank(), rank()], (1, 2)),
        ([rank(), rank()], (0, 1)),  # the trace has a container too many
        ([SLEEPER, rank(), rank()], None),
        ([rank(), rank(), SLEEPER], None),
        ([SLEEPER, SLEEPER, rank("b")], (0, 1)),  # it takes two to overshoot
        ([SLEEPER, rank("b"), rank("b")], None),
    ],
)
def test_only_those_that_surely_work_on_the_host_are_named(ranks, named):
    assert ranks_on_the_host(between_calls("r0", "r1", "r2"), demand=demand(*ranks)) == named


@pytest.mark.parametrize(("name", "named"), [("allreduce", (0, 1)), ("scan", (0, 1)), ("x", (0,))])
def test_a_rank_may_compute_inside_a_reduction(name, named):
    events = between_calls("r0") + calls("r1", (1, 5), name=name)
    assert ranks_on_the_host(events, demand=demand(rank(), SLEEPER)) == named


@pytest.mark.parametrize(
    "pieces", [{"options": L07 | {"tracing/smpi/computing": "yes"}}, {"tracer": "solver"}]
)
def test_states_of_computing_leave_no_doubt(pieces):
    events = (
        calls("r0", (1, 5), name="compute")
        + calls("r1", (0, 1), name="computing")
        + calls("r1", (1, 5), name="sleeping")
        + calls("r2", (3, 5), name="computing")
    )
    assert ranks_on_the_host(events, demand=demand(SLEEPER, SLEEPER, SLEEPER), **pieces) == (0, 2)
    alone = calls("r0", (1, 5), name="compute")
    assert ranks_on_the_host(alone, demand=demand(SLEEPER), **pieces) == (0,)


@pytest.mark.parametrize(("count", "named"), [(2, (0, 1)), (3, None)])
def test_a_trace_alone_tells_by_its_hierarchy_even_if_it_counts_from_one(count, named):
    numbers = range(1, count + 1)
    containers = "container-type G H GROUPED\nstate-type T G MPI_STATE\n"
    containers += "create 0 a H 0 a\ncreate 0 b H 0 b\n"
    containers += "".join(f"create 0 r{number} G a rank-{number}\n" for number in numbers)
    events = between_calls(*(f"r{number}" for number in numbers)).replace(" S ", " T ")
    assert ranks_on_the_host(events, containers=containers) == named


def message(source, destination, sent, received):
    key = f"{source}-{destination}"
    return f"start {sent} M 0 PTP {source} {key}; end {received} M 0 PTP {destination} {key};"


@pytest.mark.parametrize(
    ("events", "pieces", "named"),
    [
        (message("r0", "r1", 1, 5), {}, (0, 1)),
        (message("r0", "r1", 3, 5) + message("r2", "r1", 1, 3), {}, (0, 1, 2)),
        (message("r0", "r1", 1, 5) + message("r2", "r1", 0, 2), {}, (0, 1)),
        (message("r0", "r1", 1, 5) + message("r2", "r1", 4, 5), {}, (0, 1)),
        (message("r1", "r0", 1, 5), {"inventory": inventory(routes={("b", "a"): ("l",)})}, (0, 1)),
        (message("r1", "r0", 1, 5), {}, None),  # by the other link
        (message("r0", "r2", 1, 5), {}, None),  # by no link
        (message("other", "r1", 1, 5), {}, None),
        (message("r0", "other", 1, 5), {}, None),
        (message("r1", "other", 1, 5), {"inventory": inventory(routes={("b", "a"): ("l",)})}, None),
        ("", {}, None),
        (message("r0", "r1", 1, 5), {"demand": NOTHING}, None),
        (message("r0", "r1", 1, 5), {"inventory": NOTHING}, None),
    ],
)
def test_on_a_link_they_are_the_ends_of_the_messages_in_flight(events, pieces, named):
    usual = {
        "containers": MORE_CONTAINERS + "create 0 other R 0 other\n",
        "demand": demand(rank("a"), rank("b"), rank("a")),
        "inventory": inventory(routes={("a", "b"): ("l",), ("b", "a"): ("m",)}),
    }
    evidence = written(ON_THE_LINK + events, **(usual | pieces))
    [violation] = evidence.finding("link-capacity").violations
    assert violation.ranks == named


@pytest.mark.parametrize(("start", "end"), [(1, 3), (3, 5)])
def test_one_tick_at_either_end_of_a_violation_is_only_rounding(start, end):
    events = ON_THE_HOST + ON_THE_LINK + calls("r0", (start, end)) + message("r0", "r1", start, end)
    evidence = written(
        events,
        options=L07 | {"tracing/precision": "0"},
        demand=demand(rank("a"), rank("b", flops=0)),
        inventory=inventory(routes={("a", "b"): ("l",)}),
    )
    for invariant in ("host-capacity", "link-capacity"):
        assert [violation.ranks for violation in evidence.finding(invariant).violations] == [None]


def test_a_trace_may_have_no_rank_at_all():
    assert ranks_on_the_host("", containers="create 0 a H 0 a\ncreate 0 b H 0 b\n") is None


def test_the_2019_case_has_the_reports_ratios_and_names_the_ranks():
    result = run_case(CASES / "usage-exceeds-capacity")
    hosts = result.invariants["host-capacity"].violations
    links = result.invariants["link-capacity"].violations
    assert [(host.resource, round(host.ratio, 6), host.ranks) for host in hosts] == [
        ("node-0", 2, (0, 1, 2, 3)),
        ("node-1", 1.75, (4, 5, 6, 7)),
        ("node-0", 1.5, (2, 3)),
        ("node-2", 1.5, (8, 9, 10, 11)),
    ]
    assert hosts[0].limit == 466.1665e9
    assert (links[0].limit, links[0].ranks) == (12.5e9, (12, 13, 14, 15))
    assert result.causes[0].invariants == [
        "host-capacity",
        "link-capacity",
        "work-conserved",
        "bytes-conserved",
    ]


def test_a_rank_that_may_be_asleep_is_not_named(tmp_path):
    case = make_case(tmp_path, [*UNEQUAL, "sleep 5; compute 1"], "a a a")
    assert run_case(case).invariants["host-capacity"].violations[0].ranks is None
    traced = run_case(case, config={"tracing/smpi/computing": "yes"})
    assert traced.invariants["host-capacity"].violations[0].ranks == (0, 1)
