"""Files that stop early, and a manifest under another name."""

import pytest
from support import INPUTS, make_case

from smpi_repro import run_case
from smpi_repro.case.case import find_cases, read_case
from smpi_repro.lint import lint


def found(folder, simgrid):
    problems = lint(read_case(folder), simgrid).problems
    return [(it.file.removeprefix(f"{folder}/"), it.line, it.severity) for it in problems]


def test_a_trace_cut_in_a_number_is_refused_and_a_whole_one_is_not(simgrid):
    assert found(INPUTS / "cut-in-a-number", simgrid) == [("t/1.txt", 3, "error")]
    assert found(INPUTS / "no-final-newline", simgrid) == []


def test_a_recording_cut_at_any_byte_is_refused(tmp_path, simgrid):
    make_case(tmp_path, ["compute 1.25e+07;" * 101] * 2)
    whole = (tmp_path / "t/1.txt").read_bytes()
    for size in [0, 3, *range(len(whole) - 32, len(whole) - 1)]:
        (tmp_path / "t/1.txt").write_bytes(whole[:size])
        assert ("t/1.txt", "error") in [(file, it) for file, _, it in found(tmp_path, simgrid)]
    (tmp_path / "t/1.txt").write_bytes(whole[:-1])
    assert found(tmp_path, simgrid) == []


def test_a_short_trace_needs_no_finalize(tmp_path, simgrid):
    make_case(tmp_path, ["", ""], files={"t/1.txt": "1 init\n1 compute 5\n"})
    assert found(tmp_path, simgrid) == [("t/1.txt", 2, "warning")]
    (tmp_path / "t/0.txt").write_text("0 init\n")
    assert found(tmp_path, simgrid) == []


@pytest.mark.parametrize("kept", [1, 2])
def test_a_list_that_stops_before_the_last_trace(tmp_path, simgrid, kept):
    listed = "".join(f"t/{rank}.txt\n" for rank in range(kept))
    make_case(tmp_path, ["barrier"] * 3, files={"trace_files.txt": listed})
    assert found(tmp_path, simgrid) == [("trace_files.txt", kept, "error")]
    (tmp_path / "case.toml").write_text(f"ranks = {kept}")
    assert found(tmp_path, simgrid) == []


@pytest.mark.parametrize(
    ("hostfile", "is_cut"),
    [("n11\nn1", True), ("a:16\nb:1", True), ("n11\nn1\n", False), ("n0\nn1", False)],
)
def test_a_hostfile_cut_in_a_number(tmp_path, hostfile, is_cut):
    problems = read_case(make_case(tmp_path, ["", ""], files={"hostfile": hostfile})).problems
    assert ["mid-line" in problem.message for problem in problems] == [True] * is_cut


@pytest.mark.parametrize(
    "name",
    [
        *("case.toml.txt", "Case.toml", "CASE.TOML", "case.tml", "case.tmol", "case.yaml"),
        *("case (1).toml", "case_toml", "cases.toml", "case.toml~", "manifest.toml"),
    ],
)
def test_a_misnamed_manifest_is_refused_unless_there_is_the_real_one(tmp_path, name):
    make_case(tmp_path, ["", ""], files={name: "simulated_time = 5.0"})
    result = run_case(tmp_path)
    assert (result.verdict, result.problems[0].file) == ("invalid", str(tmp_path / name))
    (tmp_path / "case.toml").write_text("title = 'real'")
    assert read_case(tmp_path).manifest.title == "real"


def test_other_files_are_no_manifest(tmp_path):
    others = {"pyproject.toml": "[project]", "case.html": "", "case.tar.gz": "", "case.txt": ""}
    assert read_case(make_case(tmp_path, ["", ""], files=others)).problems == ()


def test_a_suite_does_not_pass_over_a_case_whose_manifest_is_misnamed(tmp_path):
    make_case(tmp_path / "a", [""])
    (tmp_path / "b").mkdir()
    (tmp_path / "b/case.toml.txt").write_text("traces = 'list'")
    assert find_cases(tmp_path) == [tmp_path / "a", tmp_path / "b"]
