"""The arrows of Chrome's JSON, bound by the rules of Perfetto's importer."""

import json
from collections import Counter, defaultdict

import pytest
from support import cli, make_case, write_paje


def as_perfetto_reads(events):
    """Each call as "rank-0 send 2", for that rank's second `send`; and the arrows between them."""
    processes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    timed = [
        (round(event["ts"] * 1000), round(event.get("dur", -1) * 1000), event)
        for event in events
        if event["ph"] in "Xsf"
    ]
    stacks, counts, started = defaultdict(list), Counter(), {}
    parents, arrows = {}, []
    for time, duration, event in sorted(timed, key=lambda it: (it[0], -it[1])):
        stack = stacks[event["tid"]]
        if event["ph"] == "X":
            stack[:] = [(start, end, call) for start, end, call in stack if end > time]
            name = f"{processes[event['pid']]} {event['name']}"
            if event["cat"] == "arrow end":
                call = stack[-1][2] if stack else name
            else:
                counts[name] += 1
                call = f"{name} {counts[name]}"
                parents[call] = stack[-1][2] if stack else None
            stack.append((time, time + duration, call))
        elif event["ph"] == "s":
            started[event["id"]] = stack[-1]
        else:
            ends = sorted([started[event["id"]], stack[-1]], key=lambda it: it[0])
            arrows.append(tuple(call for _, _, call in ends))
    return parents, sorted(arrows)


def read(trace):
    return as_perfetto_reads(
        json.loads(cli("dump", trace, "--format", "chrome").stdout)["traceEvents"]
    )


@pytest.mark.parametrize(
    ("traces", "arrows"),
    [
        pytest.param(
            ["compute 2e9; send 1 0 1e8", "recv 0 0 1e8; compute 1e9"],
            [("rank-0 send 1", "rank-1 recv 1")],
            id="late sender",
        ),
        pytest.param(
            ["send 1 0 1e8; compute 1e9", "compute 2e9; recv 0 0 1e8"],
            [("rank-0 send 1", "rank-1 recv 1")],
            id="late receiver",
        ),
        pytest.param(
            ["send 1 0 10; send 1 1 10; compute 1e9", "compute 2e9; recv 0 1 10; recv 0 0 10"],
            [("rank-0 send 1", "rank-1 recv 2"), ("rank-0 send 2", "rank-1 recv 1")],
            id="sends that take no time",
        ),
        pytest.param(
            [
                "isend 1 0 1e6; isend 1 1 2e6; compute 1e9; wait 0 1 0; wait 0 1 1",
                "irecv 0 0 1e6; irecv 0 1 2e6; compute 2e9; wait 0 1 1; wait 0 1 0; compute 1e9",
            ],
            [("rank-0 isend 1", "rank-1 wait 2"), ("rank-0 isend 2", "rank-1 wait 1")],
            id="waits that take no time",
        ),
    ],
)
def test_a_message_is_an_arrow_from_its_send_to_its_receive(tmp_path, traces, arrows):
    case = make_case(tmp_path / "case", traces)
    cli("trace", case, "--out", tmp_path / "true.paje")
    parents, found = read(tmp_path / "true.paje")
    assert found == arrows
    assert set(parents.values()) == {None}


@pytest.mark.parametrize(
    ("events", "arrow"),
    [
        ("start 1 M 0 m r0 k; end 2 M 0 m r1 k", ("rank-0 m", "rank-1 m")),
        (
            "push 0 S r0 a; pop 1 S r0; start 2 M 0 m r0 k; push 2 S r1 b; end 3 M 0 m r1 k",
            ("rank-0 m", "rank-1 b 1"),
        ),
        (
            "push 0 S r0 outer; push 0 S r0 inner; pop 1 S r0; start 2 M 0 m r0 k; pop 4 S r0; "
            "push 3 S r1 b; end 5 M 0 m r1 k; pop 5 S r1",
            ("rank-0 outer 1", "rank-1 b 1"),
        ),
        (
            "push 0 S r1 b; push 1 S r0 a; start 1 M 0 m r0 k; pop 1 S r0; "
            "end 1 M 0 m r1 k; pop 1 S r1; push 1 S r1 c; pop 2 S r1",
            ("rank-0 a 1", "rank-1 b 1"),
        ),
        (
            "push 0 S r1 b; push 1 S r0 a; start 1 M 0 m r0 k; pop 2 S r0; "
            "pop 2 S r1; end 2 M 0 m r1 k; push 2 S r1 c; pop 3 S r1",
            ("rank-0 a 1", "rank-1 b 1"),
        ),
        (
            "push 0 S r0 a; pop 2 S r0; push 2 S r0 z; pop 3 S r0; push 1 S r1 b; pop 3 S r1; "
            "push 3 S r1 c; pop 4 S r1; start 1 M 0 m r0 k; end 2 M 0 m r1 k",
            ("rank-0 a 1", "rank-1 b 1"),
        ),
    ],
    ids=[
        "no states",
        "between states",
        "after a nested state",
        "in no time",
        "as SimGrid writes it",
        "written last",
    ],
)
def test_an_arrow_is_drawn_wherever_its_ends_are(tmp_path, events, arrow):
    [found] = read(write_paje(tmp_path, events))[1]
    is_instant = events.endswith("pop 2 S r1")  # too short for Perfetto to keep its direction
    assert sorted(found) == sorted(arrow) if is_instant else found == arrow


def test_a_platforms_topology_is_no_arrow(tmp_path):
    assert read(write_paje(tmp_path, "start 0 M 0 topology r0 k; end 0 M 0 topology r1 k"))[1] == []


def test_states_that_take_no_time_nest_as_in_the_trace(tmp_path):
    events = "push 1 S r0 a; push 1 S r0 b; pop 1 S r0; pop 1 S r0; push 1 S r0 c; pop 2 S r0"
    parents, _ = read(write_paje(tmp_path, events))
    assert parents == {"rank-0 a 1": None, "rank-0 b 1": "rank-0 a 1", "rank-0 c 1": None}
