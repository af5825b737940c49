"""The pytest plugin, in someone else's project."""

import os
import shutil
import subprocess
import sys

import pytest
from support import CASES, INPUTS, PAIR, UNEQUAL, make_case, platform

from smpi_repro import SmpiReproError


def pytest_in(folder, *arguments, **variables):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    env = os.environ | {"PYTEST_ADDOPTS": ""} | variables
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


@pytest.mark.usefixtures("simgrid")
def test_case_folders_are_tests_with_readable_failures(tmp_path):
    shutil.copytree(CASES / "two-ranks", tmp_path / "known")
    shutil.copytree(INPUTS / "clean", tmp_path / "deep/no-manifest")
    make_case(tmp_path / "new-bug", UNEQUAL, "a a")
    make_case(tmp_path / "later", UNEQUAL, manifest='simgrid = ">=99"')
    output = pytest_in(tmp_path)
    assert "1 failed, 2 passed, 1 skipped" in output
    assert "1.5 Gflop/s" in output
    assert "rerun: smpi-repro run new-bug" in output
    assert "pytest_plugin.py" not in output
    assert "1 passed" in pytest_in(tmp_path / "known")


def test_a_missing_simgrid_fails_and_does_not_skip(tmp_path):
    shutil.copytree(CASES / "two-ranks", tmp_path / "known")
    output = pytest_in(
        tmp_path, PATH=str(tmp_path), SMPI_REPRO_CACHE=str(tmp_path), SMPI_REPRO_SIMGRID=""
    )
    assert ("1 failed" in output, "no SimGrid found" in output) == (True, True)


def test_a_project_with_no_case_collects_and_imports_nothing(tmp_path):
    (tmp_path / "case.toml").write_text('name = "another tool\'s file"\n')
    (tmp_path / "test_own.py").write_text(
        "import sys\ndef test_own():\n"
        "    assert 'smpi_repro.pytest_plugin' in sys.modules\n"
        "    heavy = {'numpy', 'polars', 'pydantic_core', 'rich', 'smpi_repro.case'}\n"
        "    assert not heavy & set(sys.modules)\n"
    )
    assert "collected 1 item" in (output := pytest_in(tmp_path))
    assert "1 passed" in output


@pytest.mark.usefixtures("simgrid")
def test_the_fixture_gives_a_replays_tables(smpi_replay):
    replayed = smpi_replay(CASES / "two-ranks")
    usage = replayed.trace.variables.filter(container="a", type="speed_used")
    assert (replayed.result.verdict, usage["value"].to_list()) == ("reproduced", [1.5e9, 1e9, 0])


@pytest.mark.usefixtures("simgrid")
def test_the_fixture_has_no_empty_tables_to_pass_on(smpi_replay):
    with pytest.raises(SmpiReproError, match="did not complete"):
        _ = smpi_replay(CASES / "recv-unknown-size").trace


def test_the_fixture_takes_a_simgrid_a_platform_and_numbers(smpi_replay, simgrid, tmp_path):
    (tmp_path / "p.xml").write_text(platform(PAIR.replace("1Gf", "3Gf")), encoding="utf-8")
    replayed = smpi_replay(
        make_case(tmp_path / "case", UNEQUAL, "a a"),
        simgrid=simgrid.smpirun,
        platform=tmp_path / "p.xml",
        config={"tracing/precision": 9.0, "tracing/smpi/computing": True},
    )
    assert (replayed.result.simulated_time, replayed.result.build) == (1, simgrid.id)
    assert "precision:9 --cfg=tracing/smpi/computing:yes" in replayed.result.command


@pytest.mark.parametrize("flag", ["--smpi-tracer=solver", "--smpi-allow-known"])
@pytest.mark.usefixtures("simgrid")
def test_a_suite_need_not_fail_on_simgrids_tracer(tmp_path, flag):
    make_case(tmp_path / "shared-host", UNEQUAL, "a a")
    assert "1 passed" in pytest_in(tmp_path, flag)
