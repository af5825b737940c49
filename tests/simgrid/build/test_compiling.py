"""Building releases and checkouts, with their fixes."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from support import cli, cli_json, need_program, snapshot

from smpi_repro import SmpiReproError
from smpi_repro.base.files import write_files
from smpi_repro.simgrid.build import compiling
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.build.prefixes import has_fortran
from smpi_repro.simgrid.build.releases import Fix, find_release
from smpi_repro.simgrid.build.sources import copy_with_fixes

SOURCE_FILE = "src/simix/smx_global.cpp"
# A real build takes minutes. This stands in for SimGrid's source, and goes through the real CMake
# and compiler. Precompiling headers would be most of its time.
NO_PRECOMPILING = b"set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)\n"
MINIATURE = {
    "CMakeLists.txt": NO_PRECOMPILING
    + b"""cmake_minimum_required(VERSION 3.19)
project(simgrid CXX)
set(SIMGRID_VERSION_MAJOR "3")
set(SIMGRID_VERSION_MINOR "25")
add_library(simgrid SHARED src/simix/smx_global.cpp)
if(enable_fortran)
  enable_language(Fortran)
  add_library(mpi SHARED src/smpi/mpif.f90)
  install(FILES ${CMAKE_BINARY_DIR}/mpi.mod DESTINATION include/smpi)
endif()
add_subdirectory(examples-that-do-not-exist)
install(PROGRAMS src/smpi/smpirun DESTINATION bin)
""",
    SOURCE_FILE: b"#include <csignal>\nchar stack[SIGSTKSZ];\n",
    "src/smpi/mpif.f90": b"module mpi\nend module mpi\n",
    "src/smpi/smpirun": b"#!/bin/sh\necho SimGrid version 3.25.1\n",
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SMPI_REPRO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def install_miniature(tmp_path, monkeypatch):
    """Installs a release whose download is the miniature, and gives its prefix and the steps."""
    need_program("cmake")
    smpirun = b"#!/bin/sh\necho SimGrid version 3.25\n"
    write_files(tmp_path / "download", MINIATURE | {"src/smpi/smpirun": smpirun})
    monkeypatch.setattr(compiling, "unpack", lambda *_: tmp_path / "download")

    def install(release):
        steps = []
        prefix = compiling.install_release(
            release, optimise=False, jobs=1, on_progress=lambda step, _: steps.append(step)
        )
        return prefix, steps

    return install


def listed_checkouts():
    _, listed = cli_json("simgrid", "list")
    return [build for build in listed["installations"] if build["origin"] == "checkout"]


def test_a_checkout_is_built_once_at_a_time_never_written_to_and_never_half_installed(tmp_path):
    need_program("cmake")
    checkout = tmp_path / "my checkout"
    write_files(checkout, MINIATURE)

    def install(_=None):
        return cli("simgrid", "install", "--source", checkout)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(install, range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert first.stdout == second.stdout
    assert "compiling" in first.stderr
    assert snapshot(checkout) == MINIATURE
    [built] = listed_checkouts()
    assert built["version"] == "3.25.1"

    # A later commit, which no longer needs the fix of the release that it follows.
    (checkout / SOURCE_FILE).write_bytes(b"char stack[8192];\n")
    assert install().returncode == 0
    [rebuilt] = listed_checkouts()
    assert rebuilt["smpirun"] == built["smpirun"]
    assert rebuilt["id"] != built["id"]

    (checkout / SOURCE_FILE).write_bytes(b"not C++\n")
    failed = install()
    assert (failed.returncode, listed_checkouts()) == (2, [])
    log = Path(failed.stderr.split()[-1])
    assert b"not C++" in log.read_bytes()


def test_a_release_is_built_again_only_when_a_fix_changes(install_miniature):
    release = find_release("3.25.0")
    stock, steps = install_miniature(release)
    assert "compiling" in steps
    assert install_miniature(release) == (stock, [])

    changed_fix = replace(release.fixes[0], new="32768")
    changed, steps = install_miniature(replace(release, fixes=(changed_fix,)))
    assert changed != stock
    assert "compiling" in steps
    assert find_build("3.25").prefix == stock
    assert find_build("3.25").fixes == ("constant-signal-stack",)


def test_a_fixed_build_compiles_only_what_differs_from_the_stock_one(
    install_miniature, cache, tmp_path, monkeypatch
):
    monkeypatch.setattr(compiling, "WRITTEN_FOR", "3.25.0")
    listing = MINIATURE["CMakeLists.txt"].replace(b"global.cpp)", b"global.cpp src/same.cpp)")
    write_files(tmp_path / "download", {"CMakeLists.txt": listing, "src/same.cpp": b"int same;\n"})

    def compiled_by(release):
        install_miniature(release)
        [log] = cache.glob("building/*.log")
        return [name in log.read_text("utf-8") for name in ("global.cpp.o", "same.cpp.o")]

    release = find_release("3.25.0")
    assert compiled_by(release) == [True, True]
    changed_fix = replace(release.fixes[0], new="32768")
    assert compiled_by(replace(release, fixes=(changed_fix,))) == [True, False]


def test_a_build_is_optimised_unless_told_otherwise_and_keeps_its_assertions(tmp_path):
    need_program("cmake")
    demands = b"#if !defined(__OPTIMIZE__) || defined(NDEBUG)\n#error\n#endif\n"
    write_files(tmp_path / "checkout", MINIATURE | {SOURCE_FILE: demands})
    install = "simgrid", "install", "--source", tmp_path / "checkout"
    assert [cli(*install, *flags).returncode for flags in ([], ["--no-optimise"])] == [0, 2]


def test_a_release_gets_the_headers_that_it_forgot_to_include(install_miniature, tmp_path):
    listing = MINIATURE["CMakeLists.txt"].removeprefix(NO_PRECOMPILING)
    source = b"std::string name; char stack[SIGSTKSZ];\n"
    write_files(tmp_path / "download", {"CMakeLists.txt": listing, SOURCE_FILE: source})
    prefix, _ = install_miniature(find_release("3.25.0"))
    assert find_build("3.25").prefix == prefix


def test_a_release_gets_fortran_once_gfortran_works(install_miniature, tmp_path, monkeypatch):
    need_program("gfortran")
    release = replace(find_release("3.25.0"), builds_with_fortran=True)
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/gfortran").symlink_to(need_program("false"))

    def install_without_gfortran():
        with monkeypatch.context() as patch:
            patch.setenv("PATH", str(tmp_path / "broken"), prepend=os.pathsep)
            return install_miniature(release)

    prefix, _ = install_without_gfortran()
    assert not has_fortran(prefix)
    assert install_without_gfortran() == (prefix, [])
    assert install_miniature(replace(release, builds_with_fortran=False)) == (prefix, [])

    assert install_miniature(release)[0] == prefix
    assert has_fortran(prefix)
    assert install_miniature(release) == install_without_gfortran() == (prefix, [])


def test_a_fix_that_matches_nothing_is_named_and_nothing_is_built(install_miniature, cache):
    stale = Fix("stale", (SOURCE_FILE, "src/gone.cpp"), old="no such text", new="")
    with pytest.raises(SmpiReproError, match="the fix stale matches nothing"):
        install_miniature(replace(find_release("3.25.0"), fixes=(stale,)))
    assert list(cache.glob("simgrid/*")) == []


def test_fixes_apply_in_order_to_those_of_their_files_that_match(tmp_path):
    write_files(tmp_path / "source", {"a": b"x x", "b": b"other", "not named": b"x"})
    fixes = [Fix("first", ("a", "b", "gone"), "x", "y"), Fix("second", ("a",), "y y", "z")]
    copy_with_fixes(tmp_path / "source", tmp_path / "copy", fixes)
    assert snapshot(tmp_path / "copy") == {"a": b"z", "b": b"other", "not named": b"x"}


def test_a_download_with_another_hash_is_not_built(tmp_path, cache):
    need_program("cmake")
    (tmp_path / "simgrid-4.1.tar.gz").write_bytes(b"something else")
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    done = cli("simgrid", "install", "4.1", env=pip)
    assert done.returncode == 2
    assert "DO NOT MATCH THE HASHES" in done.stderr
    assert list(cache.glob("simgrid/*")) == []


@pytest.mark.parametrize(
    ("version", "cause"), [("4.1", "apt-get install g++ cmake make perl"), ("3.33", "3.32, 3.34")]
)
def test_what_is_missing_is_named_before_any_build(tmp_path, version, cause):
    done = cli("simgrid", "install", version, env={"PATH": str(tmp_path), "CXX": ""})
    assert done.returncode == 2
    assert cause in done.stderr
