"""Waits, wildcards, collectives and options, where lint follows the ranks step by step."""

import pytest
from support import INPUTS, cli, make_case, platform, statuses

from smpi_repro import run_case
from smpi_repro.base.errors import TimingProblem
from smpi_repro.case.case import read_case
from smpi_repro.lint import lint
from smpi_repro.lint.dry_run.orders import BUDGET
from smpi_repro.lint.dry_run.run import DryRun

UNTRACED = {"tracing": "no"}


@pytest.fixture
def problems_in(tmp_path, simgrid):
    def problems(traces, **options):
        case = make_case(tmp_path, traces, "a " * len(traces), **options)
        return lint(read_case(case), simgrid).problems

    return problems


@pytest.mark.parametrize(
    ("name", "file", "line", "cause"),
    [
        ("allgatherv-3", "r0.txt", 2, "3 arguments after its counts"),
        ("init-global2", "r1.txt", 2, "the last `init` of any rank"),
        ("reducescatter-mismatch", "r1.txt", 2, "other sizes than rank 0's"),
        ("wild-surplus", "r0.txt", 3, "rank 1 never receives"),
    ],
)
def test_what_crashes_or_deadlocks_is_refused(name, file, line, cause):
    result = run_case(INPUTS / name)
    error = next(problem for problem in result.problems if problem.severity == "error")
    assert (result.verdict, error.file, error.line) == ("invalid", str(INPUTS / name / file), line)
    assert cause in error.message


@pytest.mark.parametrize(
    ("name", "line", "cause", "time"),
    [
        # With its wait, rank 1 would compute only after 1.01 s, or after 2.02 s.
        ("wait-any-source", 3, "write -556", 1.01),
        ("test-null-stale", 6, "if the test at", 1.5 + 1),
    ],
)
def test_a_wait_that_simgrid_skips_is_named(name, line, cause, time):
    result = run_case(INPUTS / name)
    [problem] = result.problems
    assert (problem.file, problem.line) == (str(INPUTS / name / "r1.txt"), line)
    assert (problem.severity, cause in problem.message) == ("warning", True)
    assert result.simulated_time == pytest.approx(time, abs=1e-3)


def test_the_constant_network_needs_no_route():
    result = run_case(INPUTS / "config-constant", config=UNTRACED, invariants=["completes"])
    assert (result.verdict, result.problems) == ("pass", ())


@pytest.mark.since("3.32", reason="an empty receive polls")
def test_an_empty_receive_does_not_poll():
    result = run_case(INPUTS / "zero-recv")
    assert (result.verdict, statuses(result)["work-conserved"]) == ("fail", "violated")


def test_a_last_line_that_simgrid_drops_is_named_and_no_known_bug_is():
    result = run_case(INPUTS / "wrong-known-cause", allow_known=True)
    [problem] = result.problems
    assert (problem.file, problem.line) == (str(INPUTS / "wrong-known-cause/t/1.txt"), 3)
    assert "SimGrid drops this line" in problem.message
    assert result.verdict == "fail"
    assert not any(cause.known for cause in result.causes)


@pytest.mark.parametrize(
    ("traces", "cause", "outcome"),
    [
        (["send 1 0 1e6; recv 1 0 1e6", "send 0 0 1e6; recv 0 0 1e6"], "rank 1 waits", "deadlock"),
        (["compute 1e6; send 1 0 8", ""], "Actor is gone", "crash"),
        (["recv 1 0 8; send 1 0 8", "compute 1e6; send 0 0 8"], "Actor is gone", "crash"),
        (["send 1 0 8 1", "recv 0 0 8 0"], "sends datatype 1", "crash"),
        (["isend 1 0 8; test 0 1 0; test 0 1 0; wait 0 1 0", "recv 0 0 8"], "only once", "crash"),
    ],
)
def test_a_foreseen_failure_takes_place(tmp_path, problems_in, traces, cause, outcome):
    [problem] = problems_in(traces)
    assert (problem.severity, cause in problem.message) == ("error", True)
    case = make_case(tmp_path, traces, manifest="verbatim = true")
    assert run_case(case, config=UNTRACED).outcome == outcome


@pytest.mark.parametrize(
    "traces",
    [
        ["irecv -555 0 1e6; wait -556 0 0", "send 0 0 1e6"],
        ["irecv 1 0 8; test 1 0 0; wait 1 0 0; irecv 1 0 8; wait 1 0 0", "send 0 0 8; send 0 0 8"],
        ["recv -555 0 8; recv -555 0 8", "send 0 0 8", "send 0 0 8"],
    ],
)
def test_sound_traces_get_no_word(problems_in, traces):
    assert problems_in(traces) == ()


def test_ranks_that_wait_for_each_other_are_an_error_to_lint_and_a_finding_to_run(tmp_path):
    case = make_case(tmp_path, ["recv 1 0 8; send 1 0 8", "recv 0 0 8; send 0 0 8"])
    assert cli("lint", case).returncode == 2
    result = run_case(case)
    assert (result.verdict, result.outcome) == ("fail", "deadlock")
    assert [problem.severity for problem in result.problems] == ["warning"]


def test_a_race_is_only_a_warning(problems_in):
    [problem] = problems_in(["recv -555 0 8; recv 1 0 8", "send 0 0 8", "send 0 0 8"])
    assert (type(problem), problem.severity, problem.line) == (TimingProblem, "warning", 3)


def test_an_empty_collective_too_many_is_no_error(tmp_path, problems_in):
    traces = ["compute 1e7", "scatterv 0 0 0 1"]
    [problem] = problems_in(traces)
    assert (problem.severity, "missing for rank 0" in problem.message) == ("warning", True)
    assert run_case(make_case(tmp_path, traces), config=UNTRACED).outcome == "completed"


def test_a_scatterv_holds_ranks_back_under_any_selector(problems_in):
    traces = ["recv 1 0 8; scatterv 8 8 8", "scatterv 8 8 8; send 0 0 8"]
    [problem] = problems_in(traces, manifest='[config]\n"smpi/coll-selector" = "ompi"')
    assert "rank 1 waits for rank 0 to join a collective" in problem.message


def test_the_platforms_own_config_counts(problems_in):
    traces = ["send 1 0 8; recv 1 0 8", "send 0 0 8; recv 0 0 8"]
    assert problems_in(traces) == ()
    config = '<config><prop id="smpi/send-is-detached-thresh" value="0"/></config>'
    [problem] = problems_in(traces, files={"platform.xml": platform(config=config)})
    assert "would deadlock" in problem.message


@pytest.mark.parametrize(
    ("last", "others_last", "severities"),
    [
        ("", "", set()),
        ("recv -555 0 8", "", {"error"}),
        ("", "send 0 0 1e6", {"error"}),
        ("recv 1 5 8; send 1 5 8", "recv 0 5 8; send 0 5 8", {"error"}),
    ],
)
def test_with_too_many_orders_to_try_a_sure_deadlock_is_still_an_error(
    problems_in, last, others_last, severities
):
    sends = "send 0 0 1e6;" * 50
    traces = ["recv -555 0 1e6;" * 100 + last, sends + others_last, sends]
    assert {problem.severity for problem in problems_in(traces)} == severities


@pytest.mark.parametrize("action", ["allgather 8 8", "alltoall 8 8", "scan 8 0", "allreduce 8 0"])
def test_a_collective_costs_no_message_between_every_two_ranks(problems_in, monkeypatch, action):
    ranks, posted, post = 200, [], DryRun.post
    monkeypatch.setattr(DryRun, "post", lambda *given: posted.append(post(*given)))
    assert problems_in([action] * ranks) == ()
    assert ranks < len(posted) <= 4 * ranks < BUDGET


def test_a_phase_that_repeats_is_followed_once(problems_in, monkeypatch):
    posted, post = [], DryRun.post
    monkeypatch.setattr(DryRun, "post", lambda *given: posted.append(post(*given)))
    exchange = "compute {0}; irecv {1} 0 1e6; isend {1} 0 1e6; waitall;"
    traces = ["".join(exchange.format(flops, peer) for flops in range(100)) for peer in (1, 0)]
    assert problems_in(traces) == ()
    assert len(posted) == 2 * 4  # the first phase differs, by its `init`


@pytest.mark.parametrize(
    ("traces", "line"),
    [
        (
            ["barrier;" * 9 + "recv 1 0 8; send 1 0 8", "barrier;" * 9 + "recv 0 0 8; send 0 0 8"],
            11,
        ),
        # Taken once each, these phases would be sound.
        (["send 1 0 8; barrier;" * 9 + "barrier", "barrier;" * 9 + "recv 0 0 8; barrier"], 4),
        (
            [
                "isend 1 0 8; barrier;" + "wait 0 1 0; barrier;" * 9,
                "recv 0 0 8; barrier;" + "barrier;" * 9,
            ],
            6,
        ),
    ],
)
def test_repeats_hide_no_fault(problems_in, traces, line):
    assert [problem.line for problem in problems_in(traces)] == [line]
