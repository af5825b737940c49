"""The chain of computations, messages and pauses that sets the length of a run.

It is followed back from the last rank's end. It stays on a rank until that was held up by a
message, and then goes through the message to whichever side posted it last.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from smpi_repro.analysis.explain.course import Course, Kind
from smpi_repro.base.errors import Unchecked
from smpi_repro.paje.grouping import ranges
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.activity import NONE, ActivityLog, Table


class Part(IntEnum):
    COMPUTE = 0
    TRANSFER = 1
    LATENCY = 2
    OTHER = 3


PARTS = tuple(part.name.lower() for part in Part)

SEGMENT = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("part", "i1"),
        ("call", "i4"),  # the slot of the one that computes, pauses, or waits for the message
        ("computation", "i4"),  # rows of the log, or NONE
        ("transfer", "i4"),
    ]
)


def critical_path(log: ActivityLog, course: Course, flow_starts: Floats | None) -> Table:
    """Segments in order of time, each starting where the last one ends.

    With no `flow_starts`, which end each transfer's latency, all of a message counts as `OTHER`.
    """
    start, end = _without_polls(course)
    ready = np.append(0, end[:-1])  # when a rank is through with the step before
    held_up, awaited = _held_up(log, course, ready)
    posts = _later_posts(log, course, start, awaited)
    crossed, own_steps = _follow_back(course, held_up, posts)

    segments = [
        *_on_the_ranks(course, own_steps, ready, start, end),
        *_between_ranks(
            log,
            awaited[crossed],
            course.call[held_up[crossed]],
            posted=start[posts[crossed]],
            completed=start[held_up[crossed]],
            flow_starts=flow_starts,
        ),
    ]
    path = np.concatenate(segments)
    path = path[np.argsort(path["start"], kind="stable")]
    if not np.array_equal(np.append(0, path["end"]), np.append(path["start"], log.end)):
        raise Unchecked("the ranks' steps in this replay do not join up into a path")
    return path


def _without_polls(course: Course) -> tuple[Floats, Floats]:
    """The steps' times, as if a receive that polls were posted at once, and so waited."""
    is_poll = course.kind == Kind.POLL
    if not is_poll.any():
        return course.start, course.end
    follows_a_poll = np.append(False, is_poll[:-1] & (course.call[:-1] == course.call[1:]))
    takes_no_time = is_poll | (follows_a_poll & (course.kind == Kind.POST_RECEIVE))
    last_real = np.maximum.accumulate(np.where(takes_no_time, 0, np.arange(len(is_poll))))
    end = course.end[last_real]
    return np.where(takes_no_time, end, course.start), end


def _held_up(log: ActivityLog, course: Course, ready: Floats) -> tuple[Table, Table]:
    """The steps before which a rank waits for a transfer, and that transfer.

    A rank may complete several requests at one instant. It has then waited for the last to end.
    """
    steps = np.flatnonzero(course.are_completions)
    if not len(steps):
        return steps, steps
    rows = course.row[steps]
    ends = log.transfers["end"][rows]
    ends = np.where(ends <= course.start[steps], ends, -np.inf)  # no rank has waited for those
    is_first = np.append(True, (np.diff(steps) > 1) | (np.diff(course.start[steps]) > 0))
    firsts = np.flatnonzero(is_first)
    last_end = np.maximum.reduceat(ends, firsts)
    ends_last = ends == last_end[np.cumsum(is_first) - 1]
    chosen = np.minimum.reduceat(np.where(ends_last, np.arange(len(steps)), len(steps)), firsts)
    has_waited = last_end > ready[steps[firsts]]
    return steps[firsts[has_waited]], rows[chosen[has_waited]]


def _later_posts(log: ActivityLog, course: Course, start: Floats, rows: Table) -> Table:
    """The step that let each of these transfers start."""
    sends, receives = course.send_post[rows], course.needed_receive_posts(log, rows)
    return np.where((receives != NONE) & (start[receives] > start[sends]), receives, sends)


def _follow_back(course: Course, held_up: Table, posts: Table) -> tuple[Table, Table]:
    """Which of the hold-ups the path crosses, and the steps that it takes between them."""
    ends = np.flatnonzero(course.kind == Kind.END)
    last = ends[course.end[ends].argmax()]
    rank_starts = np.flatnonzero(course.kind == Kind.START)

    def hold_up_before(steps: Table) -> Table:
        found = np.searchsorted(held_up, steps, "right") - 1
        own_start = rank_starts[np.searchsorted(rank_starts, steps, "right") - 1]
        return np.where(np.append(held_up, NONE)[found] > own_start, found, NONE)

    earlier = hold_up_before(posts).data  # a view that gives plain integers
    chain: list[int] = []
    hold_up = int(hold_up_before(np.array([last]))[0])
    while hold_up != NONE and len(chain) <= len(held_up):
        chain.append(hold_up)
        hold_up = earlier[hold_up]
    crossed = np.array(chain, np.int64)

    # Each stay on a rank runs from just after a hold-up, or after the rank's start, to a post.
    stops = np.append(last, posts[crossed])
    first_start = rank_starts[np.searchsorted(rank_starts, stops[-1], "right") - 1]
    afters = np.append(held_up[crossed], first_start)
    return crossed, ranges(afters + 1, stops - afters)


def _on_the_ranks(
    course: Course, steps: Table, ready: Floats, start: Floats, end: Floats
) -> list[Table]:
    work = steps[course.kind[steps] == Kind.COMPUTATION]
    pauses = steps[course.kind[steps] == Kind.PAUSE]
    return [
        _segments(Part.COMPUTE, start[work], end[work], course.call[work], course.row[work]),
        _segments(Part.OTHER, start[pauses], end[pauses], course.call[pauses]),
        # Polls, and the pauses that an old release does not tell of.
        _segments(Part.OTHER, ready[steps], start[steps], course.call[steps]),
    ]


def _between_ranks(
    log: ActivityLog,
    rows: Table,
    calls: Table,
    *,
    posted: Floats,
    completed: Floats,
    flow_starts: Floats | None,
) -> list[Table]:
    start, end = log.transfers["start"][rows], log.transfers["end"][rows]
    if flow_starts is None:
        under_way = [(Part.OTHER, start, end)]
    else:
        flowing = flow_starts[rows].clip(start, end)
        under_way = [(Part.LATENCY, start, flowing), (Part.TRANSFER, flowing, end)]
    stages = [(Part.OTHER, posted, start), *under_way, (Part.OTHER, end, completed)]
    return [_segments(*stage, calls, transfers=rows) for stage in stages]


def _segments(
    part: Part,
    start: Floats,
    end: Floats,
    calls: Table,
    computations: Table | None = None,
    transfers: Table | None = None,
) -> Table:
    """Those that take any time."""
    lasting = np.flatnonzero(end != start)
    segments = np.empty(len(lasting), SEGMENT)
    segments["start"], segments["end"] = start[lasting], end[lasting]
    segments["part"], segments["call"] = part, calls[lasting]
    segments["computation"] = NONE if computations is None else computations[lasting]
    segments["transfer"] = NONE if transfers is None else transfers[lasting]
    return segments
