"""`profile`."""

import csv
import statistics

import pytest
from support import INPUTS, cli, cli_json, make_case, write_paje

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
    arguments = ["profile", trace, "--csv", "--clusters", "4"]
    first, second = (cli(*arguments, env=env).stdout for env in (None, {"PYTHONHASHSEED": "1"}))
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


def rows_of(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_a_case_is_profiled_from_its_true_trace(exchange):
    code, profile = cli_json("profile", exchange)
    assert (code, profile["trace"], profile["ranks"]) == (0, str(exchange), ["rank-0", "rank-1"])
    first, second = profile["by_rank"]
    assert (first["host"], second["host"], first["count"]["send"]) == ("a", "b", 1)
    instant = {"init": 0, "finalize": 0}
    assert first["time"] == pytest.approx({"compute": 1, "send": 2, "recv": 1} | instant, 1e-6)
    assert second["time"] == pytest.approx({"compute": 0.5, "send": 0.5, "recv": 3} | instant, 1e-6)
    assert profile["traffic"] == [
        {"source": "rank-0", "destination": "rank-1", "bytes": 200_000_000, "messages": 1},
        {"source": "rank-1", "destination": "rank-0", "bytes": 50_000_000, "messages": 1},
    ]
    means = {row["name"]: row["mean"] for row in profile["usage"]["resources"]}
    assert means == pytest.approx({"l": 2.5 / 4, "a": 1 / 4, "b": 0.5 / 4}, 1e-6)
    assert (profile["usage"]["bottleneck"], profile["notes"]) == ("l", [])


def test_the_terminal_has_the_ranks_the_bytes_and_the_usage(exchange):
    rows = rows_of(cli("profile", exchange))
    assert rows[rows.index("rank host recv send compute") + 2] == "rank-1 b 3 s 500 ms 500 ms"
    matrix = rows.index("from \\ to rank-0 rank-1")
    assert rows[matrix + 1 : matrix + 3] == ["rank-0 - 200 MB", "rank-1 50 MB -"]
    assert rows[matrix + 3] == "250 MB in 2 messages."
    assert "l link 100 MB/s 250 MB 62.5% 100% 62.5%" in rows
    assert rows[-1].startswith("Busiest: link l, at 62.5% on average")


def test_csv_keeps_its_columns_and_gains_the_new_figures(exchange):
    reader = csv.DictReader(cli("profile", exchange, "--csv").stdout.splitlines())
    assert reader.fieldnames == ["frame", "start", "end", "measure", "state", "item", "value"]
    figures = {(row["measure"], row["state"], row["item"]): row["value"] for row in reader}
    assert float(figures["time", "recv", "mean"]) == pytest.approx(2)
    assert float(figures["rank_time", "recv", "rank-1"]) == pytest.approx(3)
    assert float(figures["usage_total", "host", "b"]) == pytest.approx(5e8)
    assert figures["rank_host", "", "rank-1"] == "b"
    assert figures["bytes", "rank-1", "rank-0"] == "50000000"
    assert ("bottleneck", "link", "l") in figures


def test_a_bundle_is_profiled_with_the_options_given(exchange, tmp_path, simgrid):
    cli("bundle", exchange, "--out", tmp_path / "bug.zip", "--no-probe")
    options = ["--cfg", "smpi/simulate-computation:no", "--timeout", "50"]
    _, profile = cli_json("profile", tmp_path / "bug.zip", "--simgrid", simgrid.smpirun, *options)
    assert profile["end"] == pytest.approx(2.5)


def test_a_case_whose_tracer_crashes_has_a_profile():
    code, profile = cli_json("profile", INPUTS / "default-cluster")
    assert (code, profile["states"][0]["name"]) == (0, "alltoall")
    assert [pair["bytes"] for pair in profile["traffic"]] == [1e6] * 8 * 7


def test_the_bytes_of_collectives_are_counted_or_said_to_be_left_out(tmp_path):
    traces = ["bcast 70000 0 6; send 1 0 500", "bcast 70000 0 6; recv 0 0 500"]
    case = make_case(tmp_path / "case", traces)
    cli("run", case, "--probe", "--out", tmp_path / "out")
    for source in (case, tmp_path / "out/case/solver.paje"):
        _, profile = cli_json("profile", source)
        pair = {"source": "rank-0", "destination": "rank-1", "bytes": 70_500, "messages": 2}
        assert (profile["traffic"], profile["notes"]) == ([pair], [])
    _, profile = cli_json("profile", tmp_path / "out/case/trace.paje")
    assert any("collectives send are left out" in note for note in profile["notes"])


def test_many_ranks_get_their_largest_pairs_from_a_file_with_sizes(ring, tmp_path):
    cli("trace", ring, "--out", tmp_path / "true.paje")
    rows = rows_of(cli("profile", tmp_path / "true.paje"))
    heading = rows.index("from to bytes messages")
    assert rows[heading + 1 : heading + 3] == ["rank-13 rank-0 14 kB 1", "rank-12 rank-13 13 kB 1"]
    assert rows[heading + 11].startswith("And 4 more pairs")
    assert rows[heading + 12].startswith("105 kB in 14 messages")


def test_a_histogram_has_labelled_bars(trace):
    rows = rows_of(cli("profile", trace, "--bins", "2"))
    title = rows.index("Ranks by their time in work")
    assert rows[title + 2 : title + 4] == [
        f"900 ms to 3.95 s 7 {'█' * 40}",
        f"3.95 s to 7 s 1 {'█' * 6}",
    ]


def test_ranks_come_in_rank_order(tmp_path):
    created = [10, 2, 1]
    containers = "".join(f"create 0 r{rank} R 0 rank-{rank}\n" for rank in created)
    events = ";".join(f"push 0 S r{rank} work; pop {rank} S r{rank}" for rank in created)
    _, profile = cli_json("profile", write_paje(tmp_path, events, containers))
    assert profile["ranks"] == ["rank-1", "rank-2", "rank-10"]
    assert [rank["time"]["work"] for rank in profile["by_rank"]] == [1, 2, 10]


def test_simgrids_kernel_state_is_explained_in_every_format(tmp_path):
    trace = write_paje(tmp_path, "push 0 S r0 kernel; pop 1 S r0")
    explanation = "every point-to-point call and barrier"
    assert explanation in cli("profile", trace).stdout
    assert explanation in cli_json("profile", trace)[1]["notes"][0]
    assert explanation in cli("profile", trace, "--csv").stderr

    of_a_gpu = trace.read_text(encoding="utf-8").replace("MPI_STATE", "GPU_STATE")
    assert cli_json("profile", "-", input=of_a_gpu)[1]["notes"] == []


def test_a_malformed_variable_does_not_stop_the_states_being_profiled(tmp_path):
    done = cli("profile", write_paje(tmp_path, "push 0 S r0 work; set 1 used a lots; pop 2 S r0"))
    assert (done.returncode, "only states are profiled" in done.stderr) == (0, True)
    assert "work" in done.stdout


@pytest.mark.parametrize("command", ["profile", "report"])
@pytest.mark.parametrize("start", ["0", "-1e308"])
def test_times_that_would_overflow_are_refused(tmp_path, command, start):
    events = f"push {start} S r0 work; pop 1e308 S r0"
    trace = write_paje(tmp_path, events, f"create {start} r0 R 0 rank-0\n")
    done = cli(command, trace, *(["--out", tmp_path / "page.html"] if command == "report" else []))
    assert (done.returncode, "within 1e+100 s of 0" in done.stderr) == (2, True)
