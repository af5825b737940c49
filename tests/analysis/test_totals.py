"""Each link's bytes and each host's flops, against arithmetic and SimGrid's log of requests."""

import re
import subprocess
from collections import Counter

import pytest
from support import CASES, DEFAULT_MODEL, INPUTS, MB, PAIR, SMPI_FACTOR, make_case

from smpi_repro import usage
from smpi_repro.analysis.measuring import true_usage
from smpi_repro.case.case import read_case
from smpi_repro.evidence.replaying import replaying
from smpi_repro.simgrid.smpirun import WRAPPER

L07 = {"host/model": "ptask_L07"}
both_models = pytest.mark.parametrize("model", [L07, DEFAULT_MODEL], ids=["L07", "default"])
# One megabyte from rank 0, and then two from rank 1.
THERE_AND_BACK = [f"send 1 0 {MB}; recv 1 0 1999984", f"recv 0 0 {MB}; send 0 0 1999984"]
CLUSTER = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><zone id="z" routing="Full">
<cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="100MBps" lat="0s"
 loopback_bw="1GBps" loopback_lat="0s"/>
</zone></platform>
"""


def totals(found):
    return {row.name: row.total for row in found.rows}


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (CASES / "late-second-flow", {"l": 200_000_032}),
        (INPUTS / "late-second-flow-default", {"l": 200_000_032}),
        (INPUTS / "alltoall-traffic", {f"l{host}": 6 * 1_000_016 for host in range(4)}),
    ],
)
def test_the_bytes_that_simgrids_trace_loses_or_lacks(case, expected):
    found = usage(case)
    assert (totals(found), found.timing) == (expected, "holds")


@both_models
@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ({"zone": PAIR.replace('"0s"', '"0s" sharing_policy="FATPIPE"')}, {"l": 3e6}),
        ({"zone": PAIR.replace("<link_ctn", '<link_ctn id="l"/><link_ctn')}, {"l": 6e6}),
        ({"hosts": "a a"}, {"__loopback__": 3e6}),
        ({"hosts": "n0 n0", "files": {"platform.xml": CLUSTER}}, {"c_link_0_loopback": 3e6}),
        (
            {"hosts": "n0 n1", "files": {"platform.xml": CLUSTER}},
            {"c_link_0_UP": 1e6, "c_link_1_DOWN": 1e6, "c_link_1_UP": 2e6, "c_link_0_DOWN": 2e6},
        ),
    ],
    ids=["FATPIPE", "listed twice", "implicit loopback", "a cluster's loopback", "split duplex"],
)
def test_each_kind_of_link_has_its_payload(tmp_path, model, rest, expected):
    assert totals(usage(make_case(tmp_path, THERE_AND_BACK, **rest), config=model)) == expected


@pytest.mark.parametrize(
    ("config", "overhead"),
    [
        (L07, None),
        (DEFAULT_MODEL, 3e6 * (1.05 / SMPI_FACTOR - 1)),
        (DEFAULT_MODEL | {"network/model": "CM02"}, 3e6 * 0.05),
    ],
)
def test_the_models_overhead_is_kept_apart(tmp_path, config, overhead):
    [row] = usage(make_case(tmp_path, THERE_AND_BACK), config=config).rows
    assert (row.total, row.overhead, row.mean) == pytest.approx((3e6, overhead, 1))


def test_a_link_that_only_acknowledgements_cross_has_no_payload(tmp_path):
    traces, files = [f"send 1 0 {MB}", f"recv 0 0 {MB}"], {"platform.xml": CLUSTER}
    found = usage(make_case(tmp_path, traces, "n0 n1", files=files), config=DEFAULT_MODEL)
    [row] = found.matching(["c_link_1_UP"]).rows
    assert (row.total, row.overhead) == pytest.approx((0, 0.05e6 / SMPI_FACTOR))


def test_hosts_have_their_flops_though_simgrid_keeps_no_load(tmp_path):
    case = make_case(tmp_path, ["compute 1e9", "compute 3e9", "sleep 1; compute 1e9"], "a a b")
    found = usage(case, config=DEFAULT_MODEL | {"cpu/optim": "TI"})
    rows = found.resources["name", "total", "mean", "peak"].rows()
    assert rows == [pytest.approx(("a", 4e9, 1, 1)), pytest.approx(("b", 1e9, 1 / 4, 1))]


def test_a_host_that_works_with_no_speed_has_no_peak_below_its_mean(simgrid):
    # 2 Gflop are done in 2 s, for one of which the speed is 0.
    with replaying(read_case(CASES / "pause-ignored"), simgrid, tracer="solver") as it:
        [row] = true_usage(it).rows
    assert (row.total, row.mean, row.peak) == (2e9, pytest.approx(2), None)


def logged_by_smpirun(case, smpirun, config):
    """The bytes on each link of a star, where host hN has link lN, and the final clock."""
    command = [smpirun, "-np", "4", "-platform", "platform.xml", "-hostfile", "hostfile"]
    command += ["-replay", "trace_files.txt", *(f"--cfg={k}:{v}" for k, v in config.items())]
    command += ["--log=smpi_request.thres:verbose", "--log=root.fmt:%.12r|%i|%h|%m%n"]
    if config.get("host/model") == "ptask_L07":
        (case / "drop.sh").write_text(WRAPPER, encoding="utf-8")
        command[1:1] = ["-wrapper", "sh drop.sh"]
    log = subprocess.run(command, cwd=case, capture_output=True, text=True, check=True).stderr
    host_of, links = dict(re.findall(r"\|(\d+)\|h(\d)\|", log)), Counter()
    for size, *pids in re.findall(r"New send .*size = (\d+), src = (\d+), dst = (\d+),", log):
        ends = {f"l{host_of[pid]}" for pid in pids}
        links.update(dict.fromkeys(ends if len(ends) == 2 else ["__loopback__"], int(size) + 16))
    return links, float(re.search(r"(\S+?)\|.*Simulation time", log)[1])


@both_models
@pytest.mark.parametrize("selector", ["default", "ompi"])
def test_collectives_send_what_simgrid_logs_and_take_as_long(tmp_path, simgrid, model, selector):
    calls = (
        "bcast 200000 1 6; allreduce 30000 0 0; alltoall 70000 70000 6 6; barrier;"
        "reduce 500 0 2 0; allgather 3000 3000 6 6; gather 100 100 0 6 6"
    )
    star = (INPUTS / "alltoall-traffic/platform.xml").read_bytes().replace(b'"0s"', b'"10us"')
    traces = [f"compute {rank}e5; {calls}" for rank in range(4)]
    case = make_case(tmp_path, traces, "h0 h1 h2 h2", files={"platform.xml": star})
    config = {"smpi/coll-selector": selector}
    # To name the default model to smpirun would choose LV08.
    links, end = logged_by_smpirun(case, simgrid.smpirun, config | (L07 if model is L07 else {}))
    found = usage(case, config=config | model, simgrid=simgrid.smpirun)
    assert {row.name: row.total for row in found.rows if row.kind == "link"} == links
    assert (found.timing, found.simulated_time) == ("holds", pytest.approx(end, abs=1e-12))
