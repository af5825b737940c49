"""`hunt`, and the cases that it generates."""

import hashlib

from support import CASES, cli, cli_json, snapshot, violated

from smpi_repro import run_case
from smpi_repro.base.errors import has_errors
from smpi_repro.case.staging import stage
from smpi_repro.lint import lint
from smpi_repro.mpi.actions import SIGNATURES
from smpi_repro.search.hunt import random_case


def test_generated_cases_are_valid_repeatable_and_use_every_action(simgrid):
    cases = [random_case(0, index) for index in range(250)]
    assert not any(has_errors(lint(case, simgrid).problems) for case in cases)
    used = {action.name for case in cases for trace in case.traces for action in trace.actions}
    assert used == SIGNATURES.keys()
    assert stage(random_case(0, 7)) == stage(cases[7]) != stage(random_case(1, 7))


def test_a_seed_gives_the_cases_that_it_gave_in_the_first_release():
    digest = hashlib.sha256()
    for index in range(250):
        files = stage(random_case(0, index))
        del files["case.toml"]
        digest.update(repr(files).encode())
    assert digest.hexdigest()[:16] == "560dc1a3c8b56374"


def test_a_hunt_rediscovers_the_usage_bug_and_the_fatpipe_bug(tmp_path):
    catalogue = []
    for name in ("waitall-tags", "second-pstate", "display-sizes"):
        catalogue += ["--catalogue", CASES / name]
    code, summary = cli_json("hunt", "--out", tmp_path, "--count", "60", *catalogue)
    assert code == 0
    assert "invalid" not in summary["verdicts"]
    assert "waitall-tags" in summary["set_aside"]
    assert not (tmp_path / "waitall-tags").exists()
    assert violated(run_case(tmp_path / "two-ranks")) == {"host-capacity"}
    assert violated(run_case(tmp_path / "fatpipe-too-fast")) == {"solver-capacity"}
    _, rerun = cli_json("run", tmp_path)
    assert {result["verdict"] for result in rerun["results"]} == {"reproduced"}


def test_the_same_seed_finds_the_same_things_at_any_number_of_jobs(tmp_path):
    for jobs in ("1", "3"):
        cli("hunt", "--out", tmp_path / jobs, "--seed", "5", "--count", "2", "--jobs", jobs)
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "3") != {}


def test_a_hunt_says_so_when_the_cache_cannot_hold_our_replayer(tmp_path, simgrid):
    (tmp_path / "cache").write_text("a file, where a folder is needed", encoding="utf-8")
    flags = ["--count", "2", "--budget", "5", "--simgrid", simgrid.smpirun]
    done = cli(
        "hunt", "--out", tmp_path / "out", *flags, env={"SMPI_REPRO_CACHE": str(tmp_path / "cache")}
    )
    assert ("the solver went unchecked" in done.stderr, "SMPI_REPRO_CACHE" in done.stderr) == (
        True,
        True,
    )
