"""`matches-model` on the real SimGrid. Each expected time is worked out beside its case."""

import pytest
from support import DEFAULT_MODEL, MB, PAIR, SMPI_FACTOR, bare, cli, make_case, older_than, statuses

from smpi_repro import run_case
from smpi_repro.case.case import read_case
from smpi_repro.invariants import matches_model
from smpi_repro.judge.pipeline import judging
from smpi_repro.judge.request import Request
from smpi_repro.simgrid.build.installed import find_build

ID = "matches-model"
BY_NAME = {"tracer": "solver", "invariants": [ID]}
BOTH_WAYS = [f"isend {peer} 0 {MB}; irecv {peer} 0 {MB}; waitall" for peer in (1, 0)]
ONE_WAY = [f"send 1 0 {MB}", f"recv 0 0 {MB}"]
THREE_COMPUTE = ["compute 1e9"] * 3


def link(attributes, hop=""):
    zone = PAIR.replace('bandwidth="100MBps" latency="0s"', f'bandwidth="1MBps" {attributes}')
    return zone.replace('<link_ctn id="l"', f'<link_ctn id="l" {hop}')


def host(attributes):
    return {"hosts": "a a a", "zone": f'<host id="a" {attributes}/>'}


def late_receive(size):
    """The sender goes on to compute for 3 s. The receive is posted at 1 s."""
    return [f"send 1 0 {size}; compute 3e9", f"compute 1e9; recv 0 0 {size}"]


SLOW = link('latency="0s"')
FAR = link('latency="0.5s"')
OWN_LOOPBACK = SLOW + '<route src="a" dst="a" symmetrical="NO"><link_ctn id="l"/></route>'
DUPLEX = link('latency="0s" sharing_policy="SPLITDUPLEX"', 'direction="UP"')
# Two routes share l, and have latencies of 0.1 s and 0.3 s.
NEAR_AND_FAR = """<host id="a" speed="1Gf"/><host id="b" speed="1Gf"/><host id="c" speed="1Gf"/>
<link id="l" bandwidth="1MBps" latency="0.1s"/><link id="m" bandwidth="1GBps" latency="0.2s"/>
<route src="a" dst="b"><link_ctn id="l"/></route>
<route src="a" dst="c"><link_ctn id="l"/><link_ctn id="m"/></route>"""
PLAIN = DEFAULT_MODEL | {"network/model": "CM02", "network/crosstraffic": "no"}
ALLTOALL = [f"alltoall {MB} {MB} 6 6"] * 2
# By feature: the traces, the rest of the case, its options, and when each rank ends.
WORKED_OUT = {
    "two cores": (THREE_COMPUTE, host('speed="1Gf" core="2"'), {}, [1.5] * 3),
    "a pstate": (["compute 1e9"], host('speed="1Gf,250Mf" pstate="1"'), {}, [4]),
    "a sleep": (["sleep 2; compute 1e9", "compute 1e9"], host('speed="1Gf"'), {}, [3, 1]),
    "a speed profile, repeated": (  # 0.75 Gflop a second
        ["compute 2e9"],
        host('speed="1Gf" speed_file="p"') | {"files": {"p": "0 1\n0.5 0.5\nLOOPAFTER 0.5\n"}},
        {},
        [2.5],
    ),
    "SHARED": (BOTH_WAYS, {"zone": SLOW}, {}, [2, 2]),
    "SPLITDUPLEX": (BOTH_WAYS, {"zone": DUPLEX}, {}, [1, 1]),
    "FATPIPE": (BOTH_WAYS, {"zone": link('latency="0s" sharing_policy="FATPIPE"')}, {}, [1, 1]),
    "a bandwidth profile": (
        ONE_WAY,
        {"zone": link('latency="0s" bandwidth_file="p"'), "files": {"p": "0.5 250000\n"}},
        {},
        [2.5, 2.5],
    ),
    "latency": (ONE_WAY, {"zone": FAR}, {}, [1.5, 1.5]),
    "the TCP window": (ONE_WAY, {"zone": FAR}, {"network/TCP-gamma": "250000"}, [4.5, 4.5]),
    "a loopback of its own": (BOTH_WAYS, {"zone": OWN_LOOPBACK, "hosts": "a a"}, {}, [2, 2]),
    "the implicit loopback": (
        BOTH_WAYS,
        {"hosts": "a a"},
        {"network/loopback-bw": "500000", "network/loopback-lat": "1"},
        [3, 3],
    ),
    "a rendezvous": (late_receive(65_536), {"zone": SLOW}, {}, [4.065552, 1.065552]),
    "a detached send": (late_receive(65_535), {"zone": SLOW}, {}, [3, 1.065551]),
    "an eager send": (
        late_receive(999),
        {"zone": SLOW},
        {"smpi/async-small-thresh": "1000"},
        [3, 1],
    ),
    "sendRecv": (
        [f"sendRecv {MB} {peer} {MB} {peer} 6 6" for peer in (1, 0)],
        {"zone": SLOW},
        {},
        [2, 2],
    ),
    "nothing to compute or to send": (
        ["compute 0; send 1 0 0", "recv 0 0 0"],
        {"zone": FAR},
        {},
        [0, 0.500016],
    ),
    "a message of doubles to oneself": (
        [f"isend 0 0 {MB // 8} 0; recv 0 0 {MB // 8} 0; waitall"],
        {"zone": OWN_LOOPBACK},
        {},
        [1],
    ),
    "a wait for one request": (
        [f"isend 1 0 {MB}; compute 5e8; wait 0 1 0; compute 1e9", ONE_WAY[1]],
        {"zone": SLOW},
        {},
        [2, 1],
    ),
    "an overhead": (late_receive(999), {"zone": SLOW}, {"smpi/os": "0:2:0"}, [5, 2.001015]),
    "an overhead of the receiver's": (
        late_receive(999),
        {"zone": SLOW},
        {"smpi/or": "0:2:0"},
        [3, 3.001015],
    ),
    "a barrier": (["compute 2e9; barrier", "barrier; compute 1e9"], {}, {}, [2, 3]),
    "a bcast": ([f"bcast {MB} 0 6"] * 2, {"zone": FAR}, {}, [1.5, 1.5]),
    "an alltoall": (ALLTOALL, {"zone": SLOW}, {"smpi/alltoall": "pair"}, [2, 2]),
    "the default model's factors, and cross-traffic": (
        ONE_WAY,
        {"zone": FAR},
        DEFAULT_MODEL,
        [0.5 * 11.6436 + 1.05 / SMPI_FACTOR] * 2,
    ),
    "the factors of 10 kB": (
        ["send 1 0 9984", "recv 0 0 9984"],
        {"zone": FAR},
        DEFAULT_MODEL,
        [0, 0.5 * 2.59299 + 0.0105 / 0.58729],
    ),
    "LV08": (
        ONE_WAY,
        {"zone": FAR},
        DEFAULT_MODEL | {"network/model": "LV08"},
        [0.5 * 13.01 + 1.05 / 0.97] * 2,
    ),
    "factors of the user's": (
        ONE_WAY,
        {"zone": FAR},
        DEFAULT_MODEL | {"smpi/bw-factor": "0:0.9;1000:0.5", "smpi/lat-factor": "0:3;2000000:9"},
        [1.5 + 2.1] * 2,
    ),
    "cross-traffic on the other half of a link": (
        BOTH_WAYS,
        {"zone": DUPLEX},
        DEFAULT_MODEL,
        [1.05 / SMPI_FACTOR] * 2,
    ),
    "shares by latency": (  # the near one has 0.2 MB by 0.3 s, and then three quarters of l
        [f"isend 1 0 {MB}; isend 2 0 {MB}; waitall", ONE_WAY[1], ONE_WAY[1]],
        {"zone": NEAR_AND_FAR, "hosts": "a b c"},
        PLAIN,
        [2.1, 0.3 + 0.8 / 0.75, 2.1],
    ),
    "the TCP window of CM02": (
        ONE_WAY,
        {"zone": FAR},
        PLAIN | {"network/TCP-gamma": "250000"},
        [4.5, 4.5],
    ),
    "an alltoall under the default model": (
        ALLTOALL,
        {"zone": SLOW},
        DEFAULT_MODEL | {"smpi/alltoall": "basic_linear"},
        [2.1 / SMPI_FACTOR] * 2,
    ),
}
SINCE = {
    "sendRecv": "3.32",
    "nothing to compute or to send": "3.23",
    "two cores": "3.30",
    "a sleep": "3.23",
    "an overhead": "3.28",
    "an overhead of the receiver's": "3.28",
    "the implicit loopback": "3.26",
}


@pytest.mark.parametrize("feature", WORKED_OUT)
def test_the_model_and_simgrid_both_agree_with_arithmetic(tmp_path, feature):
    traces, rest, options, ends = WORKED_OUT[feature]
    if older_than(SINCE.get(feature, "3.28" if "host/model" in options else "0")):
        pytest.skip("this release lacks it")
    case = read_case(make_case(tmp_path, traces, **rest))
    with judging(case, find_build(), Request(options=options, **BY_NAME)) as (result, evidence):
        assert (result.verdict, statuses(result)[ID]) == ("pass", "holds")
        observed = evidence.activity.rank_ends.tolist()
        assert observed == pytest.approx(ends, abs=1e-4)
        assert matches_model.predicted_time(evidence) == pytest.approx(max(ends), abs=1e-4)


def test_a_violation_names_the_action_the_resource_and_both_rates(tmp_path):
    case = bare("three-bottlenecks", tmp_path)
    result = run_case(case, **BY_NAME)
    [found] = result.invariants[ID].violations
    assert (found.kind, found.resource, found.ranks) == ("late", "L", (2, 5))
    assert (found.end, found.value, found.limit) == pytest.approx((10.5, 5e8 / 10.5, 5e7))
    assert "the replay departs from the reference model, first on L." in result.diagnosis
    shown = " ".join(cli("run", case, "--tracer", "solver").stdout.split())
    assert "rank 2's `send 5 " in shown
    assert "rank-2.txt:2) ends at 10.5" in shown


@pytest.mark.parametrize(
    ("traces", "rest", "options", "reason"),
    [
        (ONE_WAY, {}, DEFAULT_MODEL | {"network/model": "IB"}, "network/model:IB"),
        (ONE_WAY, {}, {"smpi/iprobe-cpu-usage": "0.5"}, "the option smpi/iprobe-cpu-usage"),
        (ONE_WAY, {}, {"surf/precision": "1e-6"}, "a timing precision of 1e-06 s"),
        (
            ONE_WAY,
            {"zone": link('latency="1s" latency_file="p"'), "files": {"p": "9 2\n"}},
            {},
            "the profile of latency of 'l'",
        ),
    ],
)
def test_what_it_does_not_cover_is_unchecked(tmp_path, traces, rest, options, reason):
    result = run_case(make_case(tmp_path, traces, **rest), config=options, **BY_NAME)
    finding = result.invariants[ID]
    assert (result.verdict, finding.status) == ("inconclusive", "unchecked")
    assert reason in finding.reason
    assert result.diagnosis.endswith(f"was not held against the reference model: {finding.reason}.")


@pytest.mark.parametrize(
    ("receiver", "end"),
    [(f"recv -555 0 {MB}", 1), (f"irecv 0 0 {MB}; test 0 1 0; compute 2e9; waitall", 2.0001)],
)
def test_it_covers_a_course_that_the_times_decide(tmp_path, receiver, end):
    result = run_case(make_case(tmp_path, [ONE_WAY[0], receiver], zone=SLOW), **BY_NAME)
    assert (statuses(result)[ID], result.simulated_time) == ("holds", pytest.approx(end))


def test_a_long_run_is_checked_though_it_is_not_named(tmp_path):
    case = make_case(tmp_path, ["compute 1e6;" * 210_000])
    result = run_case(case, tracer="solver")
    assert (statuses(result)[ID], result.simulated_time) == ("holds", pytest.approx(210))


@pytest.mark.parametrize(
    ("request_", "status"),
    [({}, None), ({"probe": True}, "holds"), ({"tracer": "solver"}, "holds")],
)
def test_when_it_is_on(tmp_path, request_, status):
    assert statuses(run_case(make_case(tmp_path, ONE_WAY), **request_)).get(ID) == status


def stored(name, folder, manifest):
    case = bare(name, folder)
    (case / "case.toml").write_text(manifest)
    return case


def expecting(invariant, time=None):
    stated = "" if time is None else f"simulated_time = {time}\n"
    return f'tracer = "solver"\n{stated}[[expect]]\ninvariant = "{invariant}"\n'


@pytest.mark.parametrize(
    ("name", "manifest"),
    [
        (
            "fatpipe-too-fast",
            expecting("solver-capacity").replace('tracer = "solver"', "invariants = []"),
        ),
        ("three-bottlenecks", expecting("simulated-time", 10)),
    ],
)
def test_a_model_that_sees_the_expected_bug_needs_no_entry(tmp_path, name, manifest):
    manifest = 'ignore = ["trace-matches-solver"]\n' + manifest
    result = run_case(stored(name, tmp_path, manifest), probe=True)
    assert (result.verdict, statuses(result)[ID]) == ("reproduced", "violated")


def test_a_bug_that_a_stored_case_does_not_expect_fails_it(tmp_path):
    result = run_case(stored("unequal-shares", tmp_path, expecting("simulated-time", 99)))
    assert (result.verdict, result.reasons) == ("fail", (f"{ID} is violated",))
