"""The calls in which a rank waits for another to get as far, each with that other's call."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from smpi_repro.analysis.explain.calls import Calls
from smpi_repro.analysis.explain.course import Course, Kind
from smpi_repro.simgrid.activity import NONE, ActivityLog, Table


class Cause(IntEnum):
    LATE_SENDER = 0
    LATE_RECEIVER = 1
    COLLECTIVE = 2


CAUSES = tuple(cause.name.lower().replace("_", "-") for cause in Cause)

# A wait starts with its call. `call` and `culprit` are slots.
WAIT = np.dtype([("cause", "i1"), ("call", "i4"), ("culprit", "i4"), ("time", "f8")])

_STEPS_AT_A_TIME = 1 << 16


def waits_in(log: ActivityLog, course: Course, calls: Calls, precision: float) -> Table:
    """At most one for each call. One that is no longer than the clock's `precision` is none."""
    completions = np.flatnonzero(course.are_completions)
    posts = course.awaited_posts(log, completions)
    completions, posts = completions[posts != NONE], posts[posts != NONE]
    is_collective = log.transfers["is_collective"][course.row[completions]]
    found = np.concatenate(
        (
            _for_messages(course, calls, completions[~is_collective], posts[~is_collective]),
            _in_collectives(course, calls, completions[is_collective], posts[is_collective]),
        )
    )
    found = found[(found["time"] > precision) & ~calls.are_named("test")[found["call"]]]
    # A call with several requests waits until the last of its peers has come. One that is late
    # both to send and to receive, as in an exchange, is a late sender.
    found = found[np.lexsort((-found["cause"], found["time"], found["call"]))]
    return np.delete(found, np.flatnonzero(np.diff(found["call"]) == 0))


def _for_messages(course: Course, calls: Calls, completions: Table, posts: Table) -> Table:
    waits = np.empty(len(completions), WAIT)
    is_receive = course.kind[completions] == Kind.COMPLETE_RECEIVE
    waits["cause"] = np.where(is_receive, Cause.LATE_SENDER, Cause.LATE_RECEIVER)
    waits["call"], waits["culprit"] = course.call[completions], course.call[posts]
    waits["time"] = course.start[posts] - calls.start[waits["call"]]
    return np.extract(calls.rank[waits["call"]] != calls.rank[waits["culprit"]], waits)


def _in_collectives(course: Course, calls: Calls, completions: Table, posts: Table) -> Table:
    """A rank needs those that it hears from, directly or not, so no algorithm need be known."""
    is_member = np.zeros(len(calls.start), bool)
    is_member[course.call[completions]] = is_member[course.call[posts]] = True
    members = np.flatnonzero(is_member)
    by_arrival = members[np.argsort(calls.start[members], kind="stable")]
    latest = by_arrival[_latest_heard_of(course, by_arrival, completions, posts)]
    waits = np.empty(len(by_arrival), WAIT)
    waits["cause"], waits["call"], waits["culprit"] = Cause.COLLECTIVE, by_arrival, latest
    waits["time"] = calls.start[latest] - calls.start[by_arrival]
    return waits


def _latest_heard_of(course: Course, by_arrival: Table, completions: Table, posts: Table) -> Table:
    """For each call, the last to arrive that it hears of. Both are places in `by_arrival`.

    A post takes what its call has heard so far, and a completion hands that to the other side.
    """
    count = len(by_arrival)
    place = np.zeros(int(by_arrival.max(initial=0)) + 1, np.int32)
    place[by_arrival] = np.arange(count)
    carriers = count + np.arange(len(posts), dtype=np.int32)
    steps = np.concatenate((posts, completions))
    order = np.lexsort((steps, course.start[steps]))
    givers = np.concatenate((place[course.call[posts]], carriers))[order]
    takers = np.concatenate((carriers, place[course.call[completions]]))[order]

    # Time does not put the two ends of a message that takes none in order, so then go over again.
    has_instant_messages = (course.start[posts] == course.start[completions]).any()
    carried = [0] * len(posts)
    while True:
        heard = [*range(count), *carried]
        for first in range(0, len(order), _STEPS_AT_A_TIME):
            some = slice(first, first + _STEPS_AT_A_TIME)
            for giver, taker in zip(givers[some].tolist(), takers[some].tolist(), strict=True):
                if heard[giver] > heard[taker]:
                    heard[taker] = heard[giver]
        if not has_instant_messages or heard[count:] == carried:
            return np.array(heard[:count], np.int64)
        carried = heard[count:]
