import os
from pathlib import Path

import pytest
from hypothesis import settings

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.simgrid.build.download import unpack
from smpi_repro.simgrid.build.fixes import bug_fixes
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.build.releases import find_release

pytest.register_assert_rewrite("support", "written")
collect_ignore = ["inputs"]  # cases with known faults, which test_inputs.py replays

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def simgrid():
    """With no SimGrid, every test fails. None skips."""
    return find_build()


@pytest.fixture(autouse=True)
def outside_any_batch_job(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SLURM_", "PBS_", "OAR_"))]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def source_4_1(tmp_path_factory):
    """The files of SimGrid 4.1 that our fixes edit. They are downloaded once into the cache."""
    edited = {name for fix in bug_fixes().values() for name in fix.files}
    try:
        return unpack(find_release("4.1"), tmp_path_factory.mktemp("source"), only=edited)
    except SmpiReproError as error:
        if os.getenv("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def corpus():
    if not os.getenv("SMPI_REPRO_CORPUS"):
        pytest.skip("set SMPI_REPRO_CORPUS to a folder of public traces and platforms")
    return Path(os.environ["SMPI_REPRO_CORPUS"])
