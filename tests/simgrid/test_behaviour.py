"""What builds answer to a tiny replay."""

import pytest
from packaging.version import Version
from support import CASES, cli, fake_smpirun

from smpi_repro.mpi.rules import Fault
from smpi_repro.simgrid import behaviour
from smpi_repro.simgrid.build.installed import find_build, usable_builds

SINCE = {Fault.TRUNCATION: "3.27", Fault.RECEIVER_GONE: "3.24", Fault.OTHER_DATATYPE: "3.28"}


@pytest.fixture
def answers(tmp_path, monkeypatch):
    builds = usable_builds()
    monkeypatch.setattr(behaviour, "cache_folder", lambda: tmp_path)
    behaviour.aborts_on.cache_clear()
    behaviour.periodicity_is_a_pause.cache_clear()
    return tmp_path / "answers", builds


def test_the_replays_agree_with_the_release_history(answers):
    folder, builds = answers
    for build in builds:
        for fault, since in SINCE.items():
            assert behaviour.aborts_on(build, fault) == (build.version >= Version(since))
        assert behaviour.periodicity_is_a_pause(build) == (build.version < Version("3.31"))
        assert len(list(folder.glob(f"{build.id}-*"))) == 4, "an answer came from the version"


def test_an_answer_comes_from_the_replay_and_is_asked_once(tmp_path, answers):
    lenient = f'echo >> {tmp_path}/calls; exec "$real" --cfg=smpi/errors-are-fatal:no "$@"'
    build = find_build(str(fake_smpirun(tmp_path, lenient)))
    for _ in range(2):
        behaviour.aborts_on.cache_clear()
        assert not behaviour.aborts_on(build, Fault.TRUNCATION)
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_build_that_always_crashes_gives_no_answer_to_keep(tmp_path, answers, simgrid):
    build = find_build(str(fake_smpirun(tmp_path, "exit 134")))
    assert behaviour.aborts_on(build, Fault.TRUNCATION) == (simgrid.version >= Version("3.27"))
    assert not answers[0].exists()


def test_a_sound_case_asks_nothing(tmp_path):
    done = cli("lint", CASES / "two-ranks", env={"SMPI_REPRO_CACHE": str(tmp_path)})
    assert (done.returncode, (tmp_path / "answers").exists()) == (0, False)
