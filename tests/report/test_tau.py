"""`profile --tau`."""

import shlex

import pytest
from support import cli, snapshot, write_paje

ROOT = ".TAU application"


def timers(path):
    """Calls, nested calls, and exclusive and inclusive microseconds, by name."""
    heading, columns, *rows, aggregates, events = path.read_text(encoding="utf-8").splitlines()
    assert heading == f"{len(rows)} templated_functions_MULTI_TIME"
    assert columns.startswith("# Name Calls Subrs Excl Incl ProfileCalls # <metadata>")
    assert (aggregates, events) == ("0 aggregates", "0 userevents")
    return {name: list(map(float, figures)) for name, *figures, _, _ in map(shlex.split, rows)}


@pytest.fixture
def nested(tmp_path):
    """Both ranks live for 10 s. Only rank 0 solves: for 6 s, of which it waits 1 s and then 2 s."""
    events = """push 0 S r0 solve; push 1 S r0 wait; pop 2 S r0; push 3 S r0 wait; pop 5 S r0;
        pop 6 S r0; push 6 S r0 wait; pop 10 S r0; push 0 S r1 wait; pop 2 S r1"""
    return write_paje(tmp_path, events)


def test_nested_states_become_call_paths(nested, tmp_path):
    assert cli("profile", nested, "--tau", tmp_path / "tau").returncode == 0
    assert timers(tmp_path / "tau/profile.0.0.0") == {
        ROOT: [1, 2, 0, 10e6],
        "solve": [1, 2, 3e6, 6e6],
        "wait": [3, 0, 7e6, 7e6],
        f"{ROOT} => solve": [1, 2, 3e6, 6e6],
        f"{ROOT} => wait": [1, 0, 4e6, 4e6],
        f"{ROOT} => solve => wait": [2, 0, 3e6, 3e6],
    }
    mean = timers(tmp_path / "tau/mean/profile.0.0.0")
    assert (mean[f"{ROOT} => solve"], mean[ROOT][2:]) == ([0.5, 1, 1.5e6, 3e6], [4e6, 10e6])
    assert timers(tmp_path / "tau/cluster-1/profile.0.0.0")["wait"] == [1, 0, 2e6, 2e6]
    assert (tmp_path / "tau/cluster-1/ranks.txt").read_bytes() == b"rank-1\n"


def test_a_name_cannot_pass_for_a_call_path(tmp_path):
    trace = write_paje(tmp_path, 'push 0 S r0 "a => b"; pop 1 S r0')
    cli("profile", trace, "--tau", tmp_path / "tau")
    assert list(timers(tmp_path / "tau/profile.0.0.0")) == [ROOT, "a _ b", f"{ROOT} => a _ b"]


def test_only_a_new_or_empty_folder_is_written(nested, tmp_path):
    (tmp_path / "tau").mkdir()
    assert cli("profile", nested, "--tau", tmp_path / "tau").returncode == 0
    written = snapshot(tmp_path)
    assert cli("profile", nested, "--tau", tmp_path / "tau", "--clusters", "1").returncode == 2
    assert snapshot(tmp_path) == written


# Hatchet leaves its files open, and warns of its own use of pandas.
@pytest.mark.filterwarnings("ignore")
def test_hatchet_loads_the_ranks_their_mean_and_each_cluster(exchange, nested, tmp_path):
    hatchet = pytest.importorskip("hatchet")

    def seconds(folder, name):
        frame = hatchet.GraphFrame.from_tau(str(tmp_path / folder)).dataframe
        return (frame[frame["name"] == name]["time"] / 1e6).tolist()

    cli("profile", exchange, "--tau", tmp_path / "tau")
    assert seconds("tau", "recv") == pytest.approx([1, 3])
    assert seconds("tau/mean", "send") == pytest.approx([1.25])
    assert seconds("tau/cluster-0", "compute") == pytest.approx([1])
    assert seconds("tau/cluster-1", "compute") == pytest.approx([0.5])
    cli("profile", nested, "--tau", tmp_path / "unlike")
    assert seconds("unlike", "solve") == [3, 0]
