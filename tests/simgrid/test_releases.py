"""Building, choosing and bisecting releases. Tests on other releases skip unless those are installed."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.version import Version
from support import (
    CASES,
    UNEQUAL,
    cli,
    cli_json,
    make_case,
    need_program,
    need_release,
    platform,
    snapshot,
)

from smpi_repro import run_case
from smpi_repro.base.files import write_files
from smpi_repro.case.model import read_case
from smpi_repro.case.staging import stage
from smpi_repro.search.bisect import search
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.builds import usable_builds
from smpi_repro.simgrid.releases import releases
from smpi_repro.simgrid.smpirun import Launch, execute
from smpi_repro.simgrid.watchdog import Limits

# A real build takes minutes. This stands in for SimGrid's source, and goes through the real CMake and compiler.
MINIATURE = {
    "CMakeLists.txt": b"""cmake_minimum_required(VERSION 3.19)
project(simgrid CXX)
set(SIMGRID_VERSION_MAJOR "3")
set(SIMGRID_VERSION_MINOR "25")
add_library(simgrid SHARED src/simix/smx_global.cpp)
add_subdirectory(examples-that-do-not-exist)
install(PROGRAMS src/smpi/smpirun DESTINATION bin)
""",
    "src/simix/smx_global.cpp": b"std::string uses_a_header_that_it_does_not_include; char stack[SIGSTKSZ];\n",
    "src/smpi/smpirun": b"#!/bin/sh\necho SimGrid version 3.25.1\n",
}


def test_a_checkout_is_built_once_at_a_time_never_written_to_and_never_half_installed(tmp_path):
    need_program("cmake")
    checkout, cache = tmp_path / "my checkout", {"SMPI_REPRO_CACHE": str(tmp_path / "cache")}
    write_files(checkout, MINIATURE)

    def install(_=None):
        return cli("simgrid", "install", "--source", checkout, env=cache)

    def listed():
        return [
            each["version"]
            for each in cli_json("simgrid", "list", env=cache)[1]["installations"]
            if each["origin"] == "checkout"
        ]

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(install, range(2))
    assert (first.returncode, second.returncode, first.stdout) == (0, 0, second.stdout), (
        first.stderr
    )
    assert (listed(), snapshot(checkout), "compiling" in first.stderr) == (
        ["3.25.1"],
        MINIATURE,
        True,
    )

    (checkout / "src/simix/smx_global.cpp").write_text("not C++\n")
    failed = install()
    assert (failed.returncode, listed()) == (2, [])
    assert "not C++" in Path(failed.stderr.split()[-1]).read_text()


def test_a_download_with_another_hash_is_not_built(tmp_path):
    need_program("cmake")
    (tmp_path / "simgrid-4.1.tar.gz").write_bytes(b"something else")
    pip = {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path),
        "SMPI_REPRO_CACHE": str(tmp_path / "cache"),
    }
    done = cli("simgrid", "install", "4.1", env=pip)
    assert (done.returncode, "DO NOT MATCH THE HASHES" in done.stderr) == (2, True)
    assert list((tmp_path / "cache").glob("simgrid/*")) == []


@pytest.mark.parametrize(
    ("version", "cause"), [("4.1", "apt-get install g++ cmake make perl"), ("3.33", "3.32, 3.34")]
)
def test_what_is_missing_is_named_before_any_build(tmp_path, version, cause):
    done = cli(
        "simgrid",
        "install",
        version,
        env={"PATH": str(tmp_path), "CXX": "", "SMPI_REPRO_CACHE": str(tmp_path)},
    )
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_several_simgrids_give_a_table(simgrid):
    done = cli(
        "run",
        "two-ranks",
        "control-fatpipe",
        "--simgrid",
        simgrid.name,
        "--simgrid",
        simgrid.smpirun,
        cwd=CASES,
    )
    rows = [line.split() for line in done.stdout.splitlines()]
    assert rows[1:3] == [
        ["two-ranks", "reproduced", "reproduced"],
        ["control-fatpipe", "pass", "pass"],
    ]


def test_what_the_library_shows_agrees_with_the_release_history():
    since = {"sleep": "3.24", "location": "3.24", "scan": "3.29", "sendRecv": "3.32"}
    for build in (each for each in usable_builds() if each.origin != "checkout"):
        assert build.library
        for action, version in since.items():
            assert bool(dialect.lacking_action(build, action)) == (build.version < Version(version))
        assert len(dialect.datatype_sizes(build)) == (56 if build.version < Version("3.27") else 60)
        assert dialect.periodicity_is_a_pause(build) == (build.version < Version("3.31"))


def test_on_the_oldest_release_an_action_is_skipped_an_option_renamed_and_the_probe_works():
    oldest = need_release("3.22.4").smpirun
    skipped = run_case(CASES / "late-set-zero", simgrid=oldest)
    assert (skipped.verdict, "no `sleep` action" in skipped.reasons[0]) == ("skipped", True)
    result = run_case(
        CASES / "two-ranks", simgrid=oldest, config={"precision/timing": "1e-9"}, probe=True
    )
    assert (result.verdict, result.invariants["solver-capacity"].status) == ("reproduced", "holds")
    assert result.invariants["host-capacity"].violations[0].ranks == (0, 1)


def test_an_old_release_replays_from_a_prefix_that_its_user_cannot_write_to():
    oldest = need_release("3.22.4")
    as_nobody = {"user": 65534, "group": 65534, "extra_groups": []}
    if os.geteuid() or subprocess.run(["test", "-r", oldest.library], **as_nobody).returncode:
        pytest.skip("needs root, and a cache that other users can read")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, stage(read_case(CASES / "two-ranks")))
        wrapper = folder / "smpirun"
        wrapper.write_text(
            f'#!/bin/sh\nexec setpriv --reuid=65534 --regid=65534 --clear-groups {oldest.smpirun} "$@"\n'
        )
        (folder / "tmp").mkdir()
        for path in (folder, folder / "tmp", wrapper):
            path.chmod(0o777)
        unprivileged = replace(oldest, smpirun=wrapper)
        plain, ours = (
            execute(unprivileged, folder, Launch(2, {}, Limits(60), allowed))
            for allowed in (False, True)
        )
    assert (plain.outcome, ours.outcome, ours.reached, ours.workarounds) == (
        "crash",
        "completed",
        3,
        ("no-privatize",),
    )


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
        return (
            "does not build"
            if str(version) in broken
            else "violated"
            if version >= Version("3.29")
            else "holds"
        )

    found = search([each.version for each in releases()], set(map(Version, installed)), status)
    assert (tuple(map(str, found.change)), list(map(str, found.between))) == (change, broken)
    assert len(asked) == len(set(asked)) <= len(installed) + most_builds


def test_with_no_change_only_the_two_ends_are_built():
    found = search([each.version for each in releases()], {Version("3.32")}, lambda _: "holds")
    assert (found.change, list(map(str, found.statuses))) == (None, ["3.22.4", "3.32", "4.1"])


def test_bisect_finds_the_release_that_broke_clusters():
    need_release("3.28")
    need_release("3.29")
    code, found = cli_json("bisect", CASES / "default-cluster", "--no-build")
    assert (code, found["change"], found["statuses"]["3.28"]) == (0, ["3.28", "3.29"], "holds")


def test_bisect_on_one_release_finds_no_change(simgrid):
    done = cli(
        "bisect",
        CASES / "two-ranks",
        "--invariant",
        "host-capacity",
        "--no-build",
        "--from",
        simgrid.name,
        "--to",
        simgrid.name,
    )
    assert (done.returncode, done.stdout.split()[:2]) == (3, [simgrid.name, "violated"])


@pytest.mark.parametrize("option", ["maxmin/precision", "tracing/filename"])
def test_a_platform_with_a_config_runs_on_the_oldest_release(tmp_path, option):
    text = platform(config=f'<config><prop id="{option}" value="1e-4"/></config>')
    case = make_case(tmp_path, UNEQUAL, files={"platform.xml": text})
    assert run_case(case, simgrid=need_release("3.22.4").smpirun).verdict == "pass"
