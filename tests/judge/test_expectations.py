"""What a case states is checked, and hides nothing else."""

import pytest
from support import PAIR, make_case

from smpi_repro import run_case
from smpi_repro.case.manifest import Expectation
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.judge.expectations import mismatch

# With work of 1:2 a host is traced at 1/2 + 1, and with 1:2:3 at 1/3 + 1/2 + 1.
MILD, SEVERE = ["compute 1e9", "compute 2e9"], ["compute 1e9", "compute 2e9", "compute 3e9"]


def expecting(invariant, *descriptions):
    entries = [f'[[expect]]\ninvariant = "{invariant}"\n{keys}\n' for keys in descriptions]
    return f'invariants = ["{invariant}"]\n' + "".join(entries)


@pytest.mark.parametrize(
    ("descriptions", "verdict"),
    [
        (['resource = "a"\npeak_ratio = 1.5'], "fail"),
        (['resource = "a"'], "fail"),
        (['matches = "^a:"'], "fail"),
        (['resource = "b"\npeak_ratio = 1.83333'], "reproduced"),
        (['resource = "a"', 'resource = "b"'], "reproduced"),
        ([""], "reproduced"),
    ],
)
def test_a_worse_violation_elsewhere_is_not_hidden(tmp_path, descriptions, verdict):
    manifest = expecting("host-capacity", *descriptions)
    result = run_case(make_case(tmp_path, MILD + SEVERE, "a a b b b", manifest=manifest))
    assert result.verdict == verdict
    assert verdict != "fail" or "a worse violation" in result.reasons[0]


@pytest.mark.parametrize(
    ("resources", "verdict"),
    [(["rank-0"], "fail"), (["rank-0", "rank-1", "rank-2", "rank-3"], "reproduced")],
)
def test_a_violation_by_another_bug_is_not_hidden(tmp_path, resources, verdict):
    waitall, any_tag = (
        ["send 1 3 1e6", "irecv 0 3 1e6; waitall"],
        ["send 3 3 1e6", "recv 2 -444 1e6"],
    )
    manifest = expecting("messages-paired", *(f'resource = "{name}"' for name in resources))
    result = run_case(make_case(tmp_path, waitall + any_tag, "a b a b", manifest=manifest))
    assert result.verdict == verdict
    assert verdict != "fail" or "another bug (any-tag)" in result.reasons[0]


def test_a_lesser_violation_with_an_unknown_cause_is_not_hidden(tmp_path):
    # SimGrid drops a last line that has no newline, so b does 9 of its 10 Gflop.
    files = {"t/2.txt": "2 init\n2 compute 9e9\n2 compute 1e9"}
    manifest = "verbatim = true\n" + expecting("work-conserved", 'resource = "a"')
    result = run_case(make_case(tmp_path, [*MILD, ""], "a a b", PAIR, manifest, files))
    assert result.verdict == "fail"
    assert "does not explain" in result.reasons[0]


@pytest.mark.parametrize(
    ("keys", "invariants", "verdict"),
    [
        ('invariants = ["host-capacity"]', (), "fail"),
        ("", ["host-capacity"], "fail"),
        ('invariants = ["host-capacity"]\nignore = ["simulated-time"]', (), "pass"),
        ('ignore = ["simulated-time"]', ["host-capacity"], "pass"),
        ('ignore = ["simulated-time"]', ["simulated-time"], "fail"),
    ],
)
def test_a_stated_time_is_checked_unless_it_is_ignored(tmp_path, keys, invariants, verdict):
    case = make_case(tmp_path, ["compute 1e9"], "a", manifest=f"simulated_time = 5.0\n{keys}")
    assert run_case(case, invariants=invariants).verdict == verdict


@pytest.mark.parametrize("tracer", ["simgrid", "solver"])
@pytest.mark.parametrize(
    ("manifest", "trace"),
    [
        ("", "0 compute 4e9\n0 init\n0 compute 1e9\n0 finalize\n"),
        ('[config]\n"smpi/init" = 4', "0 init\n0 compute 1e9\n0 finalize\n"),
    ],
)
def test_the_time_is_the_clocks_and_not_that_since_init(tmp_path, tracer, manifest, trace):
    case = make_case(tmp_path, [""], "a", manifest=manifest, files={"t/0.txt": trace})
    assert run_case(case, tracer=tracer).simulated_time == pytest.approx(5)


@pytest.mark.parametrize(
    ("said", "is_the_same"),
    [("munmap_chunk(): invalid pointer", True), ("recv - returned MPI_ERR_TRUNCATE", False)],
)
def test_damaged_memory_is_one_crash_whichever_check_notices_it(said, is_the_same):
    pattern = r"crashed with SIGABRT: free\(\): invalid pointer"
    expected = Expectation(invariant="completes", outcome="crash", matches=pattern)
    finding = Finding("violated", 1, (Violation("crash", f"crashed with SIGABRT: {said}"),))
    assert (mismatch(expected, finding, "crash", 0) is None) == is_the_same
