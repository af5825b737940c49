"""That our fixes to SimGrid apply, and what a build with them is. `nox -s proof` runs them."""

import re
import shutil

import pytest
from support import CASES, cli, cli_json

from smpi_repro import SmpiReproError, run_case
from smpi_repro.base.files import write_files
from smpi_repro.simgrid.build import prefixes
from smpi_repro.simgrid.build.edits import Draft, Edit, Misplaced
from smpi_repro.simgrid.build.fixes import Alteration, Series, bug_fixes, chosen_fixes
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.build.releases import find_release
from smpi_repro.simgrid.build.sources import with_fixes
from tools.fixes_page import PAGE, page

TEXT = "one\ntwo and two\nthree\nfour"


@pytest.mark.parametrize(
    ("edit", "edited"),
    [
        ({"at": "and", "before": "<\n", "after": ">\n"}, "one\n<\ntwo and two\n>\nthree\nfour"),
        ({"at": "and", "new": "2\n"}, "one\n2\nthree\nfour"),
        ({"at": "and", "through": "hre", "new": ""}, "one\nfour"),
        ({"at": "hre", "through": "o", "new": "end\n"}, "one\ntwo and two\nend\n"),
        ({"at": "hre", "old": "t", "new": "T"}, "one\ntwo and two\nThree\nfour"),
        ({"at": "one\n", "new": ""}, "two and two\nthree\nfour"),
    ],
)
def test_an_edit_concerns_the_lines_of_its_anchors(edit, edited):
    assert Edit(file="f", **edit).applied_to(TEXT) == edited


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        ({"at": "five"}, "'five' matches 0 times"),
        ({"at": "two"}, "'two' matches 2 times"),
        ({"at": "three", "through": "one"}, "'one' matches 0 times"),
        ({"at": "one", "through": "two"}, "'two' matches 2 times"),
        ({"at": "and", "old": "two"}, "'two' matches 2 times"),
    ],
)
def test_an_anchor_must_match_exactly_once(edit, fault):
    with pytest.raises(Misplaced, match=fault):
        Edit(file="f", new="", **edit).applied_to(TEXT)


def test_each_fix_applies_alone_and_with_all_the_others(source_4_1):
    for name in [*bug_fixes(), "all"]:
        edited = with_fixes(source_4_1, chosen_fixes([name])).edited
        assert edited
        assert all(content != (source_4_1 / file).read_bytes() for file, content in edited.items())


def test_each_fix_knows_a_source_that_has_it(source_4_1):
    for name, fix in bug_fixes().items():
        assert not fix.is_in(Draft(source_4_1)), name
        if any(edit.adds_text for edit in fix.edits):  # the others are known by their test
            assert fix.is_in(with_fixes(source_4_1, chosen_fixes([name]))), name


def test_a_fix_holds_no_line_of_simgrids_source(source_4_1):
    for fix in bug_fixes().values():
        for edit in (*fix.edits, *(it for it in fix.updates if isinstance(it, Edit))):
            theirs = (source_4_1 / edit.file).read_text(encoding="utf-8").splitlines()
            ours = f"{edit.before}{edit.new or ''}{edit.after}".splitlines()
            copied = {line.strip() for line in ours} & {line.strip() for line in theirs}
            assert [line for line in copied if len(line) > 60] == [], fix.name
            anchors = (edit.at, edit.through or "", edit.old or "")
            assert max(len(" ".join(anchor.split())) for anchor in anchors) <= 60, fix.name


def test_a_series_needs_no_later_one_and_alters_only_what_it_promises():
    allowed = {
        Series.CRASHES: {Alteration.FAILURE},
        Series.TRACER: {Alteration.FAILURE, Alteration.TRACE},
        Series.RESULTS: set(Alteration),
    }
    earlier = set()
    for name, fix in bug_fixes().items():
        assert earlier.issuperset(fix.needs), name
        assert allowed[fix.series].issuperset(fix.alters), name
        earlier.add(name)


def test_a_question_is_not_among_all():
    everything = {fix.name for fix in chosen_fixes(["all"])}
    assert bug_fixes().keys() - everything == {"fatpipe-penalty"}


def test_the_page_is_up_to_date():
    assert PAGE.read_text("utf-8") == page(), "run `python tools/fixes_page.py`"


@pytest.mark.parametrize("wanted", ["4.0+fixed", "3.35+leader-rank"])
def test_fixes_are_only_advised_for_the_release_that_takes_them(wanted, tmp_path, monkeypatch):
    monkeypatch.setenv("SMPI_REPRO_CACHE", str(tmp_path))
    with pytest.raises(SmpiReproError) as refusal:
        find_build(wanted)
    assert re.findall(r"simgrid install (\S+)", str(refusal.value)) == ["4.1"]


def test_a_release_that_we_cannot_build_is_not_advised():
    with pytest.raises(SmpiReproError) as refusal:
        find_build("3.33")
    assert "install 3.33" not in str(refusal.value)


def test_a_mistyped_fix_is_refused_wherever_it_is_named(tmp_path):
    remedy = "no fix named 'leader-rnak'; did you mean 'leader-rank'"
    case = shutil.copytree(CASES / "two-level-gather", tmp_path / "case")
    manifest = (case / "case.toml").read_text(encoding="utf-8")
    (case / "case.toml").write_text(manifest.replace("-rank", "-rnak"), encoding="utf-8")
    assert remedy in run_case(case).problems[0].message
    for attempt in (lambda: chosen_fixes(["leader-rnak"]), lambda: find_build("4.1+leader-rnak")):
        with pytest.raises(SmpiReproError, match=remedy):
            attempt()


def test_a_fixed_build_is_found_by_its_fixes_and_never_for_the_release(tmp_path, monkeypatch):
    monkeypatch.setenv("SMPI_REPRO_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SmpiReproError, match=r"simgrid install 4\.1 --fix all"):
        find_build("4.1+fixed")
    for name, label in (("all", "4.1+fixed"), ("leader-rank", "4.1+leader-rank")):
        fixes = chosen_fixes([name])
        prefix = prefixes.release_prefix(find_release("4.1"), optimise=False, bug_fixes=fixes)
        write_files(prefix, {"bin/smpirun": b"#!/bin/sh\necho SimGrid version 4.1\n"})
        (prefix / "bin/smpirun").chmod(0o755)
        prefixes.record_fixes(prefix, fixes)
        assert (find_build(label).prefix, find_build(label).label) == (prefix, label)
    with pytest.raises(SmpiReproError, match="is not installed"):
        find_build("4.1")


@pytest.fixture
def claiming(tmp_path, simgrid):
    """The real SimGrid, under a prefix whose record says that it has these fixes."""

    def claim(*names):
        prefix = tmp_path / "claiming"
        write_files(prefix, {"bin/smpirun": simgrid.smpirun.read_bytes()})
        (prefix / "bin/smpirun").chmod(0o755)
        prefixes.record_fixes(prefix, chosen_fixes(names))
        return prefix

    return claim


def test_a_bug_that_outlives_its_fix_fails_and_is_not_named(claiming):
    prefix = claiming("rab-fallback")
    cases = CASES / "rab-recursion", CASES / "empty-reduce"
    _, document = cli_json("run", *cases, "--simgrid", prefix)
    cured, other = document["results"]
    assert (cured["verdict"], cured["expected"], cured["fixes"]) == ("fail", {}, ["rab-fallback"])
    assert [cause["known"] for cause in cured["causes"]] == [False]
    assert other["verdict"] == "reproduced"
    assert "+rab-fallback" in cli("run", cases[0], "--simgrid", prefix).stdout


def test_the_invariant_of_a_cured_bug_must_still_be_checked(claiming):
    result = run_case(CASES / "calls-named-kernel", simgrid=claiming("call-names"))
    assert (result.verdict, result.invariants["calls-named"].status) == ("fail", "violated")
