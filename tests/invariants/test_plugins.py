"""Invariants of a user's own."""

import json
import os
import subprocess
import sys

import pytest
from support import UNEQUAL, cli, cli_json, make_case

CONFTEST = """\
import numpy
import smpi_repro


@smpi_repro.invariant
def under_two_seconds(evidence):
    if evidence.simulated_time >= 2:
        yield f"it takes {evidence.simulated_time:g} s"


@smpi_repro.invariant("headroom")
def hosts_have_room(evidence):
    for host in evidence.usage.resources.filter(kind="host").iter_rows(named=True):
        if host["mean"] > 0.9:
            ratio = numpy.float32(host["mean"])
            yield smpi_repro.Violation("busy", "too busy", host["name"], 0, 1, ratio=ratio)


@smpi_repro.invariant
def same_in_both_models(evidence):
    other = evidence.variant(config={"host/model": "default", "tracing/precision": 9})
    return [] if other.simulated_time == evidence.simulated_time else ["they differ"]


@smpi_repro.invariant
def has_ranks(evidence):
    if evidence.trace.containers.filter(type="MPI").is_empty():
        return "no rank"


@smpi_repro.invariant
def divides_by_zero(evidence):
    yield 1 / 0


@smpi_repro.invariant
def answers_false(evidence):
    return False


@smpi_repro.invariant
def exits(evidence):
    raise SystemExit(0)


@smpi_repro.invariant
def gives_up_after_a_fault(evidence):
    yield "a fault"
    raise smpi_repro.Unchecked("no more")
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST, encoding="utf-8")
    return tmp_path


def run(project, case, *arguments):
    code, document = cli_json("run", case, "--plugin", project / "conftest.py", *arguments)
    return code, document["results"][0]


@pytest.mark.usefixtures("simgrid")
def test_pytest_takes_them_from_conftest_where_they_are_named_or_expected(project):
    named = 'invariants = ["under-two-seconds", "same-in-both-models", "has-ranks"]'
    expected = '[[expect]]\ninvariant = "headroom"\nresource = "b"\npeak_ratio = 1.0'
    make_case(project / "holds", ["compute 1e9"], manifest=named)
    make_case(project / "expected", UNEQUAL, manifest=expected)
    make_case(project / "not-named", UNEQUAL)
    make_case(project / "violated", UNEQUAL, manifest=named)
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
    output = subprocess.run(command, cwd=project, capture_output=True, text=True).stdout
    assert ("1 failed, 3 passed" in output, "it takes 2 s" in output) == (True, True)
    assert "rerun: smpi-repro run violated --plugin conftest.py" in output


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("divides-by-zero", "conftest.py:33 raised ZeroDivisionError"),
        ("exits", "raised SystemExit"),
        ("answers-false", "it gave False; yield a Violation"),
    ],
)
def test_one_that_raises_is_its_own_error_even_where_it_is_expected(project, name, reason):
    case = make_case(project / "case", UNEQUAL, manifest=f'[[expect]]\ninvariant = "{name}"')
    code, result = run(project, case)
    finding = result["invariants"][name]
    assert (code, result["verdict"], finding["status"]) == (2, "invalid", "error")
    assert reason in finding["reason"]
    assert result["invariants"]["host-capacity"]["status"] == "holds"


def test_with_no_trace_none_holds(project):
    case = make_case(project / "case", ["recv 1 0 8; send 1 0 1e6", "recv 0 0 1e6; send 0 0 8"])
    _, result = run(project, case, "--invariant", "has-ranks", "--invariant", "under-two-seconds")
    assert [finding["status"] for finding in result["invariants"].values()][1:] == ["unchecked"] * 2


def test_a_fault_counts_though_the_rest_is_unchecked_and_a_neighbour_can_be_imported(project):
    (project / "neighbour.py").write_text("", encoding="utf-8")
    (project / "conftest.py").write_text(CONFTEST + "import neighbour\n", encoding="utf-8")
    case = make_case(project / "case", UNEQUAL)
    assert run(project, case, "--invariant", "gives-up-after-a-fault")[1]["verdict"] == "fail"


def test_a_case_is_reduced_against_one(project):
    case = make_case(
        project / "case", ["compute 1e8; compute 3e9", "compute 1e9", "compute 1"], "a b b"
    )
    plugin = ["--plugin", project / "conftest.py"]
    _, small = cli_json(
        "reduce", case, "--invariant", "under-two-seconds", "--out", project / "small", *plugin
    )
    assert (small["ranks"], small["actions"]) == (1, 3)
    assert run(project, project / "small")[1]["verdict"] == "reproduced"


def test_one_can_judge_a_paje_file(project):
    _, result = run(project, make_case(project / "case", UNEQUAL), "--out", project / "out")
    flags = ["--plugin", project / "conftest.py", "--invariant", "headroom"]
    assert cli("check", f"{result['kept_in']}/trace.paje", *flags).returncode == 1


def test_an_entry_point_needs_no_flag_and_a_cases_own_conftest_is_never_run(project):
    site = project / "site"
    (site / "lab-1.0.dist-info").mkdir(parents=True)
    for name, text in {
        "lab.py": CONFTEST,
        "lab-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n",
        "lab-1.0.dist-info/entry_points.txt": "[smpi_repro.invariants]\nlab = lab\n",
    }.items():
        (site / name).write_text(text, encoding="utf-8")
    manifest = 'invariants = ["under-two-seconds"]'
    case = make_case(project / "case", UNEQUAL, manifest=manifest, files={"conftest.py": CONFTEST})
    refused = cli("run", ".", cwd=case)
    assert (refused.returncode, "--plugin" in refused.stdout) == (2, True)
    path = os.pathsep.join(filter(None, [str(site), os.getenv("PYTHONPATH")]))
    done = cli("run", case, "--json", env={"PYTHONPATH": path})
    assert json.loads(done.stdout)["results"][0]["reasons"] == ["under-two-seconds is violated"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nimport nothing_of_the_kind", "bad.py:2: error: loading it raised ModuleNotFoundError"),
        ("raise SystemExit(0)", "loading it raised SystemExit"),
        (
            "import smpi_repro" + "\n@smpi_repro.invariant\ndef twin(_): ..." * 2,
            "bad.py:2 already has",
        ),
        ("def (", "bad.py:1: error: loading it raised SyntaxError"),
        (
            "import smpi_repro\n@smpi_repro.invariant\ndef completes(_): ...",
            "already has an invariant",
        ),
    ],
)
def test_a_plugin_that_cannot_be_loaded_is_bad_input(tmp_path, text, message):
    (tmp_path / "bad.py").write_text(text, encoding="utf-8")
    done = cli("run", "--plugin", "bad.py", cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)
