import os
from pathlib import Path

import pytest
from hypothesis import settings
from packaging.version import Version

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.simgrid.build.commits import files_to_edit
from smpi_repro.simgrid.build.download import unpack
from smpi_repro.simgrid.build.fixes import bug_fixes
from smpi_repro.simgrid.build.installed import DEFAULT_VARIABLE, SimGridMissing, find_build
from smpi_repro.simgrid.build.releases import find_release

pytest.register_assert_rewrite("support", "written")
collect_ignore = ["inputs"]  # cases with known faults, which test_inputs.py replays
HIDDEN_SIMGRID = "/simgrid-is-hidden"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--without-simgrid", action="store_true", help="Hide SimGrid, and skip the tests that ask."
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "since(release, reason): skip on an older SimGrid")
    if config.getoption("without_simgrid"):
        os.environ[DEFAULT_VARIABLE] = HIDDEN_SIMGRID


def pytest_runtest_setup(item):
    for mark in item.iter_markers("since"):
        if find_build().version < Version(*mark.args):
            pytest.skip(mark.kwargs["reason"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Without that flag such a test fails, so that no suite passes for lack of SimGrid."""
    report = yield
    is_missing = call.excinfo and call.excinfo.errisinstance(SimGridMissing)
    if is_missing and item.config.getoption("without_simgrid"):
        report.outcome, report.longrepr = "skipped", (__file__, 0, "it needs SimGrid")
    return report


@pytest.fixture(scope="session")
def simgrid():
    return find_build()


@pytest.fixture(autouse=True)
def outside_any_batch_job(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SLURM_", "PBS_", "OAR_"))]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def source_4_1(tmp_path_factory, simgrid):
    """The files of SimGrid 4.1 that our fixes edit or the tutorial compiles, downloaded once."""
    edited = files_to_edit(list(bug_fixes().values()))
    program = {f"examples/smpi/NAS/{name}" for name in ("is.c", "nas_common.c", "nas_common.h")}
    try:
        return unpack(find_release("4.1"), tmp_path_factory.mktemp("source"), only=edited | program)
    except SmpiReproError as error:
        if os.getenv("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def corpus():
    if not os.getenv("SMPI_REPRO_CORPUS"):
        pytest.skip("set SMPI_REPRO_CORPUS to a folder of public traces and platforms")
    return Path(os.environ["SMPI_REPRO_CORPUS"])
