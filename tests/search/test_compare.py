"""`compare`, across options, platforms and builds."""

import csv
import shutil

import pytest
from support import CASES, PAIR, UNEQUAL, cli, cli_json, make_case, platform

from smpi_repro.analysis.figures import Figures
from smpi_repro.invariants.finding import Finding
from smpi_repro.judge.result import Result
from smpi_repro.report.comparison import to_text
from smpi_repro.search.compare import Balance, Row, Setting, balance, exit_status


def test_another_platform_gives_another_time_and_the_csv_is_the_json(tmp_path):
    case = make_case(tmp_path / "case", UNEQUAL, "a a")
    (tmp_path / "=fast.xml").write_text(platform(PAIR.replace("1Gf", "2Gf")))
    command = "compare", case, "--platform", "case/platform.xml", "--platform", "=fast.xml"
    status, document = cli_json(*command, cwd=tmp_path)
    figures = [
        (row["simulated_time"], row["peak"], row["traced_peak"]) for row in document["results"]
    ]
    assert figures == [pytest.approx((3, 1, 1.5)), pytest.approx((1.5, 1, 1.5))]
    assert (status, document["balance"]) == (0, None)

    rows = list(csv.DictReader(cli(*command, "--csv", cwd=tmp_path).stdout.splitlines()))
    assert [float(row["simulated_time"]) for row in rows] == [time for time, *_ in figures]
    assert rows[1]["platform"] == "'=fast.xml"


@pytest.mark.since("3.32", reason="it has no BMF solver")
def test_an_option_that_cures_a_bug():
    done = cli("compare", CASES / "three-bottlenecks", "--vary", "host/solver:fairbottleneck,bmf")
    headings, late, fair = done.stdout.splitlines()
    assert headings.split()[:3] == ["case", "host/solver", "model"]
    assert " 10.5000" in late
    assert " 10.0000" in fair
    assert fair.endswith("violated → holds: simulated-time and matches-model")
    assert done.returncode == 0


def test_a_deadlock_is_told_from_a_run_that_completes(tmp_path):
    case = make_case(tmp_path, ["send 1 0 100; recv 1 0 100", "send 0 0 100; recv 0 0 100"])
    _, document = cli_json("compare", case, "--vary", "smpi/send-is-detached-thresh:1000,0")
    detached, blocking = document["results"]
    assert (detached["outcome"], blocking["outcome"]) == ("completed", "deadlock")
    assert {"invariant": "completes", "before": "holds", "after": "violated"} in blocking["changed"]
    assert (blocking["simulated_time"], blocking["peak"]) == (None, None)


def test_a_build_against_itself_changes_nothing(simgrid):
    builds = "--simgrid", simgrid.name, "--simgrid", simgrid.smpirun
    done = cli("compare", CASES / "two-ranks", *builds)
    assert done.stdout.endswith("fixed 0, broke 0, changed the time of 0 (1 case).\n")
    assert done.returncode == 0


def test_a_second_build_is_held_to_the_first_with_the_same_options(simgrid):
    builds = "--simgrid", simgrid.name, "--simgrid", simgrid.smpirun
    varied = "--vary", "smpi/allreduce:rab,rdb"
    _, document = cli_json("compare", CASES / "rab-recursion", *builds, *varied)
    assert [bool(result["changed"]) for result in document["results"]] == [0, 0, 1, 0]


def row(case, simgrid, time=1.0, verdict="fail", **statuses):
    findings = {name: Finding(status) for name, status in statuses.items()}
    outcome = "completed" if statuses else None
    result = Result(
        case=case, verdict=verdict, outcome=outcome, simulated_time=time, invariants=findings
    )
    return Row(Setting(simgrid, None, ()), result, Figures(time))


def test_what_counts_as_fixed_and_as_broken():
    sound = [
        row("cured", "old", a="violated", b="unchecked"),
        row("cured", "new", 2.0, a="holds", b="violated"),
        row("rounded", "old", a="holds"),
        row("rounded", "new", 1 + 1e-12, a="holds"),
        row("too new", "old", None, "skipped"),
        row("too new", "new", a="violated"),
    ]
    assert (balance(sound), exit_status(sound)) == (
        Balance(fixed=["cured"], broke=[], changed_time=["cured"], not_compared=["too new"]),
        0,
    )
    broken = [*sound, row("hurt", "old", a="holds"), row("hurt", "new", a="violated")]
    assert exit_status(broken) == 1
    assert list(to_text(broken))[-2:] == [
        "Broken: hurt.",
        "Against old, new fixed 1, broke 1, changed the time of 1 "
        "(4 cases, of which 1 not compared).",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to compare"),
        (["--vary", "host/model"], "write KEY:A,B"),
        (["--vary", "tracing/filename:a,b"], "smpi-repro alone sets it"),
        (["--vary", "cpu/optim:Full,Lazy", "--cfg", "cpu/optim:Full"], "both --cfg and --vary"),
        (["--vary", "host/solver:nope,nada"], "refuses the option host/solver"),
        (["--platform", "missing.xml", "--platform", "absent.xml"], "no such file"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    done = cli("compare", CASES / "two-ranks", *arguments)
    assert (done.returncode, cause in done.stdout + done.stderr) == (2, True)


def test_each_case_has_the_reason_for_its_crash_under_its_own_rows(tmp_path):
    shutil.copytree(CASES / "alltoall-three-ranks", tmp_path / "crashes")
    make_case(tmp_path / "runs", ["compute 1e9"])
    arguments = ("compare", "crashes", "runs", "--vary", "smpi/alltoall:pair,basic_linear")
    crashes, runs = cli(*arguments, cwd=tmp_path).stdout.split("\n\n")
    assert crashes.splitlines()[3].startswith("  pair: crashed with SIGABRT: ")
    assert "non power of two" in crashes
    assert len(runs.splitlines()) == 2
    notes = [row["notes"] for row in cli_json(*arguments, cwd=tmp_path)[1]["results"]]
    assert "non power of two" in notes[0][0]
    assert notes[1:] == [[], [], []]
