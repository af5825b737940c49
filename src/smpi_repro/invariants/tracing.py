"""How SimGrid's tracer writes a replay. Every release violates these, so they are on by name."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from smpi_repro.base.errors import Unchecked, counted
from smpi_repro.base.units import quantity
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.finding import Finding, Tally, Violation
from smpi_repro.invariants.registry import Need, of_a_replay
from smpi_repro.mpi.actions import COLLECTIVES, RECEIVES, SENDS
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import PajeFile, Series

_NEEDS = Need.STATES | Need.FOREIGN_WRITER | Need.REQUEST
CALLS = SENDS | RECEIVES | COLLECTIVES  # not waits, which have no state if nothing is pending
_INSTANTS_THAT_MAY_WAIT = 2  # a tracer cannot write an instant before it is over


@of_a_replay("calls-named", "states are named after their MPI calls", _NEEDS)
def calls_named(replay: Replay) -> Finding:
    """A violation's value is the number of a rank's calls that no state is named after."""
    trace, case, tally = replay.paje, replay.case, Tally()
    for rank, series in replay.states_by_rank.items():
        calls = Counter(call.name for call in case.traces[rank].actions if call.name in CALLS)
        if not calls:
            continue
        words = set(re.findall("[a-z]+", " ".join(state_names(trace, series)).lower()))
        unnamed = [name for name in calls if name.lower() not in words]
        container = series.container.name
        message = f"no state of {container} is named after its {', '.join(unnamed)}"
        count = sum(calls[name] for name in unnamed)
        tally.checked([Violation("unnamed", message, container, value=count)] if unnamed else [])
    return tally.finding("no rank sends, receives or takes part in a collective")


def state_names(trace: PajeFile, series: Series) -> list[str]:
    """Of each state that is pushed, in order."""
    texts = list(trace.texts)
    pushed = series.value[series.op == Op.PUSH].astype(int)
    return [trace.hierarchy.value_name(series.type, texts[number]) for number in pushed]


@of_a_replay("trace-flushed", "events are written as time advances", _NEEDS, limit_name="events")
def trace_flushed(replay: Replay) -> Finding:
    """SimGrid writes a state's name at once when it is first used, and buffers only events.

    So the name of the state in which the first rank ends marks how far the file had got by then.
    """
    trace = replay.paje
    ranks = list(replay.states_by_rank.values())
    if not ranks:
        raise Unchecked("the trace has no rank")
    first = min(ranks, key=lambda series: series.end)
    last_state = state_names(trace, first)[-1:]
    marks = [value.line for value in trace.hierarchy.values if value.name in last_state]
    if not marks:
        raise Unchecked("the trace does not declare the state in which the first rank ends")
    mark = min(marks)

    times = np.concatenate([series.time for series in ranks])
    lines = np.concatenate([series.line for series in ranks])
    instants = np.unique(times[(times > 0) & (times < first.end)])
    is_due = np.isin(times, instants[:-_INSTANTS_THAT_MAY_WAIT])
    if not is_due.any():
        raise Unchecked("the first rank ends before the tracer has anything to write")
    due, held = int(is_due.sum()), int((is_due & (lines > mark)).sum())
    if not held:
        return Finding("holds")
    message = (
        f"when the first rank ends at {quantity(first.end, 's')}, the file still lacks {held:,} "
        f"of the {counted(due, 'earlier event')} of the ranks' states"
    )
    violation = Violation("held-back", message, value=held, limit=due, line=mark)
    return Finding("violated", 1, (violation,))
