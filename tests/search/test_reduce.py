"""`reduce`, and its passes."""

import doctest
import shutil
import signal
import subprocess

import pytest
from support import CASES, COMMAND, INPUTS, PAIR, cli, cli_json, make_case, violated

from benchmarks.workload import halo_case
from smpi_repro import run_case
from smpi_repro.base.errors import CycleProblem
from smpi_repro.base.files import write_files
from smpi_repro.case.case import case_from_files, read_case
from smpi_repro.case.draft import Draft
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.staging import stage
from smpi_repro.lint import lint
from smpi_repro.search import executor
from smpi_repro.search.hunt import random_case
from smpi_repro.search.reduce import confirm, passes
from smpi_repro.search.reduce.units import units

OVERSHOOT = CASES / "usage-exceeds-capacity"
EXPECT_DEADLOCK = '[[expect]]\ninvariant = "completes"\noutcome = "deadlock"\n'


def reduce_command(case, invariant, out):
    return ["reduce", case, "--invariant", invariant, "--out", out]


def ranks_and_actions(folder):
    draft = Draft.of(read_case(folder))
    return len(draft.hosts), draft.actions


def texts(draft):
    """Each rank's actions between `init` and `finalize`."""
    return [[str(action) for action in actions[1:-1]] for actions in draft.traces]


def test_sixteen_ranks_that_overshoot_shrink_to_two_on_one_host(tmp_path):
    small = tmp_path / "small"
    code, summary = cli_json(*reduce_command(OVERSHOOT, "host-capacity", small))
    assert (code, summary["minimal"]) == (0, True)
    assert ranks_and_actions(small) == (2, 6)
    case = read_case(small)
    assert len(case.platform.host_names) == 1
    assert case.manifest.expect[0].peak_ratio == 1.5
    assert run_case(small).verdict == "reproduced"


def test_a_crash_keeps_its_signal_and_message_and_nothing_is_tried_twice(tmp_path, monkeypatch):
    traces = [
        "compute 1e9; barrier; send 1 0 123456; allreduce 8 0",
        "barrier; recv 0 0 -1; allreduce 8 0",
        "barrier; allreduce 8 0",
    ]
    manifest = '[config]\n"tracing/precision" = "9"'
    case = read_case(make_case(tmp_path / "case", traces, "a b a", manifest=manifest))
    tried = []
    perform = executor.perform

    def note_and_perform(task, on_progress):
        tried.append(repr(stage(task.case)))
        return perform(task, on_progress)

    monkeypatch.setattr(executor, "perform", note_and_perform)
    with executor.open_pool(2) as pool:
        reduction = confirm(case, "completes", None, pool, 120)
        reduction.run()
    write_files(tmp_path / "small", reduction.files("title"))
    result = run_case(tmp_path / "small")
    assert (result.verdict, result.signal) == ("reproduced", "SIGABRT")
    assert reduction.best.config == {}
    assert texts(reduction.best) == [["send 1 0 1e5"], ["recv 0 0 -1"]]
    assert len(tried) == len(set(tried))


def test_a_deadlock_is_not_traded_for_an_unmatched_receive(tmp_path):
    traces = [f"compute 1e9; recv {peer} 0 8; send {peer} 0 8" for peer in (1, 0)]
    small = tmp_path / "small"
    cli(*reduce_command(make_case(tmp_path / "case", traces), "completes", small))
    assert ranks_and_actions(small) == (2, 8)
    assert run_case(small).verdict == "reproduced"


def test_a_warning_about_the_routes_of_collectives_lets_no_unmatched_receive_in(tmp_path):
    chain = f'<host id="c" speed="1Gf"/>{PAIR}<route src="b" dst="c"><link_ctn id="l"/></route>'
    traces = [
        "recv 1 0 8; send 1 0 8; bcast 8 0",
        "recv 0 0 8; send 0 0 8; send 2 0 8; bcast 8 0",
        "recv 1 0 8; bcast 8 0",
    ]
    case = make_case(tmp_path / "case", traces, "a b c", chain)
    assert "the collectives may need" in str(run_case(case).problems)
    cli(*reduce_command(case, "completes", tmp_path / "small"))
    result = run_case(tmp_path / "small")
    assert (result.verdict, list(map(type, result.problems))) == ("reproduced", [CycleProblem])


def test_a_deadlock_by_an_unmatched_receive_shrinks_to_that_receive(tmp_path):
    traces = ["compute 1e9; send 1 0 8", "recv 0 0 8; recv 0 7 8"]
    case = make_case(tmp_path / "case", traces, manifest=EXPECT_DEADLOCK)
    small = tmp_path / "small"
    cli(*reduce_command(case, "completes", small))
    reduced = read_case(small)
    assert texts(Draft.of(reduced)) == [[], ["recv 0 7 8"]]
    assert reduced.manifest.expect[0].reason.startswith("deadlock at simulated time")
    assert "waits for" not in reduced.manifest.expect[0].reason
    assert run_case(small).verdict == "reproduced"


def test_a_solver_bug_is_reduced_though_the_tracer_crashes(tmp_path):
    case = shutil.copytree(CASES / "fatpipe-too-fast", tmp_path / "case")
    cluster = '<cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="1GBps" lat="0s"/>'
    text = (case / "platform.xml").read_text(encoding="utf-8")
    text = text.replace("<zone ", f'<zone id="top" routing="Full">{cluster}<zone ')
    text = text.replace("</zone>", "</zone></zone>")
    (case / "platform.xml").write_text(text, encoding="utf-8")
    cli(*reduce_command(case, "solver-capacity", tmp_path / "small"), "--budget", "0")
    result = run_case(tmp_path / "small")
    assert (result.verdict, violated(result)) == ("reproduced", {"completes", "solver-capacity"})


def test_a_case_that_does_not_fail_is_refused(tmp_path):
    done = cli(*reduce_command(INPUTS / "clean", "host-capacity", tmp_path / "small"))
    assert done.returncode == 2
    assert "host-capacity holds" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_with_no_time_the_original_is_the_best(tmp_path):
    same = tmp_path / "same"
    _, summary = cli_json(*reduce_command(OVERSHOOT, "link-capacity", same), "--budget", "0")
    assert summary["minimal"] is False
    assert ranks_and_actions(same) == (16, 48)
    assert run_case(same).verdict == "reproduced"


@pytest.mark.usefixtures("simgrid")
def test_ctrl_c_leaves_the_best_case_so_far(tmp_path):
    arguments = reduce_command(OVERSHOOT, "host-capacity", tmp_path / "best")
    command = ["env", "--default-signal=INT", *COMMAND, *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert b"Ctrl-C keeps" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert run_case(tmp_path / "best").verdict == "reproduced"


@pytest.mark.parametrize("pass_", [passes.cut_suffix, passes.drop_actions, passes.round_numbers])
def test_passes_keep_traces_valid(simgrid, pass_):
    halo = case_from_files("halo", halo_case(1, {}))
    for case in [halo, *(random_case(3, index) for index in range(12))]:
        for build in list(pass_(Draft.of(case)))[:6]:
            candidate = case_from_files("candidate", build().files(Manifest()))
            assert lint(candidate, simgrid).problems == ()


def test_the_examples_of_the_passes_run():
    assert doctest.testmod(passes) == (0, 2)


def test_a_message_goes_with_its_waits_and_a_collective_with_all_its_ranks(tmp_path):
    traces = [
        "isend 1 3 8; compute 1; wait 0 1 3; barrier",
        "irecv -555 -444 8; compute 1; waitall; barrier",
    ]
    draft = Draft.of(read_case(make_case(tmp_path, traces)))
    assert units(draft.traces) == [
        [(0, 1), (0, 3), (1, 1)],
        [(0, 2)],
        [(1, 2)],
        [(1, 3)],
        [(0, 4), (1, 4)],
    ]


def test_dropped_ranks_are_renumbered_everywhere(tmp_path):
    traces = ["gatherv 1 1 2 3 2", "gatherv 2 1 2 3 2; send 2 0 8", "gatherv 3 1 2 3 2; recv 1 0 8"]
    original = Draft.of(read_case(make_case(tmp_path, traces, "a b a")))
    *_, without_rank_0 = passes.drop_ranks(original)
    draft = without_rank_0()
    assert draft.hosts == ("b", "a")
    assert texts(draft) == [["gatherv 2 2 3 1", "send 1 0 8"], ["gatherv 3 2 3 1", "recv 0 0 8"]]
