"""Where results go, and what happens when they cannot."""

import csv
import io
import os
import subprocess
from xml.etree import ElementTree

import pytest
from support import CASES, COMMAND, INPUTS, cli, fake_smpirun, make_case, write_paje

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import atomic_output, write_files
from smpi_repro.base.text import as_csv

CLEAN = INPUTS / "clean"
REDUCE = ["reduce", CASES / "two-ranks", "--invariant", "host-capacity", "--budget", "0"]


def unread(*arguments):
    """The exit status, with both outputs on a pipe whose reader has left."""
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        return subprocess.run([*COMMAND, *arguments], stdout=pipe, stderr=pipe).returncode


@pytest.mark.usefixtures("simgrid")
def test_a_closed_pipe_costs_neither_a_file_nor_the_exit_status(tmp_path):
    files = ["--junit", tmp_path / "junit.xml", "--out", tmp_path / "kept"]
    assert unread("run", CLEAN, INPUTS / "swapped-list", *files) == 2
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("tests") == "2"
    assert (tmp_path / "kept/clean/result.json").exists()


@pytest.mark.usefixtures("simgrid")
def test_streams_that_are_closed_from_the_start_cost_neither(tmp_path):
    command = [*COMMAND, "run", CLEAN, "--junit", tmp_path / "junit.xml"]
    assert subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *command]).returncode == 0
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("tests") == "1"


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", CLEAN, "--out"],
        ["run", CLEAN, "--junit"],
        ["trace", CLEAN, "--out"],
        ["usage", CLEAN, "--plot"],
        ["profile", CLEAN, "--tau"],
        ["report", CLEAN, "--out"],
        ["bundle", CLEAN, "--out"],
        [*REDUCE, "--out"],
        ["hunt", "--out"],
    ],
    ids=lambda arguments: arguments[0] + arguments[-1],
)
def test_an_unwritable_place_is_refused_before_any_replay(tmp_path, arguments):
    telltale = fake_smpirun(tmp_path, f"touch {tmp_path}/replayed")
    # Not even root can write in /proc.
    done = cli(*arguments, "/proc/new/out.png", "--simgrid", telltale)
    assert (done.returncode, (tmp_path / "replayed").exists()) == (2, False)
    assert "cannot write in /proc/new" in done.stderr


def test_a_file_is_not_taken_for_a_folder_nor_the_reverse(tmp_path):
    assert "is a folder; name a file" in cli("bundle", CLEAN, "--out", tmp_path).stderr
    (tmp_path / "empty").touch()
    assert "is a file; name a new" in cli(*REDUCE, "--out", tmp_path / "empty").stderr


def test_the_current_folder_is_filled_and_not_replaced(tmp_path):
    inode = tmp_path.stat().st_ino
    assert cli(*REDUCE, "--out", ".", cwd=tmp_path).returncode == 0
    assert tmp_path.stat().st_ino == inode
    assert (tmp_path / "case.toml").exists()
    assert not list(tmp_path.glob(".*"))


def test_dump_fills_the_current_folder_with_parquet_and_with_nothing_else(tmp_path):
    trace, here = write_paje(tmp_path, ""), tmp_path / "here"
    here.mkdir()
    inode = here.stat().st_ino
    assert "is a folder; name a file" in cli("dump", trace, "--out", ".", cwd=here).stderr
    assert cli("dump", trace, "--format", "parquet", "--out", ".", cwd=here).returncode == 0
    assert here.stat().st_ino == inode
    assert [path.suffix for path in here.iterdir()] == [".parquet"] * 5


def test_a_file_that_appears_in_the_folder_during_the_work_is_kept(tmp_path):
    with pytest.raises(SmpiReproError, match="already exists"), atomic_output(tmp_path) as draft:
        write_files(draft, {"a": b"ours", "b": b"ours"})
        (tmp_path / "b").write_text("mine")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "mine"}


def test_only_an_option_that_is_repeated_with_another_value_is_warned_of(tmp_path):
    options = ["a:1", "b:1", "a:2", "b:1"]
    done = cli("check", write_paje(tmp_path, ""), *(f"--cfg={option}" for option in options))
    assert done.stderr == "warning: --cfg a: '1' is overridden by a later '2'\n"


def test_a_name_cannot_become_a_formula_and_a_number_stays_one():
    names = ["=1+1", "+a", "-a", "@a", "\t=a", "a\r=b", "a-b"]
    [cells] = csv.reader(io.StringIO(as_csv([[*names, -1.5]])))
    assert cells == ["'=1+1", "'+a", "'-a", "'@a", "'\t=a", "a\ufffd=b", "a-b", "-1.5"]


@pytest.mark.parametrize("command", ["usage", "profile"])
def test_our_csv_keeps_a_hosts_name_as_text(tmp_path, command):
    case = make_case(tmp_path, ["compute 1e9"], "=A1", '<host id="=A1" speed="1Gf"/>')
    cells = {
        cell for row in csv.reader(io.StringIO(cli(command, case, "--csv").stdout)) for cell in row
    }
    assert "'=A1" in cells
    assert "=A1" not in cells
