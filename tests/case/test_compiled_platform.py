"""A compiled platform is code: the command line may name one, and nothing else may."""

import shutil
import subprocess

import pytest
from programs import UNTIMED, build
from support import DATA, ROOT, cli, cli_json, make_case, need_program, snapshot

from smpi_repro import run_case

TRACES = ["compute 1e9; send 1 0 99999984 6", "recv 0 0 99999984 6"]  # a second each


@pytest.fixture(scope="module")
def compiled(tmp_path_factory, simgrid):
    if not simgrid.name.startswith("3.3") or simgrid.name > "3.32":
        pytest.skip("the platform's source is written for SimGrid 3.30 to 3.32")
    library = tmp_path_factory.mktemp("compiled") / "platform.so"
    flags = ["-std=c++17", "-shared", "-fPIC", f'-DMARK="{library.with_name("mark")}"']
    source, include = DATA / "programs/platform.cpp", f"-I{simgrid.prefix}/include"
    command = [need_program("g++"), *flags, include, source, simgrid.library, "-o", library]
    subprocess.run(command, check=True, timeout=300)
    return library


def without_xml(folder, traces=TRACES, **more):
    case = make_case(folder, traces, **more)
    (case / "platform.xml").unlink()
    return case


@pytest.mark.parametrize("manifest", ["", "verbatim = true"])
def test_usage_has_the_true_figures(tmp_path, compiled, manifest):
    case = without_xml(tmp_path, manifest=manifest)
    status, document = cli_json("usage", case, "--platform", compiled)
    [usage] = document["results"]
    assert (status, usage["timing"]) == (0, "unchecked")
    assert usage["simulated_time"] == pytest.approx(2)
    assert {row["name"]: row["total"] for row in usage["resources"]} == {"a": 1e9, "l": 1e8}
    assert usage["total_energy"] == pytest.approx(100 + 50)  # a works, and is then idle


def test_explain_gives_the_path_and_says_why_it_has_no_what_ifs(tmp_path, compiled):
    _, document = cli_json("explain", without_xml(tmp_path), "--platform", compiled)
    [result] = document["results"]
    assert result["critical_path"]["transfer"] == pytest.approx(1)
    assert result["efficiency"]["parallel"] == pytest.approx(0.25)
    assert {*result["what_if"].values(), result["efficiency"]["transfer"]} == {None}
    assert "compiled platform" in result["withheld"]["latency"]


@pytest.mark.parametrize("tracer", ["simgrid", "solver"])
def test_nothing_rests_on_a_profile_that_cannot_be_read(tmp_path, compiled, tracer):
    case = without_xml(tmp_path, ["compute 3e9"], hosts="a")
    result = run_case(case, platform=compiled, tracer=tracer, probe=True, relations=True)
    assert result.simulated_time == pytest.approx(4)
    assert result.invariants["solver-capacity"].status == "holds"
    assert result.invariants["host-capacity"].status == "holds"
    for name in ("matches-model", "time-possible", "relations-hold"):
        assert "no XML" in result.invariants[name].reason


def test_the_tracers_overshoot_is_still_seen(tmp_path, compiled):
    case = without_xml(tmp_path, ["compute 1e9", "compute 2e9"], hosts="b b")
    [worst] = run_case(case, platform=compiled).invariants["host-capacity"].violations
    assert worst.ratio == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("name", "manifest"),
    [
        ("platform.xml", ""),
        ("platform.xml", "verbatim = true"),
        ("platform.so", ""),
        ("platform.so", 'platform = "platform.so"'),
        ("platform.so", 'platform = "platform.so"\nverbatim = true'),
    ],
)
def test_a_case_cannot_bring_one(tmp_path, compiled, name, manifest):
    case, mark = without_xml(tmp_path / "case", manifest=manifest), compiled.with_name("mark")
    shutil.copy(compiled, case / name)
    mark.unlink(missing_ok=True)
    for command in (["run"], ["usage"], ["bundle", "--out", tmp_path / "bundle.tar.gz"]):
        done = cli(*command, case)
        assert (done.returncode, "--platform" in done.stdout + done.stderr) == (2, True)
    assert not mark.exists()


def test_its_name_must_show_that_it_is_code(tmp_path, compiled):
    disguised = shutil.copy(compiled, tmp_path / "platform.xml")
    done = cli("usage", without_xml(tmp_path / "case"), "--platform", disguised)
    assert (done.returncode, "ends in .so" in done.stderr) == (2, True)


def test_an_imported_case_does_not_hold_it(tmp_path, compiled):
    source, case = without_xml(tmp_path / "source"), tmp_path / "case"
    line = f"smpirun -np 2 -platform {compiled} -replay trace_files.txt"
    done = cli("import", case, "--", line, cwd=source)
    assert (done.returncode, f"pass --platform {compiled}" in done.stderr) == (0, True)
    assert compiled.read_bytes() not in snapshot(case).values()
    assert done.stdout.endswith(f"usage {case} --platform {compiled}\n")
    assert run_case(case, platform=compiled, tracer="solver").verdict == "pass"


def test_a_program_is_recorded_on_it(tmp_path, compiled, simgrid):
    program = build(simgrid, ROOT / "examples/uneven.c", tmp_path / "uneven")
    (tmp_path / "hosts").write_text("b\n")
    line = f"smpirun -np 4 -platform {compiled} -hostfile hosts {UNTIMED} {program}"
    done = cli("record", "case", "--", line, cwd=tmp_path)
    assert (done.returncode, "(+0.00%)" in done.stdout) == (0, True), done.stderr
    assert compiled.read_bytes() not in snapshot(tmp_path / "case").values()
    assert done.stdout.endswith(f"usage case --platform {compiled}\n")
