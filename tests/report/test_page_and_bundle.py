"""`report` and `bundle`."""

import html
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import zipfile

import numpy as np
import pytest
from support import (
    CASES,
    DATA,
    INPUTS,
    UNEQUAL,
    cli,
    cli_json,
    make_case,
    need_program,
    snapshot,
    write_paje,
)

from smpi_repro import read_paje, run_case
from smpi_repro.case import archive
from smpi_repro.evidence.of_file import FileEvidence
from smpi_repro.judge.pipeline import judge_file
from smpi_repro.judge.request import Request
from smpi_repro.report.curves import worst_resources

HOST = "<img/src=x/onerror=document.title=1>$\\frac{"
TITLE = "</title><script>document.title='run'</script> | @someone `x`"


@pytest.fixture
def marked_up(tmp_path):
    zone = f'<host id="{html.escape(HOST)}" speed="1Gf"/>'
    return make_case(
        tmp_path / "case", UNEQUAL, f"{HOST} {HOST}", zone, manifest=f"title = {json.dumps(TITLE)}"
    )


def chromium(tmp_path, *arguments):
    quiet = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    )
    quiet += "--disable-component-update --disable-sync" + (
        " --no-sandbox" if os.geteuid() == 0 else ""
    )
    command = [
        need_program("chromium"),
        *quiet.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def test_in_a_browser_markup_stays_text_and_the_pictures_load(tmp_path, marked_up):
    page = tmp_path / "page.html"
    assert cli("report", marked_up, "--out", page).returncode == 0
    # The page allows no script, so a second page frames it and reports what the browser made of it.
    (tmp_path / "frame.html").write_text("""<iframe src="page.html" onload="
      const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
      document.body.textContent = JSON.stringify({
        title: page.title, scripts: all('script').length, widths: all('img').map(each => each.naturalWidth),
        headings: all('h2').map(each => each.textContent), cell: page.querySelector('td').textContent,
        diagnosis: page.querySelector('.diagnosis').textContent})"></iframe>""")
    dom = chromium(
        tmp_path, "--allow-file-access-from-files", "--dump-dom", (tmp_path / "frame.html").as_uri()
    )
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert (seen["title"], seen["cell"], seen["scripts"], seen["widths"]) == (
        TITLE,
        HOST,
        0,
        [1170, 1170],
    )
    assert seen["headings"] == [
        "Violations",
        "Usage against capacity",
        "Ranks over time",
        "Profile",
        "Environment",
    ]
    assert seen["diagnosis"].startswith("The tracer is wrong")
    assert not re.search(r'(src|href)="(?!data:)', page.read_text())


def test_thinning_loses_no_peak_and_the_page_stays_small(tmp_path):
    usage = np.random.default_rng(0).uniform(10, 90, 100_000)
    usage[54_321] = 250
    events = "set 0 speed a 100; set 0 cores a 1;" + ";".join(
        f"set {time} used a {value}" for time, value in enumerate(usage)
    )
    path = write_paje(tmp_path, events)
    evidence = FileEvidence(path)
    result = judge_file(evidence, Request())
    [curves] = worst_resources(evidence, result.invariants, 4)
    assert (len(curves.traced), curves.traced.max(), curves.traced.argmax()) == (1000, 250, 543)
    assert np.flatnonzero(curves.excess > 0).tolist() == [543]
    assert cli("report", path, "--out", tmp_path / "page.html").returncode == 0
    assert (tmp_path / "page.html").stat().st_size < 500_000


@pytest.mark.parametrize(
    "source", [INPUTS / "default-cluster", INPUTS / "clean", DATA / "dialects.paje"]
)
def test_a_report_replaces_its_own_page_and_no_other_file(tmp_path, source):
    page = tmp_path / "page.html"
    page.write_text('<meta name="generator" content="smpi-repro">')
    assert (cli("report", source, "--out", page).returncode, "Environment" in page.read_text()) == (
        0,
        True,
    )
    page.write_text("mine")
    assert (cli("report", source, "--out", page).returncode, page.read_text()) == (2, "mine")


def members(path):
    with tarfile.open(path) as tar:
        return {each.name.partition("/")[2]: tar.extractfile(each).read() for each in tar}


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
    assert (
        "The finding does not recur"
        in cli("run", tmp_path / "bug.tar.gz", "--cfg", "host/model:default").stdout
    )


@pytest.mark.parametrize("name", ["two-ranks", "recv-unknown-size"])
def test_the_same_evidence_gives_the_same_bytes(tmp_path, name):
    for folder in ("one", "other"):
        cli(
            "bundle",
            shutil.copytree(CASES / name, tmp_path / folder),
            "--out",
            tmp_path / f"{folder}.tar.gz",
        )
    assert members(tmp_path / "one.tar.gz") == members(tmp_path / "other.tar.gz")
    assert (tmp_path / "one.tar.gz").read_bytes() == (tmp_path / "other.tar.gz").read_bytes()


def test_a_bundle_has_what_maintainers_ask_for_and_no_secret(tmp_path, marked_up, simgrid):
    variables = {
        "LOADEDMODULES": "gcc/12:boost",
        "OMP_NUM_THREADS": "3",
        "SLURM_JOB_ID": "4242",
        "API_TOKEN": "hunter2",
    }
    cli(
        "bundle",
        marked_up,
        "--out",
        tmp_path / "bug.tar.gz",
        "--cfg",
        "tracing/precision:9",
        env=variables,
    )
    files = members(tmp_path / "bug.tar.gz")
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
    assert all(
        fact in text
        for fact in (
            f"SimGrid: {simgrid.name}",
            "gcc/12:boost",
            "OMP_NUM_THREADS: 3",
            "4242",
            "compiler",
        )
    )
    assert text.startswith("# \\</title\\>\\<script\\>")
    assert "\\| \\@someone \\`x\\`" in text

    subprocess.run(["tar", "xf", "bug.tar.gz"], cwd=tmp_path, check=True)
    only_simgrid = {"PATH": f"{simgrid.smpirun.parent}:/usr/bin:/bin"}
    subprocess.run([tmp_path / archive.TOP / "reproduce.sh"], env=only_simgrid, check=True)
    usage = read_paje(tmp_path / archive.TOP / "case/trace.paje").variables.filter(
        type="speed_used"
    )
    assert usage["value"].max() == 1.5e9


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
    assert run_case(
        repacked(
            tmp_path,
            {f"{top}/{name}": script for name in ("reproduce.sh", "case/drop-network-model.sh")},
        )
    ).recurs
    assert list(snapshot(tmp_path)) == ["bundle.tar"]


def test_a_bundle_over_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "UNPACKED_LIMIT", 10_000)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as big:
        big.writestr("zeros", bytes(10_001))
    assert "over the limit" in run_case(tmp_path / "big.zip").problems[0].message
