"""Each invariant where it holds, where it is violated, and where it cannot be told."""

import pytest
from support import (
    CASES,
    FIRST_EVENT_LINE,
    INPUTS,
    PAIR,
    UNEQUAL,
    make_case,
    platform,
    statuses,
    violated,
    write_paje,
)

from smpi_repro import check_trace, run_case

HOST = "set 0 speed a 100; set 0 cores a 1; set 0 used a 0;"
LINK = "set 0 bandwidth l 1e8; set 0 carried l 0;"


def one(tmp_path, invariant, events, **options):
    return check_trace(write_paje(tmp_path, events), invariants=[invariant], **options).invariants[
        invariant
    ]


@pytest.mark.parametrize(
    ("invariant", "events", "status"),
    [
        ("host-capacity", HOST + "add 0 used a 100; sub 1 used a 100", "holds"),
        ("host-capacity", HOST + "add 0 used a 100.1; sub 1 used a 100.1", "violated"),
        (
            "host-capacity",
            HOST + "add 0 used a 100; add 1 used a 100; sub 1 used a 100; sub 2 used a 100",
            "holds",
        ),
        (
            "host-capacity",
            HOST + "set 0 used a 100; set 0.999999 used a 200; set 1 used a 0",
            "holds",
        ),
        (
            "host-capacity",
            HOST + "set 0 used a 100; set 0.99999 used a 200; set 1 used a 0",
            "violated",
        ),
        (
            "host-capacity",
            "set 0 speed a 100; set 0 cores a 4; set 0 used a 400; set 1 used a 0",
            "holds",
        ),
        ("host-capacity", "set 0 speed a 100; set 0 used a 400; set 1 used a 0", "suspected"),
        ("host-capacity", HOST + "set 0 speed a 1; set 0 used a 50; set 1 used a 0", "suspected"),
        ("host-capacity", "set 0 used a 400; set 1 used a 0", "unchecked"),
        ("host-capacity", "set 0 speed a 100", "unchecked"),
        ("link-capacity", LINK + "add 0 carried l 1e8; sub 1 carried l 1e8", "holds"),
        ("link-capacity", LINK + "add 0 carried l 3e8; sub 1 carried l 3e8", "suspected"),
        (
            "non-negative",
            HOST + "add 0 used a 0.1; add 0 used a 0.2; sub 1 used a 0.3; set 2 speed a 100",
            "holds",
        ),
        ("non-negative", HOST + "sub 1 used a 5; add 2 used a 5", "violated"),
        ("capacity-present", HOST, "holds"),
        ("capacity-present", HOST + "set 0 carried l 0", "violated"),
        ("well-formed", "push 0 S r0 x; pop 1 S r0; state 2 S r0 y", "holds"),
        ("well-formed", "push 0 S r0 x", "violated"),
        ("well-formed", "pop 0 S r0", "violated"),
        ("well-formed", "set 0 speed a 1 surplus", "violated"),
        ("well-formed", "set 0 speed a", "violated"),
        ("well-formed", "set 0 speed l 1", "violated"),
        ("time-ordered", "set 2 speed a 1; set 1 used a 0; add 1 used a 1", "holds"),
        ("time-ordered", "set 2 used a 0; add 1 used a 1", "violated"),
        ("time-ordered", "add 0 used a 1; set 0 used a 0", "violated"),
        ("time-ordered", "push 2 S r0 x; pop 1 S r0", "violated"),
        ("messages-paired", "end 2 M 0 PTP r1 k; start 1 M 0 PTP r0 k", "holds"),
        ("messages-paired", "start 2 M 0 PTP r0 k; end 1 M 0 PTP r1 k", "violated"),
        (
            "messages-paired",
            "start 1 M 0 PTP r0 k; start 1 M 0 PTP r0 k; end 2 M 0 PTP r1 k",
            "violated",
        ),
        ("messages-paired", "start 0 M 0 topology r0 0; end 0 M 0 topology r1 0", "unchecked"),
        ("work-conserved", HOST, "unchecked"),
    ],
)
def test_status_on_a_written_trace(tmp_path, invariant, events, status):
    finding = one(tmp_path, invariant, events)
    assert finding.status == status
    assert bool(finding.reason) == (status == "unchecked")
    assert bool(finding.violations) == (status in ("violated", "suspected"))
    assert finding.assumptions or status != "suspected"


@pytest.mark.parametrize(
    ("usage", "config", "status"),
    [
        (1.05e8, {}, "suspected"),
        (1.05e8, {"tracing/precision": "12"}, "suspected"),
        (1.5e8, {}, "violated"),
        (1.05e8, {"host/model": "ptask_L07"}, "violated"),
        (1.05e8, {"host/model": "default"}, "holds"),
        (1.1e8, {"host/model": "default"}, "violated"),
        (1.9e8, {"smpi/bw-factor": "0:1;1000:2"}, "holds"),
    ],
)
def test_a_link_is_judged_with_its_models_factor(tmp_path, usage, config, status):
    (tmp_path / "p.xml").write_text(platform())
    events = f"set 0 carried l {usage}; set 1 carried l 0"
    assert (
        one(tmp_path, "link-capacity", events, platform=tmp_path / "p.xml", config=config).status
        == status
    )


def test_violations_come_worst_first_and_the_count_is_not_capped(tmp_path):
    events = "".join(f"set {time} used a {101 + time};" for time in range(300)) + "set 300 used a 0"
    finding = one(tmp_path, "host-capacity", HOST + events)
    assert (finding.count, len(finding.violations)) == (300, 100)
    assert [each.value for each in finding.violations[:2]] == [400, 399]


def test_a_trace_with_no_event_is_inconclusive(tmp_path):
    result = check_trace(write_paje(tmp_path, "", containers=""))
    assert (result.verdict, set(statuses(result).values())) == ("inconclusive", {"unchecked"})


def test_nothing_holds_on_a_trace_that_is_cut_off_or_malformed(tmp_path):
    path = write_paje(tmp_path, HOST + "add 0 used a 50; sub 1 used a 50")
    whole = path.read_bytes()
    for content in (whole[:-2], whole.replace(b"add 0 used a", b"add 0 used nobody")):
        path.write_bytes(content)
        result = check_trace(path)
        assert violated(result) == {"well-formed"}
        assert "holds" not in statuses(result).values()
    assert result.invariants["well-formed"].violations[0].line == FIRST_EVENT_LINE + 3


def test_a_fatpipe_is_listed_and_the_rest_holds():
    finding = run_case(CASES / "control-fatpipe").invariants["link-capacity"]
    assert (finding.status, list(finding.unchecked_resources)) == ("holds", ["fat"])


def test_every_invariant_of_a_replay_holds_on_a_clean_case():
    result = run_case(CASES / "control-send-and-compute", probe=True, repeat=2)
    assert len(result.invariants) == 13
    assert set(statuses(result).values()) == {"holds"}
    assert result.diagnosis == "The solver stays within capacity, and the trace agrees with it."


@pytest.mark.parametrize(("stated", "status"), [(1.00005, "holds"), (1.001, "violated")])
def test_simulated_time(tmp_path, stated, status):
    case = make_case(tmp_path, ["compute 1e9"], manifest=f"simulated_time = {stated}")
    assert statuses(run_case(case))["simulated-time"] == status


def test_the_flops_of_a_reduction_count_as_work(tmp_path):
    result = run_case(make_case(tmp_path, ["allreduce 8 5e8; compute 1e9"] * 2))
    assert statuses(result)["work-conserved"] == "holds"


@pytest.mark.parametrize(("precision", "status"), [("12", "holds"), ("6", "unchecked")])
def test_short_activities_raise_no_alarm_at_any_precision(tmp_path, precision, status):
    result = run_case(
        make_case(tmp_path, ["compute 3333;" * 50]), config={"tracing/precision": precision}
    )
    assert (violated(result), statuses(result)["work-conserved"]) == (set(), status)


@pytest.mark.parametrize("loop", ["LOOPAFTER 1", "PERIODICITY 3"])
def test_capacity_follows_a_profile_that_loops(tmp_path, loop):
    # Speed 1 over [0, 1], then by turns 0.25 for 1 s and 2 for 2 s: 1 + 0.25 + 4 + 0.25 + 2 Gflop by 6 s.
    zone = '<host id="a" speed="1Gf" speed_file="s.txt"/>'
    case = make_case(
        tmp_path, ["compute 2.5e8;" * 30], "a", zone, files={"s.txt": f"1 0.25\n2 2\n{loop}\n"}
    )
    result = run_case(case, probe=True)
    assert result.simulated_time == pytest.approx(6)
    assert (statuses(result)["host-capacity"], statuses(result)["solver-capacity"]) == (
        "holds",
        "holds",
    )


def test_a_stochastic_profile_is_not_guessed_at(tmp_path):
    zone = PAIR.replace('id="a"', 'id="a" speed_file="s.txt"')
    case = make_case(
        tmp_path, UNEQUAL, zone=zone, files={"s.txt": "STOCHASTIC\nDET 0.5 UNIF 1 2\n"}
    )
    assert "stochastic" in run_case(case).invariants["host-capacity"].unchecked_resources["a"]


def test_the_founding_case_has_the_reports_ratios_and_names_the_ranks():
    result = run_case(CASES / "usage-exceeds-capacity")
    hosts, links = (
        result.invariants[name].violations for name in ("host-capacity", "link-capacity")
    )
    assert [(each.resource, round(each.ratio, 6), each.ranks) for each in hosts] == [
        ("node-0", 2, (0, 1, 2, 3)),
        ("node-1", 1.75, (4, 5, 6, 7)),
        ("node-0", 1.5, (2, 3)),
        ("node-2", 1.5, (8, 9, 10, 11)),
    ]
    assert (hosts[0].limit, links[0].limit, links[0].ranks) == (
        466.1665e9,
        12.5e9,
        (12, 13, 14, 15),
    )
    assert result.causes[0].invariants == ["host-capacity", "link-capacity", "work-conserved"]


def test_a_rank_that_may_be_asleep_is_not_named(tmp_path):
    case = make_case(tmp_path, [*UNEQUAL, "sleep 5; compute 1"], "a a a")
    assert run_case(case).invariants["host-capacity"].violations[0].ranks is None
    traced = run_case(case, config={"tracing/smpi/computing": "yes"})
    assert traced.invariants["host-capacity"].violations[0].ranks == (0, 1)


def test_the_probe_tells_whose_bug_it_is():
    tracer, solver = (
        run_case(CASES / name, probe=True)
        for name in ("usage-exceeds-capacity", "fatpipe-too-fast")
    )
    assert (tracer.verdict, tracer.simulated_time) == ("reproduced", pytest.approx(7))
    assert (statuses(tracer)["solver-capacity"], statuses(tracer)["trace-matches-solver"]) == (
        "holds",
        "violated",
    )
    assert tracer.diagnosis.startswith("The tracer is wrong")
    assert solver.diagnosis.startswith("The solver is wrong")


def test_the_solver_is_still_checked_where_the_tracer_crashes():
    result = run_case(INPUTS / "default-cluster", probe=True)
    assert result.outcome == "crash"
    assert (statuses(result)["solver-capacity"], statuses(result)["trace-matches-solver"]) == (
        "holds",
        "unchecked",
    )
    assert "with tracing off" in result.diagnosis


@pytest.mark.parametrize("verbatim", ["true", "false"])
def test_the_probe_takes_a_shared_trace(tmp_path, verbatim):
    files = {
        "trace_files.txt": "all.txt\n",
        "all.txt": "0 init\n1 init\n0 compute 1e9\n1 compute 2e9\n",
    }
    result = run_case(
        make_case(tmp_path, [], "a a", manifest=f"verbatim = {verbatim}", files=files), probe=True
    )
    assert (result.simulated_time, statuses(result)["solver-capacity"]) == (3, "holds")


def test_work_that_a_double_cannot_time_raises_no_alarm(tmp_path):
    result = run_case(make_case(tmp_path, ["compute 1e18; send 1 0 8", "recv 0 0 8; compute 1e3"]))
    assert statuses(result)["work-conserved"] == "unchecked"


def test_check_takes_options_from_the_platform_and_refuses_another_one(tmp_path):
    trace, path = (
        write_paje(tmp_path, "set 0 carried l 1.9e8; set 1 carried l 0"),
        tmp_path / "p.xml",
    )
    path.write_text(platform(config='<config><prop id="smpi/bw-factor" value="0:2"/></config>'))
    assert check_trace(trace, platform=path).verdict == "pass"
    path.write_text(platform(PAIR.replace('"l"', '"other"')))
    assert (
        "link 'l', which this platform lacks"
        in check_trace(trace, platform=path).problems[0].message
    )
