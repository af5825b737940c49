import shutil
import tarfile

import pytest
from support import CASES, PAIR, cli, cli_json, make_case, platform

from smpi_repro import run_case
from smpi_repro.case.case import read_case
from smpi_repro.case.editing import with_actions
from smpi_repro.evidence.replaying import replaying
from smpi_repro.evidence.rescaling import multiplied
from smpi_repro.invariants import relations
from smpi_repro.invariants.relations.relation import Relation, Variant
from smpi_repro.mpi.actions import Action

pytestmark = pytest.mark.since("3.32", reason="the cases use later options")

FASTER_LINK = {
    "traces": ["send 1 0 4e8", "recv 0 0 4e8"],
    "zone": PAIR.replace('latency="0s"', 'latency="0s" bandwidth_file="bw.txt"'),
    "files": {"bw.txt": "1 2e8\n"},
    "manifest": '[config]\n"host/model" = "default"\n"network/crosstraffic" = false\n',
}


def outcomes(folder, **config):
    result = run_case(folder, invariants=["relations-hold"], tracer="solver", **config)
    return result.invariants["relations-hold"].relations


def with_status(found, status):
    return {name for name, outcome in found.items() if outcome.status == status}


@pytest.mark.parametrize("model", ["ptask_L07", "default"])
def test_every_source_of_delay_is_scaled_and_renamed(tmp_path, model):
    zone = """<host id="a" speed="2Gf,1Gf" pstate="1" speed_file="s.txt"/>
    <host id="b" speed="1Gf"/>
    <link id="a" bandwidth="1GBps" latency="20ms" sharing_policy="SPLITDUPLEX"/>
    <route src="a" dst="b"><link_ctn id="a" direction="UP"/></route>"""
    traces = [
        "compute 3e8; send 1 0 2e7; sleep 0.3; send 2 0 1e9",  # the window, then the loopback
        "irecv 0 0 2e7; test 0 1 0; wait 0 1 0; send 2 0 100; compute 1e8",
        "compute 7e8; recv 1 0 100; recv 0 0 1e9",
    ]
    files = {"s.txt": "0.1 0.5\n0.25 1\nPERIODICITY 0.4\n"}
    config = {"smpi/os": "0:0.01:1e-5", "smpi/or": "0:0.02:0", "smpi/init": 0.5}
    make_case(tmp_path, traces, "a b a", zone, files=files)
    found = outcomes(tmp_path, config=config | {"host/model": model})
    left_out = {"brief-peak"} | ({"lazy-or-full"} if model == "ptask_L07" else set())
    assert found.keys() - with_status(found, "holds") - {"traced"} == left_out
    assert all(found[name].reason for name in left_out)


def test_clusters_are_renamed_with_their_gateways(tmp_path):
    cluster = '<cluster id="{0}" prefix="{0}-" suffix="" radical="0-1" speed="1Gf" {1}/>'
    rates = 'bw="100MBps" lat="1ms" bb_bw="50MBps" bb_lat="2ms" limiter_link="40MBps"'
    zone = f"""{cluster.format("x", rates)}{cluster.format("y", rates)}
    <link id="l" bandwidth="1GBps" latency="1ms"/>
    <zoneRoute src="x" dst="y" gw_src="x-x_router" gw_dst="y-1"><link_ctn id="l"/></zoneRoute>"""
    found = outcomes(make_case(tmp_path, ["bcast 1000000"] * 3, "x-0 y-0 x-1", zone))
    assert with_status(found, "holds") >= {"scaled", "renamed", "idle-host"}
    assert not with_status(found, "violated")


def test_hosts_keep_their_order_where_it_breaks_a_tie_between_routes(tmp_path):
    hosts = "".join(f'<host id="{name}" speed="1Gf"/>' for name in "abcd")
    ring = {"ab": 100, "bd": 100, "ac": 10, "cd": 10}
    links = "".join(f'<link id="{k}" bandwidth="{v}MBps" latency="0s"/>' for k, v in ring.items())
    routes = "".join(f'<route src="{a}" dst="{b}"><link_ctn id="{a}{b}"/></route>' for a, b in ring)
    files = {"platform.xml": platform(hosts + links + routes, routing="Floyd")}
    make_case(tmp_path, ["send 1 0 1e7", "recv 0 0 1e7"], "a d", files=files)
    assert with_status(outcomes(tmp_path), "holds") >= {"reordered", "idle-host"}


def test_a_violation_keeps_a_variant_that_can_be_rerun(tmp_path):
    case = make_case(tmp_path / "case", **FASTER_LINK)
    status, document = cli_json("run", case, "--relations", "--out", tmp_path / "out")
    finding = document["results"][0]["invariants"]["relations-hold"]
    [violation] = finding["violations"]
    seconds_at_first_rate = 4e8 / (1e8 * 0.940694)
    assert (status, violation["kind"], violation["ranks"]) == (1, "brief-peak", [0])
    assert violation["limit"] == pytest.approx(seconds_at_first_rate)
    assert violation["value"] == pytest.approx(1 + (seconds_at_first_rate - 1) / 2)
    assert finding["relations"]["scaled"] == {"status": "holds", "reason": None}
    assert finding["relations"]["split-computations"]["reason"] == "no rank computes"

    variant = run_case(tmp_path / "out/case/variants/brief-peak")
    assert variant.simulated_time == pytest.approx(violation["value"])
    assert variant.reasons == ("simulated-time is violated",)


def test_a_bundle_keeps_the_variant_and_checks_it_again(tmp_path):
    case, bundle = make_case(tmp_path / "case", **FASTER_LINK), tmp_path / "b.tar.gz"
    cli("bundle", case, "--relations", "--out", bundle)
    with tarfile.open(bundle) as archive:
        assert "smpi-repro-bundle/variants/brief-peak/platform.xml" in archive.getnames()
    again = run_case(bundle)
    assert again.recurs and again.invariants["relations-hold"].status == "violated"


def test_cross_traffic_does_not_hide_the_bound_that_a_message_starts_with(tmp_path):
    zone = FASTER_LINK["zone"].replace('id="l" b', 'id="l" sharing_policy="SPLITDUPLEX" b')
    zone = zone.replace('<link_ctn id="l"', '<link_ctn id="l" direction="UP"')
    manifest = 'tracer = "solver"\n[config]\n"host/model" = "default"\n'
    case = make_case(tmp_path, **FASTER_LINK | {"zone": zone, "manifest": manifest})
    causes = run_case(case, invariants=["relations-hold"]).causes
    assert {cause.id: [kind for _, kind in cause.signs] for cause in causes} == {
        "bandwidth-doubles": ["brief-peak"],
        "full-optim-deadlock": ["lazy-or-full: deadlock"],
    }


def test_a_brief_peak_shows_the_weight_of_a_message_with_no_latency(tmp_path):
    """The first message gets its own weight when the peak ends, and the second keeps 1."""
    traces = ["send 2 0 1e8", "sleep 0.5; send 3 0 1e8", "recv 0 0 1e8", "recv 1 0 1e8"]
    manifest = 'tracer = "solver"\n[config]\n"host/model" = "default"\n'
    files = {"bw.txt": "100 2e8\n"}  # long after the end
    case = make_case(tmp_path, traces, "a a b b", FASTER_LINK["zone"], manifest, files)
    [cause] = run_case(case, invariants=["relations-hold"]).causes
    assert cause.id == "weight-without-latency"
    assert "brief-peak" in [kind for _, kind in cause.signs]


def test_a_reduced_case_keeps_its_variant(tmp_path):
    small = tmp_path / "small"
    case = shutil.copytree(CASES / "latency-cut-short", tmp_path / "case")
    trace = case / "traces/rank-0.txt"  # with a line to drop, so that a candidate is kept
    trace.write_text(trace.read_text().replace("0 finalize", "0 sleep 1\n0 finalize"))
    arguments = ["--invariant", "relations-hold", "--out", small, "--budget", "5"]
    assert cli("reduce", case, *arguments).returncode == 0
    variant = read_case(small / "variants/steady-profiles")
    assert variant.manifest.timeout == read_case(CASES / "latency-cut-short").manifest.timeout
    assert run_case(small / "variants/steady-profiles").outcome == "deadlock"


def wrong_relation(monkeypatch, simgrid, folder, seconds, **keys):
    """The finding of a relation whose variant sleeps for other times."""

    def other_sleep(action):
        return [Action("sleep", (seconds[action.args[0]],))] if action.name == "sleep" else None

    def vary(original):
        return Variant(with_actions(original.case, other_sleep), "changed")

    monkeypatch.setattr(relations, "RELATIONS", [Relation("wrong", vary, **keys)])
    with replaying(read_case(folder), simgrid) as evidence:
        return relations.relations_hold.check(evidence)


def test_the_first_action_that_differs_is_named_though_the_run_ends_on_time(
    tmp_path, monkeypatch, simgrid
):
    make_case(tmp_path, ["compute 9e9", "compute 1e9; sleep 1; compute 1e9"])
    [violation] = wrong_relation(monkeypatch, simgrid, tmp_path, {"1": "2"}).violations
    assert violation.message == (
        "wrong: one of two times is wrong: rank 1's sleep at line 3 ends at 2 s, "
        "but at 3 s changed, which cannot move it"
    )


@pytest.mark.parametrize(
    ("receiver", "keys", "status"),
    [
        ("recv -555 0 8; sleep 1", {}, "inapplicable"),
        ("recv -555 0 8; sleep 1", {"is_exact": True}, "violated"),
        ("sleep 1; compute 1e9; recv -555 0 8", {}, "violated"),
    ],
)
def test_a_difference_after_a_race_is_not_judged(
    tmp_path, monkeypatch, simgrid, receiver, keys, status
):
    make_case(tmp_path, ["send 1 0 8", receiver])
    finding = wrong_relation(monkeypatch, simgrid, tmp_path, {"1": "2"}, **keys)
    assert finding.relations["wrong"].status == status


def test_a_difference_that_grows_slowly_is_not_judged(tmp_path, monkeypatch, simgrid):
    make_case(tmp_path, ["sleep 1; sleep 2; sleep 3"], "a")
    seconds = {"1": "1.00001", "2": "2.0001", "3": "3.001"}
    finding = wrong_relation(monkeypatch, simgrid, tmp_path, seconds)
    assert "grow from action to action" in finding.relations["wrong"].reason
    assert finding.status == "unchecked"


def test_a_replay_that_deadlocks_has_no_times_to_relate(tmp_path):
    manifest = '[[expect]]\ninvariant = "completes"\noutcome = "deadlock"\n'
    make_case(tmp_path, ["recv 1 0 8", ""], manifest=manifest)
    result = run_case(tmp_path, relations=True)
    assert (result.verdict, result.invariants["relations-hold"].status) == (
        "reproduced",
        "unchecked",
    )


def test_figures_keep_their_units():
    assert multiplied("1Gf, 2.5e2Mf;.5", 2) == "2Gf, 500Mf;1"
