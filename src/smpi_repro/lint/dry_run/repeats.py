"""A short cut for long traces, which mostly repeat a few phases between their computations.

A phase runs up to each rank's next collective or `waitall`. If none leaves a request or a message
to a later one, and no order of events matters, then a phase that is sound once is sound each time.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from smpi_repro.base.processes import check_not_stopped
from smpi_repro.lint.dry_run.algorithms import Algorithms
from smpi_repro.mpi.actions import COLLECTIVES, Action, RankTrace
from smpi_repro.mpi.graph import Graph
from smpi_repro.mpi.messages import Channel

_Part = tuple[Action, ...]  # one rank's, in a phase
_Phase = tuple[_Part, ...]

_ENDS_OF_A_PHASE = COLLECTIVES | {"waitall"}
_WITHOUT_MESSAGES = {"compute", "sleep"}


def with_each_phase_once(graph: Graph, algorithms: Algorithms) -> Graph | None:
    """If a dry run of this finds nothing, nor would one of the whole. None if there is no such."""
    if any(program.wildcards or program.tested for program in graph.programs):
        return None
    parts = (_parts(program.trace) for program in graph.programs)
    phases = Counter[_Phase]()
    for phase in zip_longest(*parts, fillvalue=()):
        check_not_stopped()
        phases[phase] += 1
    is_worth_it = 2 * len(phases) < phases.total()
    if is_worth_it and all(_leaves_nothing(_only([each], graph), algorithms) for each in phases):
        return _only(phases, graph)
    return None


def _parts(trace: RankTrace) -> Iterator[_Part]:
    part = []
    for action in trace.actions:
        if action.name not in _WITHOUT_MESSAGES:
            part.append(action)
        if action.name in _ENDS_OF_A_PHASE:
            yield tuple(part)
            part.clear()
    yield tuple(part)


def _only(phases: Collection[_Phase], graph: Graph) -> Graph:
    programs = [
        replace(program, trace=RankTrace("", list(chain(*parts)), lines=()))
        for program, parts in zip(graph.programs, zip(*phases, strict=True), strict=True)
    ]
    return replace(graph, programs=programs)


def _leaves_nothing(phase: Graph, algorithms: Algorithms) -> bool:
    surplus = Counter[Channel]()  # of sends over receives
    for program in phase.programs:
        if program.left_pending():
            return False
        for step in program:
            for end in chain(*algorithms(program.rank, step.call)) if step.call else step.ends:
                surplus[end.channel] += 1 if end.is_send else -1
    return not any(surplus.values())
