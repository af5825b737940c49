"""shell.nix, with the real Nix and a stand-in for nixpkgs."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions

import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from support import DATA, ROOT, need_program

from smpi_repro.simgrid import nix
from smpi_repro.simgrid.releases import releases

# What nixpkgs' standard environment has on its PATH, as far as SimGrid's scripts use it.
BASE = "sh bash env cat chmod cp cut dirname basename grep mkdir mktemp readlink rm sed seq tr wc"
# Shows what a release would be built from, and builds nothing.
SPY = """{ simgrid = { version = "4.1"; }; mkShell = shell: builtins.head shell.packages; stdenv.mkDerivation = x: x;
  fetchPypi = x: x; cmake = 0; perl = 0; boost = 0; which = 0; python3 = 0; }"""


def test_the_shells_packages_are_those_of_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = [
        *project["dependencies"],
        *(each for extra in project["optional-dependencies"].values() for each in extra),
    ]
    assert set(re.findall(r"\bps\.([\w-]+)", (ROOT / "shell.nix").read_text())) == {
        Requirement(each).name for each in declared
    }


def test_bundles_pin_the_same_nixpkgs():
    assert nix.NIXPKGS in (ROOT / "shell.nix").read_text()


@pytest.fixture
def run_nix(tmp_path):
    private = {
        f"NIX_{name}_DIR": str(tmp_path / name.lower())
        for name in ("STORE", "STATE", "LOG", "CONF")
    }
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/nix.conf").write_text(
        "sandbox = false\nsubstituters =\nbuild-users-group =\n"
    )
    environment = (
        os.environ
        | private
        | {"NIX_REMOTE": "", "NIX_BUILD_SHELL": str(tmp_path / "tools/shell/bash")}
    )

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
    for folder in ("shell", "base", "simgrid", "python"):
        (tools / folder).mkdir(parents=True)
    (tools / "shell/bash").symlink_to(shutil.which("bash"))
    for name in BASE.split():
        (tools / "base" / name).symlink_to(shutil.which(name))
    (tools / "simgrid/smpirun").symlink_to(simgrid.smpirun)
    for name, module in (("python", ""), ("nox", "-m nox"), ("pytest", "-m pytest")):
        (tools / "python" / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {module} "$@"\n')
        (tools / "python" / name).chmod(0o755)
    (tools / "python.json").write_text(
        json.dumps({each.name.lower().replace("_", "-"): 0 for each in distributions()})
    )
    return ["--arg", "pkgs", f'import {DATA}/stand-in.nix {{ tools = "{tools}"; }}']


def test_a_pure_shell_reproduces_the_founding_bug_and_installs_nothing(run_nix, stand_in):
    script = "! command -v pip && nox -s reproduce && pytest -q -p no:cacheprovider cases/two-ranks"
    done = run_nix("nix-shell", "--pure", *stand_in, "--run", script)
    assert done.returncode == 0, done.stderr
    assert "verdict: reproduced" in done.stdout
    assert "1 passed" in done.stdout
    assert "install" not in done.stderr


def chosen(run_nix, file, *arguments):
    expression = f"import {file} {{ pkgs = {SPY}; {' '.join(arguments)} }}"
    return run_nix(
        "nix-instantiate", "--eval", "--strict", "--json", "--read-write-mode", "--expr", expression
    )


def test_a_release_comes_from_the_builders_table(run_nix):
    for release in releases()[:-1]:
        built = json.loads(
            chosen(run_nix, ROOT / "shell.nix", f'simgrid = "{release.name}";').stdout
        )
        assert built["src"] == {
            "pname": "simgrid",
            "version": release.name,
            "sha256": release.sha256,
        }
        assert ("SIGSTKSZ" in built["postPatch"]) == bool(release.fixes)
    assert json.loads(chosen(run_nix, ROOT / "shell.nix", 'simgrid = "4.1";').stdout) == {
        "version": "4.1"
    }
    assert (
        "Choose one of: 3.22.2 3.22.4"
        in chosen(run_nix, ROOT / "shell.nix", 'simgrid = "3.33";').stderr
    )


def test_the_founding_release_comes_from_its_own_nixpkgs(run_nix, tmp_path):
    (tmp_path / "old.nix").write_text('_: { simgrid = "the old one"; }')
    # With fetchTarball replaced, nothing is downloaded.
    scope = f"{{ builtins = builtins // {{ fetchTarball = pin: builtins.trace pin.url {tmp_path}/old.nix; }}; }}"
    folder = ROOT / "src/smpi_repro/simgrid"
    table = f"fromTOML (builtins.readFile {folder}/releases.toml)"
    arguments = f'{{ pkgs = {SPY}; version = "3.22.2"; tune = 0; table = {table}; }}'
    done = run_nix(
        "nix-instantiate",
        "--eval",
        "--expr",
        f"scopedImport {scope} {folder}/simgrid.nix {arguments}",
    )
    assert (done.stdout.strip(), "4dd5c93998da55002fdec1c715c680531420381c" in done.stderr) == (
        '"the old one"',
        True,
    )


@pytest.mark.parametrize(
    ("used", "pinned"), [("3.32", "3.32"), ("3.25", "3.25.0"), ("3.35.1", "3.35")]
)
def test_a_bundles_shell_stands_alone_and_pins_its_release(run_nix, tmp_path, used, pinned):
    (tmp_path / "shell.nix").write_bytes(nix.shell_for(Version(used)))
    assert json.loads(chosen(run_nix, tmp_path / "shell.nix").stdout)["src"]["version"] == pinned
