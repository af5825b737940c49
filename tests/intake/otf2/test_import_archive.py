"""`import --otf2` as users run it, and what the other commands say to an archive."""

import shutil
import sys

import pytest
from archives import archive
from support import cli, platform, snapshot

import smpi_repro
from smpi_repro.base.errors import InputError, SmpiReproError
from smpi_repro.case.case import read_case
from smpi_repro.case.platform_reading import read_platform_file
from smpi_repro.intake.importing import import_archive, import_command
from smpi_repro.intake.launchers.command_line import parse_command
from smpi_repro.intake.program import program_of

MB = 1_000_000


@pytest.fixture
def anchor(tmp_path):
    """Rank 0 computes for 2 s and sends a megabyte, after which rank 1 computes for 1 s."""
    with archive(tmp_path / "run 1") as run:
        first, second = run.ranks
        first.work(2)
        first.send(1, MB)
        second.recv(0, MB, seconds=2.5)
        second.work(1)
    return tmp_path / "run 1/traces.otf2"


def imported(anchor, folder, build=None, platform_path=None):
    return import_archive(folder / "case", anchor, build, platform_path=platform_path, timeout=60)


@pytest.mark.usefixtures("simgrid")
def test_an_archive_becomes_a_case_that_never_passes_for_exact(anchor, tmp_path):
    before = snapshot(anchor.parent)
    done = cli("import", "case", "--otf2", anchor, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "ran in 3.5 s, and replays in 3.001 s" in done.stdout
    assert "no fault of SimGrid's" in done.stdout
    assert done.stdout.endswith("Wrote case, with 2 ranks. Next: smpi-repro usage case\n")
    assert "elapsed time" in done.stderr
    assert snapshot(anchor.parent) == before
    assert read_case(tmp_path / "case").manifest.simulated_time is None
    assert smpi_repro.run_case(tmp_path / "case").verdict == "inconclusive"


def test_another_platform_gives_its_own_time(anchor, tmp_path, simgrid):
    zone = """<host id="x" speed="4Gf"/><host id="y" speed="2Gf"/>
        <link id="l" bandwidth="1000GBps" latency="0"/>
        <route src="x" dst="y"><link_ctn id="l"/></route>"""
    (tmp_path / "fast.xml").write_text(platform(zone))
    made = imported(anchor, tmp_path, simgrid, tmp_path / "fast.xml")
    assert made.check.replayed == pytest.approx(2 / 4 + 1 / 2, rel=1e-4)


def test_score_p_s_stencil_replays_on_its_two_nodes(corpus, tmp_path, simgrid):
    made = imported(corpus / "otf2/tracer-stencil4d-32/traces.otf2", tmp_path, simgrid)
    assert made.check.replayed
    assert (tmp_path / "case/hostfile").read_text().split() == ["quartz1", "quartz2"] * 16


def test_a_damaged_archive_gets_one_line_and_no_case(anchor, tmp_path, simgrid):
    anchor.write_bytes(anchor.read_bytes()[:20])
    done = cli("import", tmp_path / "case", "--otf2", anchor)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert line.startswith(f"{anchor}: error: the OTF2 archive is incomplete or damaged")
    assert not (tmp_path / "case").exists()


@pytest.mark.parametrize("part", [".", "traces", "traces.def", "traces/1.evt"])
def test_another_part_of_the_archive_gets_the_command_with_its_anchor(anchor, tmp_path, part):
    with pytest.raises(InputError, match=f"import {tmp_path}/case --otf2 '{anchor}'`"):
        imported(anchor.parent / part, tmp_path)


def test_any_other_path_is_told_what_it_is(anchor, tmp_path):
    (tmp_path / "text.otf2").write_text("hello")
    shutil.copy(anchor, tmp_path / "renamed")
    faults = {"text.otf2": "not an OTF2 anchor", "none": "no such file", "renamed": "rename it"}
    for name, fault in (faults | {".": "no OTF2 archive in this folder"}).items():
        with pytest.raises(InputError, match=fault):
            imported(tmp_path / name, tmp_path)


def test_without_the_extra_it_says_how_to_install_it(anchor, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "_otf2", None)
    with pytest.raises(SmpiReproError, match=r'pip install "\.\[otf2\]"'):
        imported(anchor, tmp_path)


@pytest.mark.parametrize("flag", ["--otf2", "--platform"])
def test_import_takes_a_command_or_an_archive(tmp_path, flag):
    done = cli("import", tmp_path / "case", flag, "x", "--", "smpirun")
    assert (done.returncode, "--otf2" in done.stderr) == (2, True)


@pytest.mark.usefixtures("simgrid")
@pytest.mark.parametrize("command", ["lint", "import", "explain"])
def test_other_commands_say_to_import_it(anchor, command):
    done = cli(command, anchor)
    assert done.returncode == 2
    assert f"smpi-repro import my-case --otf2 '{anchor}'" in done.stdout + done.stderr


@pytest.mark.usefixtures("simgrid")
@pytest.mark.parametrize("part", ["traces.otf2", "."])
def test_so_do_the_functions(anchor, tmp_path, part):
    path = anchor.parent / part
    advice = f"smpi-repro import my-case --otf2 '{anchor}'"
    for function in (smpi_repro.read_paje, smpi_repro.usage, smpi_repro.trace_case):
        with pytest.raises(InputError, match=advice):
            function(path)
    with pytest.raises(InputError, match=advice):
        import_command(tmp_path / "case", [str(path)])
    for result in (smpi_repro.run_case(path), smpi_repro.check_trace(path)):
        assert (result.verdict, advice in str(result.problems[0])) == ("invalid", True)


def test_so_does_a_platform_or_a_program_that_is_an_anchor(anchor):
    with pytest.raises(InputError, match="smpi-repro import my-case --otf2"):
        read_platform_file(anchor)
    with pytest.raises(InputError, match="smpi-repro import my-case --otf2"):
        program_of(parse_command(["mpirun", str(anchor)]))
