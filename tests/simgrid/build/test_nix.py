"""shell.nix, with the real Nix and a stand-in for nixpkgs."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from support import DATA, ROOT, need_program, snapshot

from smpi_repro.base.files import write_files
from smpi_repro.simgrid.build import nix
from smpi_repro.simgrid.build.fixes import chosen_fixes
from smpi_repro.simgrid.build.prefixes import recorded_fixes
from smpi_repro.simgrid.build.releases import releases
from smpi_repro.simgrid.build.sources import with_fixes

# What nixpkgs' standard environment has on its PATH, as far as SimGrid's scripts use it.
BASE = "sh bash env cat chmod cp cut dirname basename grep mkdir mktemp readlink rm sed seq tr wc"
# Shows what a release would be built from, and builds nothing.
SPY = """{
  simgrid = { version = "4.1"; };
  mkShell = shell: builtins.head shell.packages;
  stdenv.mkDerivation = x: x;
  fetchPypi = x: x;
  cmake = 0; perl = 0; boost = 0; which = 0; eigen = 0;
  python3 = { outPath = "/python"; withPackages = _: "/python"; };
}"""
PACKAGE = ROOT / "src/smpi_repro/simgrid/build"
SHELL_NIX = (ROOT / "shell.nix").read_text(encoding="utf-8")


def test_the_shells_packages_are_those_of_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = chain(project["dependencies"], *project["optional-dependencies"].values())
    declared = {Requirement(text).name for text in requirements}
    assert set(re.findall(r"\bps\.([\w-]+)", SHELL_NIX)) == declared - {"otf2"}


def test_bundles_pin_the_same_nixpkgs():
    assert nix.NIXPKGS in SHELL_NIX


@pytest.fixture
def run_nix(tmp_path):
    private = {
        f"NIX_{name}_DIR": str(tmp_path / name.lower())
        for name in ("STORE", "STATE", "LOG", "CONF")
    }
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/nix.conf").write_bytes(
        b"sandbox = false\nsubstituters =\nbuild-users-group =\n"
    )
    build_shell = str(tmp_path / "tools/shell/bash")
    environment = os.environ | private | {"NIX_REMOTE": "", "NIX_BUILD_SHELL": build_shell}

    def run(program, *arguments):
        return subprocess.run(
            [need_program(program), *arguments],
            env=environment,
            cwd=ROOT,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def stand_in(tmp_path, simgrid):
    tools = tmp_path / "tools"
    for folder in ("shell", "base", "simgrid", "python", "gcc", "boost", "cmake", "perl", "which"):
        (tools / folder).mkdir(parents=True)
    (tools / "shell/bash").symlink_to(shutil.which("bash"))
    for name in BASE.split():
        (tools / "base" / name).symlink_to(shutil.which(name))
    for name in ("as", "ld"):  # smpicxx gives the compiler itself by its path
        (tools / "gcc" / name).symlink_to(shutil.which(name))
    (tools / "simgrid/smpirun").symlink_to(simgrid.smpirun)
    for name, module in (("python", ""), ("nox", "-m nox"), ("pytest", "-m pytest")):
        script = f'#!/bin/sh\nexec "{sys.executable}" {module} "$@"\n'
        (tools / "python" / name).write_text(script, encoding="utf-8")
        (tools / "python" / name).chmod(0o755)
    packages = {package.name.lower().replace("_", "-"): 0 for package in distributions()}
    (tools / "python.json").write_text(json.dumps(packages), encoding="utf-8")
    return ["--arg", "pkgs", f'import {DATA}/stand-in.nix {{ tools = "{tools}"; }}']


def test_a_pure_shell_reproduces_the_2019_bug_and_installs_nothing(run_nix, stand_in, tmp_path):
    script = "! command -v pip && nox -s reproduce && pytest -q -p no:cacheprovider cases/two-ranks"
    new_cache = f"export SMPI_REPRO_CACHE={tmp_path}/cache"
    done = run_nix("nix-shell", "--pure", *stand_in, "--run", f"{new_cache}; {script}")
    assert done.returncode == 0, done.stderr
    assert "verdict: reproduced" in done.stdout
    assert "Busiest: host node-0" in done.stdout
    assert "1 passed" in done.stdout
    assert "install" not in done.stderr


def test_a_release_is_optimised_with_no_flags_of_a_build_type(run_nix, stand_in, tmp_path):
    """Release's NDEBUG would take out SimGrid's asserts and debug logs."""
    tools = tmp_path / "tools"
    for name in ("cmake", "make", "c++", "as", "ld", "uname"):
        (tools / "cmake" / name).symlink_to(need_program(name))
    project = b"""cmake_minimum_required(VERSION 3.19)
project(simgrid CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_library(simgrid SHARED engine.cpp)
"""
    write_files(tools / "source", {"CMakeLists.txt": project, "engine.cpp": b""})
    table = f"fromTOML (builtins.readFile {PACKAGE}/releases.toml)"
    release = ["--argstr", "version", "3.35", "--arg", "table", table]
    release += ["--arg", "tune", PACKAGE / "tune.cmake"]
    done = run_nix("nix-build", "--no-out-link", PACKAGE / "simgrid.nix", *stand_in, *release)
    assert done.returncode == 0, done.stderr
    commands = Path(done.stdout.strip(), "compile_commands.json").read_text(encoding="utf-8")
    assert "engine.cpp" in commands
    assert set(re.findall(r"-DNDEBUG|-O\w", commands)) == {"-O2"}


def chosen(run_nix, file, *arguments):
    expression = f"import {file} {{ pkgs = {SPY}; {' '.join(arguments)} }}"
    return run_nix(
        "nix-instantiate", "--eval", "--strict", "--json", "--read-write-mode", "--expr", expression
    )


def test_a_release_comes_from_the_builders_table(run_nix):
    def choose(version):
        return chosen(run_nix, ROOT / "shell.nix", f'simgrid = "{version}";')

    for release in releases()[:-1]:
        built = json.loads(choose(release.name).stdout)
        source = {"pname": "simgrid", "version": release.name, "sha256": release.sha256}
        assert built["src"] == source
        assert ("SIGSTKSZ" in built["postPatch"]) == bool(release.fixes)
    assert json.loads(choose("4.1").stdout) == {"version": "4.1"}
    assert "Choose one of: 3.22.2 3.22.4" in choose("3.33").stderr


def test_a_fixed_release_gets_the_same_edits_as_our_own_build(run_nix, source_4_1, tmp_path):
    built = json.loads(chosen(run_nix, ROOT / "shell.nix", 'simgrid = "4.1+fixed";').stdout)
    fixes = chosen_fixes(["all"])
    source = shutil.copytree(source_4_1, tmp_path / "source")
    script = built["postPatch"].replace("/python/bin/python", sys.executable)
    command = ["bash", "-ec", "patchShebangs() { :; }\n" + script]
    subprocess.run(command, cwd=source, env={"out": tmp_path / "out"}, check=True)
    assert snapshot(source) == snapshot(source_4_1) | with_fixes(source_4_1, fixes).edited
    assert list(recorded_fixes(tmp_path / "out")) == [fix.name for fix in fixes]


@pytest.fixture
def apply_fix(run_nix, tmp_path):
    """Runs the script that Nix would run to apply one fix, in the folder `source`."""
    need_program("perl")

    def apply(**fix):
        table = {
            "fixes": {"our-fix": fix},
            "nixpkgs": {},
            "releases": {"1": {"sha256": "", "fixes": ["our-fix"]}},
            "cmake": {"flags": []},
        }
        (tmp_path / "table.json").write_text(json.dumps(table), encoding="utf-8")
        table_argument = f"table = builtins.fromJSON (builtins.readFile {tmp_path}/table.json);"
        built = chosen(
            run_nix, PACKAGE / "simgrid.nix", 'version = "1"; tune = "";', table_argument
        )
        script = "patchShebangs() { :; }\n" + json.loads(built.stdout)["postPatch"]
        command = ["bash", "-ec", script]
        return subprocess.run(command, cwd=tmp_path / "source", capture_output=True, text=True)

    return apply


def test_a_fix_replaces_literal_text_in_those_of_its_files_that_hold_it(apply_fix, tmp_path):
    old, new = "f(a[0] / *b, 'c');\n  $g", 'h(&a, "\\1 $1");'
    write_files(tmp_path / "source", {"a": f"{old} and {old}\n".encode(), "b": b"other\n"})
    done = apply_fix(files=["gone", "a", "b"], old=old, new=new)
    assert done.returncode == 0, done.stderr
    assert snapshot(tmp_path / "source") == {"a": f"{new} and {new}\n".encode(), "b": b"other\n"}


@pytest.mark.parametrize("file", ["a", "empty", "gone"])
def test_a_fix_that_matches_nothing_is_named_and_fails_the_build(apply_fix, tmp_path, file):
    write_files(tmp_path / "source", {"a": b"text\n", "empty": b""})
    done = apply_fix(files=[file], old="t..t", new="")
    assert done.returncode != 0
    assert "the fix our-fix matches nothing" in done.stderr
    assert snapshot(tmp_path / "source") == {"a": b"text\n", "empty": b""}


def test_the_release_of_2019_comes_from_its_own_nixpkgs(run_nix, tmp_path):
    (tmp_path / "old.nix").write_bytes(b'_: { simgrid = "the old one"; }')
    # With fetchTarball replaced, nothing is downloaded.
    fetch = f"pin: builtins.trace pin.url {tmp_path}/old.nix"
    scope = f"{{ builtins = builtins // {{ fetchTarball = {fetch}; }}; }}"
    table = f"fromTOML (builtins.readFile {PACKAGE}/releases.toml)"
    arguments = f'{{ pkgs = {SPY}; version = "3.22.2"; tune = 0; table = {table}; }}'
    expression = f"scopedImport {scope} {PACKAGE}/simgrid.nix {arguments}"
    done = run_nix("nix-instantiate", "--eval", "--expr", expression)
    assert done.stdout.strip() == '"the old one"'
    assert "4dd5c93998da55002fdec1c715c680531420381c" in done.stderr


@pytest.mark.parametrize(
    ("used", "pinned"), [("3.32", "3.32"), ("3.25", "3.25.0"), ("3.35.1", "3.35")]
)
def test_a_bundles_shell_stands_alone_and_pins_its_release(run_nix, tmp_path, used, pinned):
    (tmp_path / "shell.nix").write_bytes(nix.shell_for(Version(used)))
    assert json.loads(chosen(run_nix, tmp_path / "shell.nix").stdout)["src"]["version"] == pinned
