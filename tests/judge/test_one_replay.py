"""A report tells of one replay. The real SimGrid differs between two only by chance."""

import tarfile

from support import cli, fake_smpirun, make_case

from smpi_repro import run_case

DEADLOCK = ["recv 1 0 1e6; send 1 0 1e6", "recv 0 0 1e6; send 0 0 1e6"]


def failing_when(folder, pattern):
    return fake_smpirun(folder, f'case "$*" in {pattern}) exit 139 ;; esac\nexec "$real" "$@"')


def test_blocked_ranks_are_those_of_the_kept_log(tmp_path):
    case = make_case(tmp_path / "case", DEADLOCK)
    result = run_case(case, simgrid=failing_when(tmp_path, "*verbose*"))
    assert result.outcome == "deadlock"
    assert result.waiting == ("rank 0 is blocked", "rank 1 is blocked")
    assert result.second_replay == "with more logging: crashed with SIGSEGV"
    assert run_case(case).second_replay is None


def test_a_crash_that_turns_into_a_deadlock_untraced_is_not_the_tracers(tmp_path):
    case = make_case(tmp_path / "case", DEADLOCK)
    result = run_case(case, simgrid=failing_when(tmp_path, "*-trace-file*"))
    assert (result.outcome, result.tracer_crashed, result.waiting) == ("crash", False, ())
    assert result.second_replay.startswith("with tracing off: deadlock")
    assert result.second_replay.endswith("blocked ranks: 0 and 1")


def test_a_bundle_says_if_its_script_ends_otherwise(tmp_path):
    case = make_case(tmp_path / "case", DEADLOCK)
    only_in_the_script = 'case $PWD in */bundle/case) exit 139 ;; esac\nexec "$real" "$@"'
    simgrid = fake_smpirun(tmp_path, only_in_the_script)
    said = cli("bundle", case, "--simgrid", simgrid, "--out", tmp_path / "odd.tar.gz").stdout
    assert "reproduce.sh ended otherwise than our replay: crashed with SIGSEGV" in said
    with tarfile.open(tmp_path / "odd.tar.gz") as tar:
        report = tar.extractfile("smpi-repro-bundle/report.md").read().decode()
    assert "ended otherwise than the replay described here:** crashed with SIGSEGV" in report
    assert "otherwise" not in cli("bundle", case, "--out", tmp_path / "same.tar.gz").stdout
