"""Joules, against arithmetic and against SimGrid's own plugins."""

import re
import subprocess
from random import Random

import pytest
from support import CASES, DEFAULT_MODEL, INPUTS, bare, make_case, need_release, platform

from smpi_repro import usage
from smpi_repro.case.case import read_case
from smpi_repro.evidence.replaying import replaying
from smpi_repro.judge.stated_usage import usage_in
from smpi_repro.simgrid.build.installed import find_build, fixed_build

L07 = {"host/model": "ptask_L07"}
PLAIN_DEFAULT = DEFAULT_MODEL | {"network/model": "CM02", "network/crosstraffic": "no"}
HUNDRED_MB = 99_999_984  # with its envelope
MESSAGE = [f"compute 1e9; send 1 0 {HUNDRED_MB}; compute 1e9", f"recv 0 0 {HUNDRED_MB}"]

pytestmark = pytest.mark.since("3.28", reason="the figures count on envelopes and on cores")


def props(**stated):
    return "".join(f'<prop id="{name}" value="{value}"/>' for name, value in stated.items())


HOST_WATTS = props(wattage_per_state="50:60:100", wattage_off=5)
LINK_WATTS = props(wattage_range="10:30", wattage_off=1)


def host(name, more="", watts=HOST_WATTS, speed="1Gf"):
    return f'<host id="{name}" speed="{speed}" {more}>{watts}</host>\n'


def cable(more="", watts=LINK_WATTS, latency="0s"):
    way = 'direction="UP"' if "SPLITDUPLEX" in more else ""
    return (
        f'<link id="l" bandwidth="100MBps" latency="{latency}" {more}>{watts}</link>\n'
        f'<route src="a" dst="b"><link_ctn id="l" {way}/></route>'
    )


def joules(found):
    return dict(found.resources["name", "energy"].rows())


def by_the_plugins(case, config):
    """From plain smpirun, which logs six decimals."""
    if config == L07 and find_build().name != "3.32":
        pytest.skip("later releases need our workarounds to replay under ptask_L07")
    options = [f"--cfg={name}:{value}" for name, value in config.items() if value != "default"]
    ranks = len((case / "trace_files.txt").read_text().split())
    command = [
        *(find_build().smpirun, "-np", str(ranks), "-platform", "platform.xml"),
        *("-hostfile", "hostfile", "-replay", "trace_files.txt", *options),
        *("--cfg=plugin:host_energy", "--cfg=plugin:link_energy"),
    ]
    done = subprocess.run(command, cwd=case, capture_output=True, text=True, timeout=60, check=True)
    found = re.findall(r"consumption of (?:host|link) '?([^':]+)'?: (\S+) Joules", done.stderr)
    return {name: float(figure) for name, figure in found}


def test_the_frame_has_the_joules_and_the_total_is_their_sum():
    found = usage(INPUTS / "energy")
    assert (joules(found), found.total_energy, found.warnings) == ({"a": 400, "b": 300}, 700, ())


@pytest.mark.parametrize("config", [L07, DEFAULT_MODEL])
def test_cores_pstates_profiles_and_outages_of_hosts(tmp_path, config):
    two_pstates = props(wattage_per_state="50:60:100, 20:30:40")
    zone = "".join(
        [
            host("cores", 'core="4"'),
            host("slow", 'pstate="1"', two_pstates, "1Gf,500Mf"),
            host("shared", 'speed_file="half.txt"'),
            host("long"),
            host("unused", 'speed_file="half.txt"'),
            host("resting", 'state_file="rest.txt"'),
            host("booting", 'pstate="1"', two_pstates, "1Gf,0f"),
        ]
    )
    traces = ["compute 1e9", "compute 2e9", "compute 1e9", "compute 2e9", "compute 4e9"]
    files = {"half.txt": "1 0.5\n", "rest.txt": "1 0\n3 1\n"}
    zone = zone.replace("half.txt", "./half.txt", 1)  # SimGrid takes each path only once
    case = make_case(tmp_path, traces, "cores cores slow shared long", zone, files=files)
    expected = {
        "cores": 80 + 70 + 2 * 50,  # two cores of four, then one, then none
        "slow": 2 * 40 + 2 * 20,
        "shared": 100 + 2 * 80 + 50,  # half its speed is half its load
        "long": 4 * 100,
        "unused": 4 * 50,
        "resting": 2 * 50 + 2 * 5,
        "booting": 4 * 40,
    }
    found = usage(case, config=config)
    assert joules(found) == pytest.approx(expected)
    assert found.total_energy == pytest.approx(sum(expected.values()))
    assert {row.name: row.capacity for row in found.unused}["unused"] == pytest.approx(2.5e9 / 4)
    theirs = by_the_plugins(case, config)
    del theirs["booting"], expected["booting"]  # it takes pstate 0 until a host's first event
    assert theirs == pytest.approx(expected)


def test_a_governor_changes_the_pstate_as_the_run_goes(tmp_path):
    watts = props(wattage_per_state="50:60:100, 20:30:40")
    case = make_case(tmp_path, ["compute 2e9; sleep 1"], "a", host("a", "", watts, "1Gf,500Mf"))
    governed = {"plugin": "host_dvfs", "plugin/dvfs/governor": "powersave"}
    found = usage(case, config=DEFAULT_MODEL | governed)
    # It first acts after 0.1 s, and the 1.9 Gflop that are left then take 3.8 s.
    assert found.simulated_time == pytest.approx(0.1 + 3.8 + 1)
    assert found.total_energy == pytest.approx(0.1 * 100 + 3.8 * 40 + 20)


def test_a_host_that_has_no_solver(tmp_path):
    zone = host("a", 'speed_file="half.txt"')
    files = {"half.txt": "0 0.5\nLOOPAFTER 10\n"}
    case = make_case(tmp_path, ["compute 1e9; sleep 1"], "a", zone, files=files)
    found = usage(case, config=DEFAULT_MODEL | {"cpu/optim": "TI"})
    assert found.total_energy == pytest.approx(2 * 80 + 50)


def test_the_names_from_before_3_24(tmp_path):
    watts = props(watt_per_state="50:70:100", watt_off=5)
    zone = host("a", 'core="4"', watts) + host("b", 'state_file="off.txt"', watts)
    zone += cable(watts=props(watt_range="10:30"))
    case = make_case(tmp_path, ["compute 1e9", "compute 2e9"], "a a", zone)
    (case / "off.txt").write_text("0 0\n")
    # Since 3.32, SimGrid's plugin takes a host that is off from the start for an idle one.
    assert joules(usage(case)) == pytest.approx({"a": 80 + 70, "b": 2 * 5, "l": 2 * 10})


@pytest.mark.parametrize(
    ("link", "config", "expected"),
    [
        (cable(), L07, {"l": 3 * 10 + 20}),
        # SimGrid's plugin counts the latency as a time of full load.
        (cable(latency="10ms"), PLAIN_DEFAULT, {"l": 3.01 * 10 + 20}),
        # It gives 0 J to both directions.
        (cable('sharing_policy="SPLITDUPLEX"'), L07, {"l_UP": 50, "l_DOWN": 30}),
        # It ignores wattage_off.
        (cable('state_file="rest.txt"'), L07, {"l": 2.5 * 10 + 20 + 0.5 * 1}),
        (cable('bandwidth_file="halved.txt"'), L07, {"l": 3.5 * 10 + 1.5 * 20}),
    ],
    ids=["shared", "latency", "split-duplex", "outage", "profile"],
)
def test_a_link_draws_by_its_load(tmp_path, link, config, expected):
    files = {"rest.txt": "0.25 0\n0.75 1\n", "halved.txt": "1.5 5e7\n"}
    zone = host("a", watts="") + host("b", watts="") + link
    found = usage(make_case(tmp_path, MESSAGE, zone=zone, files=files), config=config)
    assert joules(found) == pytest.approx({"a": None, **expected})
    assert found.total_energy == pytest.approx(sum(expected.values()))


def test_a_fatpipe_draws_by_its_fastest_flow(tmp_path):
    sizes = {1: HUNDRED_MB, 3: HUNDRED_MB + 10**8}
    traces = [it for to, n in sizes.items() for it in (f"send {to} 0 {n}", f"recv {to - 1} 0 {n}")]
    zone = host("a") + host("b") + cable('sharing_policy="FATPIPE"')
    case = make_case(tmp_path, traces, "a b a b", zone)
    assert joules(usage(case))["l"] == pytest.approx(2 * 30)
    assert by_the_plugins(case, L07)["l"] == pytest.approx(2 * 30)


def test_a_wifi_link_draws_by_its_air_time(tmp_path):
    fixed = fixed_build() or pytest.skip("run `smpi-repro simgrid install 4.1 --fix all`")
    zone = host("a") + host("b") + cable('sharing_policy="WIFI"')
    found = usage(
        make_case(tmp_path, MESSAGE, zone=zone), config=PLAIN_DEFAULT, simgrid=fixed.prefix
    )
    assert joules(found)["l"] == pytest.approx(3 * 10 + 20)


def random_case(folder, random, *, one_message_at_a_time):
    """Hosts in a star, each with a link of its own. Gives each link's watts and bandwidth too."""
    names, files, zone, links = [f"h{n}" for n in range(random.randint(3, 5))], {}, "", {}
    hosts = random.choices(names[1:], k=random.randint(3, 6))  # no rank is on the first
    for name in names:
        pstates = random.randint(1, 3)
        speeds = ",".join(f"{random.uniform(1, 4)}Gf" for _ in range(pstates))
        powers = [sorted(random.sample(range(200), random.choice([2, 3]))) for _ in range(pstates)]
        watts = props(wattage_per_state=", ".join(":".join(map(str, it)) for it in powers))
        # SimGrid's plugin learns of a host's pstate only when it first computes.
        pstate = random.randrange(pstates) if name in hosts else 0
        more = f'core="{random.choice([1, 2, 4])}" pstate="{pstate}"'
        if random.random() < 0.3:
            files[name] = f"{random.uniform(0.1, 2)} {random.uniform(0.3, 0.9)}\n"
            more += f' speed_file="{name}"'
        zone += host(name, more, watts, speeds)
    for name in names:
        idle, busy, bandwidth = links[f"l{name}"] = (
            *sorted(random.sample(range(50), 2)),
            random.uniform(1e7, 1e8),
        )
        watts = props(wattage_range=f"{idle}:{busy}")
        zone += f'<link id="l{name}" bandwidth="{bandwidth}Bps" latency="0s">{watts}</link>\n'
    for a, b in ((a, b) for a in names for b in names if a < b):
        hops = f'<link_ctn id="l{a}"/><link_ctn id="l{b}"/>'
        zone += f'<route src="{a}" dst="{b}">{hops}</route>\n'
    traces = [["compute 1e6"] for _ in hosts]
    for _ in range(4):
        for trace in traces:
            trace += random.choices([f"compute {random.uniform(1e8, 2e9)}", "sleep 0.3"], [3, 1])
        source, destination = random.sample(range(len(hosts)), 2)
        size = random.randint(10**6, 10**7)
        traces[source].append(f"send {destination} 0 {size}")
        traces[destination].append(f"recv {source} 0 {size}")
        collective = "barrier" if one_message_at_a_time else f"allreduce {size} 1e8"
        for trace in traces:
            trace.append(collective)
    make_case(folder, ["; ".join(trace) for trace in traces], " ".join(hosts), zone, files=files)
    return links


@pytest.mark.parametrize("seed", range(4))
def test_random_hosts_agree_with_the_plugin_and_links_with_their_bytes(tmp_path, seed):
    links = random_case(tmp_path, Random(seed), one_message_at_a_time=False)
    found = usage(tmp_path, config=PLAIN_DEFAULT)
    ours, theirs = joules(found), by_the_plugins(tmp_path, PLAIN_DEFAULT)
    for name, (idle, busy, bandwidth) in links.items():
        [carried] = found.resources.filter(name=name)["total"]
        theirs[name] = idle * found.simulated_time + (busy - idle) * carried / bandwidth
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize("config", [L07, DEFAULT_MODEL])
@pytest.mark.parametrize("seed", range(4, 6))
def test_random_links_agree_with_the_plugin_where_it_sees_each_change(tmp_path, seed, config):
    if find_build().name != "3.32":
        pytest.skip("in other releases, the plugin of links misses some or all of SMPI's messages")
    random_case(tmp_path, Random(seed), one_message_at_a_time=True)
    ours, theirs = joules(usage(tmp_path, config=config)), by_the_plugins(tmp_path, config)
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, rel=1e-5, abs=1e-6)


def test_the_oldest_release_has_the_same_figures(tmp_path):
    zone = host("a") + host("b") + cable('sharing_policy="SPLITDUPLEX"')
    found = usage(make_case(tmp_path, MESSAGE, zone=zone), simgrid=need_release("3.22.4").prefix)
    assert joules(found) == pytest.approx({"a": 250, "b": 150, "l_UP": 50, "l_DOWN": 30})


def test_a_malformed_wattage_takes_only_its_own_figure_and_the_total(tmp_path):
    # Lines 5 to 8. The same value is right for a, and has too few pstates for b.
    zone = host("a") + host("b", speed="1Gf,2Gf") + host("c", watts=props(wattage_per_stat="1:2"))
    case = make_case(tmp_path, MESSAGE, zone=zone + cable(watts=props(wattage_range="10,5:30")))
    found = usage(case)
    assert joules(found) == {"a": pytest.approx(250), "b": None, "c": None, "l": None}
    assert (found.total_energy, found.simulated_time) == (None, pytest.approx(3))
    causes = ["b, and no total: {}:6: wattage_per_state='50:60:100': the host has 2 pstates"]
    causes += ["c, and no total: {}:7: wattage_per_stat='1:2': SimGrid knows no such property"]
    causes += ["l, and no total: {}:8: wattage_range='10,5:30': a link has two figures"]
    for warning, cause in zip(found.warnings, causes, strict=True):
        assert warning.startswith("no energy for " + cause.format(case / "platform.xml"))


def cluster(radical, more, watts):
    return (
        f'<cluster id="c{radical}" prefix="n" suffix=".x" radical="{radical}" bw="1GBps" lat="0s" '
        f"{more}>\n{watts}</cluster>\n"
    )


def test_a_fault_is_placed_in_its_own_cluster_and_a_stray_wattage_is_told(tmp_path):
    zone = props(wattage_off=1) + "\n" + cluster("0-1", 'speed="1Gf"', HOST_WATTS + LINK_WATTS)
    zone += cluster("2-9", 'speed="1Gf,2Gf"', HOST_WATTS)
    found = usage(make_case(tmp_path, ["compute 1e9"], "n0.x", zone))
    assert (joules(found)["n0.x"], joules(found)["n1.x"], found.total_energy) == (100, 50, None)
    of_the_zone, of_the_links, of_the_second = found.warnings
    assert "platform.xml:5: wattage_off: a <zone> passes it on to nothing" in of_the_zone
    assert "platform.xml:7: wattage_range: a <cluster> gives" in of_the_links
    assert re.search("for n2.x, n3.x, n4.x and 5 more, .*platform.xml:9: ", of_the_second)


def test_the_line_is_the_users_though_the_platform_is_rewritten_to_load(tmp_path):
    torus = 'speed="1Gf" topology="TORUS" topo_parameters="2,2"'
    zone = "<!-- a\n\n\ncomment -->" + cluster("0-3", torus, props(wattage_per_state="1W:2W"))
    text = platform(zone).replace('<zone id="z" routing="Full">', "").replace("</zone>", "")
    case = make_case(tmp_path, ["compute 1e9"], "n0.x", files={"platform.xml": text})
    [warning] = usage(case).warnings
    assert "platform.xml:9: wattage_per_state='1W:2W': '1W' has a unit" in warning


def test_a_mistimed_replay_gives_no_energy_and_its_cure_does(tmp_path, simgrid):
    case = bare("three-bottlenecks", tmp_path)
    text = (CASES / case.name / "platform.xml").read_text()
    (case / "platform.xml").write_text(text.replace("<host ", f"{host('lamp')}<host ", 1))
    with replaying(read_case(case), simgrid, tracer="solver") as replay:
        assert usage_in(replay).total_energy is None  # it ends at 10.5 s
    assert usage(case).total_energy == pytest.approx(10 * 50)
