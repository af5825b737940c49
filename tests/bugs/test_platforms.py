"""Platforms that SimGrid cannot load, or cannot find its way through."""

import pytest
from support import bare, make_case, need_release, platform

from smpi_repro import run_case, usage
from smpi_repro.simgrid.build.installed import fixed_build

HOSTS = '<host id="a" speed="1Gf"/><host id="b" speed="1Gf"/><host id="c" speed="1Gf"/>'
LINK = '<link id="l" bandwidth="100MBps" latency="0s"/>'
VERBATIM = 'verbatim = true\ntimeout = 20\ntracer = "solver"\ninvariants = ["completes"]'


@pytest.fixture
def fixed():
    return fixed_build() or pytest.skip("run `smpi-repro simgrid install 4.1 --fix all`")


def route(source, destination):
    return f'<route src="{source}" dst="{destination}"><link_ctn id="l"/></route>'


def routed_case(folder, routing, routes, hosts="a b", manifest=VERBATIM):
    zone = f'{HOSTS}<router id="r"/>{LINK}{routes}'
    files = {"platform.xml": platform(zone, routing=routing)}
    return make_case(folder, ["send 1 0 1e6", "recv 0 0 1e6"], hosts, zone, manifest, files)


@pytest.mark.parametrize("routing", ["Dijkstra", "DijkstraCache"])
@pytest.mark.parametrize("routes", [route("r", "b") + route("a", "c"), route("a", "c")])
def test_with_our_fix_a_missing_route_is_told(tmp_path, fixed, routing, routes):
    result = run_case(routed_case(tmp_path, routing, routes), simgrid=str(fixed.prefix))
    [crash] = result.invariants["completes"].violations
    assert "No route from 'a' to 'b'" in crash.message
    assert not any(cause.known for cause in result.causes)


ONE_WAY = '<route src="c" dst="b" symmetrical="NO"><link_ctn id="l"/></route>'


@pytest.mark.parametrize(
    ("routes", "is_known"),
    [
        (route("a", "r") + route("r", "b") + ONE_WAY, True),  # it exists, and is lost
        (route("a", "c"), True),  # a null pointer
        (route("a", "c") + route("r", "b"), False),  # it is missing, as SimGrid happens to say
    ],
)
def test_a_crash_in_a_dijkstra_zone_is_known_unless_it_is_right(tmp_path, routes, is_known):
    case = routed_case(tmp_path, "Dijkstra", routes)
    result = run_case(case, simgrid=str(need_release("4.1").prefix))
    assert result.outcome == "crash"
    assert [cause.id for cause in result.causes if cause.known] == ["dijkstra-one-way"] * is_known


def test_with_our_fix_a_host_that_no_route_names_has_its_loopback(tmp_path, fixed):
    case = routed_case(tmp_path, "Dijkstra", route("a", "c"), hosts="b b")
    assert run_case(case, simgrid=str(fixed.prefix)).verdict == "pass"


@pytest.mark.parametrize("name", ["bare-fat-tree", "bare-torus", "bare-dragonfly"])
def test_a_cluster_in_no_zone_has_its_usage_where_simgrid_cannot_load_it(tmp_path, name):
    build = need_release("4.1")
    found = usage(bare(name, tmp_path), simgrid=str(build.prefix))
    assert found.simulated_time == pytest.approx(1)
