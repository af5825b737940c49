import pytest
from real_runs import built


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program(tmp_path_factory, simgrid):
    """Builds a source with a library, once."""
    return lambda mpi, source: built(mpi, source, tmp_path_factory.getbasetemp())
