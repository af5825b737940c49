"""As many rehearsals as it takes to tell whether a replay completes."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from smpi_repro.lint.rehearsal.outcome import Outcome
from smpi_repro.lint.rehearsal.receivers import receivers_of_unreceived
from smpi_repro.lint.rehearsal.repeats import only_repeats_sound_phases
from smpi_repro.lint.rehearsal.script import Script
from smpi_repro.lint.rehearsal.stage import Choices, Stage
from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG
from smpi_repro.mpi.channels import Channel

# No further order is begun once this many actions and requests have been rehearsed.
BUDGET = 30_000


@dataclass(frozen=True)
class Outlook:
    outcomes: list[Outcome]  # of the orders that were tried, the worst first
    always_fails: bool  # in any order, tried or not


def rehearse(script: Script) -> Outlook:
    if only_repeats_sound_phases(script):
        return Outlook([Outcome()], always_fails=False)
    outcomes = []
    work = 0
    choices: Choices | None = Choices()
    while choices and work < BUDGET:
        stage = Stage(script, choices)
        outcome = stage.play()
        if not outcome.fails:
            outcome.unreceived = receivers_of_unreceived(stage)
        outcomes.append(outcome)
        work += sum(rank.index + rank.started for rank in stage.ranks)
        choices = choices.following()
    outcomes.sort(key=lambda outcome: (not outcome.fails, not outcome.may_fail))
    if not outcomes[-1].fails:
        return Outlook(outcomes, always_fails=False)
    if choices is None or _lacks_counterparts(script, outcomes[0]):
        return Outlook(outcomes, always_fails=True)
    lenient = _lenient_outcome(script)
    return Outlook([lenient] if lenient.fails else outcomes, always_fails=lenient.fails)


def _lenient_outcome(script: Script) -> Outcome:
    """Only the failures that need no particular order."""
    found = Stage(script.lenient(), Choices()).play()
    testing = {rank for rank in range(len(script.traces)) if script.tested(rank)}
    aborted_waits = [each for each in found.aborted_waits if each.wait.rank not in testing]
    return Outcome(blocked=found.blocked, aborted_waits=aborted_waits, misfits=found.misfits)


def _lacks_counterparts(script: Script, outcome: Outcome) -> bool:
    """Whether a blocked request is one of more than could be matched, whoever takes what."""
    sends, blocking_sends, receives = Counter[Channel](), Counter[Channel](), Counter[Channel]()
    ends = Counter(end for rank in range(len(script.traces)) for end in script.ends(rank))
    for end, repeats in ends.items():
        for pattern in end.channel.patterns():
            (sends if end.is_send else receives)[pattern] += repeats
            if end.is_send and not script.rules.detaches(end.size):
                blocking_sends[pattern] += repeats
    with_any_tag = Counter[int]()
    for end, repeats in ends.items():
        if not end.is_send and end.channel.tag == ANY_TAG:
            with_any_tag[end.channel.destination] += repeats

    def is_surplus_send(channel: Channel) -> bool:
        of_its_tag = channel._replace(source=ANY_SOURCE)
        of_any_tag = of_its_tag._replace(tag=ANY_TAG)
        if blocking_sends[of_its_tag] > receives[of_its_tag] + with_any_tag[channel.destination]:
            return True
        return channel.tag >= 0 and blocking_sends[of_any_tag] > receives[of_any_tag]

    def is_surplus_receive(channel: Channel) -> bool:
        return any(receives[pattern] > sends[pattern] for pattern in channel.patterns())

    return any(
        (is_surplus_send if request.end.is_send else is_surplus_receive)(request.end.channel)
        for blocked in outcome.blocked
        for request in blocked.requests
    )
