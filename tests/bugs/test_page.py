"""docs/known-bugs.md, and the results that `nox -s matrix` keeps in each bug's file."""

import re
from dataclasses import asdict

import pytest
from support import CASES

from smpi_repro.bugs.bug import Results, known_bug, known_bugs, read_bug
from smpi_repro.simgrid.build.fixes import bug_texts
from smpi_repro.simgrid.build.releases import find_release
from tools.known_bugs import PAGE, digest, page, recognition, with_results

NAME, CASE = "leader-rank", "two-level-gather"
SHOWN = {"verdict": "reproduced", "causes": [{"root": asdict(known_bug(NAME).root)}]}


def test_the_page_is_up_to_date():
    assert PAGE.read_text("utf-8") == page(), "run `python tools/known_bugs.py`"


def test_each_result_is_of_its_case_as_it_is_now():
    stale = [
        case
        for bug in known_bugs()
        for case, results in bug.releases.items()
        if results.digest != digest(CASES / case)
    ]
    assert stale == [], "run `nox -s matrix`"


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("changed-capacities", "figures"),
        ("bmf-filling", "message"),
        ("bmf-check", "the case"),
        ("barrier-for-two", "the case, a cure (`smpi/barrier:ompi_basic_linear`)"),
        ("nested-gateway", "signal, observation"),
    ],
)
def test_the_page_tells_how_a_bug_is_really_recognised(name, how):
    assert recognition(known_bug(name).effects[0].signs[0]) == how


def noted(text, release, result):
    return with_results(text, read_bug(NAME, text), find_release(release), {CASE: result})


def test_a_result_changes_only_its_own_lines():
    # The test's own releases, since those of the catalogue change with each `nox -s matrix`.
    text = re.sub(r"\.affected = .*", '.affected = ["3.35", "4.1"]  # a remark', bug_texts()[NAME])
    assert noted(text, "4.1", SHOWN) == text
    assert noted(text, "4.0", SHOWN) == text.replace('"3.35", "4.1"]', '"3.35", "4.0", "4.1"]')
    passing = noted(text, "4.1", {"verdict": "pass", "causes": []})
    moved = f'"3.35"]  # a remark\n{CASE}.passing = ["4.1"]\n'
    assert passing == text.replace('"3.35", "4.1"]  # a remark\n', moved)
    assert noted(passing, "4.1", SHOWN) == text


@pytest.mark.parametrize(
    ("old", "new"), [(r"\[releases\].*\n(.+\n)*\n", ""), (r'digest = "\w+"', 'digest = "other"')]
)
def test_a_new_bug_or_a_changed_case_has_only_the_new_result(old, new):
    text = noted(re.sub(old, new, bug_texts()[NAME]), "3.32", SHOWN)
    results = Results(digest=digest(CASES / CASE), affected=["3.32"])
    assert read_bug(NAME, text).releases == {CASE: results}
