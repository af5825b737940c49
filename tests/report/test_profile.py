"""`profile`."""

import csv
import statistics

import pytest
from support import cli, cli_json, write_paje

WORK = [1, 1.1, 0.9, 1, 1.05, 7, 1, 0.95]  # rank 5 is the odd one; all then wait until 8 s


@pytest.fixture
def trace(tmp_path):
    containers = "".join(f"create 0 r{rank} R 0 rank-{rank}\n" for rank in range(len(WORK)))
    events = [
        f"push 0 S r{rank} work; pop {end} S r{rank}; push {end} S r{rank} wait; pop 8 S r{rank}"
        for rank, end in enumerate(WORK)
    ]
    return write_paje(tmp_path, ";".join([*events, "push 8 S r0 work; pop 8 S r0"]), containers)


def by_name(frame):
    return {state["name"]: state for state in frame["states"]}


def test_statistics_histogram_and_clusters(trace):
    _, profile = cli_json("profile", trace, "--clusters", "2", "--bins", "4")
    work = by_name(profile)["work"]
    assert work["time"] == pytest.approx(
        {"mean": statistics.mean(WORK), "std": statistics.pstdev(WORK), "min": 0.9, "max": 7}
    )
    assert work["count"] == pytest.approx({"mean": 9 / 8, "std": 7**0.5 / 8, "min": 1, "max": 2})
    assert work["histogram"]["ranks"] == [7, 0, 0, 1]
    assert profile["clusters"][1] == {"members": ["rank-5"], "mean_time": {"wait": 1, "work": 7}}
    assert profile["clusters"][0]["mean_time"] == pytest.approx({"wait": 7, "work": 1})


def test_frames_split_states_at_their_edges(trace):
    frames = cli_json("profile", trace, "--frames", "4")[1]["frames"]
    assert [by_name(frame)["work"]["time"]["max"] for frame in frames] == pytest.approx(
        [2, 2, 2, 1]
    )
    assert [by_name(frame)["wait"]["count"]["mean"] for frame in frames] == [7 / 8, 0, 0, 1 / 8]
    assert [len(frame["clusters"]) for frame in frames] == [3, 2, 2, 2]


def test_the_same_seed_gives_the_same_clusters_in_every_format(trace):
    first, second = (cli("profile", trace, "--csv", "--clusters", "4").stdout for _ in range(2))
    assert first == second
    members = {
        row["item"]: row["value"]
        for row in csv.DictReader(first.splitlines())
        if row["measure"] == "cluster_member"
    }
    assert list(members.values()).count(members["rank-5"]) == 1
    assert "0-4,6-7" in cli("profile", trace, "--clusters", "2").stdout


def test_a_trace_with_no_state_is_refused(tmp_path):
    done = cli("profile", write_paje(tmp_path, "set 0 used a 1"))
    assert (done.returncode, "no states" in done.stderr) == (2, True)
