"""`--platform`, and what a case's stated time and violations mean on another one."""

import shlex
import shutil
import zipfile

import pytest
from support import CASES, PAIR, UNEQUAL, cli, cli_json, make_case, platform, statuses

import smpi_repro
from smpi_repro.case.archive import pack

COMMANDS = [
    ["run"],
    ["usage"],
    ["profile"],
    ["trace", "--out", "true.paje"],
    ["report", "--out", "page.html"],
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """`case` takes 2 s on its own platform, and 0.5 s on fast.xml."""
    make_case(tmp_path / "case", UNEQUAL, manifest="simulated_time = 2.0")
    (tmp_path / "fast.xml").write_text(platform(PAIR.replace("1Gf", "4Gf")), "utf-8")
    monkeypatch.chdir(tmp_path)


def test_every_command_and_function_replays_on_it(tmp_path):
    fast = "case", "--platform", "fast.xml"
    for command in ("run", "usage"):
        status, document = cli_json(command, *fast)
        assert (status, document["results"][0]["simulated_time"]) == (0, 0.5)
    assert cli_json("profile", *fast)[1]["end"] == 0.5
    assert "completed at 500 ms" in cli("trace", *fast, "--out", "true.paje").stdout
    cli("report", "case", "--platform", tmp_path / "fast.xml", "--out", "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "completed at 500 ms" in page
    assert "smpi-repro run case --platform fast.xml" in page
    assert str(tmp_path) not in page
    assert smpi_repro.run_case("case", platform="fast.xml").simulated_time == 0.5
    assert smpi_repro.trace_case("case", platform="fast.xml").states["end"].max() == 0.5


def test_the_rerun_line_and_the_kept_case_replay_on_it_too():
    *_, rerun = cli("run", "case", "--platform", "fast.xml", "--out", "kept").stdout.splitlines()
    assert rerun == "rerun: smpi-repro run case --platform fast.xml"
    for arguments in (shlex.split(rerun)[2:], ["run", "kept/case"]):
        assert "verdict: pass (completed at 500 ms" in cli(*arguments).stdout


def test_it_serves_several_cases_a_bundle_and_a_verbatim_case(tmp_path):
    make_case(tmp_path / "verbatim", ["compute 4e9"], manifest="verbatim = true")
    cli("bundle", "case", "--out", "case.zip", "--no-patch")
    status, document = cli_json("run", "case", "case.zip", "verbatim", "--platform", "fast.xml")
    assert (status, [it["simulated_time"] for it in document["results"]]) == (0, [0.5, 0.5, 1])


def test_its_profiles_lie_beside_it(tmp_path):
    halved = PAIR.replace('id="b"', 'id="b" speed_file="half.txt"')
    make_case(tmp_path / "other", [], zone=halved, files={"half.txt": "0 0.5\n"})
    assert smpi_repro.run_case("case", platform="other/platform.xml").simulated_time == 4


def test_a_refusal_suggests_the_same_platform(tmp_path, simgrid):
    if simgrid.bug_fixes:
        pytest.skip("this build gets the run right")
    own = CASES / "pause-ignored"
    shutil.copy(own / "platform.xml", "p.xml")
    done = cli("usage", own, "--platform", "p.xml", "--csv", "--simgrid", simgrid.smpirun)
    assert done.returncode == 3
    assert f"smpi-repro usage {own} --platform p.xml --csv " in done.stderr


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [(None, "bad.xml: error: no such file"), ("<platform", "bad.xml:1: error: ")],
)
def test_a_missing_or_bad_one_is_named(tmp_path, command, content, complaint):
    if content:
        (tmp_path / "bad.xml").write_text(content, "utf-8")
    done = cli(*command, "case", "--platform", "bad.xml")
    assert (done.returncode, complaint in done.stdout + done.stderr) == (2, True)


def test_a_folder_is_no_platform():
    done = cli("usage", "case", "--platform", "case")
    assert (done.returncode, "case: error: this is a folder" in done.stderr) == (2, True)


def test_for_a_paje_file_it_is_the_one_that_the_trace_was_made_on(tmp_path):
    cli("run", "case", "--out", "kept")
    _, document = cli_json("profile", "kept/case/trace.paje", "--platform", "fast.xml")
    assert "misstates the capacity" in document["usage"]["warnings"][0]


def test_it_opens_no_other_file_to_a_bundle(tmp_path):
    (tmp_path / "outside.txt").write_text("0 init\n0 compute 1e9\n0 finalize\n", "utf-8")
    cli("bundle", "case", "--out", "case.zip", "--no-patch")
    with zipfile.ZipFile("case.zip") as bundle:
        files = {name.partition("/")[2]: bundle.read(name) for name in bundle.namelist()}
    files["case/trace_files.txt"] = f"{tmp_path}/outside.txt\n".encode()
    (tmp_path / "odd.zip").write_bytes(pack(files, as_zip=True))
    assert smpi_repro.run_case("odd.zip", platform="fast.xml").verdict == "invalid"


def test_what_a_case_states_is_of_its_own_platform_alone(tmp_path, smpi_replay):
    stated = '[[expect]]\ninvariant = "simulated-time"\n[[expect]]\ninvariant = "non-negative"'
    manifest = f'simulated_time = 7.0\ninvariants = ["simulated-time"]\n{stated}'
    make_case(tmp_path / "odd", UNEQUAL, manifest=manifest)
    elsewhere = smpi_repro.run_case("odd", platform="fast.xml")
    assert (elsewhere.verdict, elsewhere.expected) == ("pass", {})
    assert statuses(elsewhere)["host-capacity"] == "holds"
    assert statuses(smpi_replay("odd", platform="fast.xml").result) == statuses(elsewhere)
    assert smpi_repro.run_case("odd", platform="case/platform.xml").verdict == "fixed"
    asked = smpi_repro.run_case("odd", platform="fast.xml", invariants=["simulated-time"])
    assert asked.verdict == "inconclusive"


def test_compare_sees_no_change_in_a_time_that_was_not_stated(tmp_path):
    make_case(tmp_path / "sends", ["send 1 0 1000000", "recv 0 0 1000000"])
    time = smpi_repro.run_case("sends").simulated_time
    (tmp_path / "sends/case.toml").write_text(f"simulated_time = {time}", "utf-8")
    for arguments in (
        ["case", "--platform", "case/platform.xml", "--platform", "fast.xml"],
        ["sends", "--vary", "host/model:ptask_L07,default"],
    ):
        own, other = cli_json("compare", *arguments)[1]["results"]
        assert own["simulated_time"] != other["simulated_time"]
        assert own["invariants"]["simulated-time"] == "holds"
        assert "simulated-time" not in other["invariants"]


def test_an_option_that_cannot_change_the_right_time_keeps_the_stated_one():
    result = smpi_repro.run_case("case", config={"tracing/precision": 9, "host/model": "ptask_L07"})
    assert statuses(result)["simulated-time"] == "holds"
