"""What each rank does over time, and the messages between ranks, from a log or a Paje file."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from itertools import compress
from pathlib import Path

import numpy as np

from smpi_repro.analysis.profile.occupancy import spread
from smpi_repro.analysis.profile.ranks import host_of, stacks_in_rank_order
from smpi_repro.analysis.profile.traffic import sizes_of
from smpi_repro.base.records import record
from smpi_repro.case.case import Case
from smpi_repro.paje.grouping import stable_order
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.timelines import States, links
from smpi_repro.paje.tokens import Floats, Ints, Mask
from smpi_repro.simgrid.activity import ACTION_NAMES, NONE, ActivityLog

SEVERAL = -2  # for the peer of a call that has more than one


@record
class Lane:
    name: str
    host: str | None
    file: str  # that holds the lines of its calls


@record
class Spans:
    """By lane, and then by time. Those of a lane do not overlap."""

    lane: Ints
    start: Floats
    end: Floats
    name: Ints  # an index into `names`
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.lane)

    def time_by_name(self) -> Floats:
        return np.bincount(self.name, self.end - self.start, len(self.names)).astype(np.float64)

    def kinds(self) -> int:
        """How many spans a slice has at most: one for each name that takes time in each lane."""
        lasts = self.end > self.start
        return len(np.unique(self.lane[lasts] * len(self.names) + self.name[lasts]))

    def sliced(self, edges: Floats) -> Spans:
        """Within each slice, a lane's spans of one name are joined, and laid end to end.

        So the time that a lane spends under each name stays exact, slice by slice.
        """
        pieces = []
        for rows in np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.lane)) + 1):
            lasting = rows[self.end[rows] > self.start[rows]]
            names, row = np.unique(self.name[lasting], return_inverse=True)
            time, _ = spread(self.start[lasting], self.end[lasting], row, len(names), edges)
            bounds = edges[:-1] + np.cumsum(np.vstack([np.zeros(len(edges) - 1), time]), axis=0)
            in_slice, row = np.nonzero(time.T > 0)
            lane = np.full(len(row), self.lane[rows[0]])
            pieces.append((lane, bounds[row, in_slice], bounds[row + 1, in_slice], names[row]))
        lane, start, end, name = map(np.concatenate, zip(*pieces, strict=True))
        return Spans(lane, start, end, name, self.names)


@record
class Exchanges:
    """For each call, the messages that it posts or completes. NONE where it has no such one."""

    peer: Ints
    sent: Ints  # bytes
    received: Ints


@record
class Messages:
    source: Ints  # a lane
    destination: Ints
    sent: Floats
    arrived: Floats
    bytes: Floats  # NaN where the trace does not tell

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Ints | Mask) -> Messages:
        return Messages(*(getattr(self, column.name)[rows] for column in fields(self)))


@record
class Timeline:
    lanes: Sequence[Lane]
    calls: Spans
    lines: Ints  # of each call
    exchanges: Exchanges | None  # a Paje file does not tie a message to a state
    messages: Messages
    end: float
    has_nesting: bool = False  # then a state is cut into the parts that those in it leave


def timeline_of_log(log: ActivityLog, case: Case) -> Timeline:
    traces = case.traces
    order = stable_order(log.actions["rank"])
    rank, start, end, name = (log.actions[it][order] for it in ("rank", "start", "end", "name"))
    lines = [
        np.asarray(trace.lines, np.int64)[: len(ends)]
        for trace, ends in zip(traces, log.action_ends, strict=True)
    ]
    transfers = log.transfers
    messages = Messages(
        transfers["source"].astype(np.int64),
        transfers["destination"].astype(np.int64),
        transfers["send_posted"]["time"],
        transfers["end"],
        transfers["bytes"].astype(np.float64),
    )
    return Timeline(
        lanes=[
            Lane(f"rank-{number}", log.names[host], posixpath.relpath(trace.file, case.name))
            for number, (host, trace) in enumerate(zip(log.rank_hosts, traces, strict=True))
        ],
        calls=Spans(rank.astype(np.int64), start, end, name, ACTION_NAMES),
        lines=np.concatenate(lines),
        exchanges=_exchanges(log, log.slots_of(rank, log.actions["index"][order])),
        messages=messages[log.have_arrived],
        end=log.end,
    )


def _exchanges(log: ActivityLog, slots_of_calls: Ints) -> Exchanges:
    transfers, size = log.transfers, np.array(log.transfers["bytes"])
    lowest_peer, highest_peer = (
        np.full(log.slot_count, len(log.ranks)),
        np.full(log.slot_count, NONE),
    )

    def bytes_by_call(side: str, ranks: Ints, peers: Ints) -> Ints:
        posted, completed = (transfers[f"{side}_{it}"]["action"] for it in ("posted", "completed"))
        total, has_any = np.zeros(log.slot_count, np.int64), np.zeros(log.slot_count, bool)
        # A blocking call both posts and completes its message, which counts once.
        for action, counts in ((posted, True), (completed, completed != posted)):
            rows = np.flatnonzero(counts & (action != NONE))
            slots = log.slots_of(ranks[rows], action[rows])
            has_any[slots] = True
            np.add.at(total, slots, size[rows])
            np.minimum.at(lowest_peer, slots, peers[rows])
            np.maximum.at(highest_peer, slots, peers[rows])
        return np.where(has_any, total, NONE)[slots_of_calls]

    source, destination = (transfers[it].astype(np.int64) for it in ("source", "destination"))
    sent = bytes_by_call("send", source, destination)
    received = bytes_by_call("receive", destination, source)
    peer = np.where(lowest_peer < highest_peer, SEVERAL, highest_peer)
    return Exchanges(peer[slots_of_calls], sent, received)


def timeline_of_file(file: PajeFile) -> Timeline | None:
    """A lane for each type of state of each rank. None for a trace with no states."""
    lanes: list[Lane] = []
    lane_of_rank: dict[int, int] = {}  # its first, by the number of its container
    number_of_name: dict[str, int] = {}
    columns, has_nesting = [], False
    stack_counts = Counter(rank for rank, _ in file.places_of("states"))
    file_name = Path(file.name).name
    for stacks in stacks_in_rank_order(file):
        states = stacks.states
        has_lane = states.segments.sizes > 0  # or its events are all pops
        lane_of_stack = len(lanes) + np.cumsum(has_lane) - 1
        for rank, prefix in compress(zip(stacks.ranks, stacks.prefixes, strict=True), has_lane):
            lane_of_rank.setdefault(rank.number, len(lanes))
            of_type = f" ({prefix.removesuffix(': ')})" if stack_counts[rank] > 1 else ""
            lanes.append(Lane(rank.name + of_type, host_of(rank), file_name))
        numbers = [number_of_name.setdefault(it, len(number_of_name)) for it in stacks.names]
        state, start, end = _innermost(states)
        name = np.array(numbers, np.int64)[stacks.name_index[state]]
        lane = lane_of_stack[states.segments.owner[state]]
        columns.append((lane, start, end, name, states.line[state]))
        has_nesting |= bool(states.depth.any())
    if not lanes:
        return None
    lane, start, end, name, lines = map(np.concatenate, zip(*columns, strict=True))
    calls = Spans(lane, start, end, name, list(number_of_name))
    lane_of_container = np.full(len(file.hierarchy.containers), NONE)
    lane_of_container[list(lane_of_rank)] = list(lane_of_rank.values())
    messages = _messages_in(file, lane_of_container)
    return Timeline(lanes, calls, lines, None, messages, max(file.end, end.max()), has_nesting)


def _innermost(states: States) -> tuple[Ints, Floats, Floats]:
    """Which state is on top of each stack, from when and until when."""
    count, depth = len(states.start), states.depth
    # A state's parent is the last one to be pushed before it, one level up.
    by_depth = stable_order(depth)
    keys = (depth * count + np.arange(count))[by_depth]
    nested = np.flatnonzero(depth > 0)
    parents = by_depth[np.searchsorted(keys, (depth[nested] - 1) * count + nested) - 1]

    # A parent is on top again when a state in it is popped. Lines order what one instant holds.
    resumes = np.flatnonzero(states.end[nested] < states.end[parents])
    state = np.concatenate((np.arange(count), parents[resumes]))
    start = np.concatenate((states.start, states.end[nested[resumes]]))
    line = np.concatenate((states.line, states.pop_line[nested[resumes]]))
    order = np.lexsort((line, start, states.segments.owner[state]))
    state, start = state[order], start[order]
    next_start = np.roll(start, -1)
    next_start[np.diff(states.segments.owner[state], append=-1) != 0] = np.inf

    # In a trace that is out of order, a state can end before it starts, or after the next does.
    end = np.minimum(states.end[state], next_start).clip(start, None)
    is_seen = (end > start) | (states.end <= states.start)[state]
    return state[is_seen], start[is_seen], end[is_seen]


def _messages_in(file: PajeFile, lane_of_container: Ints) -> Messages:
    """SimGrid also draws its platform with links, whose ends are no ranks."""
    found = links(file)
    if found is None:
        return Messages(*np.zeros((2, 0), np.int64), *np.zeros((3, 0)))
    source, destination = lane_of_container[found.peer[[found.starts, found.ends]]]
    sent, arrived = found.time[[found.starts, found.ends]]
    messages = Messages(source, destination, sent, arrived, sizes_of(found, file))
    return messages[(source != NONE) & (destination != NONE)]
