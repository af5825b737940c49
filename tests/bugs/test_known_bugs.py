"""A known bug is named where it is confirmed, and nowhere else."""

import shutil
from unittest.mock import create_autospec

import pytest
from support import (
    CASES,
    DEFAULT_MODEL,
    INPUTS,
    PAIR,
    SMPI_FACTOR,
    UNEQUAL,
    bare,
    cli,
    cli_json,
    fake_smpicxx,
    fake_smpirun,
    make_case,
    older_than,
    smpirun_that_adds,
    write_paje,
)

from smpi_repro import check_trace, run_case
from smpi_repro.paje.reader import PajeFile

HOST = "set 0 speed a 100; set 0 cores a 1; set 0 used a 0;"
# 100 MB with the envelope. With nothing else to do, SimGrid would not wait for a profile's event.
BUSY_SENDER = ["isend 1 0 99999984; compute 1e9; waitall", "recv 0 0 99999984"]


def known(result):
    return {cause.id for cause in result.causes if cause.known}


@pytest.mark.parametrize("model", ["ptask_L07", "default"])
def test_work_that_simgrid_never_did_is_not_the_tracers_bug(tmp_path, model):
    # SimGrid drops a last line that has no newline, so 2e9 of the 3e9 flops are never done.
    files = {"t/1.txt": "1 init\n1 compute 2e9"}
    case = make_case(tmp_path, UNEQUAL, "a a", manifest="verbatim = true", files=files)
    result = run_case(case, config={"host/model": model}, allow_known=True)
    assert (result.verdict, [cause.id for cause in result.causes]) == (
        "fail",
        ["work-conserved: varying-rate"],
    )


@pytest.mark.parametrize(
    ("events", "bugs"),
    [
        ("add 0 used a 50; add 0 used a 100; sub 2 used a 50; sub 3 used a 100", {"two-ranks"}),
        ("add 0 used a 60; add 0 used a 100; sub 2 used a 60; sub 3 used a 100", set()),
        ("add 0 used a 50; add 0 used a 90; sub 2 used a 50; sub 3 used a 90", set()),
        ("set 0 used a 150; set 2 used a 0", set()),
        ("add 1 used a 50; sub 2 used a 50; add 0 used a 50; sub 3 used a 50", {"late-set-zero"}),
        ("add 0 used a 50; sub 3 used a 50; add 1 used a 50; sub 2 used a 50", set()),
        ("set 2 speed a 100; set 1 speed a 100", set()),
    ],
)
def test_a_trace_alone_confirms_only_the_figures_that_the_bug_predicts(tmp_path, events, bugs):
    path = write_paje(tmp_path, HOST + events)
    assert (check_trace(path).ok, known(check_trace(path))) == (False, set())  # not SimGrid's
    path.write_bytes(b"#This file was generated using SimGrid-3.32.0\n" + path.read_bytes())
    assert known(check_trace(path)) == bugs


@pytest.mark.parametrize(
    ("name", "tampering", "bug"),
    [
        ("second-pstate", r"s/^\(8 [0-9.]* [0-9]* [0-9]*\) 1\.0*$/\1 7/", "second-pstate"),
        ("waitall-tags", "/^16 .* PTP /d", "waitall-tags"),
        ("default-model-loses-work", r"s/ 500000000\.0*$/ 1100000000/", "two-ranks"),
    ],
)
def test_the_same_symptom_with_other_figures_is_not_that_bug(tmp_path, name, tampering, bug):
    body = f'"$real" "$@" || exit; [ ! -f trace.paje ] || sed -i \'{tampering}\' trace.paje'
    fake_smpicxx(tmp_path)
    result = run_case(CASES / name, simgrid=fake_smpirun(tmp_path, body))
    assert (bool(result.causes), bug in known(result)) == (True, False)


def test_two_bugs_that_each_unpair_one_message_are_both_named(tmp_path):
    case = make_case(tmp_path, ["send 1 3 1e6", "irecv 0 -444 1e6; waitall"])
    assert known(run_case(case)) == {"waitall-tags", "any-tag"}


def test_a_bug_that_is_only_possible_is_not_named(tmp_path):
    traces = ["send 1 3 1e6; send 1 4 1e6", "recv 0 -444 1e6; irecv 0 4 1e6; wait 0 1 4; waitall"]
    assert known(run_case(make_case(tmp_path, traces))) == {"any-tag"}


def test_allow_known_excuses_a_confirmed_bug_and_nothing_beside_it(tmp_path):
    case = make_case(tmp_path / "known", UNEQUAL, "a a")
    code, document = cli_json("run", case, "--allow-known", "--out", tmp_path)
    [result] = document["results"]
    assert (code, result["verdict"]) == (0, "reproduced")
    assert result["causes"][0]["root"]["function"] == "on_action_state_change"
    assert cli("run", case).returncode == 1
    assert cli("check", f"{result['kept_in']}/trace.paje", "--allow-known").returncode == 0
    late = make_case(tmp_path / "late", UNEQUAL, "a a", manifest="simulated_time = 2")
    assert run_case(late, allow_known=True).reasons == ("simulated-time is violated",)


def test_a_bug_on_one_host_does_not_excuse_the_same_symptom_on_another(tmp_path):
    files = {"t/3.txt": "3 init\n3 compute 2e9"}
    case = make_case(tmp_path, UNEQUAL * 2, "a a b b", PAIR, "verbatim = true", files)
    result = run_case(case, allow_known=True)
    assert ("two-ranks" in known(result), result.reasons) == (True, ("work-conserved is violated",))


@pytest.mark.parametrize(
    ("traces", "manifest", "verdict"),
    [
        (["send 1 0 1e8", "recv 0 0 1e8"], "simulated_time = 1", "reproduced"),
        (["send 1 0 1e8", "recv 0 0 1e8"], "simulated_time = 99", "fail"),
        (
            ["send 1 0 1e8; recv 1 1 8; send 1 2 8", "recv 0 0 1e8; recv 0 2 8; send 0 1 8"],
            "",
            "fail",
        ),
        (["send 1 0 1e8", "recv 0 0 -1"], "", "reproduced"),
    ],
    ids=["nothing", "a wrong time", "a deadlock", "another known bug"],
)
def test_an_allowed_crash_hides_nothing(tmp_path, traces, manifest, verdict):
    cluster = (
        '<cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="100MBps" lat="0s"/>'
    )
    result = run_case(make_case(tmp_path, traces, "n0 n1", cluster, manifest), allow_known=True)
    assert result.verdict == verdict


def test_the_selective_update_is_named_where_it_overloads_a_link(tmp_path):
    # The flow that is left out takes all of its link, and its cross-traffic 5% more.
    case = shutil.copytree(CASES / "selective-update", tmp_path / "case")
    (case / "case.toml").write_text('[config]\n"host/model" = "default"\n', encoding="utf-8")
    result = run_case(case, config={"network/model": "CM02"}, tracer="solver", probe=True)
    assert [cause.id for cause in result.causes] == ["selective-update"]
    assert result.invariants["solver-capacity"].violations[0].ratio == pytest.approx(1.05)


def timing_causes(case, **config):
    if older_than("3.32"):
        pytest.skip("older releases weigh messages in other ways")
    result = run_case(case, config=config, tracer="solver", invariants=["matches-model"])
    return [cause.id for cause in result.causes]


@pytest.mark.parametrize("optim", ["Lazy", "Full"])
@pytest.mark.parametrize(
    "name",
    [
        "bandwidth-doubles",
        "fatpipe-holds-back",
        "pause-ignored",
        "way-back-weighs",
        "weight-without-latency",
    ],
)
def test_a_fault_of_the_default_model_is_named_by_the_times_alone(name, optim):
    assert timing_causes(CASES / name, **{"network/optim": optim, "cpu/optim": optim}) == [name]


def test_a_flow_that_cm02_starves_for_its_lack_of_latency_is_named(tmp_path):
    case = shutil.copytree(CASES / "starved-flow", tmp_path / "case")
    platform = case / "platform.xml"
    platform.write_text(platform.read_text().replace("99.9995MBps", "1GBps").replace("1us", "1ms"))
    assert timing_causes(case) == ["weight-without-latency"]


def test_the_selective_update_is_named_by_the_times_alone():
    assert timing_causes(CASES / "selective-update") == ["selective-update"]


def test_a_rise_in_bandwidth_is_explained_with_cross_traffic_too():
    assert timing_causes(INPUTS / "bandwidth-rises-default") == ["bandwidth-doubles"]


@pytest.mark.parametrize(
    ("optim", "events"),
    [("Full", "0.05 1e8"), ("Lazy", "0.05 1e8"), ("Lazy", "0.05 1e8\n0.5 1e8")],
    ids=["early", "never", "late"],
)
def test_each_outcome_of_a_latency_that_is_cut_short(tmp_path, optim, events):
    # The model stretches 10 ms to 116 ms. A lazy update forgets the message until the next event.
    zone = PAIR.replace('latency="0s"', 'latency="10ms" bandwidth_file="b.txt"')
    case = make_case(tmp_path, BUSY_SENDER, zone=zone, files={"b.txt": f"{events}\n"})
    assert timing_causes(case, **DEFAULT_MODEL, **{"network/optim": optim}) == ["latency-cut-short"]


@pytest.mark.parametrize(("bandwidth_at", "latency_at"), [(0.05, 100), (100, 0.05)])
def test_that_deadlock_is_named_with_a_profile_of_latency(tmp_path, bandwidth_at, latency_at):
    profiles = 'latency="10ms" bandwidth_file="b.txt" latency_file="l.txt"'
    zone = PAIR.replace('latency="0s"', profiles)
    files = {"b.txt": f"{bandwidth_at} 1e8\n", "l.txt": f"{latency_at} 0.01\n"}
    case = make_case(tmp_path, BUSY_SENDER, zone=zone, files=files)
    assert timing_causes(case, **DEFAULT_MODEL) == ["latency-cut-short"]


@pytest.mark.parametrize(
    ("link", "events", "bug", "ratio"),
    [
        # It has the link from 0.05 s, and advances only from 0.5 s. Its 100 MB load the link as
        # 105 MB over the model's factor.
        ('latency="10ms"', "0.05 1e8\n0.5 1e8", "latency-cut-short", 1 + 45 * SMPI_FACTOR / 105),
        # Both halves double, which takes half of the penalty twice. It loads the link for 0.5 s.
        (
            'latency="0s" sharing_policy="SPLITDUPLEX"',
            "0.5 2e8",
            "way-back-weighs",
            0.5 * SMPI_FACTOR,
        ),
    ],
)
def test_a_load_that_is_not_the_messages_progress(tmp_path, link, events, bug, ratio):
    if older_than("3.32"):
        pytest.skip("older releases weigh messages in other ways")
    zone = PAIR.replace('latency="0s"', f'{link} bandwidth_file="b.txt"')
    if "SPLITDUPLEX" in link:
        zone = zone.replace('<link_ctn id="l"', '<link_ctn id="l" direction="UP"')
    case = make_case(tmp_path, BUSY_SENDER, zone=zone, files={"b.txt": f"{events}\n"})
    result = run_case(case, config=DEFAULT_MODEL, tracer="solver", invariants=["bytes-conserved"])
    assert [cause.id for cause in result.causes] == [bug]
    assert result.invariants["bytes-conserved"].violations[0].ratio == pytest.approx(ratio)


@pytest.mark.parametrize(
    "name", ["bandwidth-doubles", "selective-update", "way-back-weighs", "weight-without-latency"]
)
def test_no_fault_is_named_where_the_times_fit_none(tmp_path, monkeypatch, name):
    """Each has what sets its bug off, on a SimGrid that is also wrong in a way of its own."""
    case = bare(name, tmp_path)
    simgrid = smpirun_that_adds("smpi/bw-factor:0:0.5", tmp_path, monkeypatch)
    result = run_case(
        case, simgrid=simgrid, config=DEFAULT_MODEL, tracer="solver", invariants=["matches-model"]
    )
    assert (result.invariants["matches-model"].status, known(result)) == ("violated", set())


def test_a_flow_that_is_too_fast_is_explained_though_the_tracer_crashes(tmp_path):
    # A link that has a host's name stops the tracer.
    case = shutil.copytree(CASES / "fatpipe-too-fast", tmp_path / "case")
    (case / "case.toml").unlink()
    host = (case / "hostfile").read_text("utf-8").split()[0]
    text = (case / "platform.xml").read_text("utf-8")
    namesake = f'<link id="{host}" bandwidth="1GBps" latency="0s"/><link '
    (case / "platform.xml").write_text(text.replace("<link ", namesake, 1), encoding="utf-8")
    result = run_case(case)
    assert result.invariants["time-possible"].status == "violated"
    assert {cause.id for cause in result.causes} == {"host-and-link-namesakes", "fatpipe-too-fast"}


def test_a_host_that_stops_for_good_is_no_bug_of_simgrid(tmp_path):
    case = shutil.copytree(CASES / "pause-deadlock", tmp_path / "case")
    (case / "case.toml").unlink()
    (case / "pause.txt").write_text("1 0\n", encoding="utf-8")
    result = run_case(case)
    assert (result.invariants["completes"].status, known(result)) == ("violated", set())


def test_ten_times_the_hosts_at_fault_take_ten_times_the_reading(tmp_path, monkeypatch):
    """With no platform, each host's capacity is looked up in the trace."""

    def series_read(count):
        names = [f"h{number}" for number in range(count)]
        zone = "".join(f'<host id="{name}" speed="1Gf"/>' for name in names)
        hosts = " ".join(f"{name} {name}" for name in names)
        case = make_case(tmp_path / str(count), UNEQUAL * count, hosts, zone)
        kept = tmp_path / f"kept-{count}"
        cli("run", case, "--out", kept, "--cfg", "tracing/platform/topology:no")
        with monkeypatch.context() as patch:
            reading = create_autospec(PajeFile.series_at, side_effect=PajeFile.series_at)
            patch.setattr(PajeFile, "series_at", reading)
            result = check_trace(next(kept.rglob("trace.paje")))
        [cause] = [cause for cause in result.causes if "host-capacity" in cause.invariants]
        assert (cause.known, len({place for _, _, place in cause.places})) == (True, count)
        return reading.call_count

    assert series_read(30) <= 10 * series_read(3)


def test_a_bug_of_bcast_is_named_inside_another_collective(tmp_path):
    config = '"smpi/allgather" = "GB"\n"smpi/bcast" = "flattree_pipeline"\n'
    # Host b needs the 12,000 bytes of the other ranks, and only 8,192 are broadcast.
    case = make_case(
        tmp_path, ["allgather 4000 4000 6 6"] * 4, "a a a b", manifest=f"[config]\n{config}"
    )
    result = run_case(case, invariants=["time-possible"])
    assert known(result) == {"bcast-too-short"}


def test_a_cluster_beside_another_is_a_sibling_zone_too(tmp_path):
    if not older_than("4.1") or older_than("3.32"):
        pytest.skip("this release does not crash on it")
    clusters = "".join(
        f'<cluster id="{name}" prefix="{name}" suffix="" radical="0-1" speed="1Gf" bw="1GBps" '
        'lat="0s" sharing_policy="SHARED"/>'
        for name in "ab"
    )
    route = (
        '<link id="l" bandwidth="1GBps" latency="0s"/><zoneRoute src="a" dst="b" '
        'gw_src="aa_router" gw_dst="bb_router"><link_ctn id="l"/></zoneRoute>'
    )
    case = make_case(tmp_path, ["send 1 0 1e6", "recv 0 0 1e6"], "a0 b0", clusters + route)
    assert [cause.id for cause in run_case(case).causes] == ["sibling-zones"]
