"""The text of `report`'s page. test_browser.py has its charts."""

import html
import re
import shutil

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
    write_paje,
)

from smpi_repro.evidence.capacity import HOST
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.report.page.curves import loads_in_traces, sliced_curves
from smpi_repro.report.private import path_hider


@pytest.fixture
def report(tmp_path):
    """Writes a page, and gives its text, with a chart's heading or its name in brackets."""

    def write(*arguments, **options):
        done = cli("report", *arguments, "--out", tmp_path / "page.html", **options)
        assert done.returncode == 0, done.stderr
        source = (tmp_path / "page.html").read_text(encoding="utf-8")
        source = re.sub(r"(?s)<(script|style).*?</\1>", "", source)
        source = re.sub(
            r'<h4>([^<]*?) ?(<span.*)?</h4>\n<div class="usage">', r"[usage of \1]", source
        )
        source = re.sub(r'<div (?:id|class)="(timeline|traffic|histogram)">', r"[\1]", source)
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", source)).split())

    return write


def plotted(text):
    return re.findall(r"\[usage of (.*?)\]", text)


def test_a_run_that_passes_is_no_bug_report(report, exchange):
    text = report(exchange, "--tracer", "solver")
    assert not re.search("Violations|reproduce|None was found|bug", text)
    assert text.index("[timeline]") < text.index("Checks holds completes")
    assert "To check it again: smpi-repro run exchange --tracer solver" in text


def test_a_fault_comes_before_the_charts(report):
    text = report(CASES / "two-ranks")
    assert text.index("To reproduce") < text.index("Violations") < text.index("[timeline]")


def test_a_command_in_a_sentence_is_set_as_code(tmp_path, report, ring):
    assert "`" not in report(ring)
    assert "<code>smpi-repro profile --csv</code>" in (tmp_path / "page.html").read_text("utf-8")


def test_a_page_with_no_chart_has_no_script(tmp_path, report):
    report(make_case(tmp_path / "case", ["recv 1 0 8; send 1 0 8", "recv 0 0 8; send 0 0 8"]))
    page = (tmp_path / "page.html").read_text("utf-8")
    assert ("<script" in page, "script-src 'none'" in page) == (False, True)


def test_the_page_shows_the_true_trace(report, exchange):
    text = report(exchange)
    assert "rank host recv send compute rank-0 a 1 s 2 s 1 s rank-1 b 3 s 500 ms 500 ms" in text
    assert "rank-0 - 200 MB rank-1 50 MB - 250 MB in 2 messages." in text
    assert "l link 100 MB/s 250 MB 62.5% 100% 62.5%" in text
    assert "Busiest: link l" in text
    assert "[histogram]" in text
    assert "kernel" not in text
    assert plotted(text) == ["host a", "link l", "host b"]


def test_many_ranks_get_a_picture_of_their_bytes(report, ring):
    assert "[traffic] from to bytes messages rank-13 rank-0 14 kB 1" in report(ring)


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
    assert "[timeline]" in text


def test_the_kernel_state_of_a_file_is_explained(tmp_path, report):
    text = report(write_paje(tmp_path, "push 0 S r0 kernel; pop 1 S r0"))
    assert "every point-to-point call and barrier" in text


def test_a_case_whose_tracer_crashes_has_a_full_page(report):
    text = report(INPUTS / "default-cluster")
    assert plotted(text)[0] == "link c_link_0_DOWN"
    for part in ("Busiest: link", "[timeline]", "rank host alltoall rank-0 "):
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


def test_thinning_loses_no_peak(tmp_path, report):
    usage = np.random.default_rng(0).uniform(10, 90, 100_000)
    usage[54_321] = 250
    changes = [f"set {time} used a {value}" for time, value in enumerate(usage)]
    path = write_paje(tmp_path, ";".join(["set 0 speed a 100", "set 0 cores a 1", *changes]))
    curves = sliced_curves(loads_in_traces(HOST, "a", FileEvidence(path), None), 1000)
    assert (len(curves.peak), curves.peak.max(), curves.peak.argmax()) == (1000, 250, 543)
    assert np.flatnonzero(curves.excess > 0).tolist() == [543]
    assert curves.mean.mean() == pytest.approx(usage[:-1].mean())
    report(path)
    assert b"2.5 times its capacity" in (tmp_path / "page.html").read_bytes()


def test_the_page_stays_small_with_1024_ranks(tmp_path, report):
    ends = np.random.default_rng(0).uniform(1, 9, 1024)
    containers = "".join(f"create 0 r{rank} R 0 rank-{rank}\n" for rank in range(1024))
    events = [f"push 0 S r{rank} work; pop {end} S r{rank}" for rank, end in enumerate(ends)]
    assert "rank-1023" in report(write_paje(tmp_path, ";".join(events), containers))
    assert (tmp_path / "page.html").stat().st_size < 2_000_000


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
