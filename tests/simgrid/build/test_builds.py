"""Telling builds apart, and choosing one. Each prefix here is a script that prints a version."""

import os
import re
from dataclasses import replace

import pytest
from packaging.version import Version
from support import CASES, cli, cli_json

from smpi_repro import SmpiReproError
from smpi_repro.simgrid.build import prefixes, releases
from smpi_repro.simgrid.build.compiling import install_release
from smpi_repro.simgrid.build.installed import find_build, installed_release
from smpi_repro.simgrid.build.releases import Fix, find_release

OTHER_FIX = Fix("other", ("src/file.cpp",), old="wrong", new="right")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, and no SimGrid besides."""
    monkeypatch.setenv("SMPI_REPRO_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("SMPI_REPRO_SIMGRID", raising=False)
    return tmp_path / "simgrid"


def make_prefix(prefix, version, fixes=None):
    """With no `fixes` it has no record, like one that was installed by hand."""
    smpirun = prefix / "bin/smpirun"
    smpirun.parent.mkdir(parents=True)
    smpirun.write_text(f"#!/bin/sh\necho SimGrid version {version}\n", encoding="utf-8")
    smpirun.chmod(0o755)
    if fixes is not None:
        prefixes.record_fixes(prefix, fixes)
    return prefix


def test_two_prefixes_of_one_version_have_two_ids_that_last(cache):
    first = make_prefix(cache / "3.32", "3.32")
    second = make_prefix(cache / "3.32-fixed", "3.32")
    for prefix in (first, second):
        os.utime(prefix / "bin/smpirun", (0, 0))
    ids = {find_build(str(prefix)).id for prefix in (first, second)}
    assert len(ids) == 2
    assert all(re.fullmatch(r"3\.32-[0-9a-f]{8}", build_id) for build_id in ids)

    _, listed = cli_json("simgrid", "list")
    assert {build["id"] for build in listed["installations"]} == ids
    assert set(listed["installations"][0]) == {"version", "id", "origin", "smpirun", "fixes"}
    assert ids <= set(cli("simgrid", "list").stdout.split())


def test_a_build_has_one_id_however_it_is_named(cache, tmp_path):
    prefix = make_prefix(cache / "3.32", "3.32")
    (tmp_path / "link").symlink_to(prefix)
    names = ["3.32", prefix, prefix / "bin/smpirun", tmp_path / "link"]
    assert len({find_build(str(name)).id for name in names}) == 1


@pytest.mark.parametrize(
    ("folder", "fixes"),
    [
        ("3.32-fixed", None),
        ("3.32-fixed", []),
        ("3.32", [OTHER_FIX]),
        ("3.32-optimised", [OTHER_FIX]),
        ("source-simgrid-01234567", None),
    ],
)
def test_only_a_stock_build_answers_for_its_version(cache, folder, fixes):
    prefix = make_prefix(cache / folder, "3.32", fixes)
    assert find_build(str(prefix)).name == "3.32"
    with pytest.raises(SmpiReproError, match="is not installed"):
        find_build("3.32")
    assert "3.32" in cli_json("simgrid", "list")[1]["buildable"]
    bisected = cli("bisect", CASES / "two-ranks", "--invariant", "completes", "--no-build")
    assert "no release to try" in bisected.stderr


def test_a_fixed_build_does_not_answer_through_a_link_on_path(cache, tmp_path):
    prefix = make_prefix(cache / "3.32-fixed", "3.32", [OTHER_FIX])
    (tmp_path / "bin").symlink_to(prefix / "bin")
    assert find_build().fixes == ("other",)
    assert installed_release(Version("3.32")) is None


def test_the_default_is_the_newest_stock_build(cache):
    make_prefix(cache / "4.1-fixed", "4.1", [OTHER_FIX])
    make_prefix(cache / "3.28", "3.28")
    stock = make_prefix(cache / "3.32", "3.32")
    assert find_build().prefix == stock


def test_a_prefix_with_a_damaged_record_answers_for_no_version(cache):
    prefix = make_prefix(cache / "4.1", "4.1")
    (prefix / prefixes.RECORD).write_bytes(b"[")
    assert installed_release(Version("4.1")) is None
    assert prefixes.release_prefix(find_release("4.1"), optimise=False) != prefix


@pytest.mark.parametrize("folder", ["3.35", "4.1", "4.1-optimised"])
def test_a_prefix_with_no_record_has_no_fixes_and_is_not_rebuilt(cache, folder):
    version, _, optimised = folder.partition("-")
    prefix = make_prefix(cache / folder, version)
    assert (find_build(version).prefix, find_build(version).fixes) == (prefix, ())
    release = find_release(version)
    assert install_release(release, optimise=bool(optimised), jobs=1, on_progress=print) == prefix


def test_with_no_record_a_release_that_needs_a_fix_is_to_be_installed_again(cache):
    prefix = make_prefix(cache / "3.22.4", "3.22.4")
    with pytest.raises(SmpiReproError, match=r"run `smpi-repro simgrid install 3\.22\.4`"):
        find_build("3.22.4")
    assert prefixes.release_prefix(find_release("3.22.4"), optimise=False) != prefix


def test_a_build_stops_answering_once_its_fix_has_changed(cache, monkeypatch):
    release = find_release("3.24")
    make_prefix(prefixes.release_prefix(release, optimise=False), "3.24", release.fixes)
    assert installed_release(release.version)

    monkeypatch.setitem(releases.table()["fixes"]["constant-signal-stack"], "new", "32768")
    assert installed_release(release.version) is None
    assert not prefixes.release_prefix(find_release("3.24"), optimise=False).exists()


def test_a_build_with_more_fixes_does_not_take_the_stock_ones_place(cache):
    stock = find_release("4.1")
    fixed = replace(stock, fixes=(OTHER_FIX,))
    assert prefixes.release_prefix(stock, optimise=False) == cache / "4.1"
    assert prefixes.release_prefix(fixed, optimise=False) != cache / "4.1"


def test_several_simgrids_give_a_table(simgrid):
    both = ["--simgrid", simgrid.name, "--simgrid", simgrid.smpirun]
    done = cli("run", "two-ranks", "control-fatpipe", *both, cwd=CASES)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert rows[1:3] == [
        ["two-ranks", "reproduced", "reproduced", "ptask_L07"],
        ["control-fatpipe", "pass", "pass", "ptask_L07"],
    ]
