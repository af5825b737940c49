"""The capacities that a trace states."""

import pytest
from written import (
    HALVED_AT_1,
    MORE_CONTAINERS,
    STATED_HOST,
    STOCHASTIC,
    assert_status,
    checked,
    figures,
    inventory,
    written,
)

from smpi_repro.simgrid.inventory import Resource

UNTIL_2 = "; set 2 used a 0"
FOUR_CORES = Resource(100, cores=4)


@pytest.mark.parametrize(
    ("events", "host", "violations"),
    [
        ("set 0 speed a 100; set 0 cores a 4; set 0 bandwidth l 100", FOUR_CORES, []),
        ("set 0 speed a 100; set 0 cores a 1", FOUR_CORES, [("core_count", "a", 0, 2, 1, 4, "")]),
        ("set 0 speed a 400", FOUR_CORES, [("speed", "a", 0, 2, 400, 100, "flop/s")]),
        ("set 0 bandwidth l 97", FOUR_CORES, [("bandwidth", "l", 0, 2, 97, 100, "B/s")]),
        ("set 0 speed a 100.00001", FOUR_CORES, []),
        ("set 0 speed a 100; set 1 speed a 50", HALVED_AT_1, []),
        ("set 0 speed a 100", HALVED_AT_1, [("speed", "a", 1, 2, 100, 50, "flop/s")]),
    ],
)
def test_speeds_cores_and_bandwidths_are_the_platforms(events, host, violations):
    finding = written(events + UNTIL_2, inventory=inventory(a=host)).finding("capacity-traced")
    assert_status(finding, "violated" if violations else "holds")
    assert figures(finding) == violations


def test_a_wrong_figure_counts_even_in_a_run_that_takes_no_time():
    finding = written("set 0 speed a 7").finding("capacity-traced")
    assert figures(finding) == [("speed", "a", 0, 2e-6, 7, 100, "flop/s")]
    assert "speed as 7 flop/s" in finding.violations[0].message


def test_every_wrong_figure_is_counted():
    events = "".join(f"set {time} speed a {200 + time};" for time in range(150))
    assert written(events + "set 150 used a 0").finding("capacity-traced").count == 150


@pytest.mark.parametrize(
    ("host", "status", "reason"),
    [(STOCHASTIC, "holds", "stochastic"), (None, "unchecked", "no such host")],
)
def test_a_host_whose_speed_is_unknown_is_listed(host, status, reason):
    evidence = written("set 0 speed a 7; set 0 speed b 100", inventory=inventory(a=host))
    finding = evidence.finding("capacity-traced")
    assert_status(finding, status)
    assert reason in finding.unchecked_resources["a"]


@pytest.mark.parametrize(
    ("rest", "status"), [("", "unchecked"), ("set 0 bandwidth l 100", "holds")]
)
def test_simgrids_own_loopback_is_no_part_of_the_platform(rest, status):
    containers = "create 0 loop L 0 __loopback__\n" + MORE_CONTAINERS
    evidence = written(f"set 0 bandwidth loop 5; {rest}", containers=containers)
    finding = evidence.finding("capacity-traced")
    assert_status(finding, status)
    assert finding.unchecked_resources == {}


@pytest.mark.parametrize(
    ("events", "status", "lacking"),
    [
        (STATED_HOST, "holds", []),
        (STATED_HOST + "set 0 carried l 0", "violated", [("link", "l", "bandwidth")]),
        ("set 0 used a 0", "violated", [("host", "a", "speed")]),
        ("set 0 speed a 100", "unchecked", []),
    ],
)
def test_each_resource_in_use_has_a_capacity(tmp_path, events, status, lacking):
    finding = checked(tmp_path, "capacity-present", events)
    assert_status(finding, status)
    for violation, (kind, resource, variable) in zip(finding.violations, lacking, strict=True):
        assert (violation.kind, violation.resource) == (kind, resource)
        assert f"no {variable} " in violation.message
