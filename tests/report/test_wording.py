"""What the terminal, the page and report.md say of a result."""

import html
import zipfile

import pytest
from support import CASES, INPUTS, bare, cli, fake_smpirun, make_case

from smpi_repro.base.units import told_apart
from smpi_repro.bugs.causes import Cause
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.judge.result import Result
from smpi_repro.report import terminal
from smpi_repro.simgrid.build.installed import find_build

PLUGIN = """
import smpi_repro

@smpi_repro.invariant
def broken(evidence):
    return 1 / 0

@smpi_repro.invariant
def quiet_hour(evidence):
    yield smpi_repro.Violation("noise", "too much noise", "a", start=1, end=2)
"""


def details_of(name, violation, **fields):
    result = Result(
        case="case",
        verdict="fail",
        invariants={name: Finding("violated", 1, (violation,))},
        causes=(Cause("unknown", signs=((name, violation.kind),)),),
        **fields,
    )
    return [" ".join(line.split()) for line in terminal.details(result).plain.splitlines()]


@pytest.mark.parametrize(
    ("values", "unit", "texts"),
    [
        ([0, 0.160000003], "s", ["0 s", "160 ms"]),
        ([0.99999999, 3], "s", ["1 s", "3 s"]),
        ([1000.0000001, 1000.0000002], "s", ["1000.0000001 s", "1000.0000002 s"]),
        ([1.000002e9, 1e9], "B/s", ["1.000002 GB/s", "1 GB/s"]),
        ([1 / 3, 1 / 3], "", ["0.3333", "0.3333"]),
    ],
)
def test_figures_are_round_and_still_differ(values, unit, texts):
    assert told_apart(values, unit) == texts


def test_each_violation_stands_under_its_own_cause():
    kinds = ("first", "second")
    finding = Finding("violated", 2, tuple(Violation(kind, f"{kind} sign") for kind in kinds))
    causes = tuple(
        Cause(kind, "A bug.", (("completes", kind),), places=frozenset({("completes", kind, None)}))
        for kind in kinds
    )
    result = Result(case="case", verdict="fail", invariants={"completes": finding}, causes=causes)
    text = terminal.details(result).plain
    places = [text.index(part) for part in ("/first", "first sign", "/second", "second sign")]
    assert places == sorted(places)


def test_a_table_and_the_verdict_have_round_figures():
    violation = Violation("overlap", "", "a", 0.160000003, 0.2, 1.000002e9, 1e9, 1.000002, "flop/s")
    lines = details_of("host-capacity", violation, outcome="completed", simulated_time=1.00000016)
    assert "a 160 ms 200 ms 1.000002 Gflop/s 1 Gflop/s 1.000002" in lines
    assert "verdict: fail (completed at 1 s)" in lines


def test_a_message_has_round_figures(tmp_path):
    case = make_case(tmp_path, ["compute 160000003"], manifest="simulated_time = 0.15")
    assert "the replay ends at 160 ms, and the case states 150 ms" in cli("run", case).stdout


def reports_of(tmp_path, *arguments):
    """The terminal's text, report.md, and the body of the page."""
    said = cli("bundle", *arguments, "--no-patch", "--out", tmp_path / "bug.zip").stdout
    with zipfile.ZipFile(tmp_path / "bug.zip") as bundle:
        text, page = (
            bundle.read(f"smpi-repro-bundle/report.{it}").decode() for it in ("md", "html")
        )
    return said, text, html.unescape(page.partition("<h1>")[2])


@pytest.mark.parametrize("flags", [[], ["--probe"]])
def test_a_report_opens_with_the_cause_of_its_finding_and_states_it_once(tmp_path, flags):
    cause = "solver gives unequal shares of a link"
    for text in reports_of(tmp_path, CASES / "unequal-shares", *flags):
        assert text.count(cause) == 1
        assert "trace" not in text.partition(cause)[0].replace("trace-matches-solver is", "")
        assert "The tracer is wrong" not in text


def test_a_cause_that_is_the_title_is_not_stated_again(tmp_path):
    _, text, _ = reports_of(tmp_path, bare("two-ranks", tmp_path))
    assert text.startswith("# The tracer writes an activity's usage once")
    assert text.count("its last rate") == 1


@pytest.mark.since("3.32", reason="the case is for later releases")
def test_a_broken_relation_is_worded_as_a_wrong_time(tmp_path):
    said, text, _ = reports_of(tmp_path, CASES / "selective-update")
    assert said.splitlines()[1].startswith("The timing is wrong")
    assert (
        "one of two times is wrong: rank 2's recv at line 2 ends at 1.063 s, but at 1.116" in text
    )


def test_waiting_ranks_get_a_line_each_whatever_their_words():
    waiting = ("the first waits", "the second waits")
    violation = Violation("deadlock", "; ".join(["stuck; rank by rank", *waiting]))
    lines = details_of("completes", violation, failure="stuck; rank by rank", waiting=waiting)
    assert lines[3:6] == ["stuck; rank by rank", *waiting]


def test_a_known_bug_comes_with_the_function_at_fault():
    at_fault = "At fault: on_action_state_change, in src/instr/instr_platform.cpp."
    assert at_fault in cli("run", CASES / "two-ranks").stdout


def test_a_users_error_and_a_users_message_are_shown_everywhere(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN, encoding="utf-8")
    arguments = [INPUTS / "clean", "--plugin", tmp_path / "mine.py"]
    arguments += ["--invariant", "broken", "--invariant", "quiet-hour"]
    assert "is at fault" in cli("bundle", *arguments, "--out", tmp_path / "bug.zip").stderr
    with zipfile.ZipFile(tmp_path / "bug.zip") as bundle:
        texts = [bundle.read(f"smpi-repro-bundle/report.{end}").decode() for end in ("md", "html")]
    for text in (cli("run", *arguments).stdout, *texts):
        _, _, finding = text.partition("has an error, and checked nothing")
        assert "mine.py:6 raised ZeroDivisionError" in finding
        assert "too much noise (a, from 1 s to 2 s)" in text


def test_two_builds_of_one_version_are_told_apart(tmp_path, simgrid):
    other = find_build(str(fake_smpirun(tmp_path, 'exec "$real" "$@"')))
    make_case(tmp_path / "suite/runs", ["compute 1e9"])
    make_case(tmp_path / "suite/skips", ["compute 1e9"], manifest='simgrid = ">=99"')
    builds = ["--simgrid", simgrid.smpirun, "--simgrid", other.smpirun]
    text = cli("run", "suite", "--verbose", *builds, cwd=tmp_path).stdout
    for build in (simgrid, other):
        assert f"(completed at 1 s, SimGrid {build.id}, model ptask_L07)" in text
        assert f"{build.smpirun} ({build.id})" in text
        assert f"suite/skips on {build.id}: " in text


def test_repairs_are_called_so():
    result = Result(case="case", verdict="pass", mends=("comments in hostfile",))
    for text in (terminal.brief(result), terminal.details(result)):
        assert "repaired: comments in hostfile" in text.plain
