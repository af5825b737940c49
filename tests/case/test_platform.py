"""A platform's encoding, its numbers, its limits and the files that it names."""

import pytest
from support import PAIR, UNEQUAL, make_case, platform

from smpi_repro import run_case
from smpi_repro.base.errors import InputError
from smpi_repro.case import limits
from smpi_repro.case.case import read_case
from smpi_repro.case.platform_reading import read_platform_file

ACCENTED = platform(PAIR.replace('"a"', '"n\u00e9"'))


def declaring(encoding):
    return ACCENTED.replace("'1.0'", f"'1.0' encoding='{encoding}'")


def read(tmp_path, content):
    (tmp_path / "p.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_platform_file(tmp_path / "p.xml")


@pytest.mark.parametrize(
    ("content", "hostfile_encoding"),
    [
        (declaring("ISO-8859-1").encode("latin-1"), "utf-8"),
        (declaring("windows-1252").encode("latin-1"), "latin-1"),
        (declaring("ISO-8859-1").encode("utf-8"), "utf-8"),  # untrue, and SimGrid does not mind
        (declaring("UTF-16").encode("utf-16"), "utf-8"),
        (ACCENTED.replace("\u00e9", "&#233;").encode(), "utf-8"),
    ],
    ids=["latin-1", "both latin-1", "untrue", "utf-16", "reference"],
)
def test_a_host_is_found_in_any_encoding(tmp_path, content, hostfile_encoding):
    files = {"platform.xml": content, "hostfile": "n\u00e9\nb\n".encode(hostfile_encoding)}
    result = run_case(make_case(tmp_path, UNEQUAL, files=files))
    assert (result.verdict, result.simulated_time) == ("pass", 2)


@pytest.mark.parametrize("encoding", ["klingon", "UTF-16", "hex"])
def test_an_encoding_that_cannot_be_the_files_is_refused(tmp_path, encoding):
    with pytest.raises(InputError, match=f":1: .*'{encoding}'.*save it as UTF-8"):
        read(tmp_path, declaring(encoding))


@pytest.mark.parametrize(
    ("element", "severity", "message"),
    [
        ('<host speed="2,5Gf"/>', "error", "the comma makes a list"),
        ('<host speed="1,000,000f"/>', "error", "the comma makes a list"),
        ('<host speed="2,5e9"/>', "warning", "the comma makes a list"),
        ('<host speed="1 Gf"/>', "error", "reads '1' and stops at ' Gf'"),
        ('<host core="1e3"/>', "error", "reads '1' and stops at 'e3'"),
        ('<host core="1 024"/>', "error", "reads '1' and stops at ' 024'"),
        ('<host pstate="0.5"/>', "error", "reads '0' and stops at '.5'"),
        ('<host coordinates="1,5 2 3"/>', "error", "reads '1' and stops at ',5'"),
        ('<link bandwidth="1,25GBps" latency="0s"/>', "error", "the comma makes a list"),
        ('<link bandwidth="1GBps" latency="1e\u22126s"/>', "error", "stops at 'e\u22126s'"),
        ('<link bandwidth="1GBps" latency="5\u00b5s"/>', "error", "2.5us"),
        ('<link bandwidth="100MB/s" latency="0s"/>', "error", "2.5MBps"),
        ('<link id="l" bandwidth="1GBps"/>', "error", "'l' has no latency"),
        ('<cluster radical="0\u22123"/>', "error", "reads '0' and stops at '\u22123'"),
        ('<cluster radical="0-3 5"/>', "error", "reads '3' and stops at ' 5'"),
        ('<cluster radical="0..3"/>', "error", "stops at '..3'"),
        ('<cluster radical="3-0"/>', "error", "makes no host"),
        ('<cluster radical="01-16"/>', "warning", "drops the zeros"),
        ('<cluster bb_lat="0,5ms"/>', "error", "stops at ',5ms'"),
        ('<cluster topo_parameters="4x4"/>', "error", "stops at 'x4'"),
        ('<peer bw_in="\uff11MBps"/>', "error", "finds no number"),
        ('<trace id="t" periodicity="1,5">0 1</trace>', "error", "stops at ',5'"),
    ],
)
def test_a_number_that_is_read_in_part_is_named(tmp_path, element, severity, message):
    problem = read(tmp_path, platform(element)).problems[0]
    assert (problem.line, problem.severity) == (5, severity)
    assert message in problem.message


def test_numbers_that_simgrid_reads_whole_raise_nothing(tmp_path):
    zone = """<host speed="100.0Mf, 50Mf,2e7f" core=" 4 " pstate="0.0" coordinates="-1 .5 3e2"/>
    <link bandwidth="54Mbps,36Mbps;1E6" latency="0"/>
    <cluster radical="0-3, 7,9 - 10" topo_parameters="2;4,4;1,2;1,2" bb_bw=""/>"""
    read_back = read(tmp_path, platform(zone))
    assert (read_back.problems, read_back.host_count) == ((), 8)


def test_a_comment_may_hold_double_hyphens(tmp_path):
    assert run_case(make_case(tmp_path, UNEQUAL, zone="<!-- a --- b --->" + PAIR)).verdict == "pass"


def test_a_misread_radical_is_not_blamed_on_the_hostfile(tmp_path):
    zone = '<cluster id="c" prefix="n" suffix="" radical="0\u22123" speed="1Gf" bw="1Bps" lat="0"/>'
    result = run_case(make_case(tmp_path, UNEQUAL, "n0 n1", zone))
    places = [(problem.file, problem.line) for problem in result.problems]
    assert (result.verdict, places) == ("invalid", [(str(tmp_path / "platform.xml"), 5)])


@pytest.mark.parametrize(("beyond", "verdict"), [(0, "pass"), (1, "invalid")])
def test_zones_nest_up_to_the_limit(tmp_path, beyond, verdict):
    inner = limits.ZONE_DEPTH - 1 + beyond
    zone = "".join(f'<zone id="z{n}" routing="Full">' for n in range(inner))
    result = run_case(make_case(tmp_path, UNEQUAL, zone=zone + PAIR + "</zone>" * inner))
    assert result.verdict == verdict
    assert all("nested over the limit" in problem.message for problem in result.problems)


def test_every_file_that_a_platform_names_is_staged(tmp_path):
    disk = '<disk id="d" read_bw="1Bps" write_bw="1Bps"><prop id="content" value="d"/></disk>'
    zone = f"""<zone id="inner" routing="Full">
    <host id="a" speed="1Gf" speed_file="half" state_file="on">{disk}</host>
    <host id="b" speed="1Gf"/>
    <link id="l" bandwidth="1Bps" latency="0" bandwidth_file="b" latency_file="l" state_file="up"/>
    <trace id="t" file="by-trace" periodicity="0"/>
    <trace_connect kind="SPEED" trace="t" element="b"/></zone>"""
    config = '<config><prop id="path" value="shelf"/></config>'
    files = {
        "p/p.xml": platform(zone, config),
        # SimGrid looks in the working directory, then along `path`, then beside the platform.
        "half": "0 0.5\n",
        "p/half": "0 0.1\n",
        "shelf/by-trace": "0 2\n",
        "p/by-trace": "0 0.1\n",
        "p/d": "/file 10\n",
        **{f"p/{name}": "0 1\n" for name in ("on", "b", "l", "up")},
    }
    case = make_case(tmp_path, UNEQUAL, manifest='platform = "p/p.xml"', files=files)
    assert len(read_case(case).platform.attachments) == 7
    assert run_case(case).simulated_time == 2


def test_what_simgrid_ignores_has_its_whole_cause_apart_from_its_remedy(tmp_path):
    connections = [f'<trace_connect kind="SPEED" trace="t;1" element="{host}"/>' for host in "ab"]
    zone = PAIR + '<trace id="t;1" periodicity="-1">0 1</trace>' + "".join(connections)
    case = read_case(make_case(tmp_path, UNEQUAL, zone=zone))
    [ignored] = case.platform.ignored_until_fixed["trace-many-resources"]
    assert ignored.cause == "SimGrid connects the trace 't;1' to 'a' alone, and not to 'b'"
    assert ignored.remedy == "give each a <trace> of its own"
