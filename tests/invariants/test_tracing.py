"""Calls have their names in the trace, and events reach the file as the replay goes."""

from types import SimpleNamespace

import pytest
from written import MORE_CONTAINERS, written

from smpi_repro.mpi.actions import Action


def case(*names):
    return SimpleNamespace(traces=[SimpleNamespace(actions=[Action(name) for name in names])])


@pytest.mark.parametrize(
    ("actions", "states", "status", "unnamed"),
    [
        (["send", "bcast", "wait"], ["PMPI_Send", "action_bcast"], "holds", []),
        (["send", "send", "bcast"], ["kernel", "kernel", "action_bcast"], "violated", [2]),
        (["send", "isend"], ["isend", "isend"], "violated", [1]),
        (["compute"], ["computing"], "unchecked", []),
    ],
)
def test_calls_are_named(actions, states, status, unnamed):
    events = ";".join(f"push 0 S r0 {state}; pop 0 S r0" for state in states)
    finding = written(events, case=case(*actions)).finding("calls-named")
    assert (finding.status, [found.value for found in finding.violations]) == (status, unnamed)


DEFINITION = "%EventDef PajeDefineEntityValue value\n% Alias string\n% Type string\n% Name string\n"


@pytest.mark.parametrize(
    ("seconds", "flushed", "status", "figures"),
    [
        (6, 5, "holds", []),
        (6, 3, "holds", []),  # the last two instants may wait
        (6, 2, "violated", [(2, 6)]),
        (6, 0, "violated", [(6, 6)]),
        (3, 0, "unchecked", []),
    ],
)
def test_events_are_written_before_the_first_rank_ends(seconds, flushed, status, figures):
    events = [f"push {time} S r0 x; pop {time} S r0" for time in range(1, seconds)]
    events.insert(flushed, "value last S finalize")
    events.append(f"push {seconds} S r0 last; pop {seconds} S r0")
    containers = f"{DEFINITION}%EndEventDef\n{MORE_CONTAINERS}"
    finding = written(";".join(events), containers=containers).finding("trace-flushed")
    held_and_due = [(found.value, found.limit) for found in finding.violations]
    assert (finding.status, held_and_due) == (status, figures)


def test_a_trace_that_declares_no_name_does_not_tell_when_it_was_written():
    events = ";".join(f"push {time} S r0 x; pop {time} S r0" for time in range(6))
    assert written(events).finding("trace-flushed").status == "unchecked"
