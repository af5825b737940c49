"""Traced usage stays between zero and capacity."""

import pytest
from support import CASES, CONTAINERS, PAIR, UNEQUAL, make_case, platform, statuses, write_paje
from written import (
    FATPIPE,
    HALVED_AT_1,
    NOTHING,
    STATED_HOST,
    STATED_LINK,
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

from smpi_repro import check_trace, run_case


@pytest.mark.parametrize(
    ("events", "status"),
    [
        (STATED_HOST + "add 0 used a 100; sub 1 used a 100", "holds"),
        (STATED_HOST + "add 0 used a 100.1; sub 1 used a 100.1", "violated"),
        (
            STATED_HOST + "add 0 used a 100; add 1 used a 100; sub 1 used a 100; sub 2 used a 100",
            "holds",
        ),
        (STATED_HOST + "set 0 used a 100; set 0.999999 used a 200; set 1 used a 0", "holds"),
        (STATED_HOST + "set 0 used a 100; set 0.99999 used a 200; set 1 used a 0", "violated"),
        # The slack is 1e-7 of 100, and half of 1e-6 for each of three terms: 1.15e-5.
        (STATED_HOST + "set 0 used a 100.000011; set 1 used a 0", "holds"),
        (STATED_HOST + "set 0 used a 100.000012; set 1 used a 0", "violated"),
        ("set 0 speed a 100; set 0 cores a 4; set 0 used a 400; set 1 used a 0", "holds"),
        ("set 0 speed a 100; set 0 used a 400; set 1 used a 0", "suspected"),
        (STATED_HOST + "set 0 speed a 1; set 0 used a 50; set 1 used a 0", "suspected"),
        ("set 0 used a 400; set 1 used a 0", "unchecked"),
        ("set 0 speed a 100", "unchecked"),
    ],
)
def test_a_host_against_the_capacity_in_the_trace(tmp_path, events, status):
    assert_status(checked(tmp_path, "host-capacity", events), status)


@pytest.mark.parametrize(("rate", "status"), [(1e8, "holds"), (3e8, "suspected")])
def test_a_link_against_the_capacity_in_the_trace(tmp_path, rate, status):
    events = STATED_LINK + f"add 0 carried l {rate}; sub 1 carried l {rate}"
    assert_status(checked(tmp_path, "link-capacity", events), status)


@pytest.mark.parametrize(
    ("bookings", "host", "violation"),
    [
        ([(0, 2, 50), (0, 3, 100)], None, ("overlap", "a", 0, 2, 150, 100, "flop/s")),
        ([(0, 2, 150)], None, ("too-fast", "a", 0, 2, 150, 100, "flop/s")),
        ([(0, 2, 10), (0, 2, 101)], None, ("too-fast", "a", 0, 2, 111, 100, "flop/s")),
        # The rate is one that the host did have, before it slowed down.
        ([(0, 2, 100)], HALVED_AT_1, ("overlap", "a", 1, 2, 100, 50, "flop/s")),
    ],
)
def test_the_kind_tells_whether_one_activity_overshoots_alone(bookings, host, violation):
    evidence = written(booked("a", *bookings), inventory=inventory(a=host) if host else inventory())
    assert figures(evidence.finding("host-capacity")) == [violation]


def test_in_our_own_trace_a_fatpipe_is_checked_and_an_idle_link_passed_over():
    events = booked("l") + booked("m", (0, 2, 150))
    evidence = written(events, inventory=inventory(m=FATPIPE), tracer="solver")
    assert figures(evidence.finding("link-capacity")) == [("fatpipe", "m", 0, 2, 150, 100, "B/s")]


def test_a_message_has_the_figures():
    [violation] = written(booked("l", (1, 2, 2500))).finding("link-capacity").violations
    parts = ("l: bandwidth_used is 2.5 kB/s", "25 times", "of 100 B/s", "from 1 s to 2 s")
    assert [part for part in parts if part not in violation.message] == []


@pytest.mark.parametrize(
    ("usage", "config", "status"),
    [
        (1.05e8, {}, "suspected"),
        (1.05e8, {"tracing/precision": "12"}, "suspected"),
        (1.5e8, {}, "violated"),
        (1.05e8, {"host/model": "ptask_L07"}, "violated"),
        (1.05e8, {"host/model": "default"}, "holds"),
        (1.1e8, {"host/model": "default"}, "violated"),
        (1.9e8, {"smpi/bw-factor": "0:1;1000:2"}, "holds"),
    ],
)
def test_a_link_is_judged_with_its_models_factor(tmp_path, usage, config, status):
    path = tmp_path / "p.xml"
    path.write_text(platform())
    events = f"set 0 carried l {usage}; set 1 carried l 0"
    assert_status(checked(tmp_path, "link-capacity", events, platform=path, config=config), status)


@pytest.mark.parametrize(
    ("invariant", "events", "status", "assumptions"),
    [
        ("link-capacity", booked("l", (0, 1, 100)), "holds", 0),
        ("link-capacity", booked("l", (0, 1, 108.7)), "suspected", 1),  # the factor is 1.08739
        ("link-capacity", booked("l", (0, 1, 108.8)), "violated", 0),
        ("link-capacity", booked("l", (0, 1, 105), (1, 2, 150)), "violated", 0),
        ("host-capacity", booked("a", (0, 1, 105)), "violated", 0),
    ],
)
def test_with_no_model_told_only_a_link_gets_the_benefit_of_the_doubt(
    invariant, events, status, assumptions
):
    finding = written(events, options={}).finding(invariant)
    assert (finding.status, len(finding.assumptions)) == (status, assumptions)
    assert all("--cfg" in assumption for assumption in finding.assumptions)


def test_a_small_excess_keeps_the_assumption_that_the_link_is_no_fatpipe():
    evidence = written(STATED_LINK + booked("l", (0, 1, 1.05e8)), options={}, inventory=NOTHING)
    assert "FATPIPE" in evidence.finding("link-capacity").assumptions[0]


@pytest.mark.parametrize(
    ("host", "status", "reason"),
    [(STOCHASTIC, "holds", "stochastic"), (None, "unchecked", "no such host")],
)
def test_a_host_whose_capacity_is_unknown_is_listed(host, status, reason):
    events = booked("a", (0, 1, 500)) + booked("b", (0, 1, 100))
    finding = written(events, inventory=inventory(a=host)).finding("host-capacity")
    assert_status(finding, status)
    assert list(finding.unchecked_resources) == ["a"]
    assert reason in finding.unchecked_resources["a"]


@pytest.mark.parametrize(
    ("flops", "status", "untraced"), [(1, "unchecked", ["b"]), (0, "holds", [])]
)
def test_a_host_that_computes_must_be_in_the_trace(flops, status, untraced):
    evidence = written(booked("a", (0, 1, 100)), demand=demand(rank("a"), rank("b", flops)))
    finding = evidence.finding("host-capacity")
    assert (finding.status, list(finding.unchecked_resources)) == (status, untraced)
    assert all("no speed_used" in reason for reason in finding.unchecked_resources.values())


ROUTED = inventory(routes={("a", "b"): ("l", "m"), ("b", "a"): None})
BOTH_WAYS = demand(loaded=[("a", "b"), ("b", "a")])
ONLY_L = {"containers": CONTAINERS}


@pytest.mark.parametrize(
    ("pieces", "reason"),
    [
        ({"inventory": ROUTED, "demand": BOTH_WAYS}, "messages cross it"),
        ({"inventory": ROUTED, "demand": BOTH_WAYS, **ONLY_L}, "messages cross it"),
        ({"inventory": ROUTED, "demand": demand(), **ONLY_L}, "messages may cross it"),
        ({"inventory": ROUTED, "demand": demand()}, None),  # it has a container, so it was idle
        ({"demand": demand(), **ONLY_L}, None),  # on no route
        (ONLY_L, "messages may cross it"),  # the ranks are not known
        ({"tracer": "solver", **ONLY_L}, None),
        ({"inventory": inventory(m=FATPIPE), **ONLY_L}, None),
        ({"inventory": inventory(m=None, routes=ROUTED.routes), "demand": BOTH_WAYS}, None),
    ],
)
def test_a_link_that_may_have_been_used_must_be_in_the_trace(pieces, reason):
    finding = written(booked("l", (0, 1, 100)), **pieces).finding("link-capacity")
    assert_status(finding, "unchecked" if reason else "holds")
    assert list(finding.unchecked_resources) == (["m"] if reason else [])
    assert reason is None or reason in finding.reason


@pytest.mark.parametrize(
    ("invariant", "subject"),
    [("host-capacity", "no host in"), ("link-capacity", "no link in"), ("non-negative", "or link")],
)
@pytest.mark.parametrize(
    ("pieces", "has_remedy"),
    [({}, False), ({"options": {}}, True), ({"options": {}, "tracer": "solver"}, False)],
)
def test_with_no_usage_the_remedy_is_given_where_it_helps(invariant, subject, pieces, has_remedy):
    finding = written("set 0 speed a 100", **pieces).finding(invariant)
    assert (finding.status, subject in finding.reason) == ("unchecked", True)
    assert ("tracing/uncategorized:yes" in finding.reason) == has_remedy


@pytest.mark.parametrize(
    ("events", "status"),
    [
        ("add 0 used a 0.1; add 0 used a 0.2; sub 1 used a 0.3; set 2 speed a 100", "holds"),
        ("sub 1 used a 5; add 2 used a 5", "violated"),
        ("sub 1 used a 0.000001; add 2 used a 0.000001", "holds"),
        ("sub 1 used a 0.000002; add 2 used a 0.000002", "violated"),
    ],
)
def test_non_negative(tmp_path, events, status):
    assert_status(checked(tmp_path, "non-negative", STATED_HOST + events), status)


def test_the_most_negative_usage_comes_first():
    events = booked("a", (0, 1, -2), (2, 3, -9)) + booked("l", (1, 2, -5))
    finding = written(events).finding("non-negative")
    assert figures(finding) == [
        ("host", "a", 2, 3, -9, 0, "flop/s"),
        ("link", "l", 1, 2, -5, 0, "B/s"),
        ("host", "a", 0, 1, -2, 0, "flop/s"),
    ]
    assert "speed_used is -9 flop/s" in finding.violations[0].message


@pytest.mark.parametrize(("invariant", "sign"), [("host-capacity", 1), ("non-negative", -1)])
def test_violations_come_worst_first_and_the_count_is_not_capped(tmp_path, invariant, sign):
    events = "".join(f"set {time} used a {sign * (101 + time)};" for time in range(300))
    finding = checked(tmp_path, invariant, STATED_HOST + events + "set 300 used a 0")
    assert (finding.count, len(finding.violations)) == (300, 100)
    assert [sign * violation.value for violation in finding.violations[:2]] == [400, 399]


def test_a_fatpipe_is_listed_and_the_rest_holds():
    finding = run_case(CASES / "control-fatpipe").invariants["link-capacity"]
    assert (finding.status, list(finding.unchecked_resources)) == ("holds", ["fat"])


@pytest.mark.parametrize("loop", ["LOOPAFTER 1", "PERIODICITY 3"])
def test_capacity_follows_a_profile_that_loops(tmp_path, loop):
    # Speed 1 over [0, 1], then by turns 0.25 for 1 s and 2 for 2 s:
    # 1 + 0.25 + 4 + 0.25 + 2 Gflop by 6 s.
    zone = '<host id="a" speed="1Gf" speed_file="s.txt"/>'
    files = {"s.txt": f"1 0.25\n2 2\n{loop}\n"}
    case = make_case(tmp_path, ["compute 2.5e8;" * 30], "a", zone, files=files)
    result = run_case(case, probe=True)
    assert result.simulated_time == pytest.approx(6)
    assert statuses(result)["host-capacity"] == statuses(result)["solver-capacity"] == "holds"


def test_a_stochastic_profile_is_not_guessed_at(tmp_path):
    zone = PAIR.replace('id="a"', 'id="a" speed_file="s.txt"')
    files = {"s.txt": "STOCHASTIC\nDET 0.5 UNIF 1 2\n"}
    case = make_case(tmp_path, UNEQUAL, zone=zone, files=files)
    assert "stochastic" in run_case(case).invariants["host-capacity"].unchecked_resources["a"]


def test_check_takes_options_from_the_platform_and_refuses_another_one(tmp_path):
    trace = write_paje(tmp_path, "set 0 carried l 1.9e8; set 1 carried l 0")
    path = tmp_path / "p.xml"
    path.write_text(platform(config='<config><prop id="smpi/bw-factor" value="0:2"/></config>'))
    assert check_trace(trace, platform=path).verdict == "pass"
    path.write_text(platform(PAIR.replace('"l"', '"other"')))
    [problem] = check_trace(trace, platform=path).problems
    assert "link 'l', which this platform lacks" in problem.message


@pytest.mark.parametrize("spike", [1e25, 1e300])
@pytest.mark.parametrize("undoing", ["sub 1 used a {spike};", "set 1 used a 1; sub 1 used a 1;"])
def test_a_huge_spike_masks_no_later_overshoot(spike, undoing):
    events = f"set 0 used a 0; add 0 used a 30; add 1 used a {spike};" + undoing.format(spike=spike)
    left = 30 if undoing.startswith("sub") else 0
    events += f"add 2 used a 120; sub 3 used a {120 + left};"
    assert figures(written(events).finding("host-capacity")) == [
        ("too-fast", "a", 2, 3, 120 + left, 100, "flop/s")
    ]
