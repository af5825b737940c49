"""The what-ifs reach every figure that a platform can hold."""

import pytest
from pytest import approx
from support import DEFAULT_MODEL, INPUTS, PAIR, make_case, need_release, older_than, platform

from smpi_repro import explain
from smpi_repro.evidence.rescaling import _scaled_profile

# A second of work at 1 Gflop/s, and then one of transfer at 100 MB/s.
TRACES = ["compute 1e9; send 1 0 99999984 6", "recv 0 0 99999984 6"]
CLUSTER = '<cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" {}/>'
PROFILED = PAIR.replace('bandwidth="100MBps"', 'bandwidth="1GBps" bandwidth_file="b.txt"')
CONNECTED = PAIR.replace("100MBps", "1GBps") + (
    '<trace id="t" periodicity="-1">0 1e8</trace>'
    '<trace_connect kind="BANDWIDTH" trace="t" element="l"/>'
)


@pytest.mark.parametrize(
    ("zone", "hosts", "latency"),
    [
        (PAIR.replace('"1Gf"', '"2Gf,1Gf" pstate="1"'), "a b", 0),
        (PROFILED, "a b", 0),
        (CONNECTED, "a b", 0),
        (CLUSTER.format('bw="100MBps" lat="4ms"'), "n0 n1", 0.008),
        (CLUSTER.format('bw="1GBps" lat="1ms" bb_bw="100MBps" bb_lat="2ms"'), "n0 n1", 0.004),
        (CLUSTER.format('bw="1GBps" lat="0s" limiter_link="100MBps"'), "n0 n1", 0),
        (
            CLUSTER.format('bw="1GBps" lat="0s" loopback_bw="100MBps" loopback_lat="2ms"'),
            "n0 n0",
            0.002,
        ),
    ],
    ids=["pstates", "profile", "connected", "cluster", "backbone", "limiter", "loopback"],
)
def test_each_what_if_halves_its_own_part_alone(tmp_path, zone, hosts, latency):
    build = need_release("4.1") if zone is CONNECTED else None  # 3.32 aborts on it
    run = explain(
        make_case(tmp_path, TRACES, hosts, zone, files={"b.txt": "0 1e8\n"}),
        simgrid=build and build.smpirun,
    )
    times = {"speed": 1.5 + latency, "bandwidth": 1.5 + latency, "latency": 2 + latency / 2}
    assert (run.what_if, run.ideal_time) == (approx(times), approx(1))


def test_the_loopback_that_simgrid_adds_is_scaled_even_where_the_platform_sets_it(tmp_path):
    if older_than("3.26"):
        pytest.skip("this release has no option for it")
    config = (
        '<config><prop id="network/loopback-bw" value="1e8"/>'
        '<prop id="network/loopback-lat" value="0.002"/></config>'
    )
    run = explain(
        make_case(tmp_path, TRACES, "a a", files={"platform.xml": platform(config=config)})
    )
    assert run.what_if == approx({"speed": 1.502, "bandwidth": 1.502, "latency": 2.001})


def test_a_profile_keeps_its_dates(tmp_path):
    # Twice as fast, 2 of the 3 Gflop are done at 1 s, and the last at half of that speed.
    zone = '<host id="a" speed="1Gf" speed_file="s.txt"/>'
    case = make_case(tmp_path, ["compute 3e9"], "a", zone, files={"s.txt": "0 1\n1 0.5\n"})
    assert explain(case, config=DEFAULT_MODEL).what_if["speed"] == approx(2)


def test_the_constant_model_has_a_latency_and_no_bandwidth():
    run = explain(INPUTS / "config-constant")
    time = run.simulated_time
    assert run.critical_path["latency"] == time > 0
    assert run.what_if == approx({"speed": time, "bandwidth": time, "latency": time / 2})


@pytest.mark.parametrize(
    ("line", "doubled"),
    [
        ("1 1e8 # a comment", "1 200000000"),
        ("DET 1 NORM 10 2", "DET 1 NORM 20 4"),
        ("EXP 3 UNIF 1 2", "EXP 3 UNIF 2 4"),
        ("UNIF 1 2 EXP 0.5", "UNIF 1 2 EXP 0.25"),
        ("STOCHASTIC LOOP", "STOCHASTIC LOOP"),
        ("LOOPAFTER 5", "LOOPAFTER 5"),
    ],
)
def test_a_stochastic_value_is_scaled_through_its_law(line, doubled):
    assert _scaled_profile(line, 1, 2) == f"{doubled}\n"
