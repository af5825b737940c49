"""Every result names its model, and says where its case is approximate."""

import csv
import json
import subprocess
import sys
import zipfile

import pytest
from support import cli, cli_json, make_case, write_paje

import smpi_repro

MESSAGE = ["send 1 0 1e6", "recv 0 0 1e6"]
VARY = ("--vary", "network/TCP-gamma:4194304,8388608")
EFFECT = "that is a pause"
APPROXIMATE = f'[[approximation]]\ncalls = "MPI_Ssend (1)"\neffect = "{EFFECT}"\n'
WORDED = f"the times are approximate: MPI_Ssend (1): {EFFECT}"


@pytest.mark.parametrize(
    ("config", "model"),
    [
        ({}, "ptask_L07"),
        ({"host/model": "default"}, "default+SMPI"),
        ({"host/model": "default", "network/model": "LV08"}, "default+LV08"),
    ],
)
def test_results_name_the_model_that_was_used(tmp_path, config, model):
    case = make_case(tmp_path / "case", MESSAGE)
    flags = [f"--cfg={name}:{value}" for name, value in config.items()]
    assert smpi_repro.run_case(case, config=config).model == model
    assert smpi_repro.usage(case, config=config).model == model
    assert f"model {model})" in cli("trace", case, *flags, "--out", tmp_path / "true.paje").stdout
    assert smpi_repro.check_trace(tmp_path / "true.paje").model == model
    assert smpi_repro.usage(tmp_path / "true.paje").model == model


@pytest.mark.parametrize("command", [("run",), ("usage",), ("profile",), ("compare", *VARY)])
def test_each_format_has_the_model_and_each_approximation_once(tmp_path, command):
    case = make_case(tmp_path / "case", MESSAGE, manifest=f"simulated_time = 0.01\n{APPROXIMATE}")
    done = cli(*command, case)
    assert "ptask_L07" in done.stdout
    assert (done.stdout.count(EFFECT), done.stderr.count(EFFECT)) == (1, 0)
    _, document = cli_json(*command, case)
    for result in document.get("results", [document]):
        assert (result["model"], result["approximations"]) == ("ptask_L07", [WORDED])
    if command != ("run",):
        done = cli(*command, case, "--csv")
        rows = list(csv.DictReader(done.stdout.splitlines()))
        assert "ptask_L07" in [row.get("model") or row["value"] for row in rows]
        assert (done.stdout.count(EFFECT), done.stderr.count(EFFECT)) == (0, 1)


def test_a_file_that_does_not_tell_its_model_has_none(tmp_path):
    trace = write_paje(tmp_path, "set 0 speed a 1; set 0 used a 1; push 0 S r0 x; pop 1 S r0")
    for command in ("check", "usage", "profile"):
        _, document = cli_json(command, trace)
        assert document.get("results", [document])[0]["model"] is None
        assert "model" not in cli(command, trace).stdout.replace(str(trace), "").split("\n")[0]


def test_the_other_commands_say_once_what_is_approximate(tmp_path, simgrid):
    case = make_case(tmp_path / "case", MESSAGE, manifest=APPROXIMATE)
    other = make_case(tmp_path / "other", MESSAGE)
    for command in [
        ("lint", case),
        ("trace", case, "--out", "-"),
        ("run", case, other, "--junit", tmp_path / "junit.xml"),
        ("run", case, "-v", "--simgrid", simgrid.smpirun, "--simgrid", simgrid.prefix),
        ("report", case, "--out", tmp_path / "page.html"),
        ("bundle", case, "--out", tmp_path / "bug.zip"),
    ]:
        done = cli(*command)
        assert (done.stdout + done.stderr).count(WORDED) == 1, command
    with zipfile.ZipFile(tmp_path / "bug.zip") as bundle:
        texts = [bundle.read("smpi-repro-bundle/report.md").decode()]
        stored = json.loads(bundle.read("smpi-repro-bundle/result.json"))
    for text in [*texts, *((tmp_path / name).read_text() for name in ("page.html", "junit.xml"))]:
        assert text.count(WORDED) == 1
        assert "model ptask_L07" in text
    for document in (stored, cli_json("lint", case)[1]):
        assert document["results"][0]["approximations"] == [WORDED]


@pytest.mark.parametrize(
    ("more", "timing", "verdict"),
    [("", "approximate", "inconclusive"), ("only_elsewhere = true", "holds", "pass")],
)
def test_an_approximate_time_is_not_vouched_for(tmp_path, more, timing, verdict):
    case = make_case(tmp_path, ["compute 1e9"], manifest=f"simulated_time = 1\n{APPROXIMATE}{more}")
    usage = smpi_repro.usage(case)
    assert (usage.timing, len(usage.approximations)) == (timing, 1)
    assert smpi_repro.run_case(case).verdict == verdict
    faster = tmp_path / "faster.xml"
    faster.write_text((case / "platform.xml").read_text().replace("1Gf", "2Gf"))
    for elsewhere in ({"config": {"host/model": "default"}}, {"platform": faster}):
        assert smpi_repro.usage(case, **elsewhere).timing == "approximate"
        assert smpi_repro.run_case(case, **elsewhere).verdict == "inconclusive"


@pytest.mark.usefixtures("simgrid")
def test_pytest_says_once_what_is_approximate(tmp_path):
    make_case(tmp_path / "case", MESSAGE, manifest=APPROXIMATE)
    make_case(tmp_path / "_fixture", MESSAGE, manifest=APPROXIMATE)
    test = "def test_it(smpi_replay):\n    smpi_replay('_fixture')\n    smpi_replay('_fixture')\n"
    (tmp_path / "test_mine.py").write_text(test)
    command = [sys.executable, "-m", "pytest", "-W", "error", "-rN", "case", "test_mine.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout  # the case is inconclusive
    told = [line.strip() for line in done.stdout.splitlines() if EFFECT in line]
    assert told == [f"as recorded: {WORDED}", f"_fixture: as recorded: {WORDED}"]
