"""The ns-3 model simulates packets, and leaves SimGrid's solver to the hosts."""

import re
import subprocess

import pytest
from support import PAIR, cli, cli_json, make_case

from smpi_repro import run_case

NS_3 = '[config]\n"host/model" = "default"\n"network/model" = "ns-3"\n'
ZONE = PAIR.replace('"0s"', '"1ms"')
SEND = ["send 1 0 100000 6", "recv 0 0 100000 6"]


def plain_time(case, simgrid):
    ranks = len((case / "hostfile").read_text().split())
    command = f"-np {ranks} -platform platform.xml -hostfile hostfile -replay trace_files.txt"
    words = [simgrid.smpirun, *command.split(), "--cfg=network/model:ns-3"]
    done = subprocess.run(words, cwd=case, capture_output=True, text=True, timeout=60)
    found = re.search(r"Simulation time (\S+)", done.stderr)
    return found and float(found[1])


@pytest.fixture(scope="module")
def has_ns_3(tmp_path_factory, simgrid):
    return bool(plain_time(make_case(tmp_path_factory.mktemp("ns-3"), SEND, zone=ZONE), simgrid))


@pytest.fixture
def with_ns_3(has_ns_3):
    if not has_ns_3:
        pytest.skip("this SimGrid was built without ns-3")


@pytest.mark.parametrize(
    ("traces", "hosts", "flops"),
    [
        pytest.param(SEND, "a b", {}, id="one message"),
        pytest.param(
            ["compute 1e7; allreduce 10000 0; alltoall 1000 1000; barrier"] * 3,
            "a b a",
            {"a": 2e7, "b": 1e7},
            id="messages within a host take no time",
        ),
    ],
)
@pytest.mark.usefixtures("with_ns_3")
def test_usage_has_the_time_and_the_hosts_and_no_link(tmp_path, simgrid, traces, hosts, flops):
    case = make_case(tmp_path, traces, hosts, ZONE, NS_3)
    status, document = cli_json("usage", case)
    [usage] = document["results"]
    assert status == 0
    assert usage["simulated_time"] == pytest.approx(plain_time(case, simgrid), abs=1e-6)
    assert {row["name"]: row["total"] for row in usage["resources"]} == flops
    assert (usage["bottleneck"], usage["timing"]) == (None, "unchecked")
    assert "tells no link's load" in usage["warnings"][0]


@pytest.mark.usefixtures("with_ns_3")
def test_a_links_energy_is_withheld(tmp_path):
    zone = ZONE.replace('"1ms"/>', '"1ms"><prop id="wattage_range" value="1:2"/></link>')
    [usage] = cli_json("usage", make_case(tmp_path, SEND, zone=zone, manifest=NS_3))[1]["results"]
    assert (usage["resources"], usage["total_energy"]) == ([], None)
    assert usage["warnings"][0].startswith("no energy for l")


@pytest.mark.usefixtures("with_ns_3")
def test_a_crash_is_the_tracers_alone(tmp_path):
    case = make_case(tmp_path, SEND, zone=ZONE, manifest=NS_3)
    assert run_case(case, tracer="solver").verdict == "pass"
    result = run_case(case)
    assert result.outcome == "completed" or result.tracer_crashed


@pytest.mark.usefixtures("with_ns_3")
def test_a_route_of_two_links_is_refused(tmp_path):
    zone = ZONE.replace("<route", '<link id="m" bandwidth="1GBps" latency="1ms"/><route')
    zone = zone.replace("</route>", '<link_ctn id="m"/></route>')
    done = cli("usage", make_case(tmp_path, SEND, zone=zone, manifest=NS_3))
    assert (done.returncode, "only the routes of one link" in done.stderr) == (2, True)


def test_a_build_without_it_refuses_the_case(tmp_path, has_ns_3):
    result = run_case(make_case(tmp_path, SEND, zone=ZONE, manifest=NS_3), tracer="solver")
    is_refused = any("built without ns-3" in problem.message for problem in result.problems)
    assert is_refused == (not has_ns_3)
