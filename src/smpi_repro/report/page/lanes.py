"""The timeline's data, with as much detail as there is room for."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from smpi_repro.analysis.timeline import Messages, Spans, Timeline
from smpi_repro.base.records import record
from smpi_repro.base.units import rounded
from smpi_repro.paje.tokens import Floats
from smpi_repro.report.page.packing import Clock, Data, packed, size_of

# Past these, a browser takes too long to unpack them, however well they shrink.
_MOST_SPANS, _MOST_MESSAGES = 2_000_000, 2_000_000
_MOST_SLICES = 20_000
_BYTES_OF_A_SLICED_SPAN = 4.5  # as text, at worst
_SHARE_OF_THE_PATH, _SHARE_OF_THE_CALLS = 0.25, 0.85  # of the room that is left for each


@record
class Route:
    """A path through the lanes, picked out. Its spans' names are the parts of its time."""

    spans: Spans
    start_away: Floats  # how many lanes from its own each span starts
    end_away: Floats


@record
class Lanes:
    data: Data
    notes: list[str]  # where the page is coarser than the data
    is_whole: bool


def lanes_of(timeline: Timeline, route: Route | None, clock: Clock, room: int) -> Lanes:
    """`room` is in bytes. Calls come before messages, which mean little without them."""
    data: Data = {
        "lanes": [lane.name for lane in timeline.lanes],
        "hosts": [lane.host for lane in timeline.lanes],
        "files": [lane.file for lane in timeline.lanes],
    }
    notes = []
    if route:
        away = {"startAway": route.start_away, "endAway": route.end_away}
        rough = {name: lanes.astype(np.float32) for name, lanes in away.items()}
        data["path"] = _spans(route.spans, rough, clock, room * _SHARE_OF_THE_PATH)
        if width := data["path"]["slice"]:
            notes.append(f"The critical path is summed up in slices of {rounded(width, 's')}.")

    calls, exchanges = timeline.calls, timeline.exchanges
    details = {"lineStep": np.diff(timeline.lines, prepend=0)}
    if exchanges:
        details |= {"peer": exchanges.peer, "sent": exchanges.sent, "received": exchanges.received}
    data["calls"] = _spans(calls, details, clock, (room - size_of(data)) * _SHARE_OF_THE_CALLS)
    time = calls.time_by_name()
    data["calls"]["longestFirst"] = np.argsort(-time, kind="stable")[: (time > 0).sum()].tolist()
    if width := data["calls"]["slice"]:
        notes.append(
            f"The run's {len(calls):,} calls are too many for one page, so it has each rank's "
            f"time by call in slices of {rounded(width, 's')}, and no single call or message."
        )
        return Lanes(data, notes, is_whole=False)

    if not len(timeline.messages):
        return Lanes(data, notes, is_whole=not notes)
    for kept in _fewer_and_fewer(timeline.messages):
        data["messages"] = _messages(kept, clock)
        if size_of(data) <= room:
            break
    if len(kept) < len(timeline.messages):
        until = f", up to {rounded(kept.sent.max(), 's')}" if len(kept) else ""
        notes.append(
            f"Of the run's {len(timeline.messages):,} messages, there is room to draw the first "
            f"{len(kept):,}{until}."
        )
    return Lanes(data, notes, is_whole=not notes)


def _spans(spans: Spans, details: Data, clock: Clock, room: float) -> Data:
    """One by one, with their details, or else summed up in slices of time."""
    if len(spans) <= _MOST_SPANS:
        whole = _columns(spans, clock) | {name: packed(it) for name, it in details.items()}
        if size_of(whole) <= room:
            return whole | {"slice": 0}
    most = min(_MOST_SPANS, room / _BYTES_OF_A_SLICED_SPAN)
    slices = int(np.clip(most // max(spans.kinds(), 1), 1, _MOST_SLICES))
    edges = np.linspace(clock.start, clock.end, slices + 1)
    return _columns(spans.sliced(edges), clock) | {"slice": (clock.end - clock.start) / slices}


def _columns(spans: Spans, clock: Clock) -> Data:
    start, end = clock.ticks(spans.start), clock.ticks(spans.end)
    return {
        "names": list(spans.names),
        "name": packed(spans.name),
        "lane": packed(spans.lane, as_differences=True),
        "gap": packed(start - np.append(0, end[:-1])),
        "length": packed(end - start),
    }


def _fewer_and_fewer(messages: Messages) -> Iterator[Messages]:
    """The first ones. A whole part of the run tells more than a sample of all of it."""
    if len(messages) <= _MOST_MESSAGES:
        yield messages
    by_time = np.argsort(messages.sent, kind="stable")
    count = min(len(messages), _MOST_MESSAGES)
    while count:
        count = count * 3 // 4
        yield messages[by_time[:count]]


def _messages(messages: Messages, clock: Clock) -> Data:
    """By sender, whose messages follow a pattern."""
    messages = messages[np.lexsort((messages.sent, messages.source))]
    sent = clock.ticks(messages.sent)
    return {
        "source": packed(messages.source, as_differences=True),
        "toLane": packed(messages.destination - messages.source),
        "sent": packed(sent, as_differences=True),
        "length": packed(clock.ticks(messages.arrived) - sent),
        "bytes": packed(messages.bytes),
    }
