"""A missing route is named at once, with a remedy that works."""

import time

import pytest
from support import cli, cli_json, make_case, older_than, platform

from smpi_repro import run_case

SEND = ["send 1 0 1e6", "recv 0 0 1e6"]
ONE_WAY = ' symmetrical="NO"'


def hosts(names, more=""):
    return "".join(f'<host id="{name}" speed="1Gf"{more}/>' for name in names)


def link(name, more=""):
    return f'<link id="{name}" bandwidth="100MBps" latency="1ms"{more}/>'


def route(source, destination, more="", tag="route"):
    return f'<{tag} src="{source}" dst="{destination}"{more}><link_ctn id="l"/></{tag}>'


def zone(name, routing, content):
    return f'<zone id="{name}" routing="{routing}">{content}</zone>'


def case_on(folder, routing, content, traces=SEND, ranks="a b", manifest=None):
    files = {"platform.xml": platform(content, routing=routing)}
    return make_case(folder, traces, ranks, manifest=manifest, files=files)


def refusal(case, **request):
    result = run_case(case, tracer="solver", **request)
    assert result.verdict == "invalid"
    [problem] = result.problems
    return problem


def completes(case):
    return run_case(case, tracer="solver").outcome == "completed"


ISLANDS = hosts("abcd") + link("l") + route("d", "b") + route("a", "c")
SITES = zone("A", "Full", hosts("a")) + zone("B", "Full", hosts("b"))
JOIN = route("A", "B", ' gw_src="a" gw_dst="b"', "zoneRoute")


@pytest.mark.parametrize("routing", ["Dijkstra", "DijkstraCache", "Floyd", "Full"])
def test_islands_are_refused_whatever_the_timeout(tmp_path, routing):
    case = case_on(tmp_path, routing, ISLANDS, manifest="timeout = 0.01")
    problem = refusal(case)
    assert (problem.file, problem.line) == (f"{case}/t/0.txt", 2)
    assert problem.message.startswith("no route from host 'a' to host 'b'")
    assert problem.message.endswith("add a <route> from 'a' to 'b' to zone 'z'")


@pytest.mark.parametrize("command", ["lint", "usage", "profile"])
def test_every_command_names_it(tmp_path, command):
    done = cli(command, case_on(tmp_path, "Dijkstra", ISLANDS))
    assert done.returncode == 2
    assert "t/0.txt:2: error: no route from host 'a'" in done.stdout + done.stderr


def test_islands_whose_ranks_keep_to_themselves_are_replayed(tmp_path):
    case = case_on(tmp_path, "Dijkstra", ISLANDS, [*SEND, "compute 1e9"], "a c b")
    status, document = cli_json("usage", case, "--timeout", "20")
    assert (status, document["results"][0]["simulated_time"]) == (0, 1)


def test_the_zone_to_mend_may_be_an_inner_one(tmp_path):
    inner = zone("inner", "Dijkstra", ISLANDS) + zone("E", "Full", hosts("e"))
    case = case_on(
        tmp_path,
        "Full",
        inner + route("inner", "E", ' gw_src="b" gw_dst="e"', "zoneRoute"),
        ranks="a e",
    )
    assert refusal(case).message.endswith("add a <route> from 'a' to 'b' to zone 'inner'")


def test_islands_of_zones(tmp_path):
    sites = "".join(zone(name.upper(), "Full", hosts(name)) for name in "abcd")
    joins = [
        route(x.upper(), y.upper(), f' gw_src="{x}" gw_dst="{y}"', "zoneRoute")
        for x, y in ("db", "ac")
    ]
    case = case_on(tmp_path, "Dijkstra", sites + link("l") + "".join(joins))
    assert "add a <zoneRoute> from 'A' to 'B' to zone 'z'" in refusal(case).message


def test_a_one_way_route_serves_until_the_way_back_is_needed(tmp_path):
    content = hosts("ab") + link("l") + route("a", "b", ONE_WAY)
    case = case_on(tmp_path / "there", "Dijkstra", content)
    assert completes(case)
    back = refusal(case_on(tmp_path / "back", "Dijkstra", content, ranks="b a"))
    assert back.message.endswith('or remove symmetrical="NO" from the way back')
    default_model = {"host/model": "default"}
    assert "acknowledgements need" in refusal(case, config=default_model).message
    full = case_on(tmp_path / "full", "Full", content)  # it takes a missing way back for empty
    assert run_case(full, tracer="solver", config=default_model).outcome == "completed"


def test_a_route_that_simgrid_loses_is_not_called_missing(tmp_path):
    content = hosts("abc") + link("l") + route("c", "b", ONE_WAY) + route("a", "b")
    result = run_case(case_on(tmp_path / "lost", "Dijkstra", content), tracer="solver")
    if result.outcome != "completed":  # the oldest releases find it
        [problem] = result.problems
        assert problem.message.startswith("SimGrid loses the route")
    assert completes(case_on(tmp_path / "mended", "Floyd", content))


def test_a_verbatim_case_meets_the_loop_until_its_timeout(tmp_path):
    case = case_on(tmp_path, "Dijkstra", ISLANDS, manifest="verbatim = true\ntimeout = 1")
    started = time.monotonic()
    result = run_case(case, config={"tracing/platform/topology": "no"})
    assert (result.verdict, result.outcome) == ("fail", "timeout")
    assert time.monotonic() - started < 60


LINKED = "".join(f'<host_link id="{name}" up="l" down="l"/>' for name in "ab")
ACCESS = '<prop id="access_point" value="a"/>'
PEERS = "".join(
    f'<peer id="{name}" speed="1Gf" bw_in="1GBps" bw_out="1GBps" coordinates="0 0 0"/>'
    for name in "ab"
)
CLUSTERS = "".join(
    f'<cluster id="{name.upper()}" prefix="n" suffix="" radical="{radical}" speed="1Gf" '
    'bw="1GBps" lat="1us"/>'
    for name, radical in (("a", "0-3"), ("b", "4-7"))
)


@pytest.mark.parametrize(
    ("broken", "remedy", "mended"),
    [
        pytest.param(
            ("Cluster", hosts("ab") + link("l")),
            '<host_link id="a" up="LINK" down="LINK"/>',
            ("Cluster", hosts("ab") + link("l") + LINKED),
            id="cluster",
        ),
        pytest.param(
            ("None", hosts("ab")),
            'routing="None"; make that "Full"',
            ("Full", hosts("ab") + link("l") + route("a", "b")),
            id="none",
        ),
        pytest.param(
            ("Vivaldi", hosts("ab", ' coordinates="0 0 0"')),
            "a <peer>",
            ("Vivaldi", PEERS),
            id="vivaldi",
        ),
        pytest.param(
            ("Full", SITES),
            "add a <zoneRoute> from 'A' to 'B' to zone 'z'",
            ("Full", SITES + link("l") + JOIN),
            id="between zones",
        ),
    ],
)
def test_the_remedy_is_that_of_the_routing(tmp_path, broken, remedy, mended):
    assert remedy in refusal(case_on(tmp_path / "broken", *broken)).message
    assert completes(case_on(tmp_path / "mended", *mended))


def test_a_wifi_zone_needs_its_link(tmp_path):
    if not older_than("3.26"):
        assert "<link>" in refusal(case_on(tmp_path, "Wifi", ACCESS + hosts("ab"))).message


def test_the_hosts_of_clusters_are_told_apart_by_their_radicals(tmp_path):
    case = case_on(tmp_path, "Full", CLUSTERS, ranks="n5 n1")
    assert refusal(case).message.endswith("add a <zoneRoute> from 'B' to 'A' to zone 'z'")
