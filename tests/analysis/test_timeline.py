"""The calls and the messages that a page draws."""

import numpy as np
import pytest
from support import FIRST_EVENT_LINE, MB, make_case, write_paje

from smpi_repro.analysis.timeline import SEVERAL, Spans, timeline_of_file, timeline_of_log
from smpi_repro.case.case import read_case
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.evidence.replaying import replaying


def rows(spans):
    names = [spans.names[name] for name in spans.name]
    return list(
        zip(spans.lane.tolist(), names, spans.start.tolist(), spans.end.tolist(), strict=True)
    )


def of_events(folder, events):
    return timeline_of_file(FileEvidence(write_paje(folder, events)).paje)


@pytest.mark.parametrize(
    ("events", "drawn"),
    [
        (
            "push 0 S r0 a; push 1 S r0 b; push 2 S r0 c; pop 3 S r0; pop 4 S r0; pop 6 S r0",
            "a 0 1, b 1 2, c 2 3, b 3 4, a 4 6",
        ),
        (  # Its children leave nothing of `a` but its end.
            "push 0 S r0 a; push 0 S r0 b; pop 1 S r0; push 1 S r0 c; pop 2 S r0; pop 3 S r0",
            "b 0 1, c 1 2, a 2 3",
        ),
        ("push 0 S r0 a; push 1 S r0 b; pop 1 S r0; pop 2 S r0", "a 0 1, b 1 1, a 1 2"),
        ("push 0 S r0 a; push 1 S r0 b; state 2 S r0 c; reset 3 S r0", "a 0 1, b 1 2, c 2 3"),
        ("push 2 S r0 a; pop 5 S r0; push 1 S r0 b; pop 3 S r0", "b 1 2, a 2 5"),  # out of order
    ],
)
def test_the_innermost_state_is_drawn(tmp_path, events, drawn):
    found = rows(of_events(tmp_path, events).calls)
    assert ", ".join(f"{name} {start:g} {end:g}" for _, name, start, end in found) == drawn


def test_a_file_gives_lines_and_messages_of_no_known_size(tmp_path):
    events = "push 0 S r1 a; push 1 S r0 b; start 1 M 0 m r0 k; end 3 M 0 m r1 k"
    timeline = of_events(tmp_path, events)
    assert timeline.lines.tolist() == [FIRST_EVENT_LINE + 1, FIRST_EVENT_LINE]
    messages = timeline.messages
    assert np.ravel([messages.source, messages.destination]).tolist() == [0, 1]
    assert (messages.sent[0], messages.arrived[0], np.isnan(messages.bytes[0])) == (1, 3, True)


def test_slices_keep_the_time_under_each_name():
    lane, name = np.array([0, 0, 0, 0, 1]), np.array([1, 0, 1, 2, 0])
    start, end = np.array([0, 1, 1.5, 3, 1.0]), np.array([1, 1.5, 3, 3, 4.0])
    sliced = Spans(lane, start, end, name, "abc").sliced(np.array([0, 2, 4.0]))
    assert rows(sliced) == [
        (0, "a", 0, 0.5),
        (0, "b", 0.5, 2),
        (0, "b", 2, 3),
        (1, "a", 0, 1),
        (1, "a", 2, 4),
    ]


def test_a_call_has_the_peer_and_the_bytes_of_what_it_posts_or_completes(tmp_path, simgrid):
    traces = [
        f"isend 1 0 {MB}; irecv 2 0 500; waitall; send 1 0 0",
        f"recv 0 0 {MB}; recv 0 0 0",
        "send 0 0 500",
    ]
    with replaying(read_case(make_case(tmp_path, traces, "a b b")), simgrid, tracer="solver") as it:
        timeline = timeline_of_log(it.activity, it.case)
    exchanges = timeline.exchanges
    found = np.column_stack([timeline.lines, exchanges.peer, exchanges.sent, exchanges.received])
    assert found[:5].tolist() == [
        [1, -1, -1, -1],
        [2, 1, MB, -1],
        [3, 2, -1, 500],
        [4, SEVERAL, MB, 500],
        [5, 1, 0, -1],
    ]
    assert [(lane.host, lane.file) for lane in timeline.lanes[:2]] == [
        ("a", "t/0.txt"),
        ("b", "t/1.txt"),
    ]
