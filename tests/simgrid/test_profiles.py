"""Each form of a profile: our steps, and the time that the real SimGrid takes on it."""

import numpy as np
import pytest
from support import PAIR, cli, cli_json, make_case, need_release

from smpi_repro import run_case
from smpi_repro.case.case import read_case
from smpi_repro.evidence.capacity import HOST, LINK, Inapplicable, rate
from smpi_repro.lint import lint
from smpi_repro.simgrid.build.installed import find_build

pytestmark = pytest.mark.since("3.31", reason="older releases have other rules")

ONLY_CAPACITY = 'invariants = ["host-capacity", "link-capacity"]\ntracer = "solver"'
STEPS = "0 0.5\n2 1\n"
SPLIT = PAIR.replace('id="l" b', 'id="l" sharing_policy="SPLITDUPLEX" b').replace(
    "<link_ctn", '<link_ctn direction="UP"'
)


def on(name, attributes, zone=PAIR):
    return zone.replace(f'id="{name}" ', f'id="{name}" {attributes} ', 1)


def trace(text="", attributes='periodicity="-1"', name="t"):
    return f'<trace id="{name}" {attributes}>{text}</trace>'


def connect(element="a", kind="SPEED", name="t"):
    return f'<trace_connect kind="{kind}" trace="{name}" element="{element}"/>'


IN_FILE = on("a", 'speed_file="s"')


def linted(folder, zone, text, traces=("compute 4e9", ""), build=None):
    make_case(folder, traces, zone=zone, manifest=ONLY_CAPACITY, files={"s": text, "half": "0 .5"})
    return lint(read_case(folder), build or find_build())


def work_until(kind, resource, end):
    moments = np.arange(0.25, end, 0.5)  # no step here is shorter than a second
    return rate(kind, resource, end).at(moments).sum() * 0.5


# 4 Gflop on a host of 1 Gflop/s. STEPS gives 1 Gflop in the first 2 s, then 1 Gflop each second.
@pytest.mark.parametrize(
    ("zone", "text", "seconds", "warning"),
    [
        (IN_FILE, STEPS, 5, None),
        (IN_FILE, "% note\n 0, 0.5 # slow\n0x1p1\t1;\n", 5, None),
        (IN_FILE, STEPS + "PERIODICITY 3", 6, None),
        (IN_FILE, STEPS + "LOOPAFTER 1", 6, None),
        (IN_FILE, STEPS + "LOOPAFTER 0", 8, None),
        (IN_FILE, STEPS + "PERIODICITY -1", 8, "loops even on this PERIODICITY, every 2 s"),
        (IN_FILE, "0 0.5 2 1", 8, "ignores '2 1'"),
        (IN_FILE, "DET 0 DET 0.5\nDET 2 DET 1", 5, None),
        (IN_FILE, "STOCHASTIC\nDET 1 DET 0.5\nDET 2 DET 2", 4, None),
        (IN_FILE, "STOCHASTIC LOOP\nDET 1 DET 0.5\nDET 1 DET 1", 5, None),
        (on("a", 'speed_file="s" availability_file="half"'), STEPS, 5, "ignores availability_file"),
        (PAIR + trace(STEPS, 'periodicity="3"') + connect(), "", 6, None),
        (PAIR + trace(f"<![CDATA[{STEPS}]]>") + connect(), "", 5, None),
        (PAIR + trace("0 0.&#53;\n<!-- 1 0.1\n-->\n2 1") + connect(), "", 5, None),
        (
            PAIR + trace(STEPS + "PERIODICITY 3", 'periodicity="9"') + connect(),
            "",
            6,
            "ignores the PERIODICITY of 9",
        ),
        (PAIR + trace("", 'file="s" periodicity="3"') + connect(), STEPS, 5, "ignores periodicity"),
        (PAIR + trace("0 2", 'file="s" periodicity="0"') + connect(), STEPS, 5, "ignores the text"),
        (PAIR + trace(STEPS) + connect("b") + connect("a"), "", 4, "to 'b' alone"),
        (PAIR + trace(STEPS), "", 4, "has no effect"),
        (PAIR + trace(STEPS) + connect().replace('kind="SPEED"', ""), "", 4, "with no kind"),
        (
            PAIR + trace(STEPS) + trace("", 'file="half" periodicity="0"') + connect(),
            "",
            5,
            "ignores a second <trace>",
        ),
        (on("a", 'speed_file="./s"', on("b", 'speed_file="s"')), STEPS, 5, None),
    ],
)
def test_our_speed_is_simgrids(tmp_path, zone, text, seconds, warning):
    found = linted(tmp_path, zone, text)
    assert work_until(HOST, found.inventory.hosts["a"], seconds) == pytest.approx(4e9)
    assert run_case(tmp_path).simulated_time == pytest.approx(seconds)
    assert [warning in problem.message for problem in found.problems] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("zone", "used", "varying"),
    [
        (on("l", 'bandwidth_file="s"', SPLIT), "l_UP", {"l_UP", "l_DOWN"}),
        pytest.param(
            SPLIT + trace("0 5e7\n2 1e8") + connect("l_UP", "BANDWIDTH"),
            "l_UP",
            {"l_UP"},
            marks=pytest.mark.since("4.1", reason="it connects no trace to a link"),
        ),
        (
            '<link id="l_UP" bandwidth="1Bps" latency="0s"/>' + on("l", 'bandwidth_file="s"'),
            "l",
            {"l"},
        ),
    ],
)
def test_our_bandwidth_is_simgrids(tmp_path, zone, used, varying):
    traces = ["send 1 0 400000000", "recv 0 0 400000000"]
    links = linted(tmp_path, zone, "0 5e7\n2 1e8", traces).inventory.links
    assert {name for name, link in links.items() if link.profile} == varying
    assert work_until(LINK, links[used], 5) == pytest.approx(4e8)
    assert run_case(tmp_path).simulated_time == pytest.approx(5)


@pytest.mark.parametrize("text", ["STOCHASTIC\nEXP 1 DET 0.5", "1 UNIF 1 2", "1 -1"])
def test_what_cannot_be_known_is_not_guessed(tmp_path, text):
    host = linted(tmp_path, IN_FILE, text).inventory.hosts["a"]
    assert isinstance(rate(HOST, host, 1), Inapplicable)


@pytest.mark.parametrize(
    ("zone", "text", "file", "line", "message"),
    [
        (IN_FILE, "0 1\n1 0,5", "s", 2, "reads '0,5' as 0"),
        (IN_FILE, "0 50%", "s", 1, "reads '50%' as 50"),
        (IN_FILE, "0 1\nLOOPAFTER 1,5", "s", 2, "reads '1,5' as 1"),
        (IN_FILE, "time speed\n0 1", "s", 1, "'time' is not a number"),
        (IN_FILE, "0\u00a01", "s", 1, "reads '0\\xa01' as 0"),
        (IN_FILE, "2 1\n1 1", "s", 2, "sort the lines"),
        (IN_FILE, "0 1\n1 -1", "s", 2, "negative value"),
        (IN_FILE, "1 -1\n2 1\nLOOPAFTER 1", "s", 1, "negative value"),
        (IN_FILE, STEPS + "PERIODICITY 1", "s", 3, "before its last event"),
        (IN_FILE, STEPS + "PERIODICITY 3\nLOOPAFTER 1", "s", 4, "with LOOPAFTER"),
        (IN_FILE, "0 1\nLOOPAFTER 0", "s", 2, "never ends"),
        (IN_FILE, "STOCHASTIC\n0 1", "s", 2, "needs a law"),
        (on("l", 'latency_file="s"'), "0 5ms", "s", 1, "reads '5ms' as 5"),
        (PAIR + trace("\n0 1\n<!--\n-->1 0,5") + connect(), "", "platform.xml", 11, "'0,5' as 0"),
        (on("b", 'speed_file="s"', IN_FILE), STEPS, "platform.xml", 6, "line 5 has too"),
        (IN_FILE + trace(STEPS) + connect(), STEPS, "platform.xml", 10, "second SPEED profile"),
        (SPLIT + trace(STEPS) + connect("l", "BANDWIDTH"), "", "platform.xml", 10, "split link"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, zone, text, file, line, message):
    problem = linted(tmp_path, zone, text).problems[0]
    assert (problem.file, problem.line, problem.severity) == (str(tmp_path / file), line, "error")
    assert message in problem.message


def test_a_trace_for_two_hosts_accuses_nobody(tmp_path):
    zone = PAIR + trace("<![CDATA[0 0.5]]>") + connect("a") + connect("b")
    manifest = 'invariants = ["host-capacity"]'
    case = make_case(tmp_path / "case", ["compute 1e9"] * 2, zone=zone, manifest=manifest)
    assert cli("run", case, "--out", tmp_path / "out").returncode == 0
    [kept] = (tmp_path / "out").rglob("trace.paje")
    _, report = cli_json("check", kept, "--platform", case / "platform.xml")
    assert report["results"][0]["invariants"]["host-capacity"]["status"] == "holds"


@pytest.mark.parametrize(
    ("zone", "text", "period", "warning"),
    [
        (IN_FILE, STEPS + "PERIODICITY 3", 5, "repeats every 5 s"),
        (IN_FILE, STEPS + "LOOPAFTER 0", None, "does not loop"),
        (IN_FILE + trace("1 0.5") + connect("b"), STEPS, None, "the value -1 until"),
    ],
)
def test_old_releases_have_rules_of_their_own(tmp_path, zone, text, period, warning):
    need_release("3.30")
    found = linted(tmp_path, zone, text, build=find_build("3.30"))
    [problem] = found.problems
    assert (found.inventory.hosts["a"].profile.period, warning in problem.message) == (period, True)
