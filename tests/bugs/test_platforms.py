"""Platforms that SimGrid cannot load, or cannot find its way through."""

import pytest
from support import CASES, bare, make_case, need_release, platform

from smpi_repro import run_case, usage
from smpi_repro.simgrid.build.installed import fixed_build

HOSTS = '<host id="a" speed="1Gf"/><host id="b" speed="1Gf"/><host id="c" speed="1Gf"/>'
LINK = '<link id="l" bandwidth="100MBps" latency="0s"/>'
MESSAGE = ["send 1 0 1e6", "recv 0 0 1e6"]
VERBATIM = 'verbatim = true\ntimeout = 20\ntracer = "solver"\ninvariants = ["completes"]'


@pytest.fixture
def fixed():
    return fixed_build() or pytest.skip("run `smpi-repro simgrid install 4.1 --fix all`")


def route(source, destination):
    return f'<route src="{source}" dst="{destination}"><link_ctn id="l"/></route>'


def routed_case(folder, routing, routes, hosts="a b"):
    zone = f'{HOSTS}<router id="r"/>{LINK}{routes}'
    files = {"platform.xml": platform(zone, routing=routing)}
    return make_case(folder, MESSAGE, hosts, zone, VERBATIM, files)


@pytest.mark.parametrize("routing", ["Dijkstra", "DijkstraCache"])
@pytest.mark.parametrize("routes", [route("r", "b") + route("a", "c"), route("a", "c")])
def test_with_our_fix_a_missing_route_is_told(tmp_path, fixed, routing, routes):
    result = run_case(routed_case(tmp_path, routing, routes), simgrid=fixed.prefix)
    [crash] = result.invariants["completes"].violations
    assert "No route from 'a' to 'b'" in crash.message
    assert not any(cause.known for cause in result.causes)


def known_on_4_1(case):
    result = run_case(case, simgrid=need_release("4.1").prefix)
    assert result.outcome == "crash"
    return [cause.id for cause in result.causes if cause.known]


def test_the_crash_on_a_host_that_no_route_names_is_known(tmp_path):
    assert known_on_4_1(routed_case(tmp_path, "Dijkstra", route("a", "c"))) == ["dijkstra-one-way"]


@pytest.mark.parametrize(
    ("both_ways", "one_way", "bugs"), [("ab", "cb", ["dijkstra-one-way"]), ("ac", "bc", [])]
)
def test_no_route_between_zones_is_a_bug_only_if_there_is_one(tmp_path, both_ways, one_way, bugs):
    zones = [
        f'<zone id="{it}s" routing="Full"><host id="{it}" speed="1Gf"/></zone>' for it in "abc"
    ]
    routes = [
        f'<zoneRoute src="{src}s" dst="{dst}s" gw_src="{src}" gw_dst="{dst}" symmetrical="{both}">'
        '<link_ctn id="l"/></zoneRoute>'
        for (src, dst), both in ((both_ways, "YES"), (one_way, "NO"))
    ]
    files = {"platform.xml": platform("".join([*zones, LINK, *routes]), routing="Dijkstra")}
    assert known_on_4_1(make_case(tmp_path, MESSAGE, manifest=VERBATIM, files=files)) == bugs


def test_with_our_fix_a_host_that_no_route_names_has_its_loopback(tmp_path, fixed):
    case = routed_case(tmp_path, "Dijkstra", route("a", "c"), hosts="b b")
    assert run_case(case, simgrid=fixed.prefix).verdict == "pass"


@pytest.mark.parametrize("name", ["bare-fat-tree", "bare-torus", "bare-dragonfly"])
def test_a_cluster_in_no_zone_has_its_usage_where_simgrid_cannot_load_it(tmp_path, name):
    build = need_release("4.1")
    found = usage(bare(name, tmp_path), simgrid=build.prefix)
    assert found.simulated_time == pytest.approx(1)


@pytest.mark.parametrize(("name", "crossings"), [("wifi-link", 1), ("wifi-zone", 2)])
def test_with_our_fixes_a_wifi_link_has_its_air_time_and_no_capacity(fixed, name, crossings):
    found = usage(CASES / name, simgrid=fixed.prefix)
    [air] = found.rows
    assert (found.simulated_time, air.mean) == pytest.approx((crossings, 1), rel=1e-6)
    assert air.capacity is None


def test_ptask_l07_shares_a_wifi_link_outside_a_wifi_zone_like_any_other(tmp_path):
    found = usage(bare("wifi-link", tmp_path), simgrid=need_release("4.1").prefix)
    [air] = found.rows
    assert (found.simulated_time, air.mean) == pytest.approx((1, 1), rel=1e-6)
