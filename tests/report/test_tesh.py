"""What a bundle has for a maintainer. `nox -s proof -- tesh` tries a fixed build too."""

import json
import os
import subprocess

import pytest
from support import CASES, PAIR, UNEQUAL, cli, make_case, need_program

from smpi_repro.case import archive
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.judge.result import Result
from smpi_repro.report.dossier import Dossier
from smpi_repro.report.markdown import to_markdown


def unpacked(case, folder, *flags, env=None):
    done = cli("bundle", case, "--out", folder / "bug.tar.gz", *flags, env=env)
    subprocess.run(["tar", "xf", "bug.tar.gz"], cwd=folder, check=True)
    return folder / archive.TOP, done


def tesh(bundle, simgrid):
    only_simgrid = {"PATH": f"{simgrid.smpirun.parent}:{os.defpath}"}
    command = [need_program("tesh"), "bug.tesh"]
    return subprocess.run(command, cwd=bundle, env=only_simgrid, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("case", "found"),
    [
        ("two-ranks", "+it is 1.5e+09"),
        ("late-second-flow", "+it is 150000032"),
        ("null-operation", "+reproduce.sh exits with status 139"),
        ("waitall-tags", "has 1 starts and 0 ends"),
        ("automatic-events", "has a type of another kind of container"),
        ("unequal-shares", "+it is 5"),
        ("three-bottlenecks", "+it is 10.5"),
        ("bandwidth-doubles", "+an action of rank"),
    ],
)
def test_it_fails_while_the_bug_is_there(tmp_path, simgrid, case, found):
    bundle, _ = unpacked(CASES / case, tmp_path, "--no-patch")
    done = tesh(bundle, simgrid)
    assert done.returncode != 0
    assert found in done.stdout


def test_it_passes_on_a_trace_that_is_right_and_a_name_stays_text(tmp_path, simgrid):
    name = "$HOME'smpirun"
    zone = PAIR.replace('"a"', f'"{name}"')
    case = make_case(tmp_path / "case", UNEQUAL, hosts=f"{name} {name}", zone=zone)
    bundle, _ = unpacked(case, tmp_path, "--no-patch", "--invariant", "work-conserved")
    [_, check] = json.loads((bundle / "checks.json").read_bytes())
    assert check["claim"] == f"The speed_used of {name} adds up to 3 Gflop"
    assert tesh(bundle, simgrid).returncode != 0

    # With the same work in equal halves, no rate changes, and the tracer is right.
    for rank in (0, 1):
        trace = f"{rank} init\n{rank} compute 1.5e9\n{rank} finalize\n"
        (bundle / f"case/traces/rank-{rank}.txt").write_text(trace, encoding="utf-8")
    assert tesh(bundle, simgrid).returncode == 0


def test_it_passes_once_a_links_bytes_are_all_there(tmp_path, simgrid):
    bundle, _ = unpacked(CASES / "late-second-flow", tmp_path, "--no-patch", "--no-probe")
    claims = [check["claim"] for check in json.loads((bundle / "checks.json").read_bytes())]
    assert any(claim.startswith("The bandwidth_used of l adds up to 200") for claim in claims)

    # Once the second flow waits for the first to end, no rate changes.
    trace = bundle / "case/traces/rank-2.txt"
    trace.write_bytes(trace.read_bytes().replace(b"sleep 1", b"sleep 2"))
    assert tesh(bundle, simgrid).returncode == 0


def test_a_case_that_passes_has_no_test_and_no_patch(tmp_path):
    bundle, _ = unpacked(CASES / "control-four-cores", tmp_path)
    assert not {"bug.tesh", "fix.patch"} & {path.name for path in bundle.iterdir()}


def test_a_fault_that_only_the_solver_shows_is_not_reported_as_none(tmp_path):
    bundle, done = unpacked(CASES / "halo-exchange", tmp_path)
    report = (bundle / "report.md").read_text(encoding="utf-8")
    assert ("The tracer is wrong" in report, "No violation" in report) == (True, False)
    assert "Add --probe" in done.stdout


def test_the_report_has_the_patch_and_quotes_the_trace_by_its_line_numbers(tmp_path, source_4_1):
    bundle, _ = unpacked(CASES / "two-ranks", tmp_path)
    assert b"Fix: usage-when-solved" in (bundle / "fix.patch").read_bytes()
    trace = (bundle / "logs/trace.paje").read_text(encoding="utf-8").splitlines()
    report = (bundle / "report.md").read_text(encoding="utf-8").splitlines()
    quoted = [line.partition("    # ")[0].split(": ") for line in report if "# add: speed_" in line]
    assert sorted(float(text.split()[-1]) for _, text in quoted) == [0.5e9, 1e9]
    assert all(trace[int(number) - 1] == text for number, text in quoted)


def test_the_report_gives_the_result_on_the_newest_release():
    def on(release, finding):
        findings = {"well-formed": finding}
        return Result(case="c", verdict="fail", simgrid=release, invariants=findings)

    dossier = Dossier(on_newest=on("4.1", Finding("holds")))
    violated = Finding("violated", 1, (Violation("field-count", "a field is missing"),))
    report = to_markdown(on("3.32", violated), dossier, {}, {}).decode()
    assert "4.1, the newest release that was at hand, these checks pass: well-formed." in report


def test_with_no_download_the_report_says_how_to_get_the_patch(tmp_path, simgrid):
    offline = {
        "SMPI_REPRO_CACHE": str(tmp_path / "cache"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": "",
    }
    flags = ["--no-probe", "--simgrid", simgrid.smpirun]
    bundle, done = unpacked(CASES / "two-ranks", tmp_path, *flags, env=offline)
    assert (done.returncode, (bundle / "fix.patch").exists()) == (0, False)
    assert "has no patch, since downloading" in done.stderr
    assert b"simgrid patch 4.1 --fix" in (bundle / "report.md").read_bytes()
