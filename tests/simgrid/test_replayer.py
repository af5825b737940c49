"""Our replayer's trace, held against arithmetic, pj_dump and SimGrid's own replayer."""

import gzip
import os
import pty
import re
import subprocess
from collections import defaultdict

import pytest
from support import (
    CASES,
    COMMAND,
    ENDLESS,
    PAIR,
    UNEQUAL,
    cli,
    fake_smpicxx,
    fake_smpirun,
    make_case,
    need_program,
    platform,
    snapshot,
)

from smpi_repro import Evidence, check_trace, read_paje, run_case, trace_case
from smpi_repro.base.files import write_files
from smpi_repro.case.case import read_case
from smpi_repro.case.staging import stage
from smpi_repro.evidence.replaying import replaying
from smpi_repro.search.hunt import random_case
from smpi_repro.simgrid.build.installed import usable_builds

TRIO = (
    PAIR.replace("<link", '<host id="c" speed="1Gf"/><link', 1)
    + '<route src="a" dst="c"><link_ctn id="l"/></route>'
    + '<route src="b" dst="c"><link_ctn id="l"/></route>'
)


def dumped(path):
    """The rows of plain pj_dump, which refuses disorder and unpaired links."""
    command = [need_program("pj_dump"), "-l", "12", path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split(", ") for line in output.splitlines()]


def levels(trace, container, variable):
    rows = trace.variables.filter(container=container, type=variable)
    return [
        (start, value) for start, end, value in rows["start", "end", "value"].rows() if end > start
    ]


def arrows(trace):
    return sorted(trace.links["source", "destination", "Size", "start", "end"].rows())


def test_pj_dump_sees_no_excess_and_each_hosts_true_work(tmp_path):
    assert (
        cli("trace", CASES / "usage-exceeds-capacity", "--out", tmp_path / "t.paje").returncode == 0
    )
    rows = [row for row in dumped(tmp_path / "t.paje") if row[0] == "Variable"]
    stated = {(row[1], row[2]): float(row[6]) for row in rows}
    totals = defaultdict(float)
    for _, resource, variable, _, _, duration, value in rows:
        if variable.endswith("_used"):
            assert float(value) <= stated[resource, variable.removesuffix("_used")]
            totals[resource] += float(duration) * float(value)
    seconds_of_work = {"node-0": 1 + 1 + 2 + 3, "node-1": 1 + 1 + 1 + 2, "node-2": 1 + 1 + 2 + 2}
    for host, seconds in seconds_of_work.items():
        assert totals[host] == pytest.approx(seconds * 466.1665e9, rel=1e-6)
    assert totals["uplink-3"] == pytest.approx(3e9, rel=1e-6)


def test_each_rank_is_under_its_host_with_a_state_for_each_action(tmp_path):
    traces = ["compute 1e9; isend 1 0 1e8; waitall; barrier", "recv 0 0 1e8; barrier"]
    trace = trace_case(make_case(tmp_path, traces, "b a"))
    ranks = trace.containers.filter(type="MPI")
    assert ranks["name", "parent"].rows() == [("rank-0", "b"), ("rank-1", "a")]
    states = trace.states.filter(container="rank-0")
    names = ["init", "compute", "isend", "waitall", "barrier", "finalize"]
    assert states["value"].to_list() == names
    assert states["end"].to_list() == pytest.approx([0, 1, 1, 2, 2, 2], abs=1e-5)


def test_capacities_follow_cores_pstates_and_profiles(tmp_path):
    zone = PAIR.replace(
        '"a" speed="1Gf"', '"a" speed="1Gf,2Gf" pstate="1" core="4" speed_file="s"'
    ).replace('<link id="l"', '<host id="idle" speed="3Gf"/><link bandwidth_file="w" id="l"')
    files = {"s": "1 0.5\n", "w": "0.5 5e7\n"}
    traces = ["compute 3e9; send 1 0 5e7", "recv 0 0 5e7"]
    trace = trace_case(make_case(tmp_path, traces, zone=zone, files=files))
    assert levels(trace, "a", "speed") == [(0, 2e9), (1, 1e9)]
    assert levels(trace, "a", "core_count") == [(0, 4)]
    assert levels(trace, "a", "speed_used") == [(0, 2e9), (1, 1e9), (2, 0)]
    assert levels(trace, "l", "bandwidth") == [(0, 1e8), (0.5, 5e7)]
    assert levels(trace, "idle", "speed") == [(0, 3e9)]


@pytest.mark.parametrize(
    ("traces", "expected"),
    [
        pytest.param(
            ["compute 2e9; send 2 1 1e8", "send 2 2 5e7", "recv -555 -444 1e8; recv -555 -444 1e8"],
            [(0, 2, 1e8, 2, 3), (1, 2, 5e7, 0, 0.5)],
            id="wildcards take the first to come",
        ),
        pytest.param(
            [
                "send 2 1 1e8",
                "compute 3e9; send 2 2 1e8",
                "irecv -555 2 1e8; recv -555 1 1e8; waitall",
            ],
            [(0, 2, 1e8, 0, 1), (1, 2, 1e8, 3, 4)],
            id="a wildcard source keeps to its tag",
        ),
        pytest.param(
            ["isend 1 3 1e8; isend 1 4 1e7 0; waitall", "recv 0 4 1e7 0; recv 0 3 1e8", ""],
            [(0, 1, 8e7, 0, 0.8), (0, 1, 1e8, 0, 1.8)],
            id="tags overtake, and doubles are 8 bytes",
        ),
        pytest.param(
            ["send 1 0 1e8", "irecv 0 0 1e8; test 0 1 0; compute 2e9; wait 0 1 0; compute 1e9", ""],
            [(0, 1, 1e8, 0, 2.0001)],
            id="a test that fails ends nothing",
        ),
        pytest.param(["send 1 0 1e8", "irecv 0 0 1e8", ""], [(0, 1, 1e8, 0, 1)], id="nobody waits"),
        pytest.param(
            ["send 1 7 8; send 1 0 1e8; send -666 0 8", "recv 0 0 1e8; recv -666 0 8", ""],
            [(0, 1, 1e8, 0, 1)],
            id="what is never received is no link",
        ),
    ],
)
def test_each_message_is_one_link(tmp_path, traces, expected):
    cli("trace", make_case(tmp_path, traces, "a b c", TRIO), "--out", tmp_path / "t.paje")
    found = [
        (int(source[5:]), int(destination[5:]), float(size), start, end)
        for source, destination, size, start, end in arrows(read_paje(tmp_path / "t.paje"))
    ]
    assert sorted(found) == [pytest.approx(arrow, abs=1e-5) for arrow in expected]
    assert sum(row[0] == "Link" for row in dumped(tmp_path / "t.paje")) == len(expected)


def test_a_wildcard_takes_the_send_whose_overhead_ends_first(tmp_path):
    # Rank 0 starts first, and at 1 ms a byte rank 1's shorter message is posted long before it.
    traces = ["send 2 0 2000", "compute 5e8; send 2 0 100", "recv -555 0 2000; recv -555 0 2000"]
    trace = trace_case(make_case(tmp_path, traces, "a b c", TRIO), config={"smpi/os": "0:0:1e-3"})
    assert [arrow[-1] for arrow in arrows(trace)] == pytest.approx([2, 0.6], abs=1e-3)


@pytest.mark.parametrize("index", range(12))
def test_any_replay_gives_a_sound_trace_and_the_untraced_time(tmp_path, index):
    case = random_case(7, index)
    write_files(tmp_path / "case", stage(case))
    stock = run_case(tmp_path / "case", invariants=["completes"])
    done = cli("trace", tmp_path / "case", "--out", tmp_path / "t.paje")
    assert (done.returncode == 0) == (stock.simulated_time is not None)
    if done.returncode:
        return
    sends = ("send", "isend", "sendRecv")
    sent = sum(action.name in sends for trace in case.traces for action in trace.actions)
    values = [row[6] for row in dumped(tmp_path / "t.paje") if row[0] == "Link"]
    assert len(values) - values.count("COLLECTIVE") == sent
    sound = check_trace(tmp_path / "t.paje", invariants=["well-formed", "time-ordered"])
    assert (sound.verdict, sound.simulated_time) == (
        "pass",
        pytest.approx(stock.simulated_time, abs=1e-6),
    )
    timed = re.findall(
        r"^(?:[678]|1\d) (\S+)", (tmp_path / "t.paje").read_text("utf-8"), re.MULTILINE
    )
    assert list(map(float, timed)) == sorted(map(float, timed))


@pytest.mark.parametrize("model", ["ptask_L07", "default"])
@pytest.mark.parametrize("build", usable_builds(), ids=lambda build: build.id)
def test_it_works_on_each_installed_release(tmp_path, build, model):
    zone = PAIR.replace('id="a"', 'id="a" speed_file="s"').replace(
        'id="l" b', 'id="l" bandwidth_file="w" b'
    )
    traces = ["compute 2e9; send 1 5 1e8", "irecv -555 -444 1e8; waitall"]
    case = make_case(tmp_path, traces, zone=zone, files={"s": "1 0.5\n", "w": "2 5e7\n"})
    settings = {"simgrid": build.smpirun, "config": {"host/model": model}}
    trace = trace_case(case, **settings)
    stock_time = run_case(case, invariants=["completes"], **settings).simulated_time
    assert levels(trace, "a", "speed_used") == [(0, 1e9), (1, 5e8), (3, 0)]
    assert levels(trace, "l", "bandwidth") == [(0, 1e8), (2, 5e7)]
    assert arrows(trace) == [("rank-0", "rank-1", "100000000", 3, pytest.approx(stock_time))]


def test_the_load_before_a_profiles_event_survives_it(tmp_path, simgrid):
    # Under the default model, this event takes the flow out of the solver.
    zone = PAIR.replace('id="l" b', 'id="l" bandwidth_file="w" b')
    case = make_case(tmp_path, ["send 1 0 4e8", "recv 0 0 4e8"], zone=zone, files={"w": "1 2e8\n"})
    case = read_case(case).with_options({"host/model": "default", "network/crosstraffic": "no"})
    # `trace` would not give this replay, in which the flow ignores the rise.
    with replaying(case, simgrid, tracer="solver") as evidence:
        assert levels(Evidence(evidence).trace, "l", "bandwidth_used")[0] == (0, pytest.approx(1e8))


def test_a_quotation_mark_in_a_name_is_kept(tmp_path):
    case = make_case(tmp_path, ["compute 1e9"], 'a"1', '<host id="a&quot;1" speed="1Gf"/>')
    assert run_case(case, tracer="solver").verdict == "pass"
    cli("trace", case, "--out", tmp_path / "t.paje")
    assert ["Variable", 'a"1', "speed_used"] in [row[:3] for row in dumped(tmp_path / "t.paje")]


def test_standard_output_and_a_compressed_file_hold_the_same_trace(tmp_path):
    piped = cli("trace", CASES / "two-ranks", "--out", "-", cwd=tmp_path).stdout
    cli("trace", CASES / "two-ranks", "--out", "t.paje.gz", cwd=tmp_path)
    assert {name: gzip.decompress(content) for name, content in snapshot(tmp_path).items()} == {
        "t.paje.gz": piped.encode()
    }


def test_a_missing_route_that_the_replay_never_takes_does_no_harm(tmp_path):
    zone = PAIR.replace("<link", '<host id="c" speed="1Gf"/><link', 1)
    files = {"platform.xml": platform(zone, routing="Floyd")}
    case = make_case(tmp_path, ["send 1 0 1e8", "recv 0 0 1e8", "compute 1"], "a b c", files=files)
    assert levels(trace_case(case), "l", "bandwidth_used") == [(0, 1e8)]


def test_a_model_that_keeps_no_load_is_named_and_nothing_is_made_up(tmp_path):
    flags = ["--cfg", "host/model:default", "--cfg", "cpu/optim:TI"]
    done = cli("trace", make_case(tmp_path, UNEQUAL), "--out", tmp_path / "t.paje", *flags)
    assert (done.returncode, "cpu/optim:TI" in done.stderr) == (0, True)
    assert read_paje(tmp_path / "t.paje").variables.filter(type="speed_used").is_empty()


def test_vite_draws_the_ranks_and_their_messages(tmp_path):
    cli("trace", CASES / "waitall-tags", "--out", tmp_path / "t.paje")
    export = [need_program("/usr/bin/vite"), "t.paje", "-e", "t.svg"]
    offscreen = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    done = subprocess.run(export, cwd=tmp_path, env=offscreen, capture_output=True, text=True)
    assert "0 errors" in done.stdout + done.stderr
    picture = (tmp_path / "t.svg").read_text("utf-8")
    assert ("rank-1" in picture, "<polygon" in picture) == (True, True)


def test_only_our_own_trace_is_replaced_and_a_failure_leaves_nothing(tmp_path):
    out = tmp_path / "out/t.paje"
    for _ in range(2):
        assert cli("trace", CASES / "two-ranks", "--out", out).returncode == 0
    before = snapshot(out.parent)
    stuck = make_case(tmp_path / "stuck", ["recv 1 0 8; send 1 0 1e6", "recv 0 0 1e6; send 0 0 8"])
    failed = cli("trace", stuck, "--out", out)
    assert (failed.returncode, "rank 0 waits for" in failed.stderr) == (1, True)
    assert snapshot(out.parent) == before
    out.write_text("mine", encoding="utf-8")
    assert cli("trace", CASES / "two-ranks", "--out", out).returncode == 2
    assert out.read_text("utf-8") == "mine"


def test_the_replayer_is_compiled_once_and_a_missing_compiler_is_named(tmp_path):
    smpirun = fake_smpirun(tmp_path, 'exec "$real" "$@"')
    smpicxx = tmp_path / "smpicxx"
    arguments = ["trace", CASES / "two-ranks", "--out", tmp_path / "t.paje", "--simgrid", smpirun]
    cache = {"SMPI_REPRO_CACHE": str(tmp_path / "a cache")}

    smpicxx.write_text("#!/bin/sh\nCXX=/nowhere/c++\n", encoding="utf-8")
    smpicxx.chmod(0o755)
    refused = cli(*arguments, env=cache)
    assert (refused.returncode, "apt-get install g++" in refused.stderr) == (2, True)

    fake_smpicxx(tmp_path)
    assert [cli(*arguments, env=cache).returncode for _ in range(2)] == [0, 0]
    assert (tmp_path / "calls").read_text("utf-8") == "\n"


def test_a_long_replay_shows_its_progress_on_a_terminal_and_in_a_log(tmp_path):
    case = make_case(tmp_path, **ENDLESS)
    arguments = ["usage", case, "--timeout", "6"]  # well past the first report, on a busy machine
    assert "replaying: 0%" in cli(*arguments).stderr
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, *arguments], stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        shown = b""
        while b"timed out" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert re.search(rb"replaying.*0%", shown)
