"""`bundle`."""

import io
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from support import CASES, DATA, cli, cli_json, snapshot

from smpi_repro import read_paje, run_case
from smpi_repro.case import archive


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


def test_the_text_for_the_tracker_has_round_figures_and_the_function_at_fault(tmp_path):
    cli("bundle", CASES / "usage-exceeds-capacity", "--out", tmp_path / "bug.tar.gz")
    files = members(tmp_path / "bug.tar.gz")
    text = files["report.md"].decode()
    assert "| uplink-3 | 0 s | 160 ms | 18.75 GB/s | 12.5 GB/s | 1.5 | 12-15 |" in text
    assert "At fault: `on_action_state_change`, in `src/instr/instr_platform.cpp`." in text
    assert "Releases affected, of those tried: 3.22.4, 3.23, " in text
    assert not any(ours in text for ours in ("as expected", "Known to", "erdict", "cases/"))
    assert b"as expected" not in files["report.html"]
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
