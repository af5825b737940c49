"""The course of a replay: each rank's steps in order, and the transfers that join them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from smpi_repro.analysis.explain.calls import Calls
from smpi_repro.mpi.actions import SIGNATURES, parameters
from smpi_repro.paje.tokens import Floats, Mask
from smpi_repro.simgrid.activity import NONE, ActivityLog, Table

_WITH_FLOPS = [name for name in SIGNATURES if "flops" in parameters(name).names]


class Kind(IntEnum):
    START = 1  # of a rank
    COMPUTATION = 2
    POLL = 3  # SimGrid polls by computing, which is waiting and no work
    PAUSE = 4
    POST_SEND = 5
    POST_RECEIVE = 6
    COMPLETE_SEND = 7
    COMPLETE_RECEIVE = 8
    END = 9


class _Source(NamedTuple):
    """A table of the log, as steps."""

    kind: Kind
    ranks: Table
    moments: Table
    ends: Floats | None = None


@dataclass(frozen=True, eq=False)
class Course:
    """Columns with a row for each step, rank after rank."""

    kind: Table
    call: Table  # its slot
    start: Floats
    end: Floats  # later than its start only for a computation, a poll or a pause
    row: Table  # in the log's table of its kind
    # By transfer: the steps that post it, or NONE.
    send_post: Table
    receive_post: Table

    @staticmethod
    def of(log: ActivityLog, calls: Calls) -> Course:
        sources = _sources(log)
        counts = np.zeros(len(log.ranks), np.int64)
        for source in sources:
            came = source.moments["step"] != NONE
            np.maximum.at(counts, source.ranks[came], source.moments["step"][came] + np.int64(1))
        starts = np.append(0, np.cumsum(counts + 2))  # with a START and an END for each rank
        size, ranks = int(starts[-1]), np.arange(len(log.ranks))

        kind, start, end = np.zeros(size, np.int8), np.zeros(size), np.zeros(size)
        call, row = np.zeros(size, np.int32), np.zeros(size, np.int32)
        firsts, lasts = starts[:-1], starts[1:] - 1
        kind[firsts], call[firsts] = Kind.START, log.slots_of(ranks, np.zeros_like(ranks))
        kind[lasts], call[lasts] = Kind.END, np.append(call[firsts[1:]], log.slot_count) - 1
        start[lasts] = end[lasts] = log.rank_ends
        for source in sources:
            rows = np.flatnonzero(source.moments["step"] != NONE)
            its_ranks, moments = source.ranks[rows], source.moments[rows]
            places = starts[its_ranks] + 1 + moments["step"]
            kind[places], row[places] = source.kind, rows
            call[places] = log.slots_of(its_ranks, moments["action"])
            start[places] = moments["time"]
            end[places] = moments["time"] if source.ends is None else source.ends

        # A send that is posted again after its overhead leaves a number unused.
        if not (is_used := kind != 0).all():
            kind, call, start, end, row = (it[is_used] for it in (kind, call, start, end, row))
        if log.has_polls:
            kind[_are_polls(kind, call, calls)] = Kind.POLL
        posts = [_posts(kind == it, row, log) for it in (Kind.POST_SEND, Kind.POST_RECEIVE)]
        return Course(kind, call, start, end, row, *posts)

    @property
    def are_completions(self) -> Mask:
        found: Mask = (self.kind == Kind.COMPLETE_SEND) | (self.kind == Kind.COMPLETE_RECEIVE)
        return found

    def awaited_posts(self, log: ActivityLog, completions: Table) -> Table:
        """For each of these steps, the post by the other side that it needs, or NONE."""
        rows = self.row[completions]
        is_receive = self.kind[completions] == Kind.COMPLETE_RECEIVE
        return np.where(is_receive, self.send_post[rows], self.needed_receive_posts(log, rows))

    def needed_receive_posts(self, log: ActivityLog, rows: Table) -> Table:
        """Of these transfers. NONE for an eager one that left before its receive was posted."""
        left_early = log.transfers["start"][rows] < log.transfers["receive_posted"]["time"][rows]
        return np.where(left_early, NONE, self.receive_post[rows])

    def seconds_of_work(self, calls: Calls) -> Floats:
        """How long each rank computes."""
        steps = np.flatnonzero(self.kind == Kind.COMPUTATION)
        seconds = self.end[steps] - self.start[steps]
        totals = np.bincount(calls.rank[self.call[steps]], seconds, len(calls.files))
        return totals.astype(np.float64)


def _sources(log: ActivityLog) -> list[_Source]:
    work, pauses, transfers = log.computations, log.pauses, log.transfers
    return [
        _Source(Kind.COMPUTATION, work["rank"], work["start"], work["end"]),
        _Source(Kind.PAUSE, pauses["rank"], pauses["start"], pauses["end"]),
        _Source(Kind.POST_SEND, transfers["source"], transfers["send_posted"]),
        _Source(Kind.POST_RECEIVE, transfers["destination"], transfers["receive_posted"]),
        _Source(Kind.COMPLETE_SEND, transfers["source"], transfers["send_completed"]),
        _Source(Kind.COMPLETE_RECEIVE, transfers["destination"], transfers["receive_completed"]),
    ]


def _are_polls(kind: Table, call: Table, calls: Calls) -> Mask:
    """A call that has flops computes them as its last step."""
    is_last = np.append(call[1:] != call[:-1], True)
    is_work = is_last & calls.are_named(*_WITH_FLOPS)[call]
    are_polls: Mask = (kind == Kind.COMPUTATION) & ~is_work
    return are_polls


def _posts(is_post: Mask, row: Table, log: ActivityLog) -> Table:
    posts = np.full(len(log.transfers), NONE, np.int64)
    posts[row[is_post]] = np.flatnonzero(is_post)
    return posts
