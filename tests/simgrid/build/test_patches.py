"""Our fixes as commits: what `simgrid patch` gives, and what git makes of it."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from support import cli, need_program, snapshot

from smpi_repro import SmpiReproError
from smpi_repro.base.files import write_files
from smpi_repro.simgrid.build.commits import Commit, FileChange, commits_for
from smpi_repro.simgrid.build.fixes import REGRESSIONS, bug_fixes, chosen_fixes
from smpi_repro.simgrid.build.patches import mailbox
from smpi_repro.simgrid.build.sources import with_fixes

NO_SETTINGS = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
AUTHOR = "Zoë Test <zoë@test.invalid>"


@pytest.fixture
def checkout(source_4_1, tmp_path):
    folder = shutil.copytree(source_4_1, tmp_path / "check out")
    write_files(folder, {"CMakeLists.txt": b""})
    return folder


def run(folder, *command, **options):
    need_program(command[0])
    env = {"PATH": "/usr/bin:/bin", **NO_SETTINGS}
    done = subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, **options)
    return done.stdout.decode()


def start_a_history(folder):
    run(folder, "git", "init")
    run(folder, "git", "config", "user.name", "Zoë Test")
    run(folder, "git", "config", "user.email", "zoë@test.invalid")
    run(folder, "sh", "-c", "git add . && git commit -m pristine")


def assert_has_what_we_build(folder, pristine):
    for name, content in with_fixes(pristine, chosen_fixes(["all"])).edited.items():
        assert (folder / name).read_bytes() == content, name


def names_in(text):
    return re.findall(r"^Fix: (.*)", text, re.MULTILINE)


@pytest.mark.parametrize("command", [["git", "apply"], ["patch", "-p1", "--fuzz=0"]])
def test_the_patch_gives_what_we_build(source_4_1, checkout, command):
    run(checkout, *command, input=cli("simgrid", "patch", "--source", checkout).stdout.encode())
    assert_has_what_we_build(checkout, source_4_1)


def test_git_takes_the_three_series_as_the_command_advises(source_4_1, checkout, tmp_path):
    start_a_history(checkout)
    out = tmp_path / "the series"
    done = cli("simgrid", "patch", "--source", checkout, "--out", out, env=NO_SETTINGS)
    letters = sorted(out.glob("*/0000-cover-letter.patch"))
    assert [letter.parent.name for letter in letters] == ["1-crashes", "2-tracer", "3-results"]
    assert all("No maintainer" in " ".join(it.read_text("utf-8").split()) for it in letters)
    assert "--fix fatpipe-penalty" in " ".join(letters[2].read_text("utf-8").split())

    run(checkout, "sh", "-c", done.stdout.splitlines()[-1])
    assert_has_what_we_build(checkout, source_4_1)
    log = run(checkout, "git", "log", "--reverse", "--name-only", "--format=%x00%an <%ae>%n%b")
    commits = log.split("\0")[2:]
    for fix, commit in zip(chosen_fixes(["all"]), commits, strict=True):
        assert {AUTHOR, f"Fix: {fix.name}", "ChangeLog", fix.test_file} <= {*commit.splitlines()}
    changelog = (checkout / "ChangeLog").read_text("utf-8")
    assert changelog.endswith((source_4_1 / "ChangeLog").read_text("utf-8"))

    packed = (checkout / "MANIFEST.in").read_text("utf-8").splitlines()
    assert all(
        f"include {REGRESSIONS}/{name}" in packed for name in snapshot(checkout / REGRESSIONS)
    )

    again = cli("simgrid", "patch", "--source", checkout)
    assert (again.returncode, again.stdout) == (0, "")
    assert again.stderr.count("Skipped: ") == len(commits)


def test_with_no_git_identity_nobody_is_made_up(checkout):
    need_program("git")
    done = cli("simgrid", "patch", "--source", checkout, "--fix", "leader-rank", env=NO_SETTINGS)
    assert "From: smpi-repro <smpi-repro@invalid>" in done.stdout
    assert "user.name" in done.stderr


def test_a_folder_in_use_is_left_alone(checkout):
    before = snapshot(checkout)
    assert cli("simgrid", "patch", "4.1", "--out", checkout).returncode == 2
    assert snapshot(checkout) == before


def test_each_fix_can_be_sent_alone_with_all_that_its_test_uses(checkout):
    for name in bug_fixes():
        commits = commits_for(checkout, chosen_fixes([name]))
        files = {change.name: change.new for commit in commits for change in commit.files}
        test = files[bug_fixes()[name].test_file].decode()
        for used in re.findall(r"\$\{(?:src|bin)dir\}/(\S+)", test):
            sources = {f"{REGRESSIONS}/{used}{suffix}" for suffix in ("", ".c", ".cpp")}
            assert sources & files.keys(), name


def test_a_patch_has_a_message_for_the_fix_and_for_each_that_it_needs(source_4_1):
    text = cli("simgrid", "patch", "4.1", "--fix", "equal-shares").stdout
    assert names_in(text) == ["fatpipe-ceiling", "stale-increments", "equal-shares"]
    assert "Subject: [PATCH 3/3] Share a bottleneck equally" in text


def test_a_fix_that_is_left_out_takes_those_that_need_it(checkout):
    done = cli("simgrid", "patch", "--source", checkout, "--without", "stale-increments")
    everything = {fix.name for fix in chosen_fixes(["all"])}
    assert everything - {*names_in(done.stdout)} == {"stale-increments", "equal-shares"}
    assert "equal-shares" in done.stderr
    with pytest.raises(SmpiReproError, match="cannot be had --without stale-increments"):
        chosen_fixes(["equal-shares"], ["stale-increments"])


def test_a_fix_that_simgrid_has_made_is_skipped_and_named(checkout):
    upstream = bug_fixes()["nested-gateway"].upstream
    (checkout / upstream.file).write_text(upstream.text, encoding="utf-8")
    flags = ["--fix", "nested-gateway", "--fix", "leader-rank"]
    done = cli("simgrid", "patch", "--source", checkout, *flags)
    assert names_in(done.stdout) == ["leader-rank"]
    assert "Skipped: nested-gateway, as SimGrid's commit e6de44028d" in done.stderr


@pytest.mark.parametrize("verb", ["patch", "install"])
def test_a_fix_that_does_not_fit_a_checkout_is_named(checkout, tmp_path, verb):
    need_program("cmake")
    rewritten = [*bug_fixes()["leader-rank"].files, *bug_fixes()["bmf-filling"].files]
    write_files(checkout, dict.fromkeys(rewritten, b"rewritten\n"))
    before, cache = snapshot(checkout), {"SMPI_REPRO_CACHE": str(tmp_path / "cache")}
    done = cli("simgrid", verb, "--source", checkout, "--fix", "all", env=cache)
    assert (done.returncode, done.stdout) == (2, "")
    assert "the fix leader-rank does not apply to src/smpi/colls/gather" in done.stderr
    assert re.findall(r"--without (\S+)", done.stderr) == ["leader-rank", "bmf-filling"]
    assert snapshot(checkout) == before


def test_the_name_of_a_fixed_build_leads_to_the_flag_that_makes_it():
    done = cli("simgrid", "install", "4.1+fixed")
    assert (done.returncode, "`4.1 --fix all`" in done.stderr) == (2, True)


def test_a_last_line_with_no_newline_is_marked():
    fix = replace(bug_fixes()["leader-rank"], body="")
    patch = mailbox([Commit(fix, [FileChange("f", b"one\nfour", b"one\nFour")])], None)
    assert patch.count(b"our\n\\ No newline at end of file\n") == 2
