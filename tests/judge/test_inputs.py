"""Small inputs whose answers were worked out beforehand."""

import shutil

import pytest
from support import CASES, DEFAULT_MODEL, INPUTS, older_than, statuses, violated

from smpi_repro import run_case


@pytest.fixture
def bare(tmp_path):
    """Copies a case without its case.toml, so that all is checked and nothing is expected."""

    def copy(case):
        ignore = shutil.ignore_patterns("case.toml")
        return shutil.copytree(case, tmp_path / case.name, ignore=ignore)

    return copy


@pytest.mark.parametrize(
    ("case", "config", "time", "others"),
    [
        (CASES / "control-four-cores", {}, 1, set()),
        (INPUTS / "fatpipe-three-flows", {}, 1, set()),
        (CASES / "second-pstate", {}, 2, {"capacity-traced"}),
        (CASES / "speed-profile", {}, 3, {"capacity-traced", "work-conserved"}),
        (CASES / "bandwidth-profile", {}, 3, {"capacity-traced", "bytes-conserved"}),
        (CASES / "control-small-message", DEFAULT_MODEL, 6016 * 1.05 / 1.08739e8, set()),
        (INPUTS / "thirteen-equal-ranks", DEFAULT_MODEL, 1301, set()),
    ],
)
def test_no_false_alarm(bare, case, config, time, others):
    result = run_case(bare(case), config=config)
    fixed = case.name == "bandwidth-profile" and not older_than("3.34")
    assert violated(result) == others - ({"capacity-traced"} if fixed else set())
    assert result.simulated_time == pytest.approx(time, rel=1e-4)


@pytest.mark.parametrize(
    ("case", "invariant", "resource", "start", "end", "ratio"),
    [
        (CASES / "two-ranks", "host-capacity", "a", 0, 2, 1.5),
        (CASES / "two-ranks", "work-conserved", "a", 0, 3, 4 / 3),
        (CASES / "late-set-zero", "host-capacity", "a", 1, 2, 1.5),
        (CASES / "three-unequal-flows", "link-capacity", "l", 0, 3, 11 / 6),
        (CASES / "fatpipe-too-fast", "solver-capacity", "fat", 0, 2 / 3, 1.5),
    ],
)
def test_real_bugs(bare, case, invariant, resource, start, end, ratio):
    result = run_case(bare(case), probe=invariant == "solver-capacity")
    worst = result.invariants[invariant].violations[0]
    assert (result.verdict, worst.resource) == ("fail", resource)
    assert (worst.start, worst.end, worst.ratio) == pytest.approx((start, end, ratio))
    assert statuses(result)["time-ordered"] == "violated"
    assert statuses(result)["non-negative"] == "holds"


def test_waitall_leaves_two_starts_and_two_ends():
    assert run_case(INPUTS / "waitall-tags").invariants["messages-paired"].count == 4


def test_nothing_that_needs_simgrids_trace_holds_after_a_crash():
    result = run_case(INPUTS / "default-cluster")
    assert (result.verdict, result.outcome) == ("fail", "crash")
    holding = [name for name, status in statuses(result).items() if status == "holds"]
    assert holding == ["time-possible"]  # by our own trace


def test_link_capacity_never_holds_on_an_untraced_link(bare):
    result = run_case(
        bare(CASES / "split-duplex"),
        config={"tracing/platform/topology": "no"},
        invariants=["link-capacity"],
    )
    if older_than("4"):
        assert (result.verdict, statuses(result)["link-capacity"]) == ("inconclusive", "unchecked")
        assert "l_UP" in result.invariants["link-capacity"].reason
    else:
        assert result.verdict == "pass"


@pytest.mark.parametrize(
    "name",
    [
        "clean",
        "crlf-hostfile",
        "bom-traces",
        "no-final-newline",
        "comment-after-init",
        "slots-hostfile",
        "comment-in-list",
    ],
)
def test_repaired_files_give_the_clean_result(name):
    result = run_case(INPUTS / name)
    assert (result.verdict, len(result.mends)) == ("pass", name != "clean")
    assert result.simulated_time == pytest.approx(3.01000016, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "time", "warning"),
    [
        # Half speed from 0.5 s to 2 s. Repeated every 4 s, it would end at 5.8 s.
        ("trace-file-period", 1.5 + 3.5 + 0.4, "ignores periodicity beside file"),
        ("cdata", 1 + 2, None),
        ("disk-content", 0.1 + 10e-6 + 1_000_016 / 1e8, None),
        ("latin1-platform", 1 + 1_000_016 / 1e8 + 2, None),
    ],
)
def test_a_platform_is_read_as_simgrid_reads_it(name, time, warning):
    result = run_case(INPUTS / name)
    assert (result.verdict, statuses(result)["host-capacity"]) == ("pass", "holds")
    assert result.simulated_time == pytest.approx(time, abs=1e-9)
    assert [warning in problem.message for problem in result.problems] == [True] * bool(warning)


def test_a_tagless_send_is_converted():
    result = run_case(INPUTS / "tagless-send")
    assert result.simulated_time == pytest.approx(1_000_016 / 1e8)
    assert "pre-3.20" in result.mends[0]


@pytest.mark.parametrize(
    ("name", "file", "line", "cause"),
    [
        ("swapped-list", "t/0.txt", 1, "gives this file to rank 1"),
        ("peer-out-of-range", "t/0.txt", 2, "out of range"),
        ("unknown-host", "hostfile", 2, "unknown host 'zz'"),
        ("no-route", "t/0.txt", 3, "no route from host 'a' to host 'b'"),
        ("collective-mismatch", "t/1.txt", 2, "`allreduce` for rank 1 but `bcast` for rank 0"),
        ("recv-without-send", "t/1.txt", 2, "rank 0 never sends"),
        ("decimal-comma", "platform.xml", 6, "the comma makes a list"),
        ("radical-unicode-minus", "platform.xml", 4, "reads '0' and stops"),
        ("link-without-latency", "platform.xml", 7, "has no latency"),
    ],
)
def test_refused_with_file_line_and_cause(name, file, line, cause):
    result = run_case(INPUTS / name)
    problem = result.problems[0]
    assert result.verdict == "invalid"
    assert (problem.file, problem.line) == (str(INPUTS / name / file), line)
    assert cause in problem.message
