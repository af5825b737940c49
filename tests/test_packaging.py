"""Installed outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from support import CASES, ROOT

PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.mark.skipif("SMPI_REPRO_SOURCE" in os.environ, reason="the Nix shell installs nothing")
@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.usefixtures("simgrid")
def test_the_installed_command_runs_and_bundles_a_case(tmp_path, origin):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if origin == "git":
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
            subprocess.run([*git, *arguments], cwd=source, check=True)
        requirement = f"git+{source.as_uri()}"
    else:
        subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
        [requirement] = tmp_path.glob("*.whl")
    subprocess.run(
        [*PIP, "install", "--no-deps", "--target", tmp_path / "site", requirement], check=True
    )
    shutil.rmtree(source)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        ).stdout

    command, case = tmp_path / "site/bin/smpi-repro", CASES / "two-ranks"
    imported = run(sys.executable, "-c", "import smpi_repro; print(smpi_repro.__file__)")
    assert str(tmp_path) in imported
    assert "verdict: reproduced" in run(command, "run", case)
    assert "tracer is wrong" in run(command, "bundle", case, "--out", "bug.zip")
