"""Verdicts, exit statuses and the output formats."""

from xml.etree import ElementTree

import pytest
from support import CASES, INPUTS, UNEQUAL, cli, cli_json, make_case, snapshot, statuses

from smpi_repro import run_case

ONLY = 'invariants = ["host-capacity"]\n'
EXPECT = ONLY + '[[expect]]\ninvariant = "host-capacity"\n'


@pytest.mark.parametrize(
    ("hosts", "manifest", "verdict"),
    [
        ("a b", "", "pass"),
        ("a a", "", "fail"),
        ("a a", 'ignore = ["host-capacity", "work-conserved", "time-ordered"]', "pass"),
        ("a a", EXPECT + 'resource = "a"\npeak_ratio = 1.5\nmatches = "1.5 times"', "reproduced"),
        ("a a", EXPECT + "peak_ratio = 1.501", "fail"),
        ("a a", "tolerance = 1e-2\n" + EXPECT + "peak_ratio = 1.501", "reproduced"),
        ("a a", EXPECT + 'resource = "b"', "fail"),
        ("a a", EXPECT + 'matches = "twice"', "fail"),
        ("a a", EXPECT + 'simgrid = "<3"', "fail"),
        ("a a", EXPECT.removeprefix(ONLY), "fail"),
        ("a b", EXPECT, "fixed"),
        ("a b", '[[expect]]\ninvariant = "completes"\noutcome = "crash"', "fixed"),
        ("a a", EXPECT + '[config]\n"tracing/uncategorized" = false', "inconclusive"),
        ("a b", 'invariants = ["link-capacity", "host-capacity"]', "inconclusive"),
        ("a b", 'invariants = ["deterministic"]', "inconclusive"),
        ("a a", 'simgrid = "<3"', "skipped"),
    ],
)
def test_verdict(tmp_path, hosts, manifest, verdict):
    result = run_case(make_case(tmp_path, UNEQUAL, hosts, manifest=manifest))
    assert result.verdict == verdict
    assert bool(result.reasons) == (verdict not in ("pass", "reproduced"))


def test_completes_and_expected_invariants_are_always_on(tmp_path):
    manifest = 'invariants = []\nignore = ["completes", "host-capacity"]\n' + EXPECT.removeprefix(
        ONLY
    )
    assert list(statuses(run_case(make_case(tmp_path, UNEQUAL, "a a", manifest=manifest)))) == [
        "completes",
        "host-capacity",
    ]


@pytest.fixture
def suite(tmp_path):
    for name, hosts, manifest in [
        ("pass", "a b", ""),
        ("inconclusive", "a b", 'invariants = ["link-capacity"]'),
        ("fail", "a a", 'title = "<b>&\\u001b[31m"'),
        ("invalid", "a zz", ""),
        ("skipped", "a b", 'simgrid = "<3"'),
    ]:
        make_case(tmp_path / "suite" / name, UNEQUAL, hosts, manifest=manifest)
    return tmp_path / "suite"


@pytest.mark.parametrize(
    ("names", "status"),
    [("pass skipped", 0), ("pass inconclusive", 3), ("inconclusive fail", 1), ("fail invalid", 2)],
)
def test_exit_status_across_cases(suite, names, status):
    code, document = cli_json("run", *names.split(), cwd=suite)
    assert (code, [result["verdict"] for result in document["results"]]) == (status, names.split())


def test_json_follows_the_contract(simgrid):
    code, document = cli_json("run", "cases/two-ranks", cwd=CASES.parent)
    [result] = document["results"]
    assert (code, document["format"]) == (0, 1)
    stated = {
        "case": "cases/two-ranks",
        "simgrid": simgrid.name,
        "verdict": "reproduced",
        "outcome": "completed",
    }
    assert result.items() >= (stated | {"simulated_time": 3.0, "mends": [], "problems": []}).items()
    finding = result["invariants"]["host-capacity"]
    figures = {
        "resource": "a",
        "start": 0.0,
        "end": 2.0,
        "value": 1.5e9,
        "limit": 1e9,
        "ratio": 1.5,
    }
    assert (finding["status"], finding["count"]) == ("violated", 1)
    assert finding["violations"][0].items() >= figures.items()


def test_junit_replaces_its_own_report_and_no_other_file(suite, tmp_path):
    report = tmp_path / "junit.xml"
    for _ in range(2):
        assert "\x1b" not in cli("run", suite, "--junit", report).stdout
    found = ElementTree.parse(report).getroot()
    counts = {"name": "smpi-repro", "tests": "5", "failures": "1", "errors": "2"}
    assert found.attrib == counts  # Jenkins' schema has no `skipped` here
    assert found.find("testsuite").attrib == counts | {"skipped": "1"}
    assert "<b>&" in found.find(".//failure").text
    report.write_text("mine")
    assert (cli("run", suite / "pass", "--junit", report).returncode, report.read_text()) == (
        2,
        "mine",
    )


def test_the_terminal_shows_the_table_then_the_verdict_and_the_command():
    lines = cli("run", "two-ranks", "--cfg", "tracing/precision:9", cwd=CASES).stdout.splitlines()
    rows = [" ".join(line.split()) for line in lines]
    heading = rows.index("resource start end value capacity ratio ranks")
    assert rows[heading + 1] == "a 0 s 2 s 1.5 Gflop/s 1 Gflop/s 1.5 0-1"
    assert rows[heading - 2].startswith("Known bug:")
    assert lines[-2].startswith("verdict: reproduced")
    assert lines[-1] == "rerun: smpi-repro run two-ranks --cfg tracing/precision:9"


def test_check_without_a_platform_only_suspects_a_link(tmp_path):
    cli("run", INPUTS / "fatpipe-three-flows", "--out", tmp_path)
    kept = tmp_path / "fatpipe-three-flows"
    code, document = cli_json("check", kept / "trace.paje", "--invariant", "link-capacity")
    [result] = document["results"]
    assert (code, result["verdict"], "outcome" in result) == (3, "inconclusive", False)
    assert result["invariants"]["link-capacity"]["status"] in (
        "suspected",
        "unchecked",
    )  # 4.1 states no bandwidth
    assert cli("check", kept / "trace.paje", "--platform", kept / "platform.xml").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere"], "no such folder"),
        (["run", "."], "no case here"),
        (
            ["run", CASES / "two-ranks", "--invariant", "host-capacty"],
            "did you mean 'host-capacity'?",
        ),
        (["run", CASES / "two-ranks", "--cfg", "precision"], "KEY:VALUE"),
        (["run", CASES / "two-ranks", "--cfg", "tracing/filename:x"], "smpi-repro alone sets it"),
        (["run", CASES / "two-ranks", "--simgrid", "2.0"], "2.0 has no source distribution"),
        (["run", CASES / "two-ranks", "--out", CASES / "two-ranks/out"], "never written to"),
        (["bisect", CASES / "router", "--from", "4.1", "--to", "3.28"], "no release to try"),
        (["dump", "-s", "5", "-e", "1"], "in that order"),
        (["check", "nowhere.paje"], "No such file"),
        (["check", CASES / "two-ranks/platform.xml"], "not a Paje trace"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(tmp_path, arguments, message):
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, snapshot(tmp_path)) == (2, {})
    assert message in done.stdout + done.stderr


def test_a_missing_simgrid_exits_2_and_says_how_to_get_one(tmp_path):
    bare = {"PATH": str(tmp_path), "SMPI_REPRO_CACHE": str(tmp_path), "SMPI_REPRO_SIMGRID": ""}
    done = cli("run", CASES / "two-ranks", env=bare)
    assert done.returncode == 2
    assert "apt-get install libsimgrid-dev" in done.stderr


@pytest.mark.parametrize(
    ("case", "invariant", "status"),
    [
        (INPUTS / "clean", "host-capacity", 0),
        (CASES / "late-set-zero", "host-capacity", 1),
        (INPUTS / "default-cluster", "host-capacity", 125),
        (INPUTS / "no-route", "completes", 125),
    ],
)
@pytest.mark.usefixtures("simgrid")
def test_git_bisect_status(case, invariant, status):
    assert cli("run", case, "--git-bisect", "--invariant", invariant).returncode == status


def test_an_ascii_terminal_gets_escapes_and_no_traceback(tmp_path):
    case = make_case(tmp_path, UNEQUAL, manifest='title = "Zoë"')
    assert "Zo\\xeb" in cli("run", case, env={"PYTHONIOENCODING": "ascii"}).stdout
