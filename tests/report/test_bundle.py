"""`bundle`."""

import io
import os
import shutil
import socket
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from support import (
    CASES,
    DATA,
    ROOT,
    cli,
    cli_json,
    faulty_simgrid,
    make_case,
    need_release,
    snapshot,
)

from smpi_repro import read_paje, run_case
from smpi_repro.base.files import cache_folder
from smpi_repro.bugs import causes
from smpi_repro.case import archive, platform_reading
from smpi_repro.case.case import read_case
from smpi_repro.judge.request import Request
from smpi_repro.lint import lint
from smpi_repro.report import filing
from smpi_repro.search.source import Source
from smpi_repro.simgrid.build.installed import find_build


def members(path):
    with tarfile.open(path) as tar:
        return {member.name.partition("/")[2]: tar.extractfile(member).read() for member in tar}


@pytest.mark.parametrize("name", ["bug.tar.gz", "bug.zip"])
def test_a_bundle_travels_with_the_original_deleted(tmp_path, name):
    (tmp_path / "there").mkdir()
    case = shutil.copytree(CASES / "speed-profile", tmp_path / "here/case")
    cli("bundle", case, "--out", tmp_path / "here" / name, "--probe")
    shutil.move(tmp_path / "here" / name, tmp_path / "there")
    shutil.rmtree(tmp_path / "here")
    code, document = cli_json("run", name, cwd=tmp_path / "there")
    [result] = document["results"]
    assert (code, result["verdict"], result["recurs"]) == (0, "reproduced", True)
    assert result["invariants"]["trace-matches-solver"]["status"] == "violated"
    assert list(snapshot(tmp_path)) == [f"there/{name}"]


def test_a_bundle_says_when_its_finding_does_not_recur(tmp_path):
    cli("bundle", CASES / "two-ranks", "--out", tmp_path / "bug.tar.gz")
    done = cli("run", tmp_path / "bug.tar.gz", "--cfg", "host/model:default")
    assert "The finding does not recur" in done.stdout


@pytest.mark.parametrize("name", ["two-ranks", "recv-unknown-size", "default-cluster"])
def test_the_same_evidence_gives_the_same_bytes(tmp_path, name):
    for folder, env in [("one", None), ("other", {"PYTHONHASHSEED": "1"})]:
        case = shutil.copytree(CASES / name, tmp_path / folder)
        cli("bundle", case, "--out", tmp_path / f"{folder}.tar.gz", env=env)
    assert members(tmp_path / "one.tar.gz") == members(tmp_path / "other.tar.gz")
    assert (tmp_path / "one.tar.gz").read_bytes() == (tmp_path / "other.tar.gz").read_bytes()


def test_a_bundle_has_what_maintainers_ask_for_and_no_secret(tmp_path, marked_up, simgrid):
    variables = {
        "LOADEDMODULES": "gcc/12:boost",
        "OMP_NUM_THREADS": "3",
        "SLURM_JOB_ID": "4242",
        "API_TOKEN": "hunter2",
    }
    bundle = tmp_path / "bug.tar.gz"
    cli("bundle", marked_up, "--out", bundle, "--cfg", "tracing/precision:9", env=variables)
    files = members(bundle)
    assert files.keys() >= {
        "report.md",
        "report.html",
        "result.json",
        "shell.nix",
        "logs/smpirun.log",
        "case/case.toml",
    }
    assert not any(
        b"hunter2" in content or bytes(tmp_path) in content for content in files.values()
    )
    text = files["report.md"].decode()
    facts = f"SimGrid: {simgrid.name}", "gcc/12:boost", "OMP_NUM_THREADS: 3", "4242", "compiler"
    assert all(fact in text for fact in facts)
    assert text.startswith("# \\</title\\>\\<script\\>")
    assert "\\| \\@someone \\`x\\`" in text

    subprocess.run(["tar", "xf", "bug.tar.gz"], cwd=tmp_path, check=True)
    only_simgrid = {"PATH": f"{simgrid.smpirun.parent}:/usr/bin:/bin"}
    subprocess.run([tmp_path / archive.TOP / "reproduce.sh"], env=only_simgrid, check=True)
    trace = read_paje(tmp_path / archive.TOP / "case/trace.paje")
    assert trace.variables.filter(type="speed_used")["value"].max() == 1.5e9


def test_nothing_of_the_machine_is_in_a_bundle(tmp_path, monkeypatch):
    home, scratch = tmp_path / "2/wombat é (home)", tmp_path / "numbat-scratch"
    case = shutil.copytree(CASES / "two-ranks", home / "quokka/case")
    (case / "case.toml").write_text(f'title = "Recorded from app {home}/quokka/in.dat"\n')
    scratch.mkdir()
    host = socket.gethostname()
    body = (
        'echo "$USER@$(uname -n): $HOME, $PWD, -I$HOME/quokka/include, $SMPI_REPRO_CACHE, $0"\n'
        'echo "[0.000000] [root/CRITICAL] cannot open $HOME/quokka/x.cpp"; kill -ABRT $$'
    )
    smpirun = faulty_simgrid(home, body, monkeypatch)
    variables = {
        "HOME": str(home),
        "USER": "wombat",
        "LOGNAME": "wombat",
        "TMPDIR": str(scratch),
        "LOADEDMODULES": f"gcc/12:{home}/quokka/mine:wombat/tools",
        "PBS_JOBID": "4242.bilby.example.org",
        "PATH": f"{smpirun.parent}:{os.environ['PATH']}",
    }
    smpirun.rename(smpirun.with_name("smpirun"))
    assert cli("bundle", case, "--out", tmp_path / "bug.tar.gz", env=variables).returncode == 0
    files = members(tmp_path / "bug.tar.gz")
    assert b"cannot open x.cpp" in files["report.md"]
    planted = ["wombat", "numbat", "quokka", "bilby", "(home)", tmp_path.name]
    planted += [host] if len(host) > 6 and host != "localhost" else []
    assert [(name, it) for name in files for it in planted if it.encode() in files[name]] == []
    with tarfile.open(tmp_path / "bug.tar.gz") as tar:
        assert {(it.uid, it.gid, it.uname, it.gname) for it in tar} == {(0, 0, "", "")}


@pytest.mark.parametrize("name", ["default-cluster", "recv-unknown-size", "two-ranks"])
def test_a_build_in_the_cache_leaves_no_path_in_a_bundle(tmp_path, name):
    build = need_release("4.1")
    cli("bundle", CASES / name, "--simgrid", "4.1", "--no-patch", "--out", tmp_path / "bug.tar.gz")
    files = members(tmp_path / "bug.tar.gz")
    folders = [build.prefix, cache_folder(), Path.home(), tempfile.gettempdir(), ROOT]
    assert [
        (name, it) for name in files for it in folders if f"{it}/".encode() in files[name]
    ] == []


BARE_FAT_TREE = (
    "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
    '<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" '
    'bw="100MBps" lat="0s" topology="FAT_TREE" topo_parameters="2;2,2;1,1;1,1"/></platform>\n'
)


def test_a_crash_while_the_platform_loads_is_bundled_without_a_known_cause(tmp_path, monkeypatch):
    need_release("4.1")
    monkeypatch.setattr(causes, "suspects_of", lambda _: [])
    case = make_case(
        tmp_path / "case", ["compute 1e7"], "n0", files={"platform.xml": BARE_FAT_TREE}
    )
    source = Source(case, Request(), "4.1", "")
    result, _, content = filing.bundle(source, as_zip=False, with_patch=False)
    assert [cause.known for cause in result.causes] == [False]
    (tmp_path / "bug.tar.gz").write_bytes(content)
    files = members(tmp_path / "bug.tar.gz")
    assert files["report.md"].startswith(b"# A replay on SimGrid 4.1: crashed with SIGSEGV")
    assert "bug.tesh" in files
    assert run_case(tmp_path / "bug.tar.gz", simgrid="4.1").recurs


def test_lint_warns_of_a_crash_while_the_platform_loads(tmp_path, monkeypatch):
    need_release("4.1")
    # As if the crash were unknown, so that the inventory did not avoid it.
    monkeypatch.setattr(platform_reading._PlatformReader, "_add_zone_around", lambda *_: None)
    case = make_case(tmp_path, ["compute 1e7"], "n0", files={"platform.xml": BARE_FAT_TREE})
    [problem] = lint(read_case(case), find_build("4.1")).problems
    assert problem.severity == "warning"
    assert "crashes as it loads this platform" in problem.message


def test_an_abort_while_the_platform_loads_is_bundled_with_a_warning(tmp_path):
    twice = '<host id="a" speed="1Gf"/>' + 2 * '<link id="l" bandwidth="1Bps" latency="0s"/>'
    case = make_case(tmp_path / "case", ["compute 1e7"], "a", twice)
    done = cli("bundle", case, "--out", tmp_path / "bug.tar.gz")
    assert "file this only if the platform is sound" in done.stderr
    assert run_case(tmp_path / "bug.tar.gz").recurs


def test_the_text_for_the_tracker_has_round_figures_and_the_function_at_fault(tmp_path):
    cli("bundle", CASES / "usage-exceeds-capacity", "--out", tmp_path / "bug.tar.gz")
    files = members(tmp_path / "bug.tar.gz")
    text = files["report.md"].decode()
    assert "| uplink-3 | 0 s | 160 ms | 18.75 GB/s | 12.5 GB/s | 1.5 | 12-15 |" in text
    assert "At fault: `on_action_state_change`, in `src/instr/instr_platform.cpp`." in text
    assert "Releases affected, of those tried: 3.22.4, 3.23, " in text
    assert not any(ours in text for ours in ("as expected", "Known to", "erdict", "cases/"))
    assert b"as expected" not in files["report.html"].partition(b"<script")[0]
    assert b"from 0 s to 160.000003 ms" in files["result.json"]


def test_a_bundle_of_the_first_format_still_opens():
    result = run_case(DATA / "format-1.tar.gz")
    assert (result.verdict, result.recurs) == ("reproduced", True)


def repacked(tmp_path, extra):
    path = tmp_path / "bundle.tar"
    with tarfile.open(DATA / "format-1.tar.gz") as original, tarfile.open(path, "w") as tar:
        for member in original:
            tar.addfile(member, original.extractfile(member))
        for name, content in extra.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


def test_a_bundle_reads_nothing_outside_itself_and_runs_nothing_in_it(tmp_path):
    top, outside = archive.TOP, CASES / "two-ranks"
    for extra, cause in [
        ({"../escaped": b"x"}, "outside the bundle"),
        ({str(tmp_path / "escaped"): b"x"}, "outside the bundle"),
        ({f"{top}/case/hostfile": str(outside / "hostfile")}, "is a link"),
        ({f"{top}/case/case.toml": f'platform = "{outside}/platform.xml"'.encode()}, "no file"),
        ({f"{top}/case/trace_files.txt": f"{outside}/traces/rank-0.txt\n".encode()}, "no trace at"),
        ({f"{top}/result.json": b"[]"}, "damaged"),
    ]:
        assert cause in run_case(repacked(tmp_path, extra)).problems[0].message
    script = f"touch {tmp_path}/ran\n".encode()
    scripts = {f"{top}/reproduce.sh": script, f"{top}/case/drop-network-model.sh": script}
    assert run_case(repacked(tmp_path, scripts)).recurs
    assert list(snapshot(tmp_path)) == ["bundle.tar"]


def test_a_bundle_over_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "UNPACKED_LIMIT", 10_000)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as big:
        big.writestr("zeros", bytes(10_001))
    assert "over the limit" in run_case(tmp_path / "big.zip").problems[0].message
