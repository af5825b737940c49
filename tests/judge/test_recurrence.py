"""Whether what a bundle's author found is found again."""

import json
from pathlib import Path

import pytest

from smpi_repro import InputError, Result
from smpi_repro.invariants.finding import Finding
from smpi_repro.judge.recurrence import BundledResult
from smpi_repro.judge.request import Request


def parsed(findings, format=1):
    result = {"simgrid": "3.32", "outcome": "completed", "invariants": findings}
    content = json.dumps({"format": format, "results": [result]}).encode()
    return BundledResult.parse(content, Path("bug.tar.gz"))


def repeated(**outcomes):
    return {"deterministic": {"status": "holds", "outcomes": outcomes}}


@pytest.mark.parametrize(
    ("findings", "violated", "probe", "repeat"),
    [
        ({"x": {"status": "violated"}, "y": {"status": "suspected"}}, {"x"}, False, 0),
        ({"solver-capacity": {"status": "holds"}}, set(), True, 0),
        (repeated(completed=2, crash=1), set(), False, 3),
        (repeated(completed=10**9), set(), False, 100),
    ],
)
def test_what_is_read_of_a_result(findings, violated, probe, repeat):
    assert parsed(findings) == BundledResult("3.32", "completed", violated, probe, repeat)


@pytest.mark.parametrize(
    ("findings", "format", "cause"), [({}, 2, "format 2"), ({"x": {}}, 1, "damaged")]
)
def test_a_result_that_cannot_be_read_is_refused(findings, format, cause):
    with pytest.raises(InputError, match=rf"^bug\.tar\.gz: error: .*{cause}"):
        parsed(findings, format)


@pytest.mark.parametrize(("bundled", "asked"), [((True, 3), (False, 1)), ((False, 0), (True, 3))])
def test_a_rerun_does_all_that_the_author_or_the_user_asked(bundled, asked):
    request = Request(probe=asked[0], repeat=asked[1], timeout=5)
    added = BundledResult("3.32", "completed", frozenset(), *bundled).added_to(request)
    assert added == Request(probe=True, repeat=3, timeout=5)


@pytest.mark.parametrize(
    ("statuses", "outcome", "recurs", "news"),
    [
        ("violated violated", "completed", True, "recurs"),
        ("violated violated", "crash", False, "does not recur in full"),
        ("violated holds", "completed", False, "does not recur in full"),
        ("holds holds", "completed", False, "does not recur"),
        ("unchecked unchecked", "crash", False, "does not recur"),
        ("violated unchecked", "completed", None, "cannot be told here"),
        ("violated", "completed", None, "cannot be told here"),
        ("", None, None, "cannot be told here"),
    ],
)
def test_a_finding_recurs_if_all_of_it_does(statuses, outcome, recurs, news):
    findings = dict(zip("xy", map(Finding, statuses.split()), strict=False))
    result = Result(case="c", verdict="fail", invariants=findings, outcome=outcome)
    compared = BundledResult("3.32", "completed", frozenset("xy"), False, 0).compared_with(result)
    assert compared.recurs is recurs
    assert compared.recurrence.endswith(f"{news} (bundled: x, y violated, on SimGrid 3.32).")


def test_with_no_violation_nothing_can_recur():
    compared = parsed({}).compared_with(Result(case="c", verdict="pass"))
    assert compared.recurs is None
    assert compared.recurrence.endswith("no violation (bundled: on SimGrid 3.32).")
