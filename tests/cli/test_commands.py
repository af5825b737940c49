"""The table of commands, what each one loads, and the commands that we print."""

import re

import pytest
from support import CASES, DATA, INPUTS, cli

from smpi_repro.cli import COMMANDS
from smpi_repro.cli.common import REQUEST_OPTIONS
from smpi_repro.judge.commands import command_line
from smpi_repro.judge.request import Request

HEAVY = {"distributed", "matplotlib", "numpy", "polars", "pydantic", "pydantic_core", "rich"}


def test_help_has_each_command_under_its_job_on_one_whole_line():
    text = cli("--help").stdout
    for job, commands in COMMANDS.items():
        assert f"{job}:\n" + "".join(f"  {name:9}{line}\n" for name, _, line in commands) in text
    assert len(re.findall(r"^  [a-z]+  +[A-Z].*\.$", text, re.MULTILINE)) == 17


def test_a_commands_own_help_opens_with_its_line():
    assert "Judge a Paje file that already exists.\n\n  It may be" in cli("check", "-h").stdout


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (["--help"], set()),
        (["--version"], set()),
        (["check", DATA / "dialects.paje"], {"numpy", "rich"}),
        (["check", DATA / "dialects.paje", "--json"], {"numpy"}),
        (["dump", DATA / "dialects.paje"], {"numpy", "polars"}),
        (["run", CASES / "two-ranks", "--json"], {"numpy", "pydantic_core"}),
        (["usage", CASES / "two-ranks"], {"numpy", "pydantic_core", "rich"}),
        (["profile", INPUTS / "thirteen-equal-ranks"], {"numpy", "pydantic_core", "rich"}),
    ],
)
def test_a_command_loads_only_the_heavy_libraries_that_it_uses(arguments, wanted):
    log = cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert {line.rpartition("|")[2].strip() for line in log.splitlines()} & HEAVY == wanted


def test_blas_is_told_of_its_threads_before_numpy_loads(tmp_path):
    (tmp_path / "numpy.py").write_text(
        "import os\nraise SystemExit(os.getenv('OPENBLAS_NUM_THREADS'))", "utf-8"
    )
    # `python -m` looks in the current folder first.
    done = cli("check", "-", cwd=tmp_path, input="")
    assert done.stderr == "1\n"


def test_a_report_does_not_pass_that_setting_off_as_the_users(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    assert cli("report", CASES / "two-ranks", "--out", tmp_path / "page.html").returncode == 0
    assert b"OPENBLAS" not in (tmp_path / "page.html").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (["hunt", "--catalog", "x"], "--catalogue"),
        (["hunt", "--time-budget", "1"], "--budget"),
        (["simgrid", "install", "--optimize"], "--optimise"),
    ],
)
def test_a_misspelt_flag_gets_the_right_one(arguments, meant):
    done = cli(*arguments)
    assert (done.returncode, meant in done.stderr) == (2, True)


def test_a_rerun_has_every_flag_of_its_request():
    given = {
        "platform": "my platform.xml",
        "config": {"a": 1, "b": True},
        "invariants": ["completes"],
        "plugins": ["mine.py"],
        "tracer": "solver",
        "probe": True,
        "relations": True,
        "allow_known": True,
        "repeat": 2,
        "timeout": 1234567.0,
        "memory": 0.5,
    }
    assert given.keys() == REQUEST_OPTIONS.keys()
    assert command_line("run", "-x", Request.of(**given), simgrid="4.1") == (
        "smpi-repro run ./-x --platform 'my platform.xml' --cfg a:1 --cfg b:yes "
        "--invariant completes --plugin mine.py --tracer solver --probe --relations "
        "--allow-known --repeat 2 --timeout 1234567 --memory 0.5 --simgrid 4.1"
    )


@pytest.mark.parametrize("command", [["usage"], ["profile"], ["report", "--out", "page.html"]])
def test_a_missing_path_could_have_been_a_case_or_a_trace(tmp_path, command):
    done = cli(*command, "nope", cwd=tmp_path)
    remedy = "give a case, a bundle or a Paje trace"
    assert (done.returncode, done.stderr) == (2, f"nope: error: no such file or folder; {remedy}\n")
