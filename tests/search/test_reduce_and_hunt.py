"""`reduce` and `hunt`."""

import shutil
import signal
import subprocess

import pytest
from support import CASES, COMMAND, INPUTS, cli, cli_json, make_case, snapshot, violated

from benchmarks.workload import halo_case
from smpi_repro import run_case
from smpi_repro.base.errors import has_errors
from smpi_repro.base.files import write_files
from smpi_repro.case.editing import Draft
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.model import case_from_files, read_case
from smpi_repro.case.staging import stage
from smpi_repro.lint import lint
from smpi_repro.mpi.actions import SIGNATURES
from smpi_repro.search import executor
from smpi_repro.search.hunt import random_case
from smpi_repro.search.reduce import confirm, passes


def size(folder):
    draft = Draft.of(read_case(folder))
    return len(draft.hosts), draft.actions


def test_the_founding_case_shrinks_to_two_ranks_on_one_host(tmp_path):
    code, summary = cli_json(
        "reduce",
        CASES / "usage-exceeds-capacity",
        "--invariant",
        "host-capacity",
        "--out",
        tmp_path / "small",
    )
    assert (code, summary["minimal"], size(tmp_path / "small")) == (0, True, (2, 6))
    case = read_case(tmp_path / "small")
    assert (len(case.platform.host_names), case.manifest.expect[0].peak_ratio) == (1, 1.5)
    assert run_case(tmp_path / "small").verdict == "reproduced"


def test_a_crash_keeps_its_signal_and_message_and_nothing_is_tried_twice(tmp_path, monkeypatch):
    traces = [
        "compute 1e9; barrier; send 1 0 123456; allreduce 8 0",
        "barrier; recv 0 0 -1; allreduce 8 0",
        "barrier; allreduce 8 0",
    ]
    case = read_case(
        make_case(
            tmp_path / "case", traces, "a b a", manifest='[config]\n"tracing/precision" = "9"'
        )
    )
    tried, perform = [], executor.perform
    monkeypatch.setattr(
        executor, "perform", lambda task: tried.append(repr(stage(task.case))) or perform(task)
    )
    with executor.open_pool(2) as pool:
        reduction = confirm(case, "completes", None, pool, 120)
        reduction.run()
    write_files(tmp_path / "small", reduction.files("title"))
    result = run_case(tmp_path / "small")
    assert (result.verdict, result.signal, reduction.best.config) == ("reproduced", "SIGABRT", {})
    assert [str(action) for trace in reduction.best.traces for action in trace[1:-1]] == [
        "send 1 0 1e5",
        "recv 0 0 -1",
    ]
    assert len(tried) == len(set(tried))


def test_a_deadlock_is_not_traded_for_an_unmatched_receive(tmp_path):
    case = make_case(
        tmp_path / "case", [f"compute 1e9; recv {peer} 0 8; send {peer} 0 8" for peer in (1, 0)]
    )
    cli("reduce", case, "--invariant", "completes", "--out", tmp_path / "small")
    assert (size(tmp_path / "small"), run_case(tmp_path / "small").verdict) == (
        (2, 8),
        "reproduced",
    )


def test_a_solver_bug_is_reduced_though_the_tracer_crashes(tmp_path):
    case = shutil.copytree(CASES / "fatpipe-too-fast", tmp_path / "case")
    cluster = '<cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="1GBps" lat="0s"/>'
    text = (
        (case / "platform.xml")
        .read_text()
        .replace("<zone ", f'<zone id="top" routing="Full">{cluster}<zone ')
    )
    (case / "platform.xml").write_text(text.replace("</zone>", "</zone></zone>"))
    cli(
        "reduce",
        case,
        "--invariant",
        "solver-capacity",
        "--out",
        tmp_path / "small",
        "--budget",
        "0",
    )
    result = run_case(tmp_path / "small")
    assert (result.verdict, violated(result)) == ("reproduced", {"completes", "solver-capacity"})


def test_a_case_that_does_not_fail_is_refused(tmp_path):
    done = cli(
        "reduce", INPUTS / "clean", "--invariant", "host-capacity", "--out", tmp_path / "small"
    )
    assert (done.returncode, "host-capacity holds" in done.stderr, list(tmp_path.iterdir())) == (
        2,
        True,
        [],
    )


def test_with_no_time_the_original_is_the_best(tmp_path):
    arguments = [
        CASES / "usage-exceeds-capacity",
        "--invariant",
        "link-capacity",
        "--out",
        tmp_path / "same",
        "--budget",
        "0",
    ]
    assert cli_json("reduce", *arguments)[1]["minimal"] is False
    assert (size(tmp_path / "same"), run_case(tmp_path / "same").verdict) == (
        (16, 48),
        "reproduced",
    )


def test_ctrl_c_leaves_the_best_case_so_far(tmp_path):
    arguments = [
        "reduce",
        CASES / "usage-exceeds-capacity",
        "--invariant",
        "host-capacity",
        "--out",
        tmp_path / "best",
    ]
    with subprocess.Popen(
        ["env", "--default-signal=INT", *COMMAND, *arguments], stderr=subprocess.PIPE
    ) as process:
        assert b"Ctrl-C keeps" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
    assert (process.returncode, run_case(tmp_path / "best").verdict) == (130, "reproduced")


@pytest.mark.parametrize("pass_", [passes.cut_suffix, passes.drop_actions, passes.round_numbers])
def test_passes_keep_traces_valid(simgrid, pass_):
    for case in [
        case_from_files("halo", halo_case(1, {})),
        *(random_case(3, index) for index in range(12)),
    ]:
        for build in list(pass_(Draft.of(case)))[:6]:
            assert (
                lint(case_from_files("candidate", build().files(Manifest())), simgrid).problems
                == ()
            )


def test_dropped_ranks_are_renumbered_everywhere(tmp_path):
    traces = ["gatherv 1 1 2 3 2", "gatherv 2 1 2 3 2; send 2 0 8", "gatherv 3 1 2 3 2; recv 1 0 8"]
    draft = list(passes.drop_ranks(Draft.of(read_case(make_case(tmp_path, traces, "a b a")))))[-1]()
    assert draft.hosts == ("b", "a")
    assert [list(map(str, trace[1:-1])) for trace in draft.traces] == [
        ["gatherv 2 2 3 1", "send 1 0 8"],
        ["gatherv 3 2 3 1", "recv 0 0 8"],
    ]


def test_generated_cases_are_valid_repeatable_and_use_every_action(simgrid):
    cases = [random_case(0, index) for index in range(250)]
    assert not any(has_errors(lint(case, simgrid).problems) for case in cases)
    assert {
        action.name for case in cases for trace in case.traces for action in trace.actions
    } == SIGNATURES.keys()
    assert stage(random_case(0, 7)) == stage(cases[7]) != stage(random_case(1, 7))


def test_a_hunt_rediscovers_the_founding_bug_and_the_fatpipe_bug(tmp_path):
    rest = [
        word
        for case in CASES.iterdir()
        if case.name in ("waitall-tags", "second-pstate", "display-sizes")
        for word in ("--catalogue", case)
    ]
    code, summary = cli_json("hunt", "--out", tmp_path, "--count", "60", *rest)
    assert (code, "invalid" in summary["verdicts"]) == (0, False)
    assert "waitall-tags" in summary["set_aside"]
    assert not (tmp_path / "waitall-tags").exists()
    assert violated(run_case(tmp_path / "two-ranks")) == {"host-capacity"}
    assert violated(run_case(tmp_path / "fatpipe-too-fast")) == {"solver-capacity"}
    assert {result["verdict"] for result in cli_json("run", tmp_path)[1]["results"]} == {
        "reproduced"
    }


def test_the_same_seed_finds_the_same_things_at_any_number_of_jobs(tmp_path):
    for jobs in ("1", "3"):
        cli("hunt", "--out", tmp_path / jobs, "--seed", "5", "--count", "2", "--jobs", jobs)
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "3") != {}
