"""As many dry runs as it takes to tell whether a replay completes."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from smpi_repro.lint.dry_run.algorithms import algorithms_for
from smpi_repro.lint.dry_run.outcome import Outcome
from smpi_repro.lint.dry_run.receivers import receivers_of_unreceived
from smpi_repro.lint.dry_run.repeats import with_each_phase_once
from smpi_repro.lint.dry_run.run import DryRun
from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG
from smpi_repro.mpi.graph import Graph, Program
from smpi_repro.mpi.messages import Channel, End
from smpi_repro.mpi.steps import Kind, Step

# No further order is begun once this many actions and requests have been followed.
BUDGET = 30_000


class Outlook(NamedTuple):
    outcomes: list[Outcome]  # of the orders that were tried, the worst first
    always_fails: bool  # in any order, tried or not


def try_orders(graph: Graph) -> Outlook:
    algorithms = algorithms_for(graph)
    shorter = with_each_phase_once(graph, algorithms)
    if shorter and DryRun(shorter, algorithms).outcome == Outcome():
        return Outlook([Outcome()], always_fails=False)
    outcomes = []
    work = 0
    picks: list[int] | None = []
    while picks is not None and work < BUDGET:
        run = DryRun(graph, algorithms, picks)
        if not run.outcome.fails:
            run.outcome.unreceived = receivers_of_unreceived(run)
        outcomes.append(run.outcome)
        work += sum(rank.index + rank.started for rank in run.ranks)
        picks = run.next_picks()
    outcomes.sort(key=lambda outcome: (not outcome.fails, not outcome.may_fail))
    if not outcomes[-1].fails:
        return Outlook(outcomes, always_fails=False)
    if picks is None or _lacks_counterparts(graph, outcomes[0]):
        return Outlook(outcomes, always_fails=True)
    # Only the failures that need no particular order are sure.
    found = DryRun(_without_what_timing_decides(graph), algorithms).outcome
    aborted = [each for each in found.aborted_waits if not graph.programs[each.wait.rank].tested]
    sure = Outcome(blocked=found.blocked, aborted_waits=aborted, misfits=found.misfits)
    return Outlook([sure] if sure.fails else outcomes, always_fails=sure.fails)


def _without_what_timing_decides(graph: Graph) -> Graph:
    """Where this blocks, so does every order of the whole."""
    receivers = {channel.destination for channel in graph.racing}
    contested = {pattern for rank in receivers for pattern in graph.programs[rank].wildcards}

    def relaxed(step: Step, program: Program) -> Step:
        is_tested = step.request in program.tested
        if is_tested and step.kind is not Kind.START:
            return Step(Kind.PAUSE)
        ends = tuple(end for end in step.ends if contested.isdisjoint(end.channel.patterns()))
        # Nothing waits for a request with no channel.
        return step._replace(ends=ends, request=None if is_tested else step.request)

    programs = [
        replace(it, step_of={action: relaxed(step, it) for action, step in it.step_of.items()})
        for it in graph.programs
    ]
    return replace(graph, programs=programs)


def _lacks_counterparts(graph: Graph, outcome: Outcome) -> bool:
    """Whether a blocked request is one of more than could be matched, whoever takes what."""
    sends, blocking_sends, receives = Counter[Channel](), Counter[Channel](), Counter[Channel]()
    for end, repeats in Counter(end for each in graph.programs for end in each.ends()).items():
        fitting = dict.fromkeys(end.channel.patterns(), repeats)
        (sends if end.is_send else receives).update(fitting)
        if end.is_send and not graph.rules.is_detached(end.size):
            blocking_sends.update(fitting)
    with_any_tag = Counter(
        program.rank
        for program in graph.programs
        for end in program.ends()
        if not end.is_send and end.channel.tag == ANY_TAG
    )

    def is_surplus(end: End) -> bool:
        channel = end.channel
        if not end.is_send:
            return any(receives[pattern] > sends[pattern] for pattern in channel.patterns())
        of_its_tag = channel._replace(source=ANY_SOURCE)
        of_any_tag = of_its_tag._replace(tag=ANY_TAG)
        if blocking_sends[of_its_tag] > receives[of_its_tag] + with_any_tag[channel.destination]:
            return True
        return channel.tag >= 0 and blocking_sends[of_any_tag] > receives[of_any_tag]

    return any(is_surplus(it.end) for requests in outcome.blocked.values() for it in requests)
