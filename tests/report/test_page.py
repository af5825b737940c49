"""`report`."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import (
    CASES,
    DATA,
    INPUTS,
    cli,
    fake_smpicxx,
    fake_smpirun,
    make_case,
    need_program,
    write_paje,
)

from smpi_repro.evidence.capacity import HOST
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.report.page.curves import curves_of
from smpi_repro.report.private import path_hider

# The page allows no script, so a second page frames it and reports what the browser made of it.
FRAME = """<iframe src="page.html" onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  document.body.textContent = JSON.stringify({
    title: page.title,
    scripts: all('script').length,
    widths: all('img').map(image => image.naturalWidth),
    headings: all('h2').map(heading => heading.textContent),
    cell: page.querySelector('td').textContent,
    diagnosis: page.querySelector('.diagnosis').textContent})"></iframe>"""


@pytest.fixture
def report(tmp_path):
    """Writes a page, and gives its text, with each picture's description in the picture's place."""

    def write(*arguments, **options):
        done = cli("report", *arguments, "--out", tmp_path / "page.html", **options)
        assert done.returncode == 0, done.stderr
        source = (tmp_path / "page.html").read_text(encoding="utf-8")
        described = re.sub(r'<img src="[^"]*" alt="([^"]*)">', r"[\1]", source)
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", described)).split())

    return write


def plotted(text):
    return re.search(r"\[Usage and capacity over time of (.*?)\]", text)[1].split(", ")


def chromium(tmp_path, *arguments):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    profile = f"--user-data-dir={tmp_path / 'profile'}"
    command = [need_program("chromium"), *flags, profile, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def test_in_a_browser_markup_stays_text_and_the_pictures_load(tmp_path, report, marked_up, markup):
    report(marked_up)
    frame = tmp_path / "frame.html"
    frame.write_text(FRAME, encoding="utf-8")
    dom = chromium(tmp_path, "--allow-file-access-from-files", "--dump-dom", frame.as_uri())
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert (seen["title"], seen["cell"], seen["scripts"]) == (markup["title"], markup["host"], 0)
    assert seen["widths"] == [1170] * 3  # the usage, the Gantt chart and the histograms
    assert seen["headings"] == [
        "Violations",
        "Usage against capacity",
        "Ranks over time",
        "Profile",
        "Environment",
    ]
    assert seen["diagnosis"].startswith("Known bug. The tracer writes")
    assert not re.search(rb'(src|href)="(?!data:)', (tmp_path / "page.html").read_bytes())


def test_the_page_shows_the_true_trace(report, exchange):
    text = report(exchange)
    assert "rank host recv send compute rank-0 a 1 s 2 s 1 s rank-1 b 3 s 500 ms 500 ms" in text
    assert "rank-0 - 200 MB rank-1 50 MB - 250 MB in 2 messages." in text
    assert "l link 100 MB/s 250 MB 62.5% 100% 62.5%" in text
    assert "Busiest: link l" in text
    assert "[Histograms" in text
    assert "kernel" not in text
    assert plotted(text) == ["host a", "link l", "host b"]


def test_many_ranks_get_a_picture_of_their_bytes(report, ring):
    assert "to each other] from to bytes messages rank-13 rank-0 14 kB 1" in report(ring)


def test_no_probe_makes_one_replay_and_explains_simgrids_trace(tmp_path, report, exchange):
    log = tmp_path / "replays"
    smpirun = fake_smpirun(tmp_path, f'echo "$*" >> "{log}"; exec "$real" "$@"')
    fake_smpicxx(tmp_path)
    text = report(exchange, "--no-probe", "--simgrid", smpirun, env={"SMPI_REPRO_CACHE": tmp_path})
    replays = [line for line in log.read_text(encoding="utf-8").splitlines() if "-replay" in line]
    assert replays
    assert all("-trace " in replay for replay in replays)
    assert "no true trace from the solver: --no-probe" in text
    assert "These figures are the trace's claim" in text
    assert re.search(r"rank host .* rank-0 a .* rank-1 b ", text)
    assert ("every point-to-point call and barrier" in text) == ("kernel " in text)


def test_with_no_compiler_the_page_falls_back_and_says_why(tmp_path, report, exchange):
    smpirun = fake_smpirun(tmp_path, 'exec "$real" "$@"')
    text = report(exchange, "--simgrid", smpirun)
    assert "our replayer needs a compiler, SimGrid's smpicxx, and there is no smpicxx" in text
    assert "all comes from SimGrid's own trace" in text
    assert "[Gantt chart" in text


def test_the_kernel_state_of_a_file_is_explained(tmp_path, report):
    text = report(write_paje(tmp_path, "push 0 S r0 kernel; pop 1 S r0"))
    assert "every point-to-point call and barrier" in text


def test_a_case_whose_tracer_crashes_has_a_full_page(report):
    text = report(INPUTS / "default-cluster")
    assert plotted(text)[0] == "link c_link_0_DOWN"
    for part in ("Busiest: link", "[Gantt chart", "rank host alltoall rank-0 "):
        assert part in text


def test_tracer_chooses_the_trace_that_is_judged(tmp_path, report):
    text = report(CASES / "two-ranks", "--tracer", "solver")
    assert "pass completed at 3 s, traced from the solver" in text
    assert "smpi-repro run two-ranks --tracer solver" in text
    file = DATA / "dialects.paje"
    done = cli("report", file, "--tracer", "solver", "--out", tmp_path / "other.html")
    assert (done.returncode, "--tracer is for a case" in done.stderr) == (2, True)


def test_the_page_has_the_solvers_findings_round_figures_and_the_function_at_fault(report):
    text = report(CASES / "usage-exceeds-capacity")
    assert plotted(text) == ["host node-0", "link uplink-3", "host node-1", "link uplink-4"]
    _, _, unjudged = text.partition("no part of the verdict. trace-matches-solver violated")
    assert "uplink-4 0 s 160 ms 18.75 GB/s 12.5 GB/s 1.5" in unjudged
    assert "At fault: on_action_state_change, in src/instr/instr_platform.cpp." in text


def test_a_link_in_use_is_plotted_beside_a_wrong_host(tmp_path, report):
    traces = ["compute 1e9", "compute 2e9; send 2 0 1e8", "recv 1 0 1e8"]
    assert plotted(report(make_case(tmp_path / "case", traces, "a a b"))) == ["host a", "link l"]


def test_resource_chooses_the_plots_and_a_glob_that_fits_nothing_is_said(tmp_path, report):
    case = CASES / "usage-exceeds-capacity"
    text = report(case, "--resource", "node-2", "--resource", "*-4", "--resource", "nope*")
    assert plotted(text) == ["host node-2", "link uplink-4"]
    assert "no resource in use fits 'nope*'" in text
    done = cli("report", case, "--resource", "nope*", "--no-probe", "--out", tmp_path / "page.html")
    assert "no resource in use fits 'nope*'" in done.stderr


def test_no_absolute_path_is_in_the_page(tmp_path, report, simgrid):
    private = tmp_path / "my secret"

    case = shutil.copytree(CASES / "two-ranks", private / "case")
    deadlock = make_case(private / "deadlock", ["recv 1 0 8; send 1 0 8", "recv 0 0 8; send 0 0 8"])
    cli("run", case, "--out", private / "kept")
    [trace] = private.glob("kept/*/trace.paje")
    texts = [
        report(deadlock, "--simgrid", simgrid.smpirun),
        report(trace, "--platform", case / "platform.xml", "--simgrid", simgrid.smpirun),
    ]
    assert f"smpi-repro run deadlock --simgrid {simgrid.name}" in texts[0]
    assert "smpi-repro check trace.paje --platform platform.xml" in texts[1]
    for text in texts:
        assert "secret" not in text
        assert not re.search(r"[ (']/\w", text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/a b/case/t/0.txt:3: warning", "0.txt:3: warning"),
        ("#0 in f () from /usr/lib/libsimgrid.so.3", "#0 in f () from libsimgrid.so.3"),
        ("raised OSError: '/data/x.csv' (/tmp/y)", "raised OSError: 'x.csv' (y)"),
        ("--cfg path:/opt/profiles", "--cfg path:profiles"),
        ("1 GB/s, </b>, host/model, a / b and https://simgrid.org/doc", None),
    ],
)
def test_paths_are_cut_down_and_other_slashes_stay(text, shown):
    assert path_hider(["/home/a b/case", "relative"])(text) == (shown or text)


def test_thinning_loses_no_peak_and_the_page_stays_small(tmp_path, report):
    usage = np.random.default_rng(0).uniform(10, 90, 100_000)
    usage[54_321] = 250
    changes = [f"set {time} used a {value}" for time, value in enumerate(usage)]
    path = write_paje(tmp_path, ";".join(["set 0 speed a 100", "set 0 cores a 1", *changes]))
    curves = curves_of(HOST, "a", FileEvidence(path), None)
    assert (len(curves.traced), curves.traced.max(), curves.traced.argmax()) == (1000, 250, 543)
    assert np.flatnonzero(curves.excess > 0).tolist() == [543]
    report(path)
    assert (tmp_path / "page.html").stat().st_size < 500_000


def test_the_page_stays_small_with_1024_ranks(tmp_path, report):
    ends = np.random.default_rng(0).uniform(1, 9, 1024)
    containers = "".join(f"create 0 r{rank} R 0 rank-{rank}\n" for rank in range(1024))
    events = [f"push 0 S r{rank} work; pop {end} S r{rank}" for rank, end in enumerate(ends)]
    assert "rank-1023" in report(write_paje(tmp_path, ";".join(events), containers))
    assert (tmp_path / "page.html").stat().st_size < 500_000


@pytest.mark.parametrize(
    "source", [INPUTS / "default-cluster", INPUTS / "clean", DATA / "dialects.paje"]
)
def test_a_report_replaces_its_own_page_and_no_other_file(tmp_path, report, source):
    page = tmp_path / "page.html"
    page.write_bytes(b'<meta name="generator" content="smpi-repro">')
    assert "Environment" in report(source)
    page.write_bytes(b"mine")
    assert (cli("report", source, "--out", page).returncode, page.read_bytes()) == (2, b"mine")


@pytest.mark.parametrize(("name", "is_wrong"), [("three-bottlenecks", True), ("two-ranks", False)])
def test_the_usage_of_a_mistimed_replay_is_marked(report, name, is_wrong):
    page = report(CASES / name, "--tracer", "solver")
    assert ("got this replay's timing wrong" in page) == is_wrong
