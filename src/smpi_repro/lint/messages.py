"""Every send has a receive that is large enough, and every wait has a request."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from smpi_repro.base.errors import DeadlockProblem, Severity
from smpi_repro.case.reading import Problems
from smpi_repro.mpi.actions import ANY_SOURCE, RankTrace, number
from smpi_repro.mpi.calls import Calls
from smpi_repro.mpi.channels import Channel
from smpi_repro.mpi.matching import Traffic
from smpi_repro.mpi.requests import PendingRequests

if TYPE_CHECKING:
    from smpi_repro.case.model import Case


def check_messages(case: Case, calls: Calls, problems: Problems, deadlock: Severity) -> None:
    """`deadlock` is the severity of what would leave a rank waiting for ever."""
    for rank, trace in enumerate(case.traces):
        if any(action.name == "wait" for action in trace.distinct):
            _check_waits(rank, trace, problems)
    _MessageCheck(case, calls, problems, deadlock).run()


def _check_waits(rank: int, trace: RankTrace, problems: Problems) -> None:
    pending = PendingRequests(rank)
    for index, action in enumerate(trace.actions):
        completed = pending.follow(index, action)
        if completed or action.name != "wait":
            continue
        effect = "SimGrid skips it" if pending.channels else "SimGrid aborts on it"
        severity: Severity = "warning" if pending.channels else "error"
        message = (
            f"no isend or irecv is pending for this wait, and {effect}; "
            "its arguments are SRC DST TAG"
        )
        problems.add("stray wait", trace.file, trace.lines[index], message, severity)


class _MessageCheck:
    def __init__(self, case: Case, calls: Calls, problems: Problems, deadlock: Severity) -> None:
        self.traces = case.traces
        self.traffic = Traffic([trace.actions for trace in case.traces])
        self.calls = calls
        self.problems = problems
        self.deadlock = deadlock
        # A smaller send returns at once, whether or not it is ever received.
        self.blocking_size = number(case.options.get("smpi/send-is-detached-thresh", "65536"))

    def run(self) -> None:
        sends, receives = self.traffic.sends, self.traffic.receives
        wildcards = {channel for channel in receives if channel.is_wildcard}
        # Timing decides what a wildcard takes, so for its rank only the totals can be checked.
        left_for_wildcards: Counter[int] = Counter()
        for channel in sorted((sends.keys() | receives.keys()) - wildcards):
            sent = len(sends.get(channel, ()))
            received = len(receives.get(channel, ()))
            if received > sent:
                self._report_unmatched_receive(channel, turn=sent)
            if channel.destination in {wildcard.destination for wildcard in wildcards}:
                left_for_wildcards[channel.destination] += max(sent - received, 0)
            elif sent:
                self._check_sizes(channel)
                self._report_unmatched_sends(channel, first_turn=received)
        for channel in sorted(wildcards):
            left = left_for_wildcards[channel.destination]
            # Below zero, the shortage has been reported already.
            if 0 <= left < len(receives[channel]):
                self._report_unmatched_receive(channel, turn=left)
            left_for_wildcards[channel.destination] -= len(receives[channel])

    def _check_sizes(self, channel: Channel) -> None:
        sender, receiver = self.traces[channel.source], self.traces[channel.destination]
        sends = self.traffic.sends[channel]
        receives = self.traffic.receives.get(channel, ())
        for send, receive in zip(sends, receives, strict=False):
            size = self.calls[sender.actions[send]].sent
            room = self.calls[receiver.actions[receive]].accepted
            if 0 <= room < size:
                message = (
                    f"this receive takes {room:,} bytes, but {sender.file}:{sender.lines[send]} "
                    f"sends {size:,}, so the message would be truncated; "
                    "make the receive at least as large"
                )
                line = receiver.lines[receive]
                self.problems.add("truncated message", receiver.file, line, message)

    def _report_unmatched_sends(self, channel: Channel, first_turn: int) -> None:
        sender = self.traces[channel.source]
        cause = f"rank {channel.destination} never receives this message (tag {channel.tag})"
        for send in self.traffic.sends[channel][first_turn:]:
            place = sender.file, sender.lines[send]
            if self.calls[sender.actions[send]].sent >= self.blocking_size:
                message = f"{cause}, so the replay would deadlock; add the receive"
                self.problems.add("unmatched send", *place, message, self.deadlock, DeadlockProblem)
            else:
                message = f"{cause}, though it is small enough not to block; add the receive"
                self.problems.add("unmatched send", *place, message, "warning")

    def _report_unmatched_receive(self, channel: Channel, turn: int) -> None:
        receiver = self.traces[channel.destination]
        place = receiver.file, receiver.lines[self.traffic.receives[channel][turn]]
        if channel.source == ANY_SOURCE:
            nobody_sends = "no rank sends"
        else:
            nobody_sends = f"rank {channel.source} never sends"
        message = (
            f"{nobody_sends} the message (tag {channel.tag}) that rank {channel.destination} "
            "receives here, so the replay would deadlock; add the send or remove this receive"
        )
        self.problems.add("unmatched receive", *place, message, self.deadlock, DeadlockProblem)
