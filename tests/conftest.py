import os
from pathlib import Path

import pytest
from hypothesis import settings

from smpi_repro.simgrid.builds import find_build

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


@pytest.fixture
def corpus():
    if not os.getenv("SMPI_REPRO_CORPUS"):
        pytest.skip("set SMPI_REPRO_CORPUS to a folder of public traces and platforms")
    return Path(os.environ["SMPI_REPRO_CORPUS"])
