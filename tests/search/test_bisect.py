"""Finding the release that changed."""

import pytest
from click.testing import CliRunner
from packaging.version import Version
from support import CASES, cli, cli_json, need_release

from smpi_repro.cli import searching
from smpi_repro.search.bisect import search
from smpi_repro.simgrid.build.compiling import BuildFailed
from smpi_repro.simgrid.build.releases import releases

VERSIONS = [release.version for release in releases()]


@pytest.mark.parametrize(
    ("installed", "broken", "change", "most_builds"),
    [
        (["3.28", "3.29"], [], ("3.28", "3.29"), 0),
        (["3.22.4", "3.28", "3.32", "4.1"], [], ("3.28", "3.29"), 2),
        (["3.32"], [], ("3.28", "3.29"), 5),
        ([], [], ("3.28", "3.29"), 6),
        (["3.28", "3.32"], ["3.29"], ("3.28", "3.30"), 2),
    ],
)
def test_the_search_builds_only_what_it_needs(installed, broken, change, most_builds):
    asked = []

    def status(version):
        asked.append(str(version))
        if str(version) in broken:
            return "does not build"
        return "violated" if version >= Version("3.29") else "holds"

    found = search(VERSIONS, set(map(Version, installed)), status)
    assert (tuple(map(str, found.change)), list(map(str, found.between))) == (change, broken)
    assert len(asked) == len(set(asked)) <= len(installed) + most_builds


def test_with_no_change_only_the_two_ends_are_built():
    found = search(VERSIONS, {Version("3.32")}, lambda _: "holds")
    assert (found.change, list(map(str, found.statuses))) == (None, ["3.22.4", "3.32", "4.1"])


def test_bisect_finds_the_release_that_broke_clusters():
    need_release("3.28")
    need_release("3.29")
    code, found = cli_json("bisect", CASES / "default-cluster", "--no-build")
    assert (code, found["change"], found["statuses"]["3.28"]) == (0, ["3.28", "3.29"], "holds")


def test_bisect_on_one_release_finds_no_change(simgrid):
    only_this = ["--no-build", "--from", simgrid.name, "--to", simgrid.name]
    done = cli("bisect", CASES / "two-ranks", "--invariant", "host-capacity", *only_this)
    assert (done.returncode, done.stdout.split()[:2]) == (3, [simgrid.name, "violated"])


def test_bisect_asks_for_builds_that_are_quick_to_compile(simgrid, monkeypatch):
    asked = []

    def fail_to_build(release, *, optimise, **_):
        asked.append((release.name, optimise))
        raise BuildFailed("no compiler")

    monkeypatch.setattr("smpi_repro.cli.simgrid.install_release", fail_to_build)
    monkeypatch.setattr("smpi_repro.search.bisect.installed_releases", dict)
    flags = ["--invariant", "host-capacity", "--from", "3.28", "--to", "3.28"]
    CliRunner().invoke(searching.bisect, [str(CASES / "two-ranks"), *flags])
    assert asked == [("3.28", False)]
