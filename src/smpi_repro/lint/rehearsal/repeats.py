"""A short cut for long traces, which mostly repeat a few phases between their computations.

A phase runs up to each rank's next collective or `waitall`. If none leaves a request or a message
to a later one, and no order of events matters, then a phase that is sound once is sound each time.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from smpi_repro.lint.rehearsal.outcome import Outcome
from smpi_repro.lint.rehearsal.script import Script
from smpi_repro.lint.rehearsal.stage import Choices, Stage
from smpi_repro.mpi.actions import COLLECTIVES, Action, RankTrace
from smpi_repro.mpi.channels import Channel
from smpi_repro.mpi.requests import pending_after

_Part = tuple[Action, ...]  # one rank's, in a phase
_Phase = tuple[_Part, ...]

_ENDS_OF_A_PHASE = COLLECTIVES | {"waitall"}


def only_repeats_sound_phases(script: Script) -> bool:
    """If so, a rehearsal of the whole would find nothing. If not, it may or may not."""
    if script.wildcards or any(map(script.tested, range(len(script.traces)))):
        return False
    phases: Counter[_Phase] = Counter(zip_longest(*map(_parts, script.traces), fillvalue=()))
    is_worth_it = 2 * len(phases) < phases.total()
    if not is_worth_it or not all(_leaves_nothing(phase, script) for phase in phases):
        return False
    each_once = [
        RankTrace(trace.file, [action for phase in phases for action in phase[rank]], lines=())
        for rank, trace in enumerate(script.traces)
    ]
    return Stage(replace(script, traces=each_once), Choices()).play() == Outcome()


def _parts(trace: RankTrace) -> Iterator[_Part]:
    part = []
    for action in trace.actions:
        if action.name != "compute":
            part.append(action)
        if action.name in _ENDS_OF_A_PHASE:
            yield tuple(part)
            part.clear()
    yield tuple(part)


def _leaves_nothing(phase: _Phase, script: Script) -> bool:
    surplus = Counter[Channel]()  # of sends over receives
    for rank, part in enumerate(phase):
        if pending_after(rank, part):
            return False
        for action in part:
            for ends in script.steps[rank][action].rounds:
                for end in ends:
                    surplus[end.channel] += 1 if end.is_send else -1
    return not any(surplus.values())
