"""That our fixes to SimGrid apply, and what a build with them is. `nox -s proof` runs them."""

import shutil
import subprocess

import pytest
from support import CASES, cli, cli_json, need_program, snapshot

from smpi_repro import SmpiReproError, run_case
from smpi_repro.base.files import write_files
from smpi_repro.simgrid.build import prefixes
from smpi_repro.simgrid.build.edits import Edit, Misplaced
from smpi_repro.simgrid.build.fixes import BugFix, bug_fixes, chosen_fixes
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.build.patches import patch
from smpi_repro.simgrid.build.releases import find_release
from smpi_repro.simgrid.build.sources import with_fixes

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


def test_no_fix_applies_twice(source_4_1):
    for name, fix in bug_fixes().items():
        draft = with_fixes(source_4_1, chosen_fixes([name]))
        with pytest.raises(SmpiReproError, match=f"the fix {name} "):
            fix.apply(draft)


def test_a_fix_holds_no_line_of_simgrids_source(source_4_1):
    for fix in bug_fixes().values():
        for edit in fix.edits:
            theirs = (source_4_1 / edit.file).read_text(encoding="utf-8").splitlines()
            ours = f"{edit.before}{edit.new or ''}{edit.after}".splitlines()
            copied = {line.strip() for line in ours} & {line.strip() for line in theirs}
            assert [line for line in copied if len(line) > 60] == [], fix.name
            anchors = (edit.at, edit.through or "", edit.old or "")
            assert max(len(" ".join(anchor.split())) for anchor in anchors) <= 60, fix.name


@pytest.mark.parametrize("command", [["git", "apply"], ["patch", "-p1", "--fuzz=0"], ["git", "am"]])
def test_the_patch_gives_what_we_build(source_4_1, tmp_path, command):
    need_program(command[0])
    source = shutil.copytree(source_4_1, tmp_path / "source")
    identity = {
        f"GIT_{who}_{what}": "t" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }

    def run(*command, **options):
        env = {"PATH": "/usr/bin:/bin", **identity}
        subprocess.run(command, cwd=source, env=env, check=True, capture_output=True, **options)

    if "am" in command:
        run("sh", "-c", "git init && git add . && git commit -m pristine")
    run(*command, input=cli("simgrid", "patch", "4.1").stdout.encode())
    shutil.rmtree(source / ".git", ignore_errors=True)
    fixed = with_fixes(source_4_1, chosen_fixes(["all"])).edited
    assert snapshot(source) == snapshot(source_4_1) | fixed


def test_a_patch_has_a_message_for_the_fix_and_for_each_that_it_needs(source_4_1):
    text = cli("simgrid", "patch", "4.1", "--fix", "equal-shares").stdout
    named = [line for line in text.splitlines() if line.startswith("Fix: ")]
    assert named == ["Fix: fatpipe-ceiling", "Fix: stale-increments", "Fix: equal-shares"]
    assert "Subject: [PATCH 3/3] Share a bottleneck equally" in text


def test_a_last_line_with_no_newline_is_marked(tmp_path):
    write_files(tmp_path, {"f": TEXT.encode()})
    fix = BugFix("name", "Subject", "Body.", (), (Edit(file="f", at="four", old="f", new="F"),))
    assert patch(tmp_path, [fix]).count(b"our\n\\ No newline at end of file\n") == 2


@pytest.mark.parametrize("verb", ["patch", "install"])
@pytest.mark.parametrize(
    ("is_applied", "fault"),
    [(True, "is in this source already"), (False, "does not apply to src/smpi/colls/gather")],
)
def test_a_fix_that_does_not_fit_a_checkout_is_named(source_4_1, tmp_path, verb, is_applied, fault):
    need_program("cmake")
    checkout = shutil.copytree(source_4_1, tmp_path / "checkout")
    already = with_fixes(source_4_1, chosen_fixes(["leader-rank"])).edited
    changed = already if is_applied else dict.fromkeys(already, b"rewritten\n")
    write_files(checkout, {"CMakeLists.txt": b"", **changed})
    before, cache = snapshot(checkout), {"SMPI_REPRO_CACHE": str(tmp_path / "cache")}
    done = cli("simgrid", verb, "--source", checkout, "--fix", "leader-rank", env=cache)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"the fix leader-rank {fault}" in done.stderr
    assert snapshot(checkout) == before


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
